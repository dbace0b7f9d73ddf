/* usage: fft EDGE TRANSFORMS
 * Transforms a cube with FFTW, forth and back. Planning is by estimate, so
 * that every run gets the same plan. */
#include <fftw3-mpi.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
  int level;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
  fftw_init_threads();
  fftw_mpi_init();
  fftw_plan_with_nthreads(omp_get_max_threads());
  ptrdiff_t n = atoi(argv[1]), planes, first;
  ptrdiff_t count =
      fftw_mpi_local_size_3d(n, n, n, MPI_COMM_WORLD, &planes, &first);
  fftw_complex *data = fftw_alloc_complex(count);
  fftw_plan plans[2];
  for (int i = 0; i < 2; i++)
    plans[i] = fftw_mpi_plan_dft_3d(n, n, n, data, data, MPI_COMM_WORLD,
                                    i ? FFTW_BACKWARD : FFTW_FORWARD,
                                    FFTW_ESTIMATE);
  for (ptrdiff_t i = 0; i < count; i++)
    data[i][0] = data[i][1] = i % 7;
  double start = MPI_Wtime();
  for (int i = 0; i < atoi(argv[2]); i++)
    fftw_execute(plans[i % 2]);
  if (first == 0 && planes > 0)
    printf("took %f s\n", MPI_Wtime() - start);
  return MPI_Finalize();
}
