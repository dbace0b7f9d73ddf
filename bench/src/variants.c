/* Switches algorithms inside one launch, through MPI_T. Some variables are read
 * when a communicator is made and others at each call, so a variant has a
 * communicator of its own and its variables are set for the whole trial.
 * Under the chooser, that does all this itself. */
#define _GNU_SOURCE
#include "bench.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_SETTINGS = 8 };

static struct variant {
  char settings[SETTINGS_BYTES];
  MPI_Comm comm;
  struct variant *next;
} *variants;

static struct {
  char name[128];
  int previous;
} written[MAX_SETTINGS];
static int entered;
static bool started, forcing;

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

/* Started late because it is slow, and most launches never need it. */
void start_tool_interface(void) {
  int level;
  if (!started && MPI_T_init_thread(MPI_THREAD_SINGLE, &level) != MPI_SUCCESS)
    die("cannot reach the library's variables", "MPI_T does not start");
  started = true;
}

static void force(const char *way) {
  bool (*chooser)(const char *);
  *(void **)&chooser = dlsym(RTLD_DEFAULT, "switchpoint_force");
  if (chooser == NULL || !chooser(way))
    die("the chooser is not at work", way);
  forcing = way != NULL;
}

void variant_enter(const char *settings) {
  int value, used;
  if (settings[0] == '@')
    force(settings + 1);
  while (!forcing && entered < MAX_SETTINGS &&
         sscanf(settings, "%127[^=]=%d%n", written[entered].name, &value,
                &used) == 2) {
    start_tool_interface();
    written[entered].previous = swap_variable(written[entered].name, value);
    entered++;
    settings += used + (settings[used] == ',');
  }
}

/* Collectives call one another, so a value left set would leak into others. */
void variant_leave(void) {
  if (forcing)
    force(NULL);
  for (; entered > 0; entered--)
    swap_variable(written[entered - 1].name, written[entered - 1].previous);
}

MPI_Comm variant_communicator(const char *settings) {
  if (strcmp(settings, "-") == 0 || forcing)
    return MPI_COMM_WORLD;
  for (struct variant *known = variants; known; known = known->next)
    if (strcmp(known->settings, settings) == 0)
      return known->comm;

  struct variant *made = allocate(sizeof *made);
  strcpy(made->settings, settings);
  MPI_Comm_dup(MPI_COMM_WORLD, &made->comm);
  made->next = variants;
  variants = made;
  return made->comm;
}

void variants_close(void) {
  if (started)
    MPI_T_finalize();
  while (variants != NULL) {
    struct variant *next = variants->next;
    MPI_Comm_free(&variants->comm);
    free(variants);
    variants = next;
  }
}
