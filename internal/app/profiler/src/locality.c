/* Where a rank's threads ran, and where its pages are. */
#define _GNU_SOURCE
#include "profiler.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { DOMAINS = 64, MILLISECOND = 1000000 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int64_t sightings[DOMAINS], kibibytes[DOMAINS], most_kibibytes;
static cpu_set_t allowed;
static int most_threads;

void note_thread(int threads) {
  static PER_THREAD int64_t due;
  unsigned processor, domain;
  cpu_set_t own;
  if (threads < 2 || now() < due ||
      syscall(SYS_getcpu, &processor, &domain, NULL) != 0 ||
      sched_getaffinity(0, sizeof own, &own) != 0)
    return;
  due = now() + 10 * MILLISECOND;
  pthread_mutex_lock(&lock);
  sightings[domain % DOMAINS]++;
  CPU_OR(&allowed, &allowed, &own);
  most_threads = threads > most_threads ? threads : most_threads;
  pthread_mutex_unlock(&lock);
}

/* A line has "N0=12 N1=3 kernelpagesize_kB=4". Only private pages count. */
static int64_t read_pages(int64_t *by_domain) {
  FILE *maps = fopen("/proc/self/numa_maps", "re");
  char line[4096];
  int64_t total = 0;
  while (maps != NULL && fgets(line, sizeof line, maps) != NULL) {
    char *size = strstr(line, "kernelpagesize_kB=");
    if (size == NULL || strstr(line, " anon=") == NULL)
      continue;
    unsigned domain, pages, each = atoi(strchr(size, '=') + 1);
    for (char *at = line; (at = strstr(at + 1, " N")) != NULL;)
      if (sscanf(at, " N%u=%u", &domain, &pages) == 2) {
        by_domain[domain % DOMAINS] += (int64_t)pages * each;
        total += (int64_t)pages * each;
      }
  }
  if (maps != NULL)
    fclose(maps);
  return total;
}

/* Data are often freed before the end, so the largest state is kept. Looking
 * walks the page tables, so it takes no more than a hundredth of the time. */
void note_pages(bool last) {
  static _Atomic int64_t due;
  int64_t began = now(), by_domain[DOMAINS] = {0};
  if (began < due && !last)
    return;
  int64_t total = read_pages(by_domain);
  due = began + 100 * (now() - began);
  pthread_mutex_lock(&lock);
  if (total >= most_kibibytes) {
    most_kibibytes = total;
    memcpy(kibibytes, by_domain, sizeof kibibytes);
  }
  pthread_mutex_unlock(&lock);
}

void locality_write(FILE *out) {
  int (*binding)(void) = dlsym(RTLD_DEFAULT, "omp_get_proc_bind");
  if (most_threads == 0)
    return;
  note_pages(true);
  fprintf(out, "threads %d %d %d\n", most_threads, CPU_COUNT(&allowed),
          binding != NULL && binding() != 0);
  for (int domain = 0; domain < DOMAINS; domain++)
    if (sightings[domain] + kibibytes[domain] > 0)
      fprintf(out, "domain %d %lld %lld\n", domain,
              (long long)sightings[domain], (long long)kibibytes[domain]);
}
