/* Reads a call's arguments, but none that the standard says are ignored. */
#include "handles.h"

#include <string.h>

/* Fortran passes everything by reference, and its handles are integers. */
static int integer(const struct call *call, int position) {
  word argument = call->arguments[position - 1];
  return call->fortran ? *(MPI_Fint *)argument : (int)argument;
}

#define HANDLE(type, convert, call, position)                                  \
  ((call)->fortran ? convert(integer(call, position))                          \
                   : (type)(call)->arguments[position - 1])

static MPI_Request request_at(const struct call *call, int i) {
  word requests = call->arguments[functions[call->function].request - 1];
  return call->fortran ? PMPI_Request_f2c(((MPI_Fint *)requests)[i])
                       : ((MPI_Request *)requests)[i];
}

static int world_rank_of(const struct group *group, int peer) {
  return peer >= 0 && peer < group->peers ? group->world_ranks[peer]
                                          : MPI_UNDEFINED;
}

static void add_flow(struct amount *by_rank, int world_rank, int64_t bytes) {
  if (world_rank >= 0) {
    by_rank[world_rank].count++;
    by_rank[world_rank].bytes += bytes;
  }
}

static int64_t element_bytes(struct ledger *ledger, const struct call *call,
                             int position) {
  MPI_Datatype type = HANDLE(MPI_Datatype, PMPI_Type_f2c, call, position);
  /* Some libraries allow it beside a count of 0. */
  if (type == MPI_DATATYPE_NULL)
    return 0;
  struct layout layout = layout_of(type);
  ledger->traits |= layout.traits;
  if (layout.traits & LEADING_GAP &&
      strcmp(functions[call->function].name, "MPI_Allreduce") == 0)
    ledger->traits |= ALLREDUCE_LEADING_GAP;
  return layout.bytes;
}

/* This rank's block, or the mean one where it has a block from every rank. */
static int64_t vector_bytes(struct ledger *ledger, const struct call *call,
                            const struct group *group, int64_t element) {
  const struct function *f = &functions[call->function];
  const int *counts = (const int *)call->arguments[f->root_counts - 1];
  bool exchanges = strstr(f->name, "lltoallv") != NULL;
  int64_t total = 0;
  for (int i = 0; i < group->size && (exchanges || f->op); i++) {
    total += counts[i] * element;
    if (exchanges && counts[i] > 0 && i != group->rank)
      add_flow(ledger->received, group->world_ranks[i], counts[i] * element);
    if (f->op && counts[i] != counts[0])
      ledger->traits |= UNEVEN_COUNTS;
  }
  return exchanges ? total / group->size : counts[group->rank] * element;
}

static bool arguments_differ(const struct call *call) {
  const struct function *f = &functions[call->function];
  return integer(call, f->count) != integer(call, f->root_count) ||
         integer(call, f->type) != integer(call, f->root_type);
}

static int64_t collective_bytes(struct ledger *ledger, const struct call *call,
                                const struct group *group) {
  const struct function *f = &functions[call->function];
  bool as_root =
      f->root_type && (!f->root || integer(call, f->root) == group->rank);
  int64_t element = element_bytes(ledger, call, as_root ? f->root_type : f->type);
  if (as_root && f->root_counts)
    return vector_bytes(ledger, call, group, element);
  int count = integer(call, as_root ? f->root_count : f->count);
  if (f->count && f->root_count && arguments_differ(call))
    ledger->traits |= ARGUMENTS_DIFFER;
  /* Over all ranks these add up to 0 just if all gave the same count and size. */
  if (!f->root_counts)
    ledger->agreement += mix(mix(group->identity, count), element) *
                         (group->rank == 0 ? group->size - 1 : -1);
  return count * element;
}

static int64_t start_sends(struct ledger *ledger, const struct call *call) {
  const struct function *f = &functions[call->function];
  int64_t bytes = 0;
  struct standing_send send;
  for (int i = 0; i < (f->count ? integer(call, f->count) : 1); i++)
    if (recall_send(request_at(call, i), &send)) {
      add_flow(ledger->sent, send.world_rank, send.bytes);
      bytes += send.bytes;
    }
  return bytes;
}

void record_freeing(const struct call *call) {
  if (call->arguments[0] != 0)
    forget_send(request_at(call, 0));
}

void record(const struct call *call, int64_t nanoseconds) {
  const struct function *f = &functions[call->function];
  struct ledger *ledger = own_ledger();
  const struct group *group = NULL;
  if (f->comm)
    group = group_of(HANDLE(MPI_Comm, PMPI_Comm_f2c, call, f->comm));
  if (ledger == NULL || (f->comm && group == NULL))
    return;
  int64_t bytes = 0;
  if (f->effect == START)
    bytes = start_sends(ledger, call);
  else if (f->collective && !group->inter && (f->type || f->root_type))
    bytes = collective_bytes(ledger, call, group);
  else if (!f->collective && f->type && integer(call, f->count) > 0)
    bytes = integer(call, f->count) * element_bytes(ledger, call, f->type);
  if (f->op && !group->inter)
    ledger->traits |= traits_of(HANDLE(MPI_Op, PMPI_Op_f2c, call, f->op));
  if (f->source)
    ledger->last_source = world_rank_of(group, integer(call, f->source));
  if (f->peer) {
    int peer = integer(call, f->peer), to = world_rank_of(group, peer);
    bytes = peer == MPI_PROC_NULL ? 0 : bytes;
    if (f->effect == PERSIST) {
      remember_send((struct standing_send){request_at(call, 0), to, bytes, NULL});
      bytes = 0;
    } else {
      add_flow(ledger->sent, to, bytes);
      ledger->swaps += to >= 0 && to == ledger->last_source;
    }
  }
  int stride = group && group->peers > 1 ? group->world_ranks[1] - group->world_ranks[0] : 0;
  tally_call(ledger, call->function, group ? group->size : 0, stride, bytes,
             nanoseconds);
}
