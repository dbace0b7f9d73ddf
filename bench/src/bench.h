/* The benchmark executes a plan of trials and prints one line for each, so
 * that the first trial without a line is the one that hung or crashed. What to
 * measure, and what the results mean, is decided by the Go side. */
#ifndef SWITCHPOINT_BENCH_H
#define SWITCHPOINT_BENCH_H

#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

enum { NAME_BYTES = 256, SETTINGS_BYTES = 512, NO_PEER = 0 };
enum { TAG_SYNC = 1, TAG_DATA, TAG_REPLY };

struct trial {
  char task[32];
  char op[NAME_BYTES];
  size_t bytes;
  int peer;       /* rank 0's partner, for messages and the distance probe */
  unsigned quirks; /* how a check calls the collective */
  double slice;   /* seconds to spend on repetitions */
  char variant[SETTINGS_BYTES]; /* "name=value,..." for MPI_T, "@way" for the chooser, or "-" */
};

/* Only rank 0's copy is complete. */
struct outcome {
  bool wrong;
  double value;
  int calls;
};

extern int rank, ranks;

/* main.c */
_Noreturn void die(const char *what, const char *detail);
void *allocate(size_t bytes);

/* sync.c: built on point-to-point calls, which no collective rule changes. */
void sync_barrier(void);
void sync_share(void *data, size_t bytes);
void sync_max(double *values, int count);
bool sync_any(bool mine);

/* node.c */
void print_in_order(const char *text);
void report_placement(void);
double resident_bytes(void);

/* health.c */
struct outcome report_health(const struct trial *trial);

/* watchdog.c */
void start_watchdog(double seconds);

/* distance.c */
void distance_open(void);
double distance_ns(int peer);

/* variants.c */
void variant_enter(const char *settings);
void variant_leave(void);
MPI_Comm variant_communicator(const char *settings);
void variants_close(void);
void start_tool_interface(void);

/* readback.c */
struct outcome read_parameter(const struct trial *trial);

/* timing.c */
struct call {
  double *send, *receive;
  int count, peer;
  int me, size; /* in the communicator */
  /* Each rank's block, where a collective takes their counts. */
  const int *counts, *offsets, *send_counts, *send_offsets;
  bool overlaps; /* a nonblocking call computes before it waits */
  MPI_Comm comm;
};
typedef int (*call_fn)(const struct call *);
double time_once(call_fn run, const struct call *call);
struct outcome time_until_stable(call_fn run, const struct call *call,
                                 double first, double slice);
struct outcome time_after_first(const struct trial *trial, call_fn run,
                                const struct call *call, double first);

/* fabric.c */
void *loaded_function(const char *object, const char *name);
void describe_fabric(char *text, size_t bytes);

/* trends.c */
bool is_foretold(const struct trial *trial, double seconds);
void extend_trend(const struct trial *trial, double seconds);

/* collectives.c */
double sent_value(int source, size_t index);
struct outcome time_collective(const struct trial *trial);
struct outcome try_collective(const struct trial *trial);

/* workloads.c */
void read_replay(FILE *plan);
void compute(const struct call *call);
bool is_workload(const char *name);
struct outcome time_workload(const struct trial *trial);

/* messages.c */
struct call prepare_messages(const struct trial *trial, int messages);
bool finish_messages(const struct trial *trial, struct call *call);
struct outcome time_messages(const struct trial *trial);
struct outcome probe_eager_limit(const struct trial *trial);
struct outcome probe_blocking_limit(const struct trial *trial);
struct outcome check_buffered_sends(const struct trial *trial);
struct outcome flood_receiver(const struct trial *trial);

/* roundtrips.c */
struct outcome time_round_trips(const struct trial *trial);
struct outcome time_local_reduction(const struct trial *trial);

/* check.c, digest.c, traffic.c */
struct outcome check_collective(const struct trial *trial);
struct outcome digest_reduction(const struct trial *trial);
struct outcome check_traffic(const struct trial *trial);
struct outcome check_one_sided(const struct trial *trial);

#endif
