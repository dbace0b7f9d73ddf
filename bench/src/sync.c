#include "bench.h"

/* A dissemination barrier: all ranks leave at nearly the same time. */
void sync_barrier(void) {
  for (int step = 1; step < ranks; step *= 2)
    MPI_Sendrecv(NULL, 0, MPI_BYTE, (rank + step) % ranks, TAG_SYNC, NULL, 0,
                 MPI_BYTE, (rank - step + ranks) % ranks, TAG_SYNC,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

/* Copies rank 0's data to all ranks. */
void sync_share(void *data, size_t bytes) {
  for (int step = 1; step < ranks; step *= 2) {
    if (rank < step && rank + step < ranks)
      MPI_Send(data, (int)bytes, MPI_BYTE, rank + step, TAG_SYNC,
               MPI_COMM_WORLD);
    else if (rank >= step && rank < 2 * step)
      MPI_Recv(data, (int)bytes, MPI_BYTE, rank - step, TAG_SYNC,
               MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
}

/* Leaves the largest of each value on all ranks. */
void sync_max(double *values, int count) {
  double theirs[count];
  for (int step = 1; step < ranks; step *= 2) {
    if (rank & step) {
      MPI_Send(values, count, MPI_DOUBLE, rank - step, TAG_SYNC,
               MPI_COMM_WORLD);
      break;
    }
    if (rank + step >= ranks)
      continue;
    MPI_Recv(theirs, count, MPI_DOUBLE, rank + step, TAG_SYNC, MPI_COMM_WORLD,
             MPI_STATUS_IGNORE);
    for (int i = 0; i < count; i++)
      if (theirs[i] > values[i])
        values[i] = theirs[i];
  }
  sync_share(values, count * sizeof *values);
}

bool sync_any(bool mine) {
  double flag = mine;
  sync_max(&flag, 1);
  return flag > 0;
}
