/* Sets the library's control variables for the length of one call. */
#include "chooser.h"

#include <stdio.h>
#include <string.h>

#ifdef OPEN_MPI

/* Open MPI's MPI_T takes a fifth of a second to start, and refuses to write some
 * of these. Its registry gives their addresses, alike in 4.1 and 5.0. */
EXPORTED int mca_base_var_find_by_name(const char *name, int *index);
EXPORTED int mca_base_var_get_value(int index, const void *storage, void *source, const char **file);

typedef int *handle;

static void *storage_of(const char *name) {
  int index;
  void *storage = NULL;
  if (mca_base_var_find_by_name(name, &index) == 0)
    mca_base_var_get_value(index, &storage, NULL, NULL);
  return storage;
}

static bool find(const char *name, handle *found) { return (*found = storage_of(name)) != NULL; }

static int swap(handle variable, int value) {
  int previous = *variable;
  *variable = value;
  return previous;
}

bool swap_flag(const char *name, bool value) {
  bool *flag = storage_of(name), previous = flag != NULL && *flag;
  if (flag != NULL)
    *flag = value;
  return previous;
}

#else

typedef MPI_T_cvar_handle handle;

static bool find(const char *name, handle *found) {
  static bool started;
  int level, index, count;
  started = started || PMPI_T_init_thread(MPI_THREAD_MULTIPLE, &level) == MPI_SUCCESS;
  return started && PMPI_T_cvar_get_index(name, &index) == MPI_SUCCESS &&
         PMPI_T_cvar_handle_alloc(index, NULL, found, &count) == MPI_SUCCESS;
}

static int swap(handle variable, int value) {
  int previous;
  PMPI_T_cvar_read(variable, &previous);
  PMPI_T_cvar_write(variable, &value);
  return previous;
}

/* Only Open MPI has flags that we need. */
bool swap_flag(const char *name, bool value) {
  (void)name;
  return value;
}

#endif

struct variable {
  handle handle;
  int value;
  struct variable *next;
};

/* Reads "name=value,...", and reports whether the library has them all. */
bool bind_variables(struct way *way, const char *assignments) {
  char name[128];
  struct variable variable;
  for (int used; sscanf(assignments, "%127[^=]=%9d%n", name, &variable.value, &used) == 2;
       assignments += used + (assignments[used] == ',')) {
    if (!find(name, &variable.handle))
      return false;
    variable.next = way->variables;
    way->variables = memcpy(allocate(sizeof variable), &variable, sizeof variable);
  }
  return way->variables != NULL;
}

/* Trades the way's values for the library's, so a second call puts all back. */
void swap_variables(const struct way *way) {
  for (struct variable *v = way->variables; v != NULL; v = v->next)
    v->value = swap(v->handle, v->value);
}
