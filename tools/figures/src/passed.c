/* Prints the milliseconds until the ranks have first met, and the nanoseconds
 * that a small call to hollow.c takes on a copy of the world. */
#include <mpi.h>
#include <stdio.h>
#include <time.h>

enum { CALLS = 1000000 };

static double seconds(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + time.tv_nsec * 1e-9;
}

int main(int argc, char **argv) {
  double start = seconds(), in = 1, out;
  MPI_Init(&argc, &argv);
  MPI_Barrier(MPI_COMM_WORLD);
  double met = seconds();
  int rank;
  MPI_Comm copy;
  MPI_Comm_dup(MPI_COMM_WORLD, &copy);
  MPI_Comm_rank(copy, &rank);
  double before = seconds();
  for (int i = 0; i < CALLS; i++)
    MPI_Reduce(&in, &out, 1, MPI_DOUBLE, MPI_SUM, 0, copy);
  if (rank == 0)
    printf("%.3f %.2f\n", (met - start) * 1e3, (seconds() - before) / CALLS * 1e9);
  MPI_Finalize();
  return 0;
}
