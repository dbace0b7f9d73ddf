/* Makes a call flat, runs it in the chosen way, and gives the program its result. */
#include "flat.h"

#include <stdlib.h>
#include <string.h>

struct scratch {
  struct scratch *next;
  _Alignas(max_align_t) char bytes[];
};

/* After an error the call goes on, so that the other ranks are not left waiting. */
void check(const struct flat *f, int result) {
  if (f->run->error == MPI_SUCCESS)
    f->run->error = result;
}

char *scratch(const struct flat *f, size_t bytes) {
  struct scratch *made = allocate(sizeof *made + bytes);
  made->next = f->run->scratch;
  f->run->scratch = made;
  return made->bytes;
}

void free_scratch(struct run *run) {
  for (struct scratch *next; run->scratch != NULL; run->scratch = next) {
    next = run->scratch->next;
    free(run->scratch);
  }
}

/* Shares the largest buffer out evenly, unless the call has counts of its own. */
void deal(struct flat *f) {
  if (f->counts != NULL)
    return;
  f->counts = (int *)scratch(f, 2 * (size_t)f->size * sizeof(int));
  f->offsets = f->counts + f->size;
  for (int i = 0; i < f->size; i++) {
    f->offsets[i] = (int64_t)f->total * i / f->size;
    f->counts[i] = (int64_t)f->total * (i + 1) / f->size - f->offsets[i];
  }
}

/* The rank is taken round the ring. */
struct span part(const struct flat *f, char *buffer, int rank) {
  rank = (rank % f->size + f->size) % f->size;
  return (struct span){buffer + f->offsets[rank] * f->width, f->counts[rank] * f->width};
}

void copy(char *to, struct span from) {
  if (to != from.address && from.bytes > 0)
    memmove(to, from.address, from.bytes);
}

/* The address may be MPI_BOTTOM, to which C cannot add. */
struct buffer block_of(const struct call *call, const struct buffer *b, int rank) {
  struct buffer block = {b->address, b->counts ? count_at(call, b, rank) : b->count, .type = b->type};
  if (block.count > 0) {
    MPI_Aint elements = b->counts ? displacement_at(call, b, rank) : rank * b->count;
    block.address = (const void *)((uintptr_t)b->address + elements * extent_of(b->type));
  }
  return block;
}

/* A message to oneself packs and unpacks, and unlike MPI_Pack takes MPI_BOTTOM in every library. */
static void convert(const struct flat *f, struct buffer from, struct buffer to) {
  enum { TAG_SELF = 2 };
  check(f, LARGE(PMPI_Sendrecv)(from.address, from.count, from.type, f->me, TAG_SELF, (void *)to.address, to.count,
                                to.type, f->me, TAG_SELF, f->comm, MPI_STATUS_IGNORE));
}

/* Returns a buffer's data as bytes. */
char *readable(const struct flat *f, struct buffer b, bool must_copy) {
  int64_t bytes = bytes_of(b.count, b.type);
  if (bytes > 0 && !must_copy && is_dense(b.type))
    return (char *)b.address;
  char *packed = scratch(f, bytes);
  if (bytes > 0)
    convert(f, b, (struct buffer){packed, bytes, .type = MPI_PACKED});
  return packed;
}

/* Returns room for a buffer's data as bytes, which write_back then takes. */
char *writable(const struct flat *f, struct buffer b) {
  int64_t bytes = bytes_of(b.count, b.type);
  return bytes > 0 && is_dense(b.type) ? (char *)b.address : scratch(f, bytes);
}

void write_back(const struct flat *f, const char *bytes, struct buffer b) {
  int64_t length = bytes_of(b.count, b.type);
  if (bytes != b.address && length > 0)
    convert(f, (struct buffer){bytes, length, .type = MPI_PACKED}, b);
}

static int blocks(enum extent extent, const struct flat *f) {
  bool is_root = f->me == f->root;
  const int of[] = {[ONE] = 1, [ONE_AT_ROOT] = is_root, [ONE_ELSEWHERE] = !is_root,
                    [EACH] = f->size, [EACH_AT_ROOT] = is_root * f->size};
  return of[extent];
}

static struct buffer times(struct buffer b, int count) {
  b.count *= count;
  return b;
}

/* Takes each rank's count from the program, in units of some flat elements. */
static void take_counts(struct flat *f, int64_t unit) {
  deal(f);
  f->total = 0;
  for (int i = 0; i < f->size; i++) {
    f->offsets[i] = f->total;
    f->total += f->counts[i] = count_at(f->call, &f->call->receive, i) * unit;
  }
  f->count = f->counts[f->me];
}

static void call_library(struct flat *f) {
  const struct buffer *send = &f->call->send, *receive = &f->call->receive;
  const int n = f->count;
  MPI_Datatype type = f->type;
  switch (f->call->op) {
  case ALLGATHER:
    return check(f, PMPI_Allgather(f->send, n, type, f->receive, n, type, f->comm));
  case ALLGATHERV:
    return check(f, PMPI_Allgatherv(f->send, n, type, f->receive, f->counts, f->offsets, type, f->comm));
  case ALLREDUCE:
    return check(f, PMPI_Allreduce(f->send == f->receive ? MPI_IN_PLACE : f->send, f->receive, n, type, f->reduction, f->comm));
  case ALLTOALL:
    return check(f, PMPI_Alltoall(f->send, n, type, f->receive, n, type, f->comm));
  case ALLTOALLV:
    if (f->call->large)
      return check(f, LARGE(PMPI_Alltoallv)(send->address, send->counts, send->displacements, send->type,
                                            (void *)receive->address, receive->counts, receive->displacements,
                                            receive->type, f->comm));
    return check(f, PMPI_Alltoallv(send->address, send->counts, send->displacements, send->type, (void *)receive->address,
                                   receive->counts, receive->displacements, receive->type, f->comm));
  case BCAST:
    return check(f, PMPI_Bcast(f->receive, n, type, f->root, f->comm));
  case GATHER:
    return check(f, PMPI_Gather(f->send, n, type, f->receive, n, type, f->root, f->comm));
  case REDUCE:
    return check(f, PMPI_Reduce(f->send, f->receive, n, type, f->reduction, f->root, f->comm));
  case REDUCE_SCATTER:
    return check(f, PMPI_Reduce_scatter(f->send, f->receive, f->counts, type, f->reduction, f->comm));
  case REDUCE_SCATTER_BLOCK:
    return check(f, PMPI_Reduce_scatter_block(f->send, f->receive, n, type, f->reduction, f->comm));
  case SCAN:
    return check(f, PMPI_Scan(f->send, f->receive, n, type, f->reduction, f->comm));
  case SCATTER:
    return check(f, PMPI_Scatter(f->send, n, type, f->receive, n, type, f->root, f->comm));
  default:
    return check(f, PMPI_Barrier(f->comm));
  }
}

static void perform(struct flat *f, const struct way *way) {
  if (way->composition != NULL)
    return way->composition->run(f);
  swap_variables(way);
  call_library(f);
  swap_variables(way);
}

/* Its datatype is basic, so the program's own buffers serve. */
static void reduce(struct flat *f, const struct way *way) {
  const struct call *call = f->call;
  f->type = call->receive.type;
  f->width = bytes_of(1, f->type);
  f->count = call->receive.count;
  f->total = f->count * blocks(collectives[call->op].sends, f);
  if (call->receive.counts != NULL)
    take_counts(f, 1);
  f->receive = blocks(collectives[call->op].receives, f) > 0 ? (char *)call->receive.address : NULL;
  f->send = call->send.address == MPI_IN_PLACE ? f->receive : (char *)call->send.address;
  /* Several of MPICH's algorithms copy between overlapping buffers in place. Only an allreduce's are well tried. */
  char *result = f->receive;
  if (f->send == result && call->op != ALLREDUCE)
    f->receive = scratch(f, f->count * f->width);
  perform(f, way);
  copy(result, (struct span){f->receive, f->count * f->width});
}

static void broadcast(struct flat *f, const struct way *way) {
  struct buffer b = f->call->receive;
  f->send = f->receive = f->me == f->root ? readable(f, b, false) : writable(f, b);
  perform(f, way);
  if (f->me != f->root)
    write_back(f, f->receive, b);
}

static void gather_unevenly(struct flat *f, const struct way *way) {
  const struct call *call = f->call;
  const struct buffer *receive = &call->receive;
  int64_t unit = bytes_of(1, receive->type);
  take_counts(f, unit);
  bool in_place = call->send.address == MPI_IN_PLACE, in_order = is_dense(receive->type);
  for (int i = 0; i < f->size; i++)
    in_order &= f->counts[i] == 0 || displacement_at(call, receive, i) * unit == f->offsets[i];
  f->send = readable(f, in_place ? block_of(call, receive, f->me) : call->send, in_place);
  f->receive = in_order ? (char *)receive->address : scratch(f, f->total);
  perform(f, way);
  for (int i = 0; i < f->size && !in_order; i++)
    write_back(f, part(f, f->receive, i).address, block_of(call, receive, i));
}

/* What is in place is sent from a copy, and a root's own block of a scatter is dropped. */
static void move(struct flat *f, const struct way *way) {
  const struct call *call = f->call;
  int sent = blocks(collectives[call->op].sends, f), received = blocks(collectives[call->op].receives, f);
  struct buffer send = call->send, receive = times(call->receive, received);
  bool in_place = sent > 0 && send.address == MPI_IN_PLACE;
  bool stays = received > 0 && receive.address == MPI_IN_PLACE;
  if (in_place)
    send = sent == 1 ? block_of(call, &call->receive, f->me) : call->receive;
  f->total = f->count * f->size;
  f->send = readable(f, times(send, sent), in_place);
  f->receive = stays ? scratch(f, f->count) : writable(f, receive);
  perform(f, way);
  if (!stays)
    write_back(f, f->receive, receive);
}

int run_chosen(const struct call *call, const struct choice *choice) {
  const struct communicator *c = choice->communicator;
  struct run run = {MPI_SUCCESS, NULL};
  struct flat f = {.count = choice->bytes, .total = choice->bytes, .type = MPI_BYTE, .width = 1,
                   .reduction = call->reduction, .comm = choice->comm, .me = c->me, .size = c->size,
                   .root = call->root, .segment = choice->way->segment, .call = call, .communicator = c, .run = &run};
  if (collectives[call->op].reduces)
    reduce(&f, choice->way);
  else if (call->op == BARRIER || call->op == ALLTOALLV)
    perform(&f, choice->way);
  else if (call->op == BCAST)
    broadcast(&f, choice->way);
  else if (call->op == ALLGATHERV)
    gather_unevenly(&f, choice->way);
  else
    move(&f, choice->way);
  free_scratch(&run);
  if (run.error != MPI_SUCCESS)
    PMPI_Comm_call_errhandler(call->comm, run.error);
  return run.error;
}
