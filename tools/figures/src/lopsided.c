/* lopsided uneven|serial|alone: a loop that ranks share in blocks, and threads
 * as they come. Uneven steps favour threads, and a serial half favours ranks.
 * Alone, the first rank's first thread does all, so nothing differs. */
#include <mpi.h>
#include <stdio.h>
#include <string.h>

enum { STEPS = 1000, WORK = 200000 };

int main(int argc, char **argv) {
  int rank, ranks, provided;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  int uneven = !strcmp(argv[1], "uneven"), alone = !strcmp(argv[1], "alone");
  int first = alone ? 0 : STEPS * rank / ranks,
      end = alone ? STEPS * (rank == 0) : STEPS * (rank + 1) / ranks;
  double start = MPI_Wtime(), sum = 0;
  if (!strcmp(argv[1], "serial"))
    for (int half = (first + end) / 2; first < half; first++)
      for (int i = WORK; i > 0; i--)
        sum += 1.0 / i;
#pragma omp parallel for schedule(dynamic) reduction(+ : sum) if (!alone)
  for (int step = first; step < end; step++)
    for (int i = uneven ? 2 * WORK / STEPS * step : WORK; i > 0; i--)
      sum += 1.0 / i;
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  if (rank == 0)
    printf("seconds %f\n", MPI_Wtime() - start);
  return MPI_Finalize();
}
