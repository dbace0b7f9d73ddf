/* triad BYTES: the best of ten plain triads, on arrays of that size. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
  size_t n = atol(argv[argc - 1]) / 8;
  double *a = malloc(8 * n), *b = malloc(8 * n), *c = malloc(8 * n), best = 0;
#pragma omp parallel for
  for (size_t i = 0; i < n; i++)
    a[i] = 0, b[i] = 1, c[i] = 2;
  for (int try = 0; try < 10; try++) {
    double start = omp_get_wtime();
#pragma omp parallel for
    for (size_t i = 0; i < n; i++)
      a[i] = b[i] + 3 * c[i];
    double speed = 24 * n / (omp_get_wtime() - start);
    best = speed > best ? speed : best;
  }
  printf("speed %g\n", best);
  return a[n / 2] != 7;
}
