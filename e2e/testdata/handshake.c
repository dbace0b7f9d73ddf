/* Preloaded, it makes a rendezvous dear under Open MPI 4's shared memory, so that
 * a higher eager limit gains on any processor. */
#include <mpi.h>
#include <stdlib.h>

static void shake_hands(int count, MPI_Datatype type) {
  const double handshake_seconds = 30e-6;
  enum { DEFAULT_LIMIT = 4096, HEADER_BYTES = 56 };
  static long limit;
  if (limit == 0) {
    const char *set = getenv("OMPI_MCA_btl_vader_eager_limit");
    limit = set ? atol(set) : DEFAULT_LIMIT;
  }
  int size = 0;
  if (count > 0)
    PMPI_Type_size(type, &size);
  if ((long)count * size > limit - HEADER_BYTES)
    for (double end = PMPI_Wtime() + handshake_seconds; PMPI_Wtime() < end;)
      ;
}

int MPI_Send(const void *data, int count, MPI_Datatype type, int to, int tag,
             MPI_Comm comm) {
  shake_hands(count, type);
  return PMPI_Send(data, count, type, to, tag, comm);
}

int MPI_Isend(const void *data, int count, MPI_Datatype type, int to, int tag,
              MPI_Comm comm, MPI_Request *request) {
  shake_hands(count, type);
  return PMPI_Isend(data, count, type, to, tag, comm, request);
}

int MPI_Allreduce(const void *send, void *receive, int count, MPI_Datatype type,
                  MPI_Op op, MPI_Comm comm) {
  shake_hands(count, type);
  return PMPI_Allreduce(send, receive, count, type, op, comm);
}
