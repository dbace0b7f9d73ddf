/* collective NAME BYTES...: prints the simulated microseconds of one call of
 * each size. The buffers are SimGrid's shared ones, which take no memory. */
#include <limits.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void call(const char *name, void *in, void *out, int count, int ranks) {
  MPI_Comm all = MPI_COMM_WORLD;
  MPI_Datatype type = MPI_DOUBLE;
  if (strcmp(name, "allgather") == 0)
    MPI_Allgather(in, count, type, out, count, type, all);
  else if (strcmp(name, "allreduce") == 0)
    MPI_Allreduce(in, out, count, type, MPI_SUM, all);
  else if (strcmp(name, "alltoall") == 0)
    MPI_Alltoall(in, count, type, out, count, type, all);
  else if (strcmp(name, "bcast") == 0)
    MPI_Bcast(in, count, type, 0, all);
  else if (strcmp(name, "gather") == 0)
    MPI_Gather(in, count, type, out, count, type, 0, all);
  else if (strcmp(name, "reduce") == 0)
    MPI_Reduce(in, out, count, type, MPI_SUM, 0, all);
  else if (strcmp(name, "scatter") == 0)
    MPI_Scatter(in, count, type, out, count, type, 0, all);
  else if (strcmp(name, "reduce_scatter") == 0) {
    int counts[ranks];
    for (int rank = 0; rank < ranks; rank++)
      counts[rank] = count;
    MPI_Reduce_scatter(in, out, counts, type, MPI_SUM, all);
  } else
    MPI_Barrier(all);
}

/* All ranks have one clock, so they meet at its next full 100 seconds without
 * a message that could get in the way of those being timed. */
static double wait_for_all(void) {
  double now = MPI_Wtime();
  usleep((100 * (1 + (long)((now + 1e-3) / 100)) - now) * 1e6);
  return MPI_Wtime();
}

int main(int argc, char **argv) {
  int rank, ranks;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  int whole = !strcmp(argv[1], "allreduce") || !strcmp(argv[1], "bcast") ||
              !strcmp(argv[1], "reduce");
  for (int i = 2; i < argc; i++) {
    size_t count = (atol(argv[i]) + 7) / 8,
           bytes = 8 * count * (whole ? 1 : ranks) + 8;
    if (bytes > INT_MAX)
      break;
    void *in = SMPI_SHARED_MALLOC(bytes), *out = SMPI_SHARED_MALLOC(bytes);
    double start = wait_for_all(), micros;
    call(argv[1], in, out, count, ranks);
    double took = (MPI_Wtime() - start) * 1e6;
    wait_for_all();
    MPI_Reduce(&took, &micros, 1, MPI_DOUBLE, MPI_MAX, 0, MPI_COMM_WORLD);
    if (rank == 0) {
      printf("%.9g\n", micros);
      fflush(stdout);
    }
    SMPI_SHARED_FREE(in);
    SMPI_SHARED_FREE(out);
  }
  return MPI_Finalize();
}
