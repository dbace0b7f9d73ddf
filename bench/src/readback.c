/* Reads a runtime parameter back on every rank, to show that a setting arrived
 * and was understood. */
#define _GNU_SOURCE
#include "bench.h"

#include <stdlib.h>
#include <string.h>

/* Small enough for a double to hold exactly. */
static double hash_of(const char *text) {
  uint32_t hash = 2166136261u;
  for (; *text != '\0' && *text != '\n'; text++)
    hash = (hash ^ (unsigned char)*text) * 16777619u;
  return hash + 0.5; /* never taken for a whole number */
}

static double number_in(const void *value, MPI_Datatype type) {
  int bytes;
  MPI_Type_size(type, &bytes);
  if (type == MPI_DOUBLE)
    return *(const double *)value;
  if (bytes == sizeof(int64_t))
    return (double)*(const int64_t *)value;
  return type == MPI_UNSIGNED ? (double)*(const unsigned *)value
                              : (double)*(const int *)value;
}

static bool read_control(const char *name, double *value) {
  int index, count, none = 0, verbosity, binding, scope;
  MPI_Datatype type;
  MPI_T_enum names;
  MPI_T_cvar_handle handle;
  start_tool_interface();
  if (MPI_T_cvar_get_index(name, &index) != MPI_SUCCESS ||
      MPI_T_cvar_get_info(index, NULL, &none, &verbosity, &type, &names, NULL,
                          &none, &binding, &scope) != MPI_SUCCESS ||
      MPI_T_cvar_handle_alloc(index, NULL, &handle, &count) != MPI_SUCCESS)
    return false;
  size_t bytes = (count + 1) * sizeof(int64_t);
  void *read = memset(allocate(bytes), 0, bytes);
  bool known = MPI_T_cvar_read(handle, read) == MPI_SUCCESS;
  /* MPICH shows a text only as it is by default, whatever it was given. */
  const char *given = strncmp(name, "MPIR_CVAR_", 10) == 0 ? getenv(name) : NULL;
  *value = type == MPI_CHAR ? hash_of(given ? given : read) : number_in(read, type);
  free(read);
  MPI_T_cvar_handle_free(&handle);
  return known;
}

/* UCX has no control variables, but prints what it has parsed, as for ucx_info.
 * Only a UCX that the library has loaded is asked. Older versions take fewer
 * arguments, and ignore the rest. */
static bool read_ucx(const char *name, double *value) {
  enum { PRINT_CONFIG = 1 };
  void (*print)(FILE *, const char *prefix, int flags, void *tables, const char *filter);
  if ((*(void **)&print = loaded_function("libucs.so.0", "ucs_config_parser_print_all_opts")) == NULL)
    return false;
  char *text, key[NAME_BYTES + 2];
  size_t length;
  FILE *stream = open_memstream(&text, &length);
  if (stream == NULL)
    die("out of memory", "reading UCX's settings");
  fputc('\n', stream);
  print(stream, "UCX_", PRINT_CONFIG, loaded_function("libucs.so.0", "ucs_config_global_list"), NULL);
  fclose(stream);
  snprintf(key, sizeof key, "\n%s=", name);
  const char *line = strstr(text, key);
  if (line != NULL)
    *value = hash_of(line + 1);
  free(text);
  return line != NULL;
}

/* libfabric lists the variables that its providers know, each with the text that it was given. */
static bool read_libfabric(const char *name, double *value) {
  struct parameter {
    const char *name;
    int type;
    const char *help, *value;
  } *all;
  int count, (*list)(struct parameter **, int *);
  if ((*(void **)&list = loaded_function("libfabric.so.1", "fi_getparams")) == NULL || list(&all, &count) != 0)
    return false;
  for (int i = 0; i < count; i++)
    if (strcmp(all[i].name, name) == 0) {
      *value = hash_of(all[i].value != NULL ? all[i].value : "");
      return true;
    }
  return false;
}

/* Of a "$NAME", all that can be seen is that it has arrived. */
static bool read_variable(const char *name, double *value) {
  const char *text = getenv(name + 1);
  *value = hash_of(text != NULL ? text : "");
  return true;
}

static bool read_any(const char *name, double *value) {
  if (name[0] == '$')
    return read_variable(name, value);
  if (strncmp(name, "FI_", 3) == 0)
    return read_libfabric(name, value);
  return (strncmp(name, "UCX_", 4) == 0 ? read_ucx : read_control)(name, value);
}

struct outcome read_parameter(const struct trial *trial) {
  char names[NAME_BYTES], *rest = strcpy(names, trial->op);
  double value = 0;
  bool known = false;
  for (char *name; !known && (name = strsep(&rest, ",")) != NULL;)
    known = read_any(name, &value);
  double ends[] = {value, -value, !known};
  sync_max(ends, 3);
  return (struct outcome){.wrong = ends[0] != -ends[1], .value = value,
                          .calls = ends[2] == 0};
}
