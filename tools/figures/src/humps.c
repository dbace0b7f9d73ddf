/* Preloaded into ranks, to double allreduce's time in a random half of the
 * launches. Rank 0 counts them by adding a byte to the file HUMPS_COUNTER, and
 * takes as many draws from the sequence of HUMPS_SEED. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static int slow;

static int draw(void) {
  FILE *counter = fopen(getenv("HUMPS_COUNTER"), "a");
  if (counter == NULL)
    abort();
  fputc('.', counter);
  long launches = ftell(counter), drawn = 0;
  fclose(counter);
  srandom((unsigned)atoi(getenv("HUMPS_SEED")));
  while (launches-- > 0)
    drawn = random();
  return drawn % 2;
}

int MPI_Init(int *argc, char ***argv) {
  int error = PMPI_Init(argc, argv), rank;
  PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 0)
    slow = draw();
  PMPI_Bcast(&slow, 1, MPI_INT, 0, MPI_COMM_WORLD);
  return error;
}

int MPI_Allreduce(const void *send, void *receive, int count, MPI_Datatype type,
                  MPI_Op op, MPI_Comm comm) {
  double start = PMPI_Wtime();
  int error = PMPI_Allreduce(send, receive, count, type, op, comm);
  double end = 2 * PMPI_Wtime() - start;
  while (slow && PMPI_Wtime() < end)
    continue;
  return error;
}
