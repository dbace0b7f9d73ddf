/* A triad in tasks. Each producer has a team of its own, so that its tasks stay
 * in its part of the node. */
#include "memory.h"

#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

enum { TASK_WORDS = 1 << 15 };

static void in_tasks(double *a, size_t n, int producers) {
  int threads = omp_get_max_threads();
#pragma omp parallel num_threads(producers) proc_bind(spread)
  {
    size_t own = omp_get_thread_num(), end = n * (own + 1) / producers;
#pragma omp parallel num_threads(threads / producers) proc_bind(close)
#pragma omp single
    for (size_t first = n * own / producers; first < end; first += TASK_WORDS) {
#pragma omp task
      for (size_t i = first; i < first + TASK_WORDS && i < end; i++)
        a[i] = a[n + i] + 3 * a[2 * n + i];
    }
  }
}

void measure_tasks(int domains, size_t bytes) {
  size_t n = bytes / 8;
  omp_set_max_active_levels(2);
  for (int parallel_touch = 0; parallel_touch < 2; parallel_touch++) {
    double *a = allocate(3 * bytes), best = 0;
#pragma omp parallel for schedule(static) if (parallel_touch)
    for (size_t i = 0; i < n; i++)
      a[i] = a[n + i] = a[2 * n + i] = 1;
    for (int each = 0; each < 2; each++) {
      BEST_OF(3, best, in_tasks(a, n, each ? domains : 1));
      printf("tasks %g\n", 3 * bytes / best);
    }
    free(a);
  }
}
