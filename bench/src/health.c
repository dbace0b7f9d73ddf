/* Times each rank's processor and its links, to find a sick node. Each figure
 * is the best of many tries, since a busy moment is no sickness. */
#include "bench.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { WORK_TRIES = 30, FEWEST_TRIPS = 3, WORK_STEPS = 50000 };

static double time_work(void) {
  double best = INFINITY;
  for (int try = 0; try < WORK_TRIES; try++) {
    volatile double sum = 0;
    double start = MPI_Wtime();
    for (int step = 0; step < WORK_STEPS; step++)
      sum = sum * 0.5 + step;
    best = fmin(best, MPI_Wtime() - start);
  }
  return best;
}

static double lead_trips(const struct trial *trial, char *data, int peer) {
  double best = INFINITY, end = MPI_Wtime() + trial->slice;
  for (int trip = 0; trip < FEWEST_TRIPS || MPI_Wtime() < end; trip++) {
    double start = MPI_Wtime();
    MPI_Send(data, (int)trial->bytes, MPI_BYTE, peer, TAG_DATA, MPI_COMM_WORLD);
    MPI_Recv(data, (int)trial->bytes, MPI_BYTE, peer, TAG_DATA, MPI_COMM_WORLD,
             MPI_STATUS_IGNORE);
    best = fmin(best, MPI_Wtime() - start);
  }
  MPI_Send(&best, sizeof best, MPI_BYTE, peer, TAG_REPLY, MPI_COMM_WORLD);
  return best;
}

/* Returns the time that the leader ends with. */
static double echo_trips(const struct trial *trial, void *data, int peer) {
  for (;;) {
    MPI_Status status;
    MPI_Recv(data, (int)trial->bytes, MPI_BYTE, peer, MPI_ANY_TAG,
             MPI_COMM_WORLD, &status);
    if (status.MPI_TAG == TAG_REPLY)
      return *(double *)data;
    MPI_Send(data, (int)trial->bytes, MPI_BYTE, peer, TAG_DATA, MPI_COMM_WORLD);
  }
}

/* A sick node slows both of its links in the ring, and its neighbours one each. */
static double time_better_link(const struct trial *trial) {
  char *data = calloc(trial->bytes, 1);
  if (data == NULL)
    die("out of memory", "in the health check");
  int left = (rank + ranks - 1) % ranks, right = (rank + 1) % ranks;
  double best = INFINITY;
  for (int turn = 0; turn < 2; turn++)
    best = fmin(best, turn == rank % 2 ? lead_trips(trial, data, right)
                                       : echo_trips(trial, data, left));
  free(data);
  return best;
}

struct outcome report_health(const struct trial *trial) {
  char report[4 * NAME_BYTES];
  double work = time_work(), link = time_better_link(trial);
  int length = snprintf(report, sizeof report, "@health %g %g\n", work, link);
  describe_fabric(report + length, sizeof report - length);
  print_in_order(report);
  return (struct outcome){0};
}
