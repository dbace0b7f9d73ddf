/* An OMPT tool. It times the outermost parallel regions, and how long their
 * threads work, and the target regions with what they transfer. */
#define _GNU_SOURCE
#include "ompt.h"
#include "profiler.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdlib.h>

enum { SITES = 1 << 11, WAITING = 1, OUTERMOST = 2 };

struct site {
  _Atomic uintptr_t address;
  _Atomic int64_t count, nanoseconds, team_nanoseconds, busy, to, from;
};

static struct site regions[SITES], targets[SITES];
static bool started, hears_targets;

/* The region that the thread is in, and since when it has worked, or 0. */
static PER_THREAD struct site *region, *target;
static PER_THREAD int64_t working_since, region_began, target_began;
static PER_THREAD int team;

/* Sites past the table's size count as another. */
static struct site *site_of(struct site *table, const void *code) {
  uintptr_t address = (uintptr_t)code | (code == NULL), i = address % SITES;
  for (int try = 0; try < SITES; try++, i = (i + 1) % SITES) {
    uintptr_t owner = 0;
    if (atomic_compare_exchange_strong(&table[i].address, &owner, address) ||
        owner == address)
      break;
  }
  return &table[i];
}

static void set_working(bool working) {
  if (region == NULL || working == (working_since != 0))
    return;
  if (!working)
    region->busy += now() - working_since;
  working_since = working ? now() : 0;
}

static void parallel_begin(ompt_data *task, const void *frame, ompt_data *data,
                           unsigned threads, int flags, const void *code) {
  (void)task, (void)frame, (void)threads;
  bool counts = recording && region == NULL && !(flags & OMPT_PARALLEL_LEAGUE);
  data->pointer = counts && code != NULL ? site_of(regions, code) : NULL;
  if (data->pointer != NULL)
    region_began = now();
}

static void parallel_end(ompt_data *data, ompt_data *task, int flags,
                         const void *code) {
  (void)task, (void)flags, (void)code;
  struct site *site = data->pointer;
  if (site == NULL)
    return;
  int64_t lasted = now() - region_began;
  site->count++;
  site->nanoseconds += lasted;
  site->team_nanoseconds += lasted * team;
  note_pages(false);
}

/* A worker hears of its task's end only when the next region begins, but it has
 * been waiting since the barrier. */
static void implicit_task(int endpoint, ompt_data *data, ompt_data *task,
                          unsigned threads, unsigned index, int flags) {
  (void)index;
  if (flags & OMPT_TASK_INITIAL)
    return;
  if (endpoint != OMPT_SCOPE_BEGIN) {
    if (task->value & OUTERMOST) {
      set_working(false);
      region = NULL;
    }
  } else if ((task->value = data->pointer ? OUTERMOST : 0)) {
    region = data->pointer, team = threads, working_since = 0;
    note_thread(threads);
    set_working(true);
  }
}

static void on_wait(int kind, int endpoint, ompt_data *data, ompt_data *task,
                 const void *code) {
  (void)kind, (void)data, (void)code;
  bool waits = endpoint == OMPT_SCOPE_BEGIN;
  if (task != NULL)
    task->value = waits ? task->value | WAITING : task->value & ~WAITING;
  set_working(!waits);
}

/* A thread that waits may run other tasks meanwhile. */
static void task_schedule(ompt_data *prior, int status, ompt_data *next) {
  (void)prior, (void)status;
  if (next != NULL)
    set_working(!(next->value & WAITING));
}

static void on_target(int kind, int endpoint, int device, ompt_data *task,
                      uint64_t id, const void *code) {
  (void)kind, (void)device, (void)task, (void)id;
  if (endpoint == OMPT_SCOPE_BEGIN) {
    target = recording ? site_of(targets, code) : NULL;
    target_began = now();
  } else if (target != NULL) {
    target->count++;
    target->nanoseconds += now() - target_began;
    target = NULL;
  }
}

static void transfer(uint64_t id, uint64_t operation, int kind, void *source,
                     int source_device, void *destination, int device,
                     size_t bytes, const void *code) {
  (void)id, (void)operation, (void)source, (void)source_device;
  (void)destination, (void)device, (void)code;
  if (target != NULL && kind == OMPT_TO_DEVICE)
    target->to += bytes;
  else if (target != NULL && kind == OMPT_FROM_DEVICE)
    target->from += bytes;
}

static int initialize(ompt_lookup lookup, int host_device, ompt_data *data) {
  (void)host_device, (void)data;
  ompt_set_callback set = (ompt_set_callback)lookup("ompt_set_callback");
  set(OMPT_PARALLEL_BEGIN, (ompt_function)parallel_begin);
  set(OMPT_PARALLEL_END, (ompt_function)parallel_end);
  set(OMPT_IMPLICIT_TASK, (ompt_function)implicit_task);
  set(OMPT_SYNC_REGION_WAIT, (ompt_function)on_wait);
  set(OMPT_TASK_SCHEDULE, (ompt_function)task_schedule);
  set(OMPT_TARGET_DATA_OP, (ompt_function)transfer);
  hears_targets = set(OMPT_TARGET, (ompt_function)on_target) > OMPT_SET_NEVER;
  return started = true;
}

static void finalize(ompt_data *data) { (void)data; }

static bool has(const char *symbol) {
  return dlsym(RTLD_DEFAULT, symbol) != NULL;
}

/* A runtime takes one tool, and the user's own comes first. So does Archer. */
static bool yields(void) {
  return getenv("OMP_TOOL_LIBRARIES") != NULL || has("__tsan_init");
}

EXPORTED struct ompt_tool *ompt_start_tool(unsigned version, const char *name) {
  (void)version, (void)name;
  static struct ompt_tool tool = {initialize, finalize, {0}};
  return yields() ? NULL : &tool;
}

static void write_sites(FILE *out, const char *kind, struct site *table) {
  for (struct site *s = table; s < table + SITES; s++)
    if (s->count > 0) {
      fprintf(out, "%s %lld %lld %lld %lld %lld %lld", kind,
              (long long)s->count, (long long)s->nanoseconds,
              (long long)s->team_nanoseconds, (long long)s->busy,
              (long long)s->to, (long long)s->from);
      /* The address is that of the instruction after the call. */
      write_address(out, s->address - 1);
    }
}

void regions_write(FILE *out) {
  if (started) {
    write_sites(out, "region", regions);
    write_sites(out, "target", targets);
    locality_write(out);
    if (!hears_targets && has("__tgt_register_lib"))
      fputs("unseen targets\n", out);
  } else if (has("omp_get_max_threads") && !has("__kmpc_fork_call"))
    fputs("unseen runtime\n", out);
  else if (has("__kmpc_fork_call") && (yields() || getenv("OMP_TOOL") != NULL))
    fputs("unseen tool\n", out);
}
