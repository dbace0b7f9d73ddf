/* Collectives from point-to-point messages. A segment below the eager limit needs no
 * handshake, which on a busy link would wait behind the peer's own data. */
#include "flat.h"

#include <limits.h>

enum { TAG_SEGMENT, TAG_WHOLE };

/* The segments in flight each way. */
enum { WINDOW = 16 };

static size_t smaller(size_t a, size_t b) { return a < b ? a : b; }

static int neighbour(const struct flat *f, int steps) { return (f->me + steps + f->size) % f->size; }

static void exchange(const struct flat *f, struct span out, int to, struct span in, int from) {
  size_t segment = f->segment > 0 ? f->segment : INT_MAX;
  for (size_t sent = 0, received = 0; sent < out.bytes || received < in.bytes;) {
    MPI_Request requests[2 * WINDOW];
    MPI_Status statuses[2 * WINDOW];
    int posted = 0;
    for (int i = 0; i < WINDOW && received < in.bytes; i++, received += segment) {
      requests[posted] = MPI_REQUEST_NULL;
      check(f, PMPI_Irecv(in.address + received, smaller(segment, in.bytes - received), MPI_BYTE, from,
                          TAG_SEGMENT, f->comm, &requests[posted++]));
    }
    for (int i = 0; i < WINDOW && sent < out.bytes; i++, sent += segment) {
      requests[posted] = MPI_REQUEST_NULL;
      check(f, PMPI_Isend(out.address + sent, smaller(segment, out.bytes - sent), MPI_BYTE, to, TAG_SEGMENT,
                          f->comm, &requests[posted++]));
    }
    int result = PMPI_Waitall(posted, requests, statuses);
    for (int i = 0; i < posted && result == MPI_ERR_IN_STATUS; i++)
      if (statuses[i].MPI_ERROR != MPI_ERR_PENDING)
        check(f, statuses[i].MPI_ERROR);
    check(f, result);
  }
}

static void combine(const struct flat *f, const char *own, struct span sum) {
  if (sum.bytes > 0)
    check(f, PMPI_Reduce_local(own, sum.address, sum.bytes / f->width, f->type, f->reduction));
}

/* Each rank's part of the receive buffer goes round to all the others. */
static void circulate(struct flat *f) {
  for (int step = 0; step < f->size - 1; step++)
    exchange(f, part(f, f->receive, f->me - step), neighbour(f, 1), part(f, f->receive, f->me - step - 1), neighbour(f, -1));
}

static struct span place_own_block(struct flat *f) {
  deal(f);
  struct span own = part(f, f->receive, f->me);
  copy(own.address, (struct span){f->send, own.bytes});
  return own;
}

void ring_allgather(struct flat *f) {
  place_own_block(f);
  circulate(f);
}

/* Returns this rank's part of the sum. The send buffer is only read. */
static struct span accumulate(struct flat *f) {
  deal(f);
  int largest = 0;
  for (int i = 0; i < f->size; i++)
    largest = f->counts[i] > largest ? f->counts[i] : largest;
  char *room[2] = {scratch(f, largest * f->width), scratch(f, largest * f->width)};
  struct span sum = part(f, f->send, f->me - 1);
  for (int step = 1; step < f->size; step++) {
    struct span own = part(f, f->send, f->me - 1 - step), next = {room[step % 2], own.bytes};
    exchange(f, sum, neighbour(f, 1), next, neighbour(f, -1));
    combine(f, own.address, next);
    sum = next;
  }
  return sum;
}

void ring_reduce_scatter(struct flat *f) { copy(f->receive, accumulate(f)); }

void ring_allreduce(struct flat *f) {
  struct span sum = accumulate(f);
  copy(part(f, f->receive, f->me).address, sum);
  circulate(f);
}

/* Passes a buffer down a chain of all ranks that starts at one, a segment at a time.
 * In a reduction each adds its own. Returns where this rank's result is. */
static char *relay(const struct flat *f, int first, char *carried) {
  int from = f->me == first ? MPI_PROC_NULL : neighbour(f, -1);
  int to = neighbour(f, 1) == first ? MPI_PROC_NULL : neighbour(f, 1);
  size_t bytes = f->count * f->width, segment = f->segment / f->width * f->width;
  if (segment == 0)
    segment = bytes;
  if (f->me == first)
    carried = f->send;
  MPI_Request sending = MPI_REQUEST_NULL;
  for (size_t at = 0; at < bytes; at += segment) {
    struct span piece = {carried + at, smaller(segment, bytes - at)};
    check(f, PMPI_Recv(piece.address, piece.bytes, MPI_BYTE, from, TAG_SEGMENT, f->comm, MPI_STATUS_IGNORE));
    if (carried != f->send)
      combine(f, f->send + at, piece);
    check(f, PMPI_Wait(&sending, MPI_STATUS_IGNORE));
    check(f, PMPI_Isend(piece.address, piece.bytes, MPI_BYTE, to, TAG_SEGMENT, f->comm, &sending));
  }
  check(f, PMPI_Wait(&sending, MPI_STATUS_IGNORE));
  return carried;
}

void chain_bcast(struct flat *f) { relay(f, f->root, f->send); }

static void sum_along(const struct flat *f, int first) {
  size_t bytes = f->count * f->width;
  char *sum = relay(f, first, f->receive != NULL ? f->receive : scratch(f, bytes));
  if (f->receive != NULL)
    copy(f->receive, (struct span){sum, bytes});
}

void chain_reduce(struct flat *f) { sum_along(f, (f->root + 1) % f->size); }

void chain_scan(struct flat *f) { sum_along(f, 0); }

void pairwise_allgather(struct flat *f) {
  struct span own = place_own_block(f);
  for (int step = 1; step < f->size; step++)
    exchange(f, own, neighbour(f, step), part(f, f->receive, f->me - step), neighbour(f, -step));
}

void pairwise_alltoall(struct flat *f) {
  deal(f);
  copy(part(f, f->receive, f->me).address, part(f, f->send, f->me));
  for (int step = 1; step < f->size; step++)
    exchange(f, part(f, f->send, f->me + step), neighbour(f, step), part(f, f->receive, f->me - step), neighbour(f, -step));
}

/* Only the two ends of a block know its size. Both send a huge one as the program
 * describes it, which bounds the memory for packing. */
static void exchange_blocks(const struct flat *f, struct buffer out, int to, struct buffer in, int from) {
  const int64_t huge = 64 << 20;
  int64_t sent = bytes_of(out.count, out.type), received = bytes_of(in.count, in.type);
  MPI_Request whole[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
  struct span out_bytes = {NULL, 0}, in_bytes = {NULL, 0};
  if (received >= huge || (received > 0 && from == f->me))
    check(f, LARGE(PMPI_Irecv)((void *)in.address, in.count, in.type, from, TAG_WHOLE, f->comm, &whole[0]));
  else
    in_bytes = (struct span){writable(f, in), received};
  if (sent >= huge || (sent > 0 && to == f->me))
    check(f, LARGE(PMPI_Isend)(out.address, out.count, out.type, to, TAG_WHOLE, f->comm, &whole[1]));
  else
    out_bytes = (struct span){readable(f, out, false), sent};
  exchange(f, out_bytes, to, in_bytes, from);
  check(f, PMPI_Wait(&whole[0], MPI_STATUS_IGNORE));
  check(f, PMPI_Wait(&whole[1], MPI_STATUS_IGNORE));
  if (in_bytes.bytes > 0)
    write_back(f, in_bytes.address, in);
}

void pairwise_alltoallv(struct flat *f) {
  const struct call *call = f->call;
  for (int step = 0; step < f->size; step++) {
    int to = neighbour(f, step), from = neighbour(f, -step);
    exchange_blocks(f, block_of(call, &call->send, to), to, block_of(call, &call->receive, from), from);
    free_scratch(f->run);
  }
}
