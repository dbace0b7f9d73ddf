/* The engine decides how each collective call runs. It decides only from what
 * MPI makes equal on all ranks, so that they agree without talking, and passes
 * on unchanged any call that it cannot vouch for. */
#ifndef SWITCHPOINT_CHOOSER_H
#define SWITCHPOINT_CHOOSER_H

#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define EXPORTED __attribute__((visibility("default")))
#define LENGTH(array) (sizeof(array) / sizeof *(array))

/* The form of a function that takes large counts, if the library has one. */
#if MPI_VERSION >= 4
#define LARGE(function) function##_c
typedef MPI_Count large_count;
#else
#define LARGE(function) function
typedef int large_count;
#endif

#pragma GCC visibility push(hidden)

/* In place of an MPI error code: the shim is to call the library. */
enum { PASS = -1 };

enum op {
  ALLGATHER, ALLGATHERV, ALLREDUCE, ALLTOALL, ALLTOALLV, BARRIER, BCAST, GATHER,
  REDUCE, REDUCE_SCATTER, REDUCE_SCATTER_BLOCK, SCAN, SCATTER,
  IALLGATHER, IALLREDUCE, IALLTOALL, IBCAST, OPS
};

enum extent { NONE, ONE, ONE_AT_ROOT, ONE_ELSEWHERE, EACH, EACH_AT_ROOT };

/* How many blocks a collective's buffers hold, and on which ranks. */
extern const struct collective {
  const char *name;
  enum extent sends, receives;
  bool reduces, nonblocking;
} collectives[OPS];

/* A buffer as the program describes it: by a count, or by one for each rank. */
struct buffer {
  const void *address;
  MPI_Count count;
  MPI_Datatype type;
  const void *counts, *displacements;
};

struct call {
  enum op op;
  MPI_Comm comm;
  struct buffer send, receive;
  MPI_Op reduction;
  int root;
  bool large; /* counts are MPI_Count, and displacements MPI_Aint */
};

static inline MPI_Count count_at(const struct call *call, const struct buffer *b, int i) {
  return call->large ? ((const MPI_Count *)b->counts)[i] : ((const int *)b->counts)[i];
}

static inline MPI_Aint displacement_at(const struct call *call, const struct buffer *b, int i) {
  return call->large ? ((const MPI_Aint *)b->displacements)[i]
                     : ((const int *)b->displacements)[i];
}

struct flat;
struct variable;

/* A way to run a collective: a composition, or else the library's algorithm
 * that some of its variables select. */
struct way {
  char *text, name[64];
  enum op op;
  int segment, fanout;
  const struct composition *composition;
  struct variable *variables;
  bool usable;
  struct way *next;
};

struct rule {
  int64_t from, to;
  const struct way *way;
  struct rule *next; /* for larger sizes */
};

struct range {
  int low, high;
};

/* The rules for communicators of some layouts. */
struct block {
  struct range ranks, ppn, nodes;
  struct rule *rules[OPS];
  struct block *next;
};

struct twin {
  const struct way *way;
  MPI_Comm comm;
  struct twin *next;
};

/* What is known of one of the program's communicators. */
struct communicator {
  MPI_Comm comm;
  int me, size;
  /* The bytes that its calls must yet move before its layout is looked up. */
  int64_t patience;
  bool located;
  /* Nodes is 0 unless each node's ranks are consecutive. Node i has those from
   * first[i] to first[i + 1]. */
  int nodes, *first;
  const struct block *block;
  /* Our own messages never travel on the program's communicator. */
  MPI_Comm copy, node, leaders;
  struct twin *twins;
  int held;
  bool crowded; /* some rank may hold no more communicators */
  /* The last reduction that the library was seen to accept. */
  MPI_Op accepted_op;
  MPI_Datatype accepted_type;
};

/* session.c */
extern bool choosing, threaded, reporting;
extern const struct way *forced;
void *allocate(size_t bytes);
uint64_t hash(uint64_t state, const void *data, size_t bytes);

/* rollcall.c */
enum objection { NO_OBJECTION, ABSENT, NO_TABLE, OTHER_TABLE, GPU, DISABLED };
struct ballot {
  uint64_t table;
  enum objection objection;
  int objector;
  bool threaded, reporting;
};
struct ballot roll_call(struct ballot own);

/* table.c */
extern int64_t least_patience;
uint64_t read_table(const char *path, const char *skipped, int world_size);
const struct way *way_named(const char *text);
bool has_blocks(int ranks);
const struct block *block_for(int ranks, int ppn, int nodes);

/* variables.c */
bool bind_variables(struct way *way, const char *assignments);
void swap_variables(const struct way *way);
bool swap_flag(const char *name, bool value);

/* communicators.c */
void begin_communicators(void);
void end_communicators(void);
extern struct communicator *latest; /* stays NULL under threads */
struct communicator *find_communicator(MPI_Comm comm);
static inline struct communicator *communicator_of(MPI_Comm comm) {
  return latest != NULL && latest->comm == comm ? latest : find_communicator(comm);
}
void locate(struct communicator *c);
int node_of(const struct communicator *c, int rank);
MPI_Comm private_communicator(struct communicator *c, const struct way *way);

/* choose.c */
enum reason { CHOSEN, NO_LAYOUT, YOUNG, NO_RULE, UNVOUCHED, THREADED, CROWDED };
struct choice {
  const struct way *way;
  struct communicator *communicator;
  MPI_Comm comm; /* to run a blocking call on */
  int64_t bytes;
};
void begin_choosing(void);
void end_choosing(void);
bool choose(const struct call *call, struct choice *choice);

/* datatypes.c */
int64_t bytes_of(MPI_Count count, MPI_Datatype type);
MPI_Aint extent_of(MPI_Datatype type);
bool is_basic(MPI_Datatype type);
bool is_dense(MPI_Datatype type);

/* summary.c */
void count_call(const struct call *call, const struct choice *choice, enum reason reason);
void print_summary(void);

/* flat.c */
int run_chosen(const struct call *call, const struct choice *choice);

/* compositions.c */
struct composition {
  enum op op;
  const char *name;
  void (*run)(struct flat *);
};
const struct composition *composition_named(enum op op, const char *name);
bool needs_nodes(const struct way *way);

#pragma GCC visibility pop

#endif
