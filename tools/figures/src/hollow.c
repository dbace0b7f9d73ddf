/* An MPI_Reduce that does nothing, so that what lies before it can be timed. */
#include <mpi.h>

int PMPI_Reduce(const void *send, void *receive, int count, MPI_Datatype type,
                MPI_Op op, int root, MPI_Comm comm) {
  (void)send, (void)receive, (void)count, (void)type, (void)op, (void)root, (void)comm;
  return MPI_SUCCESS;
}

int MPI_Reduce(const void *, void *, int, MPI_Datatype, MPI_Op, int, MPI_Comm)
    __attribute__((alias("PMPI_Reduce")));
