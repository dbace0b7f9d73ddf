/* A preloaded library that records a program's MPI calls. Wrappers pass their
 * arguments on as machine words and look at them only after a call has
 * succeeded, so they change nothing, even in a program of another MPI. */
#ifndef SWITCHPOINT_PROFILER_H
#define SWITCHPOINT_PROFILER_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <time.h>

#define EXPORTED __attribute__((visibility("default")))
#define PER_THREAD _Thread_local __attribute__((tls_model("initial-exec")))

#pragma GCC visibility push(hidden)

typedef intptr_t word;

enum effect { NONE, INIT, FINALIZE, PERSIST, START, FREE };

/* Where a function has each argument, from 1. table.go says what they are. */
struct function {
  const char *name;
  enum effect effect;
  bool collective;
  unsigned char count, type, root_count, root_counts, root_type, peer, source,
      root, comm, op, request;
};

struct call {
  int function;
  bool fortran;
  const word *arguments;
};

/* The generated wrappers */
extern const struct function functions[];
extern const int function_count;

/* session.c */
extern bool recording;
extern double nanoseconds_per_tick;
extern PER_THREAD int depth;
void *next_function(const char *name, void *caller);
void session_begin(void);
void session_end(void);

/* calls.c */
void calls_begin(void);
void record_freeing(const struct call *call);
void record(const struct call *call, int64_t nanoseconds);

/* tally.c */
enum { BUCKETS = 48 };
struct amount {
  int64_t count, bytes, nanoseconds;
};
struct tally {
  int comm_size, stride;
  struct amount by_size[BUCKETS];
  int64_t by_time[BUCKETS];
  struct tally *next;
};
struct ledger {
  struct tally **tallies;
  struct amount *sent, *received; /* by the other's rank in the world */
  /* A swap is a send to the rank that a receive was last posted for. */
  int last_source;
  int64_t swaps;
  unsigned traits;
  uint64_t agreement;
  bool taken;
  struct ledger *next;
};
void tally_begin(int world_size);
struct ledger *own_ledger(void);
void tally_call(struct ledger *, int function, int comm_size, int stride,
                int64_t bytes, int64_t nanoseconds);
void tally_write(FILE *);

/* sampler.c */
void sampler_begin(void);
void sampler_end(FILE *);
void write_address(FILE *, uintptr_t address);

/* regions.c */
void regions_write(FILE *);

/* locality.c */
void note_thread(int threads);
void note_pages(bool last);
void locality_write(FILE *);

static inline int64_t now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000000000LL + time.tv_nsec;
}

/* The processor's own counter takes half the time to read. */
static inline int64_t ticks(void) {
#ifdef __x86_64__
  return __builtin_ia32_rdtsc();
#else
  return now();
#endif
}

/* Returns the time, or 0 for a call that is not recorded. One binding may call
 * another, and only the outermost counts. */
static inline int64_t enter(const struct call *call) {
  if (depth++ > 0 || !recording)
    return 0;
  if (functions[call->function].effect == FREE)
    record_freeing(call);
  if (functions[call->function].effect == FINALIZE) {
    tally_call(own_ledger(), call->function, 0, 0, 0, 0);
    session_end();
    return 0;
  }
  return ticks();
}

static inline void leave(const struct call *call, int64_t start, bool failed) {
  if (start != 0 && !failed) {
    record(call, (ticks() - start) * nanoseconds_per_tick);
  } else if (depth == 1 && functions[call->function].effect == INIT) {
    session_begin();
    if (recording)
      tally_call(own_ledger(), call->function, 0, 0, 0, 0);
  }
  depth--;
}

#pragma GCC visibility pop

#endif
