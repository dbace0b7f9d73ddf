/* Uses MPI 4's large-count forms if they seem to exist, as mpi4py does. */
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>

#if MPI_VERSION < 4
int MPI_Allgatherv_c(const void *, int64_t, MPI_Datatype, void *, const int64_t *, const int64_t *,
                     MPI_Datatype, MPI_Comm) __attribute__((weak));
#endif

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  int rank, all[2] = {-1, -1}, result = -1;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
#if MPI_VERSION < 4
  if (MPI_Allgatherv_c != NULL)
    result = MPI_Allgatherv_c(&rank, 1, MPI_INT, all, (int64_t[]){1, 1}, (int64_t[]){1, 0}, MPI_INT, MPI_COMM_WORLD);
#endif
  if (rank == 0)
    printf("%d: %d %d\n", result, all[0], all[1]);
  MPI_Finalize();
  return 0;
}
