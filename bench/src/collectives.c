/* Times the collectives on doubles, with rank 0 as the root. */
#include "bench.h"

#include <stdlib.h>
#include <string.h>

static int allgather(const struct call *c) {
  return MPI_Allgather(c->send, c->count, MPI_DOUBLE, c->receive, c->count,
                       MPI_DOUBLE, c->comm);
}
static int allgatherv(const struct call *c) {
  return MPI_Allgatherv(c->send, c->counts[c->me], MPI_DOUBLE, c->receive,
                        c->counts, c->offsets, MPI_DOUBLE, c->comm);
}
static int allreduce(const struct call *c) {
  return MPI_Allreduce(c->send, c->receive, c->count, MPI_DOUBLE, MPI_SUM,
                       c->comm);
}
static int alltoall(const struct call *c) {
  return MPI_Alltoall(c->send, c->count, MPI_DOUBLE, c->receive, c->count,
                      MPI_DOUBLE, c->comm);
}
static int alltoallv(const struct call *c) {
  return MPI_Alltoallv(c->send, c->send_counts, c->send_offsets, MPI_DOUBLE,
                       c->receive, c->counts, c->offsets, MPI_DOUBLE, c->comm);
}
static int barrier(const struct call *c) { return MPI_Barrier(c->comm); }
static int bcast(const struct call *c) {
  return MPI_Bcast(c->me == 0 ? c->send : c->receive, c->count, MPI_DOUBLE, 0,
                   c->comm);
}
static int gather(const struct call *c) {
  return MPI_Gather(c->send, c->count, MPI_DOUBLE, c->receive, c->count,
                    MPI_DOUBLE, 0, c->comm);
}
static int reduce(const struct call *c) {
  return MPI_Reduce(c->send, c->receive, c->count, MPI_DOUBLE, MPI_SUM, 0,
                    c->comm);
}
static int reduce_scatter(const struct call *c) {
  return MPI_Reduce_scatter(c->send, c->receive, c->counts, MPI_DOUBLE, MPI_SUM,
                            c->comm);
}
static int reduce_scatter_block(const struct call *c) {
  return MPI_Reduce_scatter_block(c->send, c->receive, c->count, MPI_DOUBLE,
                                  MPI_SUM, c->comm);
}
static int scan(const struct call *c) {
  return MPI_Scan(c->send, c->receive, c->count, MPI_DOUBLE, MPI_SUM, c->comm);
}
static int scatter(const struct call *c) {
  return MPI_Scatter(c->send, c->count, MPI_DOUBLE, c->receive, c->count,
                     MPI_DOUBLE, 0, c->comm);
}

/* An algorithm of many rounds gets no further than its first while a rank computes. */
static int finish(const struct call *c, int result, MPI_Request *request) {
  if (c->overlaps)
    compute(c);
  return result == MPI_SUCCESS ? MPI_Wait(request, MPI_STATUS_IGNORE) : result;
}
static int iallgather(const struct call *c) {
  MPI_Request r;
  return finish(c, MPI_Iallgather(c->send, c->count, MPI_DOUBLE, c->receive,
                                  c->count, MPI_DOUBLE, c->comm, &r), &r);
}
static int iallreduce(const struct call *c) {
  MPI_Request r;
  return finish(c, MPI_Iallreduce(c->send, c->receive, c->count, MPI_DOUBLE,
                                  MPI_SUM, c->comm, &r), &r);
}
static int ialltoall(const struct call *c) {
  MPI_Request r;
  return finish(c, MPI_Ialltoall(c->send, c->count, MPI_DOUBLE, c->receive,
                                 c->count, MPI_DOUBLE, c->comm, &r), &r);
}
static int ibcast(const struct call *c) {
  MPI_Request r;
  return finish(c, MPI_Ibcast(c->me == 0 ? c->send : c->receive, c->count,
                              MPI_DOUBLE, 0, c->comm, &r), &r);
}

enum receivers { ALL, ROOT, OTHERS };

static const struct collective {
  const char *name;
  call_fn run;
  bool deals;    /* each rank is sent a block of its own */
  bool collects; /* a block arrives from each rank */
  bool sums;
  bool prefix; /* only over the ranks up to the receiver */
  enum receivers receivers;
} collectives[] = {
    {"allgather", allgather, .collects = true},
    {"allgatherv", allgatherv, .collects = true},
    {"allreduce", allreduce, .sums = true},
    {"alltoall", alltoall, .deals = true, .collects = true},
    {"alltoallv", alltoallv, .deals = true, .collects = true},
    {"barrier", barrier, .receivers = ALL},
    {"bcast", bcast, .receivers = OTHERS},
    {"gather", gather, .collects = true, .receivers = ROOT},
    {"iallgather", iallgather, .collects = true},
    {"iallreduce", iallreduce, .sums = true},
    {"ialltoall", ialltoall, .deals = true, .collects = true},
    {"ibcast", ibcast, .receivers = OTHERS},
    {"reduce", reduce, .sums = true, .receivers = ROOT},
    {"reduce_scatter", reduce_scatter, .deals = true, .sums = true},
    {"reduce_scatter_block", reduce_scatter_block, .deals = true, .sums = true},
    {"scan", scan, .sums = true, .prefix = true},
    {"scatter", scatter, .deals = true},
};

static const struct collective *find_collective(const char *name) {
  size_t length = strcspn(name, "/+");
  for (size_t i = 0; i < sizeof collectives / sizeof *collectives; i++)
    if (strlen(collectives[i].name) == length &&
        strncmp(collectives[i].name, name, length) == 0)
      return &collectives[i];
  die("unknown collective", name);
}

/* A value is a rank's part plus an index's, each a whole number up to 2^21. A
 * sum over 2^31 ranks then fits a double's 53 bits, and is exact in any order. */
enum { PART_BITS = 21 };

static double rank_part(int source) { return 1 + source % (1 << PART_BITS); }

/* Scrambled, so that a wrong index does not make up for a wrong rank. */
static double index_part(size_t index) {
  return (int)((index * UINT64_C(0x9E3779B97F4A7C15)) >> (64 - PART_BITS));
}

double sent_value(int source, size_t index) {
  return rank_part(source) + index_part(index);
}

static size_t send_count(const struct collective *op, const struct call *call) {
  int last = op->deals ? call->size - 1 : 0;
  return (size_t)call->send_offsets[last] + call->send_counts[last];
}

/* Skewed blocks go from nothing to twice the count, and each that is dealt has
 * a slot of that length. */
static void count_blocks(const struct collective *op, struct call *call, bool skewed) {
  static int *lists;
  if (lists == NULL)
    lists = allocate(4 * ranks * sizeof *lists);
  int *counts = lists, *offsets = counts + ranks, *send_counts = offsets + ranks,
      *send_offsets = send_counts + ranks;
  int64_t most = 2 * call->count, steps = call->size > 1 ? call->size - 1 : 1;
  for (int i = 0; i < call->size; i++) {
    int from_there = (i + op->deals * call->me) % call->size;
    int from_here = (call->me + op->deals * i) % call->size;
    counts[i] = skewed ? most * from_there / steps : call->count;
    send_counts[i] = skewed ? most * from_here / steps : call->count;
    offsets[i] = i > 0 && op->collects ? offsets[i - 1] + counts[i - 1] : 0;
    send_offsets[i] = op->deals ? i * (skewed ? most : call->count) : 0;
  }
  call->counts = counts;
  call->offsets = offsets;
  call->send_counts = send_counts;
  call->send_offsets = send_offsets;
}

static int received_blocks(const struct collective *op,
                           const struct call *call) {
  if (op->receivers == (call->me == 0 ? OTHERS : ROOT))
    return 0;
  return op->collects ? call->size : 1;
}

/* An operation such as "alltoall/4x2" runs on groups of 4 ranks, 2 apart. */
static MPI_Comm communicator_of(const struct trial *trial) {
  static MPI_Comm group = MPI_COMM_NULL;
  static int made_size, made_stride;
  int size, stride;
  if (sscanf(trial->op, "%*[^/]/%dx%d", &size, &stride) != 2)
    return variant_communicator(trial->variant);
  if (size != made_size || stride != made_stride) {
    if (group != MPI_COMM_NULL)
      MPI_Comm_free(&group);
    MPI_Comm_split(MPI_COMM_WORLD, rank / (size * stride) * stride + rank % stride,
                   rank, &group);
    made_size = size;
    made_stride = stride;
  }
  return group;
}

/* The buffers only grow, so that trials do not pay for fresh pages. */
static struct call prepare(const struct collective *op,
                           const struct trial *trial) {
  static double *send, *receive;
  static size_t capacity;
  bool skewed = strstr(trial->op, "+skewed") != NULL;
  struct call call = {.count = (int)(trial->bytes / sizeof(double)),
                      .overlaps = strstr(trial->op, "+overlapped") != NULL,
                      .comm = communicator_of(trial)};
  MPI_Comm_rank(call.comm, &call.me);
  MPI_Comm_size(call.comm, &call.size);
  size_t needed =
      (size_t)call.count * (1 + skewed) * (op->deals || op->collects ? call.size : 1);
  if (needed >= capacity) {
    free(send);
    free(receive);
    capacity = needed + 1;
    send = allocate(capacity * sizeof *send);
    receive = allocate(capacity * sizeof *receive);
  }
  count_blocks(op, &call, skewed);
  for (size_t i = 0, sent = send_count(op, &call); i < sent; i++)
    send[i] = sent_value(call.me, i);
  memset(receive, 0, trial->bytes * received_blocks(op, &call));
  call.send = send;
  call.receive = receive;
  return call;
}

/* Looks at the send buffer too: an algorithm may damage its input. */
static bool data_is_wrong(const struct collective *op,
                          const struct call *call) {
  bool wrong = false;
  for (size_t i = 0, sent = send_count(op, call); i < sent; i++)
    wrong |= call->send[i] != sent_value(call->me, i);
  size_t offset = call->send_offsets[call->me];
  int sources = op->prefix ? call->me + 1 : call->size;
  double rank_sum = 0;
  for (int source = 0; op->sums && source < sources; source++)
    rank_sum += rank_part(source);
  for (int block = 0; block < received_blocks(op, call); block++)
    for (int i = 0; i < call->counts[block]; i++) {
      double expected = op->sums
                            ? rank_sum + index_part(offset + i) * sources
                            : sent_value(block, offset + i);
      wrong |= call->receive[call->offsets[block] + i] != expected;
    }
  return wrong;
}

struct outcome time_collective(const struct trial *trial) {
  const struct collective *op = find_collective(trial->op);
  struct call call = prepare(op, trial);
  double first = time_once(op->run, &call);
  if (sync_any(data_is_wrong(op, &call)))
    return (struct outcome){.wrong = true};
  return time_after_first(trial, op->run, &call, first);
}

/* Makes one call, and gives 1 if the library refused it. */
struct outcome try_collective(const struct trial *trial) {
  const struct collective *op = find_collective(trial->op);
  struct call call = prepare(op, trial);
  MPI_Comm_set_errhandler(call.comm, MPI_ERRORS_RETURN);
  bool refused = op->run(&call) != MPI_SUCCESS;
  MPI_Comm_set_errhandler(call.comm, MPI_ERRORS_ARE_FATAL);
  return (struct outcome){.value = sync_any(refused), .calls = 1};
}
