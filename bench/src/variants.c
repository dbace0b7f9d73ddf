/* Switches algorithms inside one launch. A communicator keeps the algorithms
 * that were set through MPI_T when it was made. */
#include "bench.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_SETTINGS = 8 };

static struct variant {
  char settings[SETTINGS_BYTES];
  MPI_Comm comm;
  struct variant *next;
} *variants;

/* Writes a control variable and returns the value that it had. */
static int swap_variable(const char *name, int value) {
  int index, count, previous;
  MPI_T_cvar_handle handle;
  if (MPI_T_cvar_get_index(name, &index) != MPI_SUCCESS ||
      MPI_T_cvar_handle_alloc(index, NULL, &handle, &count) != MPI_SUCCESS ||
      MPI_T_cvar_read(handle, &previous) != MPI_SUCCESS ||
      MPI_T_cvar_write(handle, &value) != MPI_SUCCESS)
    die("cannot write the control variable", name);
  MPI_T_cvar_handle_free(&handle);
  return previous;
}

static MPI_Comm make_communicator(const char *settings) {
  char names[MAX_SETTINGS][128];
  int previous[MAX_SETTINGS], count = 0, value, used;
  for (; count < MAX_SETTINGS &&
         sscanf(settings, "%127[^=]=%d%n", names[count], &value, &used) == 2;
       count++) {
    previous[count] = swap_variable(names[count], value);
    settings += used + (settings[used] == ',');
  }
  MPI_Comm comm;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  /* Collectives call one another, so a value left set would leak into others. */
  while (count-- > 0)
    swap_variable(names[count], previous[count]);
  return comm;
}

MPI_Comm variant_communicator(const char *settings) {
  if (strcmp(settings, "-") == 0)
    return MPI_COMM_WORLD;
  for (struct variant *known = variants; known; known = known->next)
    if (strcmp(known->settings, settings) == 0)
      return known->comm;

  /* Started late because it is slow, and most launches never need it. */
  int level;
  if (variants == NULL &&
      MPI_T_init_thread(MPI_THREAD_SINGLE, &level) != MPI_SUCCESS)
    die("cannot switch algorithms", "MPI_T does not start");
  struct variant *made = allocate(sizeof *made);
  strcpy(made->settings, settings);
  made->comm = make_communicator(settings);
  made->next = variants;
  variants = made;
  return made->comm;
}

void variants_close(void) {
  if (variants != NULL)
    MPI_T_finalize();
  while (variants != NULL) {
    struct variant *next = variants->next;
    MPI_Comm_free(&variants->comm);
    free(variants);
    variants = next;
  }
}
