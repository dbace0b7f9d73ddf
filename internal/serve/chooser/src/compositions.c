/* A collective composed of others. Where one wins, the library's own is slower than its parts. */
#include "flat.h"

#include <string.h>

static void allreduce_as_reduce_bcast(struct flat *f) {
  size_t bytes = f->me == 0 ? f->count * f->width : 0;
  char *sum = f->send == f->receive ? scratch(f, bytes) : f->receive;
  check(f, PMPI_Reduce(f->send, sum, f->count, f->type, f->reduction, 0, f->comm));
  copy(f->receive, (struct span){sum, bytes});
  check(f, PMPI_Bcast(f->receive, f->count, f->type, 0, f->comm));
}

static char *scattered_sum(struct flat *f) {
  deal(f);
  char *own = scratch(f, f->counts[f->me] * f->width);
  check(f, PMPI_Reduce_scatter(f->send, own, f->counts, f->type, f->reduction, f->comm));
  return own;
}

static void allreduce_as_reduce_scatter_allgather(struct flat *f) {
  char *own = scattered_sum(f);
  check(f, PMPI_Allgatherv(own, f->counts[f->me], f->type, f->receive, f->counts, f->offsets, f->type, f->comm));
}

static void reduce_as_reduce_scatter_gather(struct flat *f) {
  char *own = scattered_sum(f);
  check(f, PMPI_Gatherv(own, f->counts[f->me], f->type, f->receive, f->counts, f->offsets, f->type, f->root, f->comm));
}

static char *whole_sum(struct flat *f) {
  char *sum = scratch(f, f->total * f->width);
  check(f, PMPI_Allreduce(f->send, sum, f->total, f->type, f->reduction, f->comm));
  return sum;
}

static void reduce_as_allreduce(struct flat *f) {
  char *sum = whole_sum(f);
  if (f->me == f->root)
    copy(f->receive, (struct span){sum, f->total * f->width});
}

static void reduce_scatter_as_allreduce(struct flat *f) {
  deal(f);
  copy(f->receive, part(f, whole_sum(f), f->me));
}

static void block_as_reduce_scatter(struct flat *f) {
  deal(f);
  check(f, PMPI_Reduce_scatter(f->send, f->receive, f->counts, f->type, f->reduction, f->comm));
}

static void bcast_as_scatter_allgather(struct flat *f) {
  deal(f);
  void *own = f->me == f->root ? MPI_IN_PLACE : part(f, f->receive, f->me).address;
  check(f, PMPI_Scatterv(f->send, f->counts, f->offsets, f->type, own, f->counts[f->me], f->type, f->root, f->comm));
  /* The root's buffer may be read-only, so it gathers elsewhere. */
  if (f->me == f->root)
    f->receive = memcpy(scratch(f, f->total), f->send, f->total);
  check(f, PMPI_Allgatherv(MPI_IN_PLACE, 0, f->type, f->receive, f->counts, f->offsets, f->type, f->comm));
}

static void gather_as_gatherv(struct flat *f) {
  deal(f);
  check(f, PMPI_Gatherv(f->send, f->count, f->type, f->receive, f->counts, f->offsets, f->type, f->root, f->comm));
}

static void allgather_as_gather_bcast(struct flat *f) {
  gather_as_gatherv(f);
  check(f, PMPI_Bcast(f->receive, f->total, f->type, f->root, f->comm));
}

static void scatter_as_scatterv(struct flat *f) {
  deal(f);
  check(f, PMPI_Scatterv(f->send, f->counts, f->offsets, f->type, f->receive, f->count, f->type, f->root, f->comm));
}

static void barrier_as_allreduce(struct flat *f) {
  int here = 1, all;
  check(f, PMPI_Allreduce(&here, &all, 1, MPI_INT, MPI_LAND, f->comm));
}

/* Each has a twin row in compositions.go. */
static const struct composition compositions[] = {
    {ALLGATHER, "as_gather_bcast", allgather_as_gather_bcast},
    {ALLGATHER, "as_nodes", nodes_allgather},
    {ALLGATHER, "as_pairwise", pairwise_allgather},
    {ALLGATHER, "as_ring", ring_allgather},
    {ALLGATHERV, "as_gather_bcast", allgather_as_gather_bcast},
    {ALLGATHERV, "as_pairwise", pairwise_allgather},
    {ALLGATHERV, "as_ring", ring_allgather},
    {ALLREDUCE, "as_nodes", nodes_allreduce},
    {ALLREDUCE, "as_reduce_bcast", allreduce_as_reduce_bcast},
    {ALLREDUCE, "as_reduce_scatter_allgather", allreduce_as_reduce_scatter_allgather},
    {ALLREDUCE, "as_ring", ring_allreduce},
    {ALLTOALL, "as_pairwise", pairwise_alltoall},
    {ALLTOALLV, "as_pairwise", pairwise_alltoallv},
    {BARRIER, "as_allreduce", barrier_as_allreduce},
    {BARRIER, "as_nodes", nodes_barrier},
    {BCAST, "as_chain", chain_bcast},
    {BCAST, "as_nodes", nodes_bcast},
    {BCAST, "as_scatter_allgather", bcast_as_scatter_allgather},
    {GATHER, "as_gatherv", gather_as_gatherv},
    {REDUCE, "as_allreduce", reduce_as_allreduce},
    {REDUCE, "as_chain", chain_reduce},
    {REDUCE, "as_nodes", nodes_reduce},
    {REDUCE, "as_reduce_scatter_gather", reduce_as_reduce_scatter_gather},
    {REDUCE_SCATTER, "as_allreduce", reduce_scatter_as_allreduce},
    {REDUCE_SCATTER, "as_ring", ring_reduce_scatter},
    {REDUCE_SCATTER_BLOCK, "as_allreduce", reduce_scatter_as_allreduce},
    {REDUCE_SCATTER_BLOCK, "as_reduce_scatter", block_as_reduce_scatter},
    {REDUCE_SCATTER_BLOCK, "as_ring", ring_reduce_scatter},
    {SCAN, "as_chain", chain_scan},
    {SCATTER, "as_scatterv", scatter_as_scatterv},
};

const struct composition *composition_named(enum op op, const char *name) {
  for (size_t i = 0; i < LENGTH(compositions); i++)
    if (compositions[i].op == op && strcmp(compositions[i].name, name) == 0)
      return &compositions[i];
  return NULL;
}

bool needs_nodes(const struct way *way) { return strcmp(way->name, "as_nodes") == 0; }
