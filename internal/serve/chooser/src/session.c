/* From MPI_Init to MPI_Finalize. */
#include "chooser.h"

#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool choosing, threaded, reporting;
const struct way *forced;

static int world_rank;

/* The other ranks could not be told, and would wait for ever. */
void *allocate(size_t bytes) {
  void *memory = malloc(bytes > 0 ? bytes : 1);
  if (memory == NULL) {
    fprintf(stderr, "switchpoint: rank %d has no memory for %zu bytes\n", world_rank, bytes);
    PMPI_Abort(MPI_COMM_WORLD, 1);
  }
  return memory;
}

/* FNV-1a, from a state of 0. */
uint64_t hash(uint64_t state, const void *data, size_t bytes) {
  if (state == 0)
    state = UINT64_C(14695981039346656037);
  for (size_t i = 0; i < bytes; i++)
    state = (state ^ ((const unsigned char *)data)[i]) * UINT64_C(1099511628211);
  return state;
}

static bool is_set(const char *name) {
  const char *value = getenv(name);
  return value != NULL && strcmp(value, "") != 0 && strcmp(value, "0") != 0;
}

/* No rank can tell where another's buffers are, and we copy and add them on the host. */
static bool may_use_gpu(void) {
  /* A scheduler that fences GPUs off leaves their drivers' own files open. */
  glob_t devices = {0};
  glob("/dev/nvidia[0-9]*", 0, NULL, &devices);
  glob("/dev/dri/renderD*", GLOB_APPEND, NULL, &devices);
  bool may = false;
  for (size_t i = 0; i < devices.gl_pathc; i++)
    may = may || faccessat(AT_FDCWD, devices.gl_pathv[i], R_OK | W_OK, 0) == 0;
  globfree(&devices);
  return may;
}

static struct ballot own_ballot(void) {
  int size, level;
  PMPI_Comm_size(MPI_COMM_WORLD, &size);
  PMPI_Query_thread(&level);
  struct ballot own;
  memset(&own, 0, sizeof own); /* its padding is sent too */
  own.objector = world_rank;
  own.threaded = level == MPI_THREAD_MULTIPLE;
  own.reporting = is_set("SWITCHPOINT_CHOOSER_REPORT");
  if (is_set("SWITCHPOINT_DISABLE"))
    own.objection = DISABLED;
  else if (may_use_gpu())
    own.objection = GPU;
  else if ((own.table = read_table(getenv("SWITCHPOINT_CHOOSER_TABLE"),
                                   getenv("SWITCHPOINT_CHOOSER_SKIP"), size)) == 0)
    own.objection = NO_TABLE;
  return own;
}

static void explain(struct ballot result) {
  static const char *const reasons[] = {
      [NO_TABLE] = "cannot read the table, or it is damaged: see 'switchpoint doctor'",
      [OTHER_TABLE] = "has another table than the rest, or other MPI components",
      [GPU] = "can use a GPU, whose buffers the chooser cannot handle",
      [DISABLED] = NULL};
  if (world_rank == 0 && reasons[result.objection] != NULL)
    fprintf(stderr, "switchpoint: no call is chosen: rank %d %s\n", result.objector,
            reasons[result.objection]);
}

/* MPI_Finalize first deletes the attributes of MPI_COMM_SELF, ours last. So the
 * program's own callbacks may still call collectives. */
static int finish(MPI_Comm self, int key, void *value, void *extra) {
  (void)self, (void)key, (void)value, (void)extra;
  choosing = false;
  if (reporting)
    print_summary();
  end_communicators();
  end_choosing();
  return MPI_SUCCESS;
}

EXPORTED bool chooser_start(void) {
  PMPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
  struct ballot result = roll_call(own_ballot());
  if (result.objection != NO_OBJECTION) {
    explain(result);
    return false;
  }
  threaded = result.threaded;
  reporting = result.reporting && world_rank == 0;
  begin_communicators();
  begin_choosing();
  int key;
  PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, finish, &key, NULL);
  PMPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
  PMPI_Comm_free_keyval(&key);
  return choosing = true;
}

/* Runs all calls of one collective in some way, until it is called with NULL. */
EXPORTED bool chooser_force(const char *text) {
  forced = text == NULL ? NULL : way_named(text);
  return text == NULL || forced != NULL;
}
