/* Tells a slow first call from one that had to set up connections. Timing every
 * slow call twice would tell too, but doubles the cost of the dearest trials. */
#include "bench.h"

#include <string.h>

/* A trial says little of one that is many times as large. */
enum { MAX_GROWTH = 4 };
static const double tolerance = 1.25;

/* The line through the last two sizes at which an operation and variant were
 * timed. The first trial is joined to the origin. */
static struct trend {
  char op[NAME_BYTES], variant[SETTINGS_BYTES];
  double bytes, seconds, seconds_per_byte;
  struct trend *next;
} *trends;

static struct trend *trend_of(const struct trial *trial) {
  for (struct trend *known = trends; known; known = known->next)
    if (strcmp(known->op, trial->op) == 0 &&
        strcmp(known->variant, trial->variant) == 0)
      return known;

  struct trend *made = allocate(sizeof *made);
  *made = (struct trend){.next = trends};
  strcpy(made->op, trial->op);
  strcpy(made->variant, trial->variant);
  return trends = made;
}

/* All ranks know the same times, so all give the same answer. */
bool is_foretold(const struct trial *trial, double seconds) {
  const struct trend *t = trend_of(trial);
  double expected = t->seconds + t->seconds_per_byte * (trial->bytes - t->bytes);
  return trial->bytes <= MAX_GROWTH * t->bytes && seconds <= tolerance * expected;
}

void extend_trend(const struct trial *trial, double seconds) {
  struct trend *t = trend_of(trial);
  if (trial->bytes != t->bytes)
    t->seconds_per_byte = (seconds - t->seconds) / (trial->bytes - t->bytes);
  t->bytes = trial->bytes;
  t->seconds = seconds;
}
