/* Tells a user what became of one rank's calls. Its memory does not grow with them. */
#include "chooser.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_ROWS = 512 };

static struct row {
  enum op op;
  int ranks, nodes;
  enum reason reason;
  const struct way *way;
  int64_t calls, least, most;
} rows[MOST_ROWS];
static int row_count;
static int64_t unlisted;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void count_call(const struct call *call, const struct choice *choice, enum reason reason) {
  struct row own = {call->op, choice->communicator->size, choice->communicator->nodes, reason,
                    choice->way, 0, choice->bytes, choice->bytes};
  pthread_mutex_lock(&lock);
  struct row *row = rows;
  while (row < rows + row_count && !(row->op == own.op && row->ranks == own.ranks && row->nodes == own.nodes &&
                                     row->reason == own.reason && row->way == own.way))
    row++;
  if (row == rows + MOST_ROWS) {
    unlisted++;
  } else {
    if (row == rows + row_count)
      rows[row_count++] = own;
    row->calls++;
    row->least = own.least < row->least ? own.least : row->least;
    row->most = own.most > row->most ? own.most : row->most;
  }
  pthread_mutex_unlock(&lock);
}

static int in_order(const void *a, const void *b) {
  const struct row *x = a, *y = b;
  return x->op != y->op         ? (int)x->op - (int)y->op
         : x->ranks != y->ranks ? y->ranks - x->ranks
                                : (x->least > y->least) - (x->least < y->least);
}

/* A way is spelt as 'switchpoint explain' spells it. */
static void describe(const struct row *row, char *text, size_t size) {
  static const char *const reasons[] = {
      [NO_LAYOUT] = "this layout was not measured",
      [YOUNG] = "the communicator's first calls",
      [NO_RULE] = "no rule",
      [UNVOUCHED] = "its operation, datatype or size is not safe to change",
      [THREADED] = "its algorithm cannot be set under MPI_THREAD_MULTIPLE",
      [CROWDED] = "too many communicators are in use"};
  const struct way *way = row->way;
  if (way == NULL) {
    snprintf(text, size, "default (%s)", reasons[row->reason]);
    return;
  }
  int used = snprintf(text, size, "%s", way->name);
  if (way->segment > 0)
    used += snprintf(text + used, size - used, " segment=%d", way->segment);
  if (way->fanout > 0)
    snprintf(text + used, size - used, " fanout=%d", way->fanout);
}

void print_summary(void) {
  const char *format = "switchpoint: %-20s %6s %5s %21s %10s  %s\n";
  fputs("switchpoint: the collective calls of rank 0, and how they ran\n", stderr);
  fprintf(stderr, format, "COLLECTIVE", "RANKS", "NODES", "BYTES", "CALLS", "CHOICE");
  qsort(rows, row_count, sizeof *rows, in_order);
  for (const struct row *row = rows; row < rows + row_count; row++) {
    char ranks[16], nodes[16] = "-", bytes[48] = "-", calls[24], choice[128];
    snprintf(ranks, sizeof ranks, "%d", row->ranks);
    if (row->nodes > 0)
      snprintf(nodes, sizeof nodes, "%d", row->nodes);
    if (row->most > 0)
      snprintf(bytes, sizeof bytes, row->least < row->most ? "%" PRId64 "-%" PRId64 : "%" PRId64, row->least, row->most);
    snprintf(calls, sizeof calls, "%" PRId64, row->calls);
    describe(row, choice, sizeof choice);
    fprintf(stderr, format, collectives[row->op].name, ranks, nodes, bytes, calls, choice);
  }
  if (unlisted > 0)
    fprintf(stderr, "switchpoint: and %" PRId64 " calls of other kinds\n", unlisted);
}
