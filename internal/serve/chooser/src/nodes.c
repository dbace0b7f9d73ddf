/* Collectives in two levels: within each node, and between the nodes' first ranks,
 * their leaders. With a segment the leaders use messages.c, and otherwise the library. */
#include "flat.h"

static MPI_Comm node(const struct flat *f) { return f->communicator->node; }

static bool is_leader(const struct flat *f) { return f->communicator->leaders != MPI_COMM_NULL; }

static struct flat among_leaders(const struct flat *f, char *send, char *receive) {
  struct flat leaders = *f;
  leaders.send = send;
  leaders.receive = receive;
  leaders.counts = NULL;
  leaders.comm = f->communicator->leaders;
  leaders.me = node_of(f->communicator, f->me);
  leaders.root = node_of(f->communicator, f->root);
  leaders.size = f->communicator->nodes;
  return leaders;
}

/* Returns the node's sum, on its leader. */
static char *reduce_node(const struct flat *f) {
  char *sum = scratch(f, is_leader(f) ? f->count * f->width : 0);
  check(f, PMPI_Reduce(f->send, sum, f->count, f->type, f->reduction, 0, node(f)));
  return sum;
}

void nodes_allreduce(struct flat *f) {
  struct flat leaders = among_leaders(f, reduce_node(f), f->receive);
  if (is_leader(f) && f->segment > 0)
    ring_allreduce(&leaders);
  else if (is_leader(f))
    check(f, PMPI_Allreduce(leaders.send, f->receive, f->count, f->type, f->reduction, leaders.comm));
  check(f, PMPI_Bcast(f->receive, f->count, f->type, 0, node(f)));
}

void nodes_reduce(struct flat *f) {
  enum { TAG_RESULT = 3 };
  struct flat leaders = among_leaders(f, reduce_node(f), f->receive);
  int collector = f->communicator->first[leaders.root];
  if (f->me == collector && collector != f->root)
    leaders.receive = scratch(f, f->count * f->width);
  if (is_leader(f) && f->segment > 0)
    chain_reduce(&leaders);
  else if (is_leader(f))
    check(f, PMPI_Reduce(leaders.send, leaders.receive, f->count, f->type, f->reduction, leaders.root, leaders.comm));
  if (collector != f->root && f->me == collector)
    check(f, PMPI_Send(leaders.receive, f->count, f->type, f->root, TAG_RESULT, f->comm));
  else if (collector != f->root && f->me == f->root)
    check(f, PMPI_Recv(f->receive, f->count, f->type, collector, TAG_RESULT, f->comm, MPI_STATUS_IGNORE));
}

/* A root that is no leader serves its own node first, and its leader with it. */
void nodes_bcast(struct flat *f) {
  struct flat leaders = among_leaders(f, f->send, f->receive);
  int local_root = leaders.me == leaders.root ? f->root - f->communicator->first[leaders.root] : 0;
  if (local_root > 0)
    check(f, PMPI_Bcast(f->receive, f->count, f->type, local_root, node(f)));
  if (is_leader(f) && f->segment > 0)
    chain_bcast(&leaders);
  else if (is_leader(f))
    check(f, PMPI_Bcast(f->receive, f->count, f->type, leaders.root, leaders.comm));
  if (local_root == 0)
    check(f, PMPI_Bcast(f->receive, f->count, f->type, 0, node(f)));
}

void nodes_allgather(struct flat *f) {
  const int *first = f->communicator->first;
  struct flat leaders = among_leaders(f, NULL, f->receive);
  leaders.send = f->receive + first[leaders.me] * f->count;
  check(f, PMPI_Gather(f->send, f->count, f->type, leaders.send, f->count, f->type, 0, node(f)));
  deal(&leaders);
  for (int i = 0; i < leaders.size; i++) {
    leaders.offsets[i] = first[i] * f->count;
    leaders.counts[i] = (first[i + 1] - first[i]) * f->count;
  }
  if (is_leader(f) && f->segment > 0)
    ring_allgather(&leaders);
  else if (is_leader(f))
    check(f, PMPI_Allgatherv(MPI_IN_PLACE, 0, f->type, f->receive, leaders.counts, leaders.offsets, f->type, leaders.comm));
  check(f, PMPI_Bcast(f->receive, f->total, f->type, 0, node(f)));
}

void nodes_barrier(struct flat *f) {
  check(f, PMPI_Barrier(node(f)));
  if (is_leader(f))
    check(f, PMPI_Barrier(f->communicator->leaders));
  check(f, PMPI_Barrier(node(f)));
}
