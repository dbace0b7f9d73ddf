/* Starts the library, and calls each blocking collective at a small size and a large one. */
#include <mpi.h>
#include <stdlib.h>

enum { RANKS = 2, MOST = 1 << 17 };

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm all = MPI_COMM_WORLD;
  double *in = calloc(RANKS * MOST, sizeof *in), *out = calloc(RANKS * MOST, sizeof *out);
  for (int count = 8; count <= MOST && in != NULL && out != NULL; count *= 128) {
    int counts[RANKS] = {count, count}, starts[RANKS] = {0, count};
    MPI_Allgather(in, count, MPI_DOUBLE, out, count, MPI_DOUBLE, all);
    MPI_Allgatherv(in, count, MPI_DOUBLE, out, counts, starts, MPI_DOUBLE, all);
    MPI_Allreduce(in, out, count, MPI_DOUBLE, MPI_SUM, all);
    MPI_Alltoall(in, count, MPI_DOUBLE, out, count, MPI_DOUBLE, all);
    MPI_Alltoallv(in, counts, starts, MPI_DOUBLE, out, counts, starts, MPI_DOUBLE, all);
    MPI_Barrier(all);
    MPI_Bcast(in, count, MPI_DOUBLE, 0, all);
    MPI_Gather(in, count, MPI_DOUBLE, out, count, MPI_DOUBLE, 0, all);
    MPI_Reduce(in, out, count, MPI_DOUBLE, MPI_SUM, 0, all);
    MPI_Reduce_scatter(in, out, counts, MPI_DOUBLE, MPI_SUM, all);
    MPI_Reduce_scatter_block(in, out, count, MPI_DOUBLE, MPI_SUM, all);
    MPI_Scan(in, out, count, MPI_DOUBLE, MPI_SUM, all);
    MPI_Scatter(in, count, MPI_DOUBLE, out, count, MPI_DOUBLE, 0, all);
  }
  free(in);
  free(out);
  return MPI_Finalize();
}
