/* Preloaded into ranks, to see which of Open MPI's algorithms run and to break
 * some. SPY_LOG makes rank 0 print their names; SPY_HANG, SPY_CRASH and SPY_SKIP
 * each name one to spoil. SPY_NINTH prints that argument, an alltoall's max_requests. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* No algorithm has more arguments, and all of them are integers or pointers. */
#define PARAMETERS                                                             \
  long a, long b, long c, long d, long e, long f, long g, long h, long i,      \
      long j, long k, long l
#define ARGUMENTS a, b, c, d, e, f, g, h, i, j, k, l

static int is_set_to(const char *variable, const char *value) {
  return getenv(variable) != NULL && strcmp(getenv(variable), value) == 0;
}

static int should_run(const char *name) {
  if (getenv("SPY_LOG") != NULL && is_set_to("OMPI_COMM_WORLD_RANK", "0"))
    printf("ran %s\n", name);
  while (is_set_to("SPY_HANG", name))
    pause();
  if (is_set_to("SPY_CRASH", name))
    raise(SIGSEGV);
  return !is_set_to("SPY_SKIP", name);
}

#define SPY(op, algorithm)                                                     \
  int ompi_coll_base_##op##_intra_##algorithm(PARAMETERS) {                    \
    static int (*real)(PARAMETERS);                                            \
    if (real == NULL)                                                          \
      *(void **)&real = dlsym(RTLD_NEXT, __func__);                            \
    if (getenv("SPY_NINTH") != NULL)                                           \
      printf("%s has %d\n", #algorithm, (int)i);                               \
    return should_run(#op " " #algorithm) ? real(ARGUMENTS) : 0;               \
  }

SPY(allgather, basic_linear)
SPY(allgather, bruck)
SPY(allgather, neighborexchange)
SPY(allgather, recursivedoubling)
SPY(allgather, ring)
SPY(allgather, sparbit)
SPY(allgather, two_procs)
SPY(allreduce, basic_linear)
SPY(allreduce, nonoverlapping)
SPY(allreduce, recursivedoubling)
SPY(allreduce, redscat_allgather)
SPY(allreduce, ring)
SPY(allreduce, ring_segmented)
SPY(alltoall, basic_linear)
SPY(alltoall, bruck)
SPY(alltoall, linear_sync)
SPY(alltoall, pairwise)
SPY(alltoall, two_procs)
SPY(barrier, basic_linear)
SPY(barrier, bruck)
SPY(barrier, doublering)
SPY(barrier, recursivedoubling)
SPY(barrier, tree)
SPY(barrier, two_procs)
SPY(bcast, basic_linear)
SPY(bcast, binomial)
SPY(bcast, bintree)
SPY(bcast, chain)
SPY(bcast, knomial)
SPY(bcast, pipeline)
SPY(bcast, scatter_allgather)
SPY(bcast, scatter_allgather_ring)
SPY(bcast, split_bintree)
SPY(gather, basic_linear)
SPY(gather, binomial)
SPY(gather, linear_sync)
SPY(reduce, basic_linear)
SPY(reduce, binary)
SPY(reduce, binomial)
SPY(reduce, chain)
SPY(reduce, in_order_binary)
SPY(reduce, pipeline)
SPY(reduce, redscat_gather)
SPY(reduce_scatter, basic_recursivehalving)
SPY(reduce_scatter, butterfly)
SPY(reduce_scatter, nonoverlapping)
SPY(reduce_scatter, ring)
SPY(scatter, basic_linear)
SPY(scatter, binomial)
SPY(scatter, linear_nb)
