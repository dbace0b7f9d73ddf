/* kernel KIND BYTES STEPS [SEED]: steps of a little computation and one kind of
 * communication. A seed shuffles the ranks of the halo's grid, which has a power of 2. The chatty kind
 * sends bulk to one peer and many tiny messages to another. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { POINTS = 20000, TINY_MESSAGES = 2000 };

static void find_peers(int rank, int ranks, unsigned seed, int peers[4]) {
  int *at = calloc(ranks, sizeof *at), own = 0, width = 1;
  for (int i = 0; i < ranks; i++) {
    int other = seed == 0 ? i : rand_r(&seed) % (i + 1);
    at[i] = other < i ? at[other] : i;
    at[other] = i;
  }
  while (at[own] != rank)
    own++;
  while (4 * width * width <= ranks)
    width *= 2;
  peers[0] = own % width > 0 ? at[own - 1] : MPI_PROC_NULL;
  peers[1] = own % width < width - 1 ? at[own + 1] : MPI_PROC_NULL;
  peers[2] = own >= width ? at[own - width] : MPI_PROC_NULL;
  peers[3] = own + width < ranks ? at[own + width] : MPI_PROC_NULL;
  free(at);
}

static void halo(const int peers[4], char *in, char *out, int bytes) {
  MPI_Request requests[8];
  MPI_Comm grid = MPI_COMM_WORLD;
  for (int i = 0; i < 4; i++)
    MPI_Irecv(in + i * bytes, bytes, MPI_BYTE, peers[i], 0, grid, &requests[i]);
  for (int i = 0; i < 4; i++)
    MPI_Isend(out, bytes, MPI_BYTE, peers[i], 0, grid, &requests[4 + i]);
  MPI_Waitall(8, requests, MPI_STATUSES_IGNORE);
}

static void trade(char *in, char *out, int bytes, int peer) {
  MPI_Sendrecv(out, bytes, MPI_BYTE, peer, 0, in, bytes, MPI_BYTE, peer, 0,
               MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv) {
  int rank, ranks, peers[4], bytes = atoi(argv[2]);
  MPI_Init(&argc, &argv);
  MPI_Comm all = MPI_COMM_WORLD;
  MPI_Comm_rank(all, &rank);
  MPI_Comm_size(all, &ranks);
  double start = MPI_Wtime();
  int blocks = strcmp(argv[1], "alltoall") == 0 ? ranks : 4;
  char *in = calloc(blocks, bytes), *out = calloc(blocks, bytes);
  double *field = calloc(POINTS, sizeof *field), residual;
  find_peers(rank, ranks, argc > 4 ? atoi(argv[4]) : 0, peers);
  for (int step = 0; step < atoi(argv[3]); step++) {
    for (int i = 1; i + 1 < POINTS; i++)
      field[i] = (field[i - 1] + field[i + 1] + 1) / 2;
    if (strcmp(argv[1], "halo") == 0)
      halo(peers, in, out, bytes);
    else if (strcmp(argv[1], "alltoall") == 0)
      MPI_Alltoall(out, bytes, MPI_BYTE, in, bytes, MPI_BYTE, all);
    else if (strcmp(argv[1], "allreduce") == 0)
      MPI_Allreduce(out, in, bytes / 8, MPI_DOUBLE, MPI_SUM, all);
    else {
      trade(in, out, bytes, rank ^ 1);
      for (int i = 0; i < TINY_MESSAGES; i++)
        trade(in, out, 8, rank ^ 2);
    }
    MPI_Allreduce(&field[1], &residual, 1, MPI_DOUBLE, MPI_SUM, all);
  }
  if (rank == 0)
    printf("seconds %f\n", MPI_Wtime() - start);
  free(in), free(out), free(field);
  return MPI_Finalize();
}
