/* usage: calls OP:BYTES...
 * Makes each call once. Rank 0 prints it first. After split:0 the calls are
 * made on each half of the ranks. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm all = MPI_COMM_WORLD;
  MPI_Datatype type = MPI_DOUBLE;
  int rank, ranks;
  MPI_Comm_rank(all, &rank);
  MPI_Comm_size(all, &ranks);
  for (int i = 1; i < argc; i++) {
    if (rank == 0) {
      printf("call %s\n", argv[i]);
      fflush(stdout);
    }
    const char *op = strtok(argv[i], ":");
    int n = atoi(strtok(NULL, ":")) / 8, counts[ranks];
    double *in = calloc(n * ranks + 1, 8), *out = calloc(n * ranks + 1, 8);
    for (int r = 0; r < ranks; r++)
      counts[r] = n;
    if (!strcmp(op, "split")) {
      MPI_Comm_split(MPI_COMM_WORLD, 2 * rank / ranks, rank, &all);
      MPI_Comm_size(all, &ranks);
    }
    if (!strcmp(op, "barrier"))
      MPI_Barrier(all);
    if (!strcmp(op, "bcast"))
      MPI_Bcast(in, n, type, 0, all);
    if (!strcmp(op, "gather"))
      MPI_Gather(in, n, type, out, n, type, 0, all);
    if (!strcmp(op, "scatter"))
      MPI_Scatter(in, n, type, out, n, type, 0, all);
    if (!strcmp(op, "allgather"))
      MPI_Allgather(in, n, type, out, n, type, all);
    if (!strcmp(op, "alltoall"))
      MPI_Alltoall(in, n, type, out, n, type, all);
    if (!strcmp(op, "reduce"))
      MPI_Reduce(in, out, n, type, MPI_SUM, 0, all);
    if (!strcmp(op, "allreduce"))
      MPI_Allreduce(in, out, n, type, MPI_SUM, all);
    if (!strcmp(op, "reduce_scatter"))
      MPI_Reduce_scatter(in, out, counts, type, MPI_SUM, all);
    free(in);
    free(out);
  }
  MPI_Finalize();
  return 0;
}
