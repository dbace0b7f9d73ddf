/* kernel KIND BYTES STEPS [SEED]: steps of a little computation and one kind of
 * communication. A seed shuffles the ranks of the halo's grid. The chatty kind
 * sends bulk to one peer and many tiny messages to another. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { POINTS = 20000, TINY_MESSAGES = 2000 };

static MPI_Comm grid_of(int rank, int ranks, unsigned seed) {
  int key = 0, sizes[2] = {0, 0}, periodic[2] = {0, 0};
  for (int i = 0; i <= rank && seed != 0; i++)
    key = rand_r(&seed);
  MPI_Comm shuffled, grid;
  MPI_Comm_split(MPI_COMM_WORLD, 0, key, &shuffled);
  MPI_Dims_create(ranks, 2, sizes);
  MPI_Cart_create(shuffled, 2, sizes, periodic, 0, &grid);
  return grid;
}

static void halo(MPI_Comm grid, char *in, char *out, int bytes) {
  MPI_Request requests[8];
  int peers[4];
  MPI_Cart_shift(grid, 0, 1, &peers[0], &peers[1]);
  MPI_Cart_shift(grid, 1, 1, &peers[2], &peers[3]);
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
  int rank, ranks, bytes = atoi(argv[2]);
  MPI_Init(&argc, &argv);
  MPI_Comm all = MPI_COMM_WORLD;
  MPI_Comm_rank(all, &rank);
  MPI_Comm_size(all, &ranks);
  double start = MPI_Wtime();
  int blocks = strcmp(argv[1], "alltoall") == 0 ? ranks : 4;
  char *in = calloc(blocks, bytes), *out = calloc(blocks, bytes);
  double *field = calloc(POINTS, sizeof *field), residual;
  MPI_Comm grid = grid_of(rank, ranks, argc > 4 ? atoi(argv[4]) : 0);
  for (int step = 0; step < atoi(argv[3]); step++) {
    for (int i = 1; i + 1 < POINTS; i++)
      field[i] = (field[i - 1] + field[i + 1] + 1) / 2;
    if (strcmp(argv[1], "halo") == 0)
      halo(grid, in, out, bytes);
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
