/* Core distance: the round trip of a cache line between rank 0 and a peer on
 * its host. It uses plain shared memory, which no MPI setting touches. */
#include "bench.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { BURSTS = 4, TRIPS = 16 };

/* Ranks that share a core would wait a scheduler's slice for every trip. */
static const double patience_seconds = 0.002;
static const unsigned given_up = ~0u;

static atomic_uint *ball; /* NULL on other hosts */

static void map_ball(const char *name, int flags) {
  int file = shm_open(name, O_RDWR | flags, 0600);
  if (file < 0)
    return;
  if (ftruncate(file, sizeof *ball) == 0) {
    void *page =
        mmap(NULL, sizeof *ball, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    ball = page == MAP_FAILED ? NULL : page;
  }
  close(file);
}

void distance_open(void) {
  char name[64] = "";
  if (rank == 0) {
    snprintf(name, sizeof name, "/switchpoint-%d-%lld", (int)getpid(),
             (long long)time(NULL));
    map_ball(name, O_CREAT | O_EXCL);
  }
  sync_share(name, sizeof name);
  if (rank != 0)
    map_ball(name, 0);
  sync_barrier();
  if (rank == 0)
    shm_unlink(name);
}

/* Waits for the ball to show `turn` and passes it on. */
static bool return_ball(unsigned turn, double deadline) {
  for (unsigned spins = 1;; spins++) {
    unsigned seen = atomic_load_explicit(ball, memory_order_acquire);
    if (seen == turn) {
      atomic_store_explicit(ball, turn + 1, memory_order_release);
      return true;
    }
    if (seen == given_up || (spins % 4096 == 0 && MPI_Wtime() > deadline)) {
      atomic_store(ball, given_up);
      return false;
    }
  }
}

/* The fastest burst's mean round trip in seconds, or 0 if none was finished. */
static double rally(unsigned turn) {
  double best = 0, deadline = MPI_Wtime() + patience_seconds;
  for (int burst = 0; burst < BURSTS; burst++) {
    double start = MPI_Wtime();
    for (int trip = 0; trip < TRIPS; trip++, turn += 2)
      if (!return_ball(turn, deadline))
        return 0;
    double mean = (MPI_Wtime() - start) / TRIPS;
    if (burst > 0 && (best == 0 || mean < best))
      best = mean;
  }
  return best;
}

/* Returns 0 where the distance cannot be told. */
double distance_ns(int peer) {
  if (peer == NO_PEER)
    return 0;
  bool playing = rank == 0 || rank == peer;
  if (rank == 0 && ball != NULL)
    atomic_store(ball, 0);
  if (sync_any(playing && ball == NULL))
    return 0;
  double seconds = playing ? rally(rank == 0 ? 0 : 1) : 0;
  sync_barrier();
  return seconds * 1e9;
}
