/* Ranks outlive a killed launcher, and would spin on a shared node for good. */
#include "bench.h"

#include <pthread.h>
#include <time.h>
#include <unistd.h>

static const double nap_seconds = 0.2;
static double seconds_left;
static pid_t launcher;

static void *watch(void *unused) {
  (void)unused;
  const struct timespec nap = {0, (long)(nap_seconds * 1e9)};
  while (getppid() == launcher && (seconds_left -= nap_seconds) > 0)
    nanosleep(&nap, NULL);
  _exit(1);
}

void start_watchdog(double seconds) {
  pthread_t thread;
  seconds_left = seconds;
  launcher = getppid();
  if (pthread_create(&thread, NULL, watch, NULL) != 0)
    _exit(1);
}
