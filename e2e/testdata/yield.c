/* Preloaded into ranks that share cores, where MPICH would spin through each
 * of its scheduler slices. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <sched.h>
#include <stddef.h>

unsigned ucp_worker_progress(void *worker) {
  static unsigned (*real)(void *);
  if (real == NULL)
    *(void **)&real = dlsym(RTLD_NEXT, __func__);
  unsigned events = real(worker);
  if (events == 0)
    sched_yield();
  return events;
}
