/* From MPI_Init to MPI_Finalize. Each rank then leaves one file in a folder,
 * whole or not at all. */
#define _GNU_SOURCE
#include "profiler.h"

#include <dlfcn.h>
#include <errno.h>
#include <mpi.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

bool recording;
double nanoseconds_per_tick;
PER_THREAD int depth;

static char folder[4096];
static int rank, ranks;
static int64_t began, resident_at_start;

/* A library that was opened privately is found only through its caller. */
void *next_function(const char *name, void *caller) {
  void *function = dlsym(RTLD_NEXT, name);
  Dl_info object;
  if (function == NULL && dladdr(caller, &object))
    function = dlsym(dlopen(object.dli_fname, RTLD_LAZY | RTLD_NOLOAD), name);
  return function;
}

static FILE *create(const char *kind, char *path, size_t size) {
  snprintf(path, size, "%s/%s-XXXXXX", folder, kind);
  int file = mkstemp(path);
  return file < 0 ? NULL : fdopen(file, "w");
}

/* Tells whether the program has the MPI that this was built for. */
static bool is_expected_library(const char *expected) {
  Dl_info object = {.dli_fname = ""};
  dladdr(dlsym(RTLD_DEFAULT, "PMPI_Get_library_version"), &object);
  char *loaded = realpath(object.dli_fname, NULL), path[sizeof folder + 32];
  bool same = loaded != NULL && strcmp(loaded, expected) == 0;
  FILE *note = same ? NULL : create("foreign", path, sizeof path);
  if (note != NULL) {
    fputs(object.dli_fname, note);
    fclose(note);
  }
  free(loaded);
  return same;
}

/* The best of a few short measures, as any may be interrupted between clocks. */
static void calibrate(void) {
  int64_t least_doubt = INT64_MAX;
  for (int try = 0; try < 3; try++) {
    int64_t start = now(), first = ticks(), started = now(), end;
    while ((end = now()) < started + 300000)
      continue;
    int64_t last = ticks(), doubt = started - start + now() - end;
    if (doubt < least_doubt) {
      least_doubt = doubt;
      nanoseconds_per_tick = (double)(end - start) / (last - first);
    }
  }
}

static int64_t peak_resident_bytes(void) {
  struct rusage usage = {0};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss * 1024LL;
}

void session_begin(void) {
  const char *into = getenv("SWITCHPOINT_PROFILE_FOLDER"),
             *library = getenv("SWITCHPOINT_PROFILE_LIBRARY");
  int started = 0;
  if (into == NULL || library == NULL || began != 0)
    return;
  snprintf(folder, sizeof folder, "%s", into);
  if (!is_expected_library(library) ||
      PMPI_Initialized(&started) != MPI_SUCCESS || !started)
    return;
  PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
  PMPI_Comm_size(MPI_COMM_WORLD, &ranks);
  calibrate();
  tally_begin(ranks);
  calls_begin();
  sampler_begin();
  resident_at_start = peak_resident_bytes();
  began = now();
  recording = true;
}

/* Hosts that are containers on one machine share their kernel's id. */
static void write_place(FILE *out) {
  char host[256] = "unknown", kernel[64] = "unknown";
  gethostname(host, sizeof host - 1);
  FILE *id = fopen("/proc/sys/kernel/random/boot_id", "r");
  if (id != NULL) {
    if (fscanf(id, "%63s", kernel) != 1)
      strcpy(kernel, "unknown");
    fclose(id);
  }
  fprintf(out, "host %s %s %ld\n", host, kernel, sysconf(_SC_NPROCESSORS_ONLN));
}

void session_end(void) {
  int saved = errno;
  int64_t lasted = now() - began;
  recording = false;
  char draft[sizeof folder + 32], whole[sizeof draft + 8];
  FILE *out = create("rank", draft, sizeof draft);
  if (out != NULL) {
    fprintf(out, "rank %d %d %lld\n", rank, ranks, (long long)lasted);
    write_place(out);
    fprintf(out, "resident %lld\n",
            (long long)(peak_resident_bytes() - resident_at_start));
    tally_write(out);
    regions_write(out);
  }
  sampler_end(out);
  snprintf(whole, sizeof whole, "%s.whole", draft);
  if (out != NULL && !(ferror(out) | fclose(out)))
    rename(draft, whole);
  errno = saved;
}
