/* Measures a node's memory and OpenMP's constructs. Each kernel is written once,
 * as a target region that stays on the host when the device is HOST. */
#ifndef SWITCHPOINT_MEMORY_H
#define SWITCHPOINT_MEMORY_H

#include <stddef.h>

enum { HOST = -1 };

#define PRAGMA(...) _Pragma(#__VA_ARGS__)
#define ON(number) device(number < 0 ? 0 : number) if (number != HOST)

/* Sets best to the shortest of some timings of a statement. */
#define BEST_OF(count, best, ...)                                              \
  for (int try = 0; try < count; try++) {                                      \
    double start = omp_get_wtime();                                            \
    __VA_ARGS__;                                                               \
    double took = omp_get_wtime() - start;                                     \
    best = try == 0 || took < best ? took : best;                              \
  }

void *allocate(size_t bytes);

void measure_access(int device, size_t bytes);
void measure_caches(size_t bytes);
void measure_transfers(int device, size_t bytes);
void measure_constructs(int device);
void measure_tasks(int domains, size_t bytes);

#endif
