/* Notes where the program is at each tick of its processor time. A tick reaches
 * a thread that is running, so none that sleeps is woken. */
#define _GNU_SOURCE
#include "profiler.h"

#include <dlfcn.h>
#include <link.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/time.h>
#include <ucontext.h>

enum { PLACES = 1 << 15, TRIES = 32, TICK_MICROSECONDS = 2000 };

static struct {
  _Atomic uintptr_t address;
  _Atomic int64_t samples;
} places[PLACES];
static _Atomic int64_t all_samples, unplaced;
static bool sampling;
static double began;

static double processor_seconds(void) {
  struct timespec time;
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
  return time.tv_sec + time.tv_nsec / 1e9;
}

static uintptr_t address_in(const ucontext_t *context) {
#if defined __x86_64__
  return context->uc_mcontext.gregs[REG_RIP];
#elif defined __aarch64__
  return context->uc_mcontext.pc;
#else
  (void)context;
  return 0;
#endif
}

static void tick(int signal, siginfo_t *about, void *context) {
  (void)signal, (void)about;
  all_samples++;
  if (depth > 0)
    return;
  uintptr_t address = address_in(context);
  for (uintptr_t try = 0; try < TRIES && address != 0; try++) {
    uintptr_t i = (address * 2654435761u / 16 + try) % PLACES, owner = 0;
    if (atomic_compare_exchange_strong(&places[i].address, &owner, address) ||
        owner == address) {
      places[i].samples++;
      return;
    }
  }
  unplaced++;
}

static void set_timer(int microseconds) {
  struct itimerval timer = {{0, microseconds}, {0, microseconds}};
  setitimer(ITIMER_PROF, &timer, NULL);
}

/* A program that profiles itself keeps its signal. */
void sampler_begin(void) {
  struct sigaction old, own = {.sa_sigaction = tick,
                               .sa_flags = SA_SIGINFO | SA_RESTART};
  sigaction(SIGPROF, NULL, &old);
  sampling = old.sa_handler == SIG_DFL && sigaction(SIGPROF, &own, NULL) == 0;
  began = processor_seconds();
  if (sampling)
    set_timer(TICK_MICROSECONDS);
}

/* Ends a line with an address in its object, and that object. */
void write_address(FILE *out, uintptr_t address) {
  Dl_info about;
  struct link_map *object;
  char *path = NULL;
  if (dladdr1((void *)address, &about, (void **)&object, RTLD_DL_LINKMAP)) {
    path = realpath(*object->l_name ? object->l_name : "/proc/self/exe", NULL);
    address -= object->l_addr;
  }
  fprintf(out, " %llu %s\n", (unsigned long long)address, path ? path : "-");
  free(path);
}

static void write_place(FILE *out, uintptr_t address, double seconds) {
  fprintf(out, "sample %.6f", seconds);
  write_address(out, address);
}

/* The handler stays, for a tick that is on its way. */
void sampler_end(FILE *out) {
  if (sampling)
    set_timer(0);
  if (out == NULL || all_samples == 0)
    return;
  double each = (processor_seconds() - began) / all_samples;
  for (int i = 0; i < PLACES; i++)
    if (places[i].samples > 0)
      write_place(out, places[i].address, each * places[i].samples);
  if (unplaced > 0)
    write_place(out, 0, each * unplaced);
}
