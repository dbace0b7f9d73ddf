/* Preloaded to make calls slow, and slower still when they have to connect. It
 * moves the clock on by minutes, which no noise comes near, and waits for nothing. */
#include <mpi.h>
#include <stdbool.h>

enum { SETUP_SECONDS = 600, CALL_SECONDS = 300, SWITCH_COUNT = 1024, MAX_SEEN = 16 };

static double delayed;

double MPI_Wtime(void) { return PMPI_Wtime() + delayed; }

/* Each communicator connects once for small calls and once for large ones, as
 * when the library changes its algorithm. */
static void connect_for(MPI_Comm comm, int count) {
  static MPI_Comm seen[2][MAX_SEEN];
  static int known[2];
  bool large = count >= SWITCH_COUNT;
  for (int i = 0; i < known[large]; i++)
    if (seen[large][i] == comm)
      return;
  seen[large][known[large]++] = comm;
  delayed += SETUP_SECONDS;
}

/* Quick, once it is connected. */
int MPI_Allreduce(const void *in, void *out, int count, MPI_Datatype type,
                  MPI_Op op, MPI_Comm comm) {
  connect_for(comm, count);
  return PMPI_Allreduce(in, out, count, type, op, comm);
}

/* Equally slow at all sizes. */
int MPI_Reduce(const void *in, void *out, int count, MPI_Datatype type,
               MPI_Op op, int root, MPI_Comm comm) {
  connect_for(comm, count);
  delayed += CALL_SECONDS;
  return PMPI_Reduce(in, out, count, type, op, root, comm);
}

/* A second for each element, and always connected. */
int MPI_Bcast(void *data, int count, MPI_Datatype type, int root, MPI_Comm comm) {
  delayed += count;
  return PMPI_Bcast(data, count, type, root, comm);
}

/* Rank 0 connects to rank 3, to which the benchmark's start sends nothing. */
int MPI_Send(const void *data, int count, MPI_Datatype type, int to, int tag,
             MPI_Comm comm) {
  static bool connected;
  int rank;
  PMPI_Comm_rank(comm, &rank);
  if (rank == 0 && to == 3 && !connected) {
    connected = true;
    delayed += SETUP_SECONDS;
  }
  return PMPI_Send(data, count, type, to, tag, comm);
}
