/* A flat call has contiguous buffers, and the same counts and datatype on all
 * ranks. Any algorithm may split it, and no argument of it is to be ignored. */
#ifndef SWITCHPOINT_FLAT_H
#define SWITCHPOINT_FLAT_H

#include "chooser.h"

#pragma GCC visibility push(hidden)

/* What the steps of one call share: its first error, and memory to free after it. */
struct run {
  int error;
  struct scratch *scratch;
};

struct flat {
  /* They are the same in a bcast, and in an allreduce in place. */
  char *send, *receive;
  /* Elements in a block, and in the largest buffer. */
  int count, total;
  /* Each rank's part of that buffer, once deal has been called. */
  int *counts, *offsets;
  MPI_Datatype type;
  size_t width;
  MPI_Op reduction;
  MPI_Comm comm;
  int me, size, root;
  int segment; /* the most bytes in a message, or 0 */
  const struct call *call;
  const struct communicator *communicator;
  struct run *run;
};

struct span {
  char *address;
  size_t bytes;
};

/* flat.c */
void check(const struct flat *f, int result);
char *scratch(const struct flat *f, size_t bytes);
void free_scratch(struct run *run);
void deal(struct flat *f);
struct span part(const struct flat *f, char *buffer, int rank);
void copy(char *to, struct span from);
char *readable(const struct flat *f, struct buffer b, bool must_copy);
char *writable(const struct flat *f, struct buffer b);
void write_back(const struct flat *f, const char *bytes, struct buffer b);
struct buffer block_of(const struct call *call, const struct buffer *b, int rank);

/* messages.c: whole collectives from point-to-point messages */
void ring_allgather(struct flat *f);
void ring_reduce_scatter(struct flat *f);
void ring_allreduce(struct flat *f);
void chain_bcast(struct flat *f);
void chain_reduce(struct flat *f);
void chain_scan(struct flat *f);
void pairwise_allgather(struct flat *f);
void pairwise_alltoall(struct flat *f);
void pairwise_alltoallv(struct flat *f);

/* nodes.c: within nodes, and between their leaders */
void nodes_allgather(struct flat *f);
void nodes_allreduce(struct flat *f);
void nodes_barrier(struct flat *f);
void nodes_bcast(struct flat *f);
void nodes_reduce(struct flat *f);

#pragma GCC visibility pop

#endif
