/* Fingerprints a floating-point sum whose bits depend on the order of adding. */
#include "check.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct outcome digest_reduction(const struct trial *trial) {
  bool scatters = strstr(trial->op, "reduce_scatter") != NULL;
  int count = (int)(trial->bytes / sizeof(double)), counts[ranks];
  size_t length = (size_t)count * (scatters ? ranks : 1);
  double *send = allocate(length * sizeof *send);
  uint64_t *sum = memset(allocate(trial->bytes), 0, trial->bytes);
  for (size_t i = 0; i < length; i++) {
    uint64_t word = word_of(rank, i);
    send[i] = ldexp((double)(int64_t)word, (int)(word % 8));
  }
  for (int i = 0; i < ranks; i++)
    counts[i] = count;

  MPI_Request request = MPI_REQUEST_NULL;
  if (strcmp(trial->op, "reduce_scatter_block") == 0)
    MPI_Reduce_scatter_block(send, sum, count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  else if (strcmp(trial->op, "scan") == 0)
    MPI_Scan(send, sum, count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  else if (strcmp(trial->op, "iallreduce") == 0)
    MPI_Iallreduce(send, sum, count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD, &request);
  else if (scatters)
    MPI_Reduce_scatter(send, sum, counts, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  else if (strcmp(trial->op, "reduce") == 0)
    MPI_Reduce(send, sum, count, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
  else
    MPI_Allreduce(send, sum, count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  MPI_Wait(&request, MPI_STATUS_IGNORE);

  /* Each rank fills its own slot, so that taking the largest gathers them. */
  double digests[ranks], total = 0;
  uint64_t hash = 0;
  for (int i = 0; i < count; i++)
    hash = (hash ^ hash >> 32 ^ sum[i]) * 0x9E3779B97F4A7C15u;
  for (int i = 0; i < ranks; i++)
    digests[i] = i == rank ? (double)(hash >> 32) : 0;
  sync_max(digests, ranks);
  for (int i = 0; i < ranks; i++)
    total += digests[i];
  free(send);
  free(sum);
  return (struct outcome){.value = total, .calls = 1};
}
