/* A call's time is its slowest rank's. A trial's is the interquartile mean of
 * its calls, which ignores interruptions and is finer than the clock. */
#include "bench.h"

#include <math.h>
#include <stdlib.h>

enum { MAX_BATCH = 32, MAX_CALLS = 512, STABLE_CALLS = 8, BATCHES = 4 };

/* Past this, cold caches vanish in the call's own time. Connection set-up does
 * not, and is for the caller to rule out. */
static const double self_warming_seconds = 0.02;
static const double stable_change = 0.01;

static void time_batch(call_fn run, const struct call *call, double *seconds,
                       int calls) {
  for (int i = 0; i < calls; i++) {
    sync_barrier();
    double start = MPI_Wtime();
    run(call);
    seconds[i] = MPI_Wtime() - start;
  }
  sync_max(seconds, calls);
}

double time_once(call_fn run, const struct call *call) {
  double seconds;
  time_batch(run, call, &seconds, 1);
  return seconds;
}

static bool counts_as_sample(double first) {
  return first >= self_warming_seconds;
}

static int ascending(const void *a, const void *b) {
  double x = *(const double *)a, y = *(const double *)b;
  return (x > y) - (x < y);
}

static double interquartile_mean(double *values, int count) {
  qsort(values, count, sizeof *values, ascending);
  int cut = (count + 1) / 4;
  double sum = 0;
  for (int i = cut; i < count - cut; i++)
    sum += values[i];
  return sum / (count - 2 * cut);
}

static int batch_size(double slice, double call_seconds) {
  return (int)fmax(1, fmin(MAX_BATCH, slice / BATCHES / call_seconds));
}

/* Repeats a call whose first run took `first`, until its time settles or the
 * slice is spent. All ranks see the same times, so all stop together.
 * The result is in microseconds. */
struct outcome time_until_stable(call_fn run, const struct call *call,
                                 double first, double slice) {
  double seconds[MAX_CALLS] = {first}, estimate = first, spent = first;
  int calls = 1;
  if (!counts_as_sample(first)) {
    int warm_up = batch_size(slice, first);
    if (warm_up > 1) {
      time_batch(run, call, seconds, warm_up);
      estimate = interquartile_mean(seconds, warm_up);
    }
    spent = calls = 0;
  }
  while (calls == 0 || (spent < slice && calls + MAX_BATCH <= MAX_CALLS)) {
    int batch = batch_size(slice, estimate);
    time_batch(run, call, seconds + calls, batch);
    double previous = estimate;
    calls += batch;
    estimate = interquartile_mean(seconds, calls);
    spent = calls * estimate;
    if (calls > batch && calls >= STABLE_CALLS &&
        fabs(estimate - previous) < stable_change * estimate)
      break;
  }
  return (struct outcome){.value = estimate * 1e6, .calls = calls};
}

/* The same for a trial whose first call may have had to set up connections. */
struct outcome time_after_first(const struct trial *trial, call_fn run,
                                const struct call *call, double first) {
  if (counts_as_sample(first) && !is_foretold(trial, first))
    first = time_once(run, call);
  struct outcome outcome = time_until_stable(run, call, first, trial->slice);
  extend_trend(trial, outcome.value * 1e-6);
  return outcome;
}
