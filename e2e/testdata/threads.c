/* threads MODE: MPI with OpenMP. Its regions sleep through their work, so that
 * they take as long on a busy machine. It prints a cost that has no noise. */
#include <mpi.h>
#include <omp.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

long counter;

static void racy(int rank) {
#pragma omp parallel
  if (rank == 1)
    counter++; // race
}

static void regions(void) {
  for (int step = 0; step < 5; step++) {
#pragma omp parallel // uneven
    usleep(omp_get_thread_num() == 0 ? 40000 : 0);
#pragma omp parallel // tasks
#pragma omp single
    for (int task = 0; task < 4; task++) {
#pragma omp task
      usleep(10000);
    }
  }
}

int main(int argc, char **argv) {
  int rank, ranks, provided;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  if (strcmp(argv[1], "racy") == 0)
    racy(rank);
  else if (strcmp(argv[1], "regions") == 0)
    regions();
  else if (strcmp(argv[1], "offload") == 0) {
    char data[1000] = {0};
#pragma omp target map(data)
    data[0] = 1;
    counter = data[0];
  }
  /* Work that only threads can share, or only ranks. */
  int sharers = strcmp(argv[1], "threads") == 0 ? omp_get_max_threads()
                : strcmp(argv[1], "ranks") == 0 ? ranks
                                                : 1;
  if (rank == 0)
    printf("%d ranks of %d threads cost %g\n", ranks, omp_get_max_threads(),
           1.0 / sharers);
  return MPI_Finalize();
}
