/* Preloaded into Open MPI's ranks, to hang some launches before they start.
 * Rank 0 adds a byte to the file PAUSE_COUNTER at each launch, and pauses before
 * MPI_Init if the file's length is among the numbers in PAUSE_LAUNCHES.
 * Ranks on the host PAUSE_HOST always pause. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static long count_launch(void) {
  FILE *counter = fopen(getenv("PAUSE_COUNTER"), "a");
  if (counter == NULL)
    abort();
  fputc('.', counter);
  long launch = ftell(counter);
  fclose(counter);
  return launch;
}

static int is_listed(long launch) {
  char *list = getenv("PAUSE_LAUNCHES");
  for (long listed; (listed = strtol(list, &list, 10)) != 0;)
    if (listed == launch)
      return 1;
  return 0;
}

static int is_set_to(const char *variable, const char *value) {
  return getenv(variable) != NULL && strcmp(getenv(variable), value) == 0;
}

int MPI_Init(int *argc, char ***argv) {
  char host[256] = "";
  gethostname(host, sizeof host - 1);
  if (is_set_to("PAUSE_HOST", host) ||
      (is_set_to("OMPI_COMM_WORLD_RANK", "0") && is_listed(count_launch())))
    for (;;)
      pause();
  return PMPI_Init(argc, argv);
}
