/* The collectives that take counts. calls.c includes this once for each form. */

#define SEND const void *send, COUNT send_count, MPI_Datatype send_type
#define RECEIVE void *receive, COUNT count, MPI_Datatype type

/* Every field is named. Otherwise the compiler clears the whole first, which
 * takes longer than all the rest of a call that is passed on. */
#define REGULAR(address, count, type) {address, count, type, NULL, NULL}
#define MOVING(name, sent, received, root) &(struct call){name, comm, sent, received, MPI_OP_NULL, root, IS_LARGE}
#define REDUCING(name, received, root) &(struct call){name, comm, REGULAR(send, 0, type), received, op, root, IS_LARGE}
#define SENT REGULAR(send, send_count, send_type)
#define RECEIVED REGULAR(receive, count, type)
#define SENT_UNEVENLY {send, 0, send_type, send_counts, send_displacements}
#define RECEIVED_UNEVENLY {receive, 0, type, counts, displacements}

EXPORTED int FORM(chooser_Allgather)(SEND, RECEIVE, MPI_Comm comm) {
  return blocking(MOVING(ALLGATHER, SENT, RECEIVED, 0));
}

EXPORTED int FORM(chooser_Allgatherv)(SEND, void *receive, const COUNT *counts, const DISPLACEMENT *displacements,
                                      MPI_Datatype type, MPI_Comm comm) {
  return blocking(MOVING(ALLGATHERV, SENT, RECEIVED_UNEVENLY, 0));
}

EXPORTED int FORM(chooser_Allreduce)(const void *send, RECEIVE, MPI_Op op, MPI_Comm comm) {
  return blocking(REDUCING(ALLREDUCE, RECEIVED, 0));
}

EXPORTED int FORM(chooser_Alltoall)(SEND, RECEIVE, MPI_Comm comm) {
  return blocking(MOVING(ALLTOALL, SENT, RECEIVED, 0));
}

EXPORTED int FORM(chooser_Alltoallv)(const void *send, const COUNT *send_counts, const DISPLACEMENT *send_displacements,
                                     MPI_Datatype send_type, void *receive, const COUNT *counts,
                                     const DISPLACEMENT *displacements, MPI_Datatype type, MPI_Comm comm) {
  return blocking(MOVING(ALLTOALLV, SENT_UNEVENLY, RECEIVED_UNEVENLY, 0));
}

EXPORTED int FORM(chooser_Bcast)(RECEIVE, int root, MPI_Comm comm) {
  return blocking(MOVING(BCAST, RECEIVED, RECEIVED, root));
}

EXPORTED int FORM(chooser_Gather)(SEND, RECEIVE, int root, MPI_Comm comm) {
  return blocking(MOVING(GATHER, SENT, RECEIVED, root));
}

EXPORTED int FORM(chooser_Reduce)(const void *send, RECEIVE, MPI_Op op, int root, MPI_Comm comm) {
  return blocking(REDUCING(REDUCE, RECEIVED, root));
}

EXPORTED int FORM(chooser_Reduce_scatter)(const void *send, void *receive, const COUNT *counts, MPI_Datatype type,
                                          MPI_Op op, MPI_Comm comm) {
  const DISPLACEMENT *displacements = NULL;
  return blocking(REDUCING(REDUCE_SCATTER, RECEIVED_UNEVENLY, 0));
}

EXPORTED int FORM(chooser_Reduce_scatter_block)(const void *send, RECEIVE, MPI_Op op, MPI_Comm comm) {
  return blocking(REDUCING(REDUCE_SCATTER_BLOCK, RECEIVED, 0));
}

EXPORTED int FORM(chooser_Scan)(const void *send, RECEIVE, MPI_Op op, MPI_Comm comm) {
  return blocking(REDUCING(SCAN, RECEIVED, 0));
}

EXPORTED int FORM(chooser_Scatter)(SEND, RECEIVE, int root, MPI_Comm comm) {
  return blocking(MOVING(SCATTER, SENT, RECEIVED, root));
}

EXPORTED int FORM(chooser_Iallgather)(SEND, RECEIVE, MPI_Comm comm, MPI_Request *request) {
  NONBLOCKING(MOVING(IALLGATHER, SENT, RECEIVED, 0),
              FORM(PMPI_Iallgather)(send, send_count, send_type, receive, count, type, comm, request));
}

EXPORTED int FORM(chooser_Iallreduce)(const void *send, RECEIVE, MPI_Op op, MPI_Comm comm, MPI_Request *request) {
  NONBLOCKING(REDUCING(IALLREDUCE, RECEIVED, 0), FORM(PMPI_Iallreduce)(send, receive, count, type, op, comm, request));
}

EXPORTED int FORM(chooser_Ialltoall)(SEND, RECEIVE, MPI_Comm comm, MPI_Request *request) {
  NONBLOCKING(MOVING(IALLTOALL, SENT, RECEIVED, 0),
              FORM(PMPI_Ialltoall)(send, send_count, send_type, receive, count, type, comm, request));
}

EXPORTED int FORM(chooser_Ibcast)(RECEIVE, int root, MPI_Comm comm, MPI_Request *request) {
  NONBLOCKING(MOVING(IBCAST, RECEIVED, RECEIVED, root), FORM(PMPI_Ibcast)(receive, count, type, root, comm, request));
}
