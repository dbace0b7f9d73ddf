/* Each thread adds to a ledger of its own, so that calls need no lock. The
 * ledger of a thread that has ended goes to the next. */
#include "profiler.h"

#include <pthread.h>
#include <stdlib.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_key_t at_thread_exit;
static struct ledger *ledgers;
static PER_THREAD struct ledger *own;
static int world_size;
static bool out_of_memory;

static void release(void *ledger) {
  pthread_mutex_lock(&lock);
  ((struct ledger *)ledger)->taken = false;
  pthread_mutex_unlock(&lock);
  own = NULL;
}

void tally_begin(int size) {
  world_size = size;
  pthread_key_create(&at_thread_exit, release);
}

static struct ledger *new_ledger(void) {
  struct ledger *ledger =
      calloc(1, sizeof *ledger + function_count * sizeof *ledger->tallies +
                    2 * world_size * sizeof *ledger->sent);
  if (ledger == NULL)
    return NULL;
  ledger->tallies = (struct tally **)(ledger + 1);
  ledger->sent = (struct amount *)(ledger->tallies + function_count);
  ledger->received = ledger->sent + world_size;
  ledger->last_source = -1;
  ledger->next = ledgers;
  return ledgers = ledger;
}

/* Returns NULL if memory has run out. */
struct ledger *own_ledger(void) {
  if (own != NULL)
    return own;
  pthread_mutex_lock(&lock);
  for (own = ledgers; own != NULL && own->taken;)
    own = own->next;
  if (own != NULL || (own = new_ledger()) != NULL)
    own->taken = true;
  out_of_memory |= own == NULL;
  pthread_mutex_unlock(&lock);
  pthread_setspecific(at_thread_exit, own);
  return own;
}

/* Bucket 0 holds 0, and bucket n what lies from 2^(n-1) to under 2^n. */
static int bucket_of(int64_t value) {
  int bits = value > 0 ? 64 - __builtin_clzll(value) : 0;
  return bits < BUCKETS ? bits : BUCKETS - 1;
}

void tally_call(struct ledger *ledger, int function, int comm_size, int stride,
                int64_t bytes, int64_t nanoseconds) {
  if (ledger == NULL)
    return;
  struct tally **tally = &ledger->tallies[function];
  while (*tally != NULL && (*tally)->comm_size != comm_size)
    tally = &(*tally)->next;
  if (*tally == NULL && (*tally = calloc(1, sizeof **tally)) == NULL) {
    out_of_memory = true;
    return;
  }
  (*tally)->comm_size = comm_size;
  (*tally)->stride = stride;
  (*tally)->by_time[bucket_of(nanoseconds)]++;
  struct amount *amount = &(*tally)->by_size[bucket_of(bytes)];
  amount->count++;
  amount->bytes += bytes;
  amount->nanoseconds += nanoseconds;
}

static void write_tally(FILE *out, const char *name, const struct tally *t) {
  fprintf(out, "stride %s %d %d\n", name, t->comm_size, t->stride);
  for (int i = 0; i < BUCKETS; i++) {
    const struct amount *a = &t->by_size[i];
    if (a->count > 0)
      fprintf(out, "size %s %d %d %lld %lld %lld\n", name, t->comm_size, i,
              (long long)a->count, (long long)a->bytes,
              (long long)a->nanoseconds);
    if (t->by_time[i] > 0)
      fprintf(out, "time %s %d %d %lld\n", name, t->comm_size, i,
              (long long)t->by_time[i]);
  }
}

static void write_flows(FILE *out, const char *way, const struct amount *by) {
  for (int other = 0; other < world_size; other++)
    if (by[other].count > 0)
      fprintf(out, "%s %d %lld %lld\n", way, other, (long long)by[other].count,
              (long long)by[other].bytes);
}

void tally_write(FILE *out) {
  pthread_mutex_lock(&lock);
  if (out_of_memory)
    fputs("exhausted\n", out);
  for (struct ledger *l = ledgers; l != NULL; l = l->next) {
    for (int f = 0; f < function_count; f++)
      for (struct tally *t = l->tallies[f]; t != NULL; t = t->next)
        write_tally(out, functions[f].name, t);
    write_flows(out, "to", l->sent);
    write_flows(out, "from", l->received);
    fprintf(out, "swaps %lld\n", (long long)l->swaps);
    fprintf(out, "traits %u %llu\n", l->traits,
            (unsigned long long)l->agreement);
  }
  pthread_mutex_unlock(&lock);
}
