/* Finds out whether every rank has the chooser and the same table. A collective
 * cannot, since a rank without the chooser would never call it. So neighbours in
 * a binary tree first greet each other, and wait without limit only for one that
 * has answered. Their ballots then go up the tree, and the result comes down. */
#include "chooser.h"

#include <stdio.h>

/* MPI_Init ends in a barrier, so the ranks come here together. */
static const double answer_seconds = 10;

enum { PARENT, LEFT, RIGHT, NEIGHBOURS };

/* An absent rank's program must not receive what was meant for the chooser.
 * MPI_ANY_TAG matches no negative tag in Open MPI. Others have no such tag. */
static int quietest_tag(void) {
  int *largest, found;
#ifdef OPEN_MPI
  const int unused_by_library = -5;
  if (PMPI_Iprobe(MPI_PROC_NULL, unused_by_library, MPI_COMM_WORLD, &found,
                  MPI_STATUS_IGNORE) == MPI_SUCCESS)
    return unused_by_library;
#endif
  PMPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, &largest, &found);
  return *largest;
}

/* Nobody may ever receive it, so the ballot must outlive the roll call. */
static void post(const struct ballot *ballot, int to, int tag) {
  MPI_Request request;
  PMPI_Isend(ballot, sizeof *ballot, MPI_BYTE, to, tag, MPI_COMM_WORLD, &request);
  PMPI_Request_free(&request);
}

static struct ballot receive(int from, int tag) {
  struct ballot ballot;
  PMPI_Recv(&ballot, sizeof ballot, MPI_BYTE, from, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  return ballot;
}

static bool answers(int from, int tag, double deadline) {
  int arrived = 0;
  do
    PMPI_Iprobe(from, tag, MPI_COMM_WORLD, &arrived, MPI_STATUS_IGNORE);
  while (!arrived && PMPI_Wtime() < deadline);
  if (arrived)
    receive(from, tag);
  return arrived;
}

static void count_in(struct ballot *sum, struct ballot other) {
  if (sum->objection == NO_OBJECTION && other.objection == NO_OBJECTION && other.table != sum->table)
    other.objection = OTHER_TABLE;
  if (other.objection > sum->objection) {
    sum->objection = other.objection;
    sum->objector = other.objector;
  }
  sum->threaded |= other.threaded;
  sum->reporting |= other.reporting;
}

static struct ballot vote(struct ballot own, int tag) {
  static struct ballot greeting, sum, result;
  int me, size, neighbours[NEIGHBOURS];
  PMPI_Comm_rank(MPI_COMM_WORLD, &me);
  PMPI_Comm_size(MPI_COMM_WORLD, &size);
  neighbours[PARENT] = me > 0 ? (me - 1) / 2 : MPI_PROC_NULL;
  for (int i = LEFT; i <= RIGHT; i++)
    neighbours[i] = 2L * me + i < size ? 2 * me + i : MPI_PROC_NULL;

  for (int i = 0; i < NEIGHBOURS; i++)
    post(&greeting, neighbours[i], tag);
  sum = own;
  bool present[NEIGHBOURS];
  double deadline = PMPI_Wtime() + answer_seconds;
  for (int i = 0; i < NEIGHBOURS; i++) {
    present[i] = neighbours[i] != MPI_PROC_NULL && answers(neighbours[i], tag, deadline);
    if (neighbours[i] == MPI_PROC_NULL || present[i])
      continue;
    count_in(&sum, (struct ballot){.objection = ABSENT});
    /* Of those who miss one rank only its parent speaks, or the first child of rank 0. */
    if (i != PARENT || me == 1)
      fprintf(stderr, "switchpoint: no call is chosen: rank %d has not loaded the chooser: "
                      "check its LD_PRELOAD, and that it sees those files\n", neighbours[i]);
  }

  /* A neighbour that was only late has heard us, and waits for these. */
  for (int i = LEFT; i <= RIGHT; i++)
    if (present[i])
      count_in(&sum, receive(neighbours[i], tag));
  post(&sum, neighbours[PARENT], tag);
  result = present[PARENT] ? receive(neighbours[PARENT], tag) : sum;
  for (int i = LEFT; i <= RIGHT; i++)
    post(&result, neighbours[i], tag);
  return result;
}

struct ballot roll_call(struct ballot own) {
  MPI_Errhandler handler;
  PMPI_Comm_get_errhandler(MPI_COMM_WORLD, &handler);
  PMPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  bool checked = swap_flag("mpi_param_check", false);
  int tag = quietest_tag();
  PMPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
  PMPI_Errhandler_free(&handler);
  struct ballot result = vote(own, tag);
  swap_flag("mpi_param_check", checked);
  return result;
}
