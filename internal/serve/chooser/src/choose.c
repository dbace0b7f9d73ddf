/* Decides a call. Every test here must come out alike on all of its ranks. */
#include "chooser.h"

#include <limits.h>
#include <pthread.h>

const struct collective collectives[OPS] = {
    [ALLGATHER] = {"allgather", ONE, .receives = EACH},
    [ALLGATHERV] = {"allgatherv", ONE, .receives = EACH},
    [ALLREDUCE] = {"allreduce", ONE, ONE, .reduces = true},
    [ALLTOALL] = {"alltoall", EACH, .receives = EACH},
    [ALLTOALLV] = {"alltoallv", EACH, .receives = EACH},
    [BARRIER] = {"barrier", NONE, .receives = NONE},
    [BCAST] = {"bcast", ONE_AT_ROOT, .receives = ONE_ELSEWHERE},
    [GATHER] = {"gather", ONE, .receives = EACH_AT_ROOT},
    [REDUCE] = {"reduce", ONE, ONE_AT_ROOT, .reduces = true},
    [REDUCE_SCATTER] = {"reduce_scatter", EACH, ONE, .reduces = true},
    [REDUCE_SCATTER_BLOCK] = {"reduce_scatter_block", EACH, ONE, .reduces = true},
    [SCAN] = {"scan", ONE, ONE, .reduces = true},
    [SCATTER] = {"scatter", EACH_AT_ROOT, .receives = ONE},
    [IALLGATHER] = {"iallgather", ONE, EACH, .nonblocking = true},
    [IALLREDUCE] = {"iallreduce", ONE, ONE, .reduces = true, .nonblocking = true},
    [IALLTOALL] = {"ialltoall", EACH, EACH, .nonblocking = true},
    [IBCAST] = {"ibcast", ONE_AT_ROOT, ONE_ELSEWHERE, .nonblocking = true},
};

/* A smaller call costs about as much, and counts so against a communicator's patience. */
enum { LEAST_BYTES = 4096 };

static MPI_Comm alone;
static pthread_mutex_t alone_lock = PTHREAD_MUTEX_INITIALIZER;

void begin_choosing(void) {
  PMPI_Comm_split(MPI_COMM_SELF, 0, 0, &alone);
  PMPI_Comm_set_errhandler(alone, MPI_ERRORS_RETURN);
}

void end_choosing(void) { PMPI_Comm_free(&alone); }

/* The bytes in a block, or in the mean one, from arguments that this rank must
 * give. An alltoallv has no size on which its ranks agree. */
static inline __attribute__((always_inline)) int64_t size_of(const struct call *call, const struct communicator *c) {
  if (call->op == ALLTOALLV || call->op == BARRIER)
    return 0;
  bool by_send = call->op == GATHER ? c->me != call->root : call->op == SCATTER && c->me == call->root;
  const struct buffer *b = by_send ? &call->send : &call->receive;
  if (b->counts == NULL)
    return bytes_of(b->count, b->type);
  MPI_Count total = 0;
  for (int i = 0; i < c->size; i++)
    if (count_at(call, b, i) < 0 || __builtin_add_overflow(total, count_at(call, b, i), &total))
      return 0;
  return bytes_of(total, b->type) / c->size;
}

static bool commutes(MPI_Op op) {
  return op == MPI_SUM || op == MPI_MAX || op == MPI_MIN || op == MPI_PROD || op == MPI_LAND ||
         op == MPI_LOR || op == MPI_LXOR || op == MPI_BAND || op == MPI_BOR || op == MPI_BXOR;
}

/* An operation that does not suit its datatype is the library's to report, and on
 * the program's communicator. */
static bool is_accepted(struct communicator *c, MPI_Op op, MPI_Datatype type) {
  if (op == c->accepted_op && type == c->accepted_type)
    return true;
  long double in[4] = {0}, out[4];
  if (!is_basic(type) || bytes_of(1, type) > (int64_t)sizeof in)
    return false;
  pthread_mutex_lock(&alone_lock);
  bool accepted = PMPI_Allreduce(in, out, 1, type, op, alone) == MPI_SUCCESS;
  pthread_mutex_unlock(&alone_lock);
  if (accepted) {
    c->accepted_op = op;
    c->accepted_type = type;
  }
  return accepted;
}

static bool is_vouched(const struct call *call, struct communicator *c, int64_t bytes) {
  const struct collective *op = &collectives[call->op];
  if (call->op == BARRIER)
    return true;
  if (call->op == ALLTOALLV) /* in place on all ranks, or on none */
    return call->send.address != MPI_IN_PLACE;
  bool is_wide = op->sends >= EACH || op->receives >= EACH;
  return bytes > 0 && bytes < INT_MAX / (is_wide ? c->size : 1) && call->root >= 0 && call->root < c->size &&
         (!op->reduces || (commutes(call->reduction) && is_accepted(c, call->reduction, call->receive.type)));
}

static const struct way *way_for(const struct communicator *c, enum op op, int64_t bytes) {
  if (forced != NULL)
    return forced->op == op && forced->usable && c->nodes > 0 ? forced : NULL;
  const struct rule *rule = c->block == NULL ? NULL : c->block->rules[op];
  while (rule != NULL && (bytes < rule->from || bytes > rule->to))
    rule = rule->next;
  return rule == NULL ? NULL : rule->way;
}

static enum reason decide(const struct call *call, struct choice *choice) {
  struct communicator *c = choice->communicator;
  if (c->located && c->nodes == 0)
    return NO_LAYOUT;
  int64_t bytes = choice->bytes = size_of(call, c);
  if (!c->located) {
    if ((c->patience -= bytes > LEAST_BYTES ? bytes : LEAST_BYTES) > 0)
      return YOUNG;
    locate(c);
  }
  const struct way *way = way_for(c, call->op, bytes);
  if (way == NULL)
    return c->block == NULL ? NO_LAYOUT : NO_RULE;
  /* The library's variables hold for all threads, and another's call would meet them. */
  if (threaded && way->composition == NULL)
    return THREADED;
  if (!is_vouched(call, c, bytes))
    return UNVOUCHED;
  if (!collectives[call->op].nonblocking && (choice->comm = private_communicator(c, way)) == MPI_COMM_NULL)
    return CROWDED;
  choice->way = way;
  return CHOSEN;
}

static __attribute__((noinline)) bool decide_and_count(const struct call *call, struct choice *choice) {
  choice->way = NULL;
  enum reason reason = decide(call, choice);
  if (reporting) {
    /* On an intercommunicator other arguments count, and it never has nodes. */
    choice->bytes = choice->communicator->nodes > 0 || reason == YOUNG ? size_of(call, choice->communicator) : -1;
    count_call(call, choice, reason);
  }
  return reason == CHOSEN;
}

/* Returns false for a call that is to be passed on. Most are below all rules, and
 * so short that a few nanoseconds count. */
bool choose(const struct call *call, struct choice *choice) {
  struct communicator *c = choosing ? communicator_of(call->comm) : NULL;
  if (c == NULL)
    return false;
  if (c->located && forced == NULL && !reporting) {
    const struct rule *lowest = c->block == NULL ? NULL : c->block->rules[call->op];
    if (lowest == NULL || size_of(call, c) < lowest->from)
      return false;
  }
  choice->communicator = c;
  return decide_and_count(call, choice);
}
