/* What is known of the handles that calls name. */
#ifndef SWITCHPOINT_HANDLES_H
#define SWITCHPOINT_HANDLES_H

#include "profiler.h"

#include <mpi.h>

/* The bits of a ledger's traits, as traits.go names them. Each built-in op has
 * one from FIRST_OP on. */
enum trait {
  PREDEFINED = 1 << 0,
  CONTIGUOUS = 1 << 1,
  GAPS = 1 << 2,
  LEADING_GAP = 1 << 3,
  ALLREDUCE_LEADING_GAP = 1 << 4,
  ARGUMENTS_DIFFER = 1 << 5,
  UNEVEN_COUNTS = 1 << 6,
  COMMUTATIVE = 1 << 7,
  NONCOMMUTATIVE = 1 << 8,
  FIRST_OP = 1 << 9,
};

struct group {
  int size, rank;
  bool inter;
  uint64_t identity;
  int peers;
  int world_ranks[]; /* of the peers, or MPI_UNDEFINED */
};

struct layout {
  int64_t bytes;
  unsigned traits;
};

/* What a persistent send does each time that it is started. */
struct standing_send {
  MPI_Request request;
  int world_rank;
  int64_t bytes;
  struct standing_send *next;
};

const struct group *group_of(MPI_Comm);
struct layout layout_of(MPI_Datatype);
unsigned traits_of(MPI_Op);
void remember_send(struct standing_send);
bool recall_send(MPI_Request, struct standing_send *found);
void forget_send(MPI_Request);

static inline uint64_t mix(uint64_t hash, uint64_t value) {
  hash = (hash ^ value) * 0x9e3779b97f4a7c15u;
  return hash ^ hash >> 29;
}

#endif
