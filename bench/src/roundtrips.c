/* Parametrised round trips, from which LogP and LogGP follow. Rank 0 sends a
 * train of messages with a pause between them, and the peer answers the last. */
#include "bench.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A train is long enough to average over, but short where messages are slow. */
enum { MIN_TRAIN = 3, MAX_TRAIN = 16, TRAIN_BYTES = 512 * 1024 };

static int train_length;
static double pause_seconds;
/* What rank 0's pauses really took, since reading the clock takes time too. */
static double paused, pauses;

static int train(const struct call *c) {
  if (c->peer == MPI_PROC_NULL)
    return MPI_SUCCESS;
  for (int i = 0; i < train_length; i++) {
    if (rank != 0) {
      MPI_Recv(c->receive, c->count, MPI_BYTE, c->peer, TAG_DATA, c->comm,
               MPI_STATUS_IGNORE);
      continue;
    }
    if (i > 0 && pause_seconds > 0) {
      double start = MPI_Wtime(), now;
      while ((now = MPI_Wtime()) < start + pause_seconds)
        ;
      paused += fmin(now - start, 2 * pause_seconds);
      pauses++;
    }
    MPI_Send(c->send, c->count, MPI_BYTE, c->peer, TAG_DATA, c->comm);
  }
  if (rank != 0)
    return MPI_Send(c->send, c->count, MPI_BYTE, c->peer, TAG_DATA, c->comm);
  return MPI_Recv(c->receive, c->count, MPI_BYTE, c->peer, TAG_DATA, c->comm,
                  MPI_STATUS_IGNORE);
}

static struct outcome time_train(const struct call *call, int length,
                                 double pause, double slice) {
  train_length = length;
  pause_seconds = pause;
  paused = pauses = 0;
  return time_until_stable(train, call, time_once(train, call), slice);
}

/* For "gap", gives what each further message adds to a round trip. For
 * "overhead" the pause is a whole round trip, which hides the gap, so that what
 * is added beyond the pause is the time spent in the send itself. */
struct outcome time_round_trips(const struct trial *trial) {
  struct call call = prepare_messages(trial, 1);
  int length = (int)fmax(MIN_TRAIN, fmin(MAX_TRAIN, TRAIN_BYTES / (trial->bytes + 1.0)));
  double single = time_train(&call, 1, 0, trial->slice).value;
  double pause = strcmp(trial->op, "overhead") == 0 ? single * 1e-6 : 0;
  struct outcome outcome = time_train(&call, length, pause, trial->slice);
  outcome.value = (outcome.value - single) / (length - 1);
  if (pauses > 0)
    outcome.value -= paused / pauses * 1e6;
  outcome.wrong = finish_messages(trial, &call);
  return outcome;
}

static int reduce_local(const struct call *c) {
  if (rank != 0)
    return MPI_SUCCESS;
  return MPI_Reduce_local(c->send, c->receive, c->count, MPI_DOUBLE, MPI_SUM);
}

/* Gives the time that rank 0 takes to add two buffers of doubles. */
struct outcome time_local_reduction(const struct trial *trial) {
  struct call call = {.send = memset(allocate(trial->bytes), 0, trial->bytes),
                      .receive = memset(allocate(trial->bytes), 0, trial->bytes),
                      .count = (int)(trial->bytes / sizeof(double))};
  struct outcome outcome = time_until_stable(
      reduce_local, &call, time_once(reduce_local, &call), trial->slice);
  free(call.send);
  free(call.receive);
  return outcome;
}
