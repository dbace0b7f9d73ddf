#include "memory.h"

#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

#define EACH(number)                                                           \
  PRAGMA(omp target teams distribute parallel for device(                      \
      number < 0 ? 0 : number) if (target : number != HOST))

static void triad(int device, size_t n) {
  double *a = allocate(8 * n), *b = allocate(8 * n), *c = allocate(8 * n),
         best = 0;
  PRAGMA(omp target data map(from : a[0 : n]) map(alloc : b[0 : n], c[0 : n]) ON(device))
  {
    EACH(device)
    for (size_t i = 0; i < n; i++)
      a[i] = 0, b[i] = 1, c[i] = 2;
    BEST_OF(10, best,
            EACH(device) for (size_t i = 0; i < n; i++) a[i] = b[i] + 3 * c[i]);
  }
  if (a[n - 1] != 7) {
    fputs("the triad's result is wrong\n", stderr);
    exit(1);
  }
  printf("bandwidth %g\n", 3 * 8 * n / best);
  free(a), free(b), free(c);
}

/* Sattolo's shuffle makes one cycle through all cache lines. */
static void chase(int device, size_t n) {
  enum { LINE = 16, STEPS = 200000 };
  size_t *next = allocate(8 * n), at = 0;
  double best = 0;
  for (size_t i = 0; i < n; i += LINE)
    next[i] = i;
  for (size_t line = n / LINE - 1; line > 0; line--) {
    size_t *other = &next[random() % line * LINE], kept = *other;
    *other = next[line * LINE];
    next[line * LINE] = kept;
  }
  PRAGMA(omp target data map(to : next[0 : n]) ON(device))
  BEST_OF(3, best,
          PRAGMA(omp target map(at) ON(device)) for (int i = 0; i < STEPS; i++)
              at = next[at]);
  printf("latency %g\n", at < n ? best / STEPS : 0);
  free(next);
}

void measure_access(int device, size_t bytes) {
  triad(device, bytes / 8);
  chase(device, bytes / 8);
}

static void update(double *a, size_t n, size_t passes) {
  for (size_t pass = 0; pass < passes; pass++)
    for (size_t i = 0; i < n; i++)
      a[i] += 1;
}

/* Each thread updates its own array again and again, as a rank does. Returns
 * the slowest one's bytes a second. */
static double update_speed(size_t bytes) {
  enum { MOVED = 64 << 20 };
  size_t n = bytes / 8, passes = 1 + MOVED / bytes;
  double slowest = 0;
#pragma omp parallel reduction(max : slowest)
  {
    double *a = allocate(bytes), best = 0;
    for (size_t i = 0; i < n; i++)
      a[i] = 1;
#pragma omp barrier
    BEST_OF(5, best, update(a, n, passes));
    slowest = a[n - 1] > 1 ? best : 0;
    free(a);
  }
  return passes * bytes / slowest;
}

void measure_caches(size_t bytes) {
  size_t threads = omp_get_max_threads();
  for (size_t own = 64 << 10; own * threads <= 2 * bytes; own *= 2)
    printf("bytes %zu\nspeed %g\n", own * threads, threads * update_speed(own));
}

/* One is shorter than the clock's tick. */
enum { ROW = 200 };
#define IN_A_ROW for (int i = 0; i < ROW; i++)

void measure_transfers(int device, size_t bytes) {
  char *data = allocate(bytes);
  double launch = 0, word = 0, to = 0, from = 0;
  for (size_t i = 0; i < bytes; i++)
    data[i] = 1;
  PRAGMA(omp target data map(to : data[0 : bytes]) ON(device)) {
    BEST_OF(5, launch, IN_A_ROW PRAGMA(omp target ON(device)){});
    BEST_OF(5, word, IN_A_ROW {
      PRAGMA(omp target update to(data[0 : 8]) ON(device))
    });
    BEST_OF(3, to, PRAGMA(omp target update to(data[0 : bytes]) ON(device)));
    BEST_OF(3, from, PRAGMA(omp target update from(data[0 : bytes]) ON(device)));
  }
  printf("launch %g\ntransfer %g\nto %g\nfrom %g\n", launch / ROW, word / ROW,
         bytes / to, bytes / from);
  free(data);
}
