/* halo STEPS BYTES [STRIDE [SMALL]]: a ring of ranks, STRIDE apart, exchanges
 * halos. Ranks 2k and 2k+1 also trade SMALL tiny messages a step. Each prints
 * where it is, and the first the seconds. */
#define _GNU_SOURCE
#include <mpi.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

static void trade(char *buffer, int bytes, int to, int from) {
  MPI_Sendrecv(buffer, bytes, MPI_BYTE, to, 0, buffer + bytes, bytes, MPI_BYTE,
               from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv) {
  int rank, ranks, length;
  char host[MPI_MAX_PROCESSOR_NAME];
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  MPI_Get_processor_name(host, &length);
  int steps = atoi(argv[1]), bytes = atoi(argv[2]),
      stride = argc > 3 ? atoi(argv[3]) : 1,
      small = argc > 4 ? atoi(argv[4]) : 0;
  char *buffer = calloc(2, bytes + 8);
  MPI_Barrier(MPI_COMM_WORLD);
  double start = MPI_Wtime();
  for (int step = 0; step < steps; step++) {
    trade(buffer, bytes, (rank + stride) % ranks,
          (rank + ranks - stride) % ranks);
    for (int i = 0; i < small; i++)
      trade(buffer, 8, rank ^ 1, rank ^ 1);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  cpu_set_t allowed;
  sched_getaffinity(0, sizeof allowed, &allowed);
  printf("rank %d=%s slot=%d\n", rank, host,
         CPU_COUNT(&allowed) == 1 ? sched_getcpu() : -1);
  if (rank == 0)
    printf("seconds %f\n", MPI_Wtime() - start);
  free(buffer);
  return MPI_Finalize();
}
