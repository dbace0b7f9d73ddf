/* usage: idle CALLS
 * Makes calls that cost next to nothing, and prints the nanoseconds of one and
 * the process's peak memory in kB. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  int calls = atoi(argv[1]);
  double x = 1, sum, start = MPI_Wtime();
  for (int i = 0; i < calls; i += 2) {
    MPI_Allreduce(&x, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    MPI_Send(&x, 1, MPI_DOUBLE, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
  }
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  printf("ns %f kB %ld\n", (MPI_Wtime() - start) * 1e9 / calls, usage.ru_maxrss);
  return MPI_Finalize();
}
