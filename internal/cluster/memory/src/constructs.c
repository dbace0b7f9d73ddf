#include "memory.h"

#include <omp.h>
#include <stdio.h>

enum { REPEATS = 2000 };

/* Many in one launch, so that the launch does not count. */
#define TIME(name, outer, ...)                                                 \
  BEST_OF(5, best,                                                             \
          PRAGMA(omp target map(sum) ON(device))                               \
              outer for (int i = 0; i < REPEATS; i++) { __VA_ARGS__; });       \
  printf(name " %g\n", best / REPEATS)

#define TEAM PRAGMA(omp parallel)

/* The compiler would remove a construct that does nothing. */
#define TOUCH                                                                  \
  {                                                                            \
    volatile int own = 0;                                                      \
    (void)own;                                                                 \
  }

void measure_constructs(int device) {
  double best = 0;
  long sum = 0;
  TIME("parallel", , TEAM TOUCH);
  TIME("reduction", , PRAGMA(omp parallel reduction(+ : sum)) sum++);
  TIME("barrier", TEAM, PRAGMA(omp barrier));
  TIME("for", TEAM,
       PRAGMA(omp for) for (int k = 0; k < omp_get_num_threads(); k++) TOUCH);
  TIME("single", TEAM, PRAGMA(omp single) TOUCH);
  TIME("critical", TEAM, PRAGMA(omp critical) sum++);
  TIME("atomic", TEAM, PRAGMA(omp atomic) sum++);
  TIME("task", TEAM, PRAGMA(omp task) TOUCH);
}
