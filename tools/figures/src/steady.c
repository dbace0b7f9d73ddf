/* usage: steady STEPS
 * A solver's rhythm of work and allreduce, which takes as long as its steps. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  int rank;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  double x = rank, start = MPI_Wtime();
  for (int step = atoi(argv[1]); step > 0; step--) {
    for (int i = 0; i < 50000; i++)
      x = x * 0.999 + 1;
    MPI_Allreduce(MPI_IN_PLACE, &x, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  }
  if (rank == 0)
    printf("took %f s to reach %g\n", MPI_Wtime() - start, x);
  return MPI_Finalize();
}
