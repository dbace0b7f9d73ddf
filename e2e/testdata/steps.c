/* usage: steps COUNT BYTES
 * Broadcasts COUNT times, and then its ranks share COUNT milliseconds of sleep. */
#include <mpi.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  int ranks, bytes = atoi(argv[2]);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  char *data = calloc(bytes, 1);
  for (int i = 0; i < atoi(argv[1]); i++)
    MPI_Bcast(data, bytes, MPI_BYTE, 0, MPI_COMM_WORLD);
  usleep(1000 * atoi(argv[1]) / ranks);
  return MPI_Finalize();
}
