/* A program of an older MPI may look whether the large-count forms exist, as mpi4py
 * does, and find the shim's. Its calls then go to the forms that take an int. */
#include "shim.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The error classes that have these numbers in every library. */
enum { NO_FUNCTION = 1, BAD_COUNT = 2 };

/* A letter for each argument: n is a count, v a list by rank of the other group, and
 * l one by rank of the caller's. The communicator follows the last of a function with lists. */
static const struct {
  const char *name, *roles;
} forms[] = {
    {"Allgather", "-n--n"}, {"Allgatherv", "-n--vv-"}, {"Allreduce", "--n"},  {"Alltoall", "-n--n"},
    {"Alltoallv", "-vv--vv-"}, {"Bcast", "-n"}, {"Gather", "-n--n"}, {"Reduce", "--n"},
    {"Reduce_scatter", "--l--"}, {"Reduce_scatter_block", "--n"}, {"Scan", "--n"}, {"Scatter", "-n--n"},
    {"Iallgather", "-n--n"}, {"Iallreduce", "--n"}, {"Ialltoall", "-n--n"}, {"Ibcast", "-n"}};

static int ask(const char *question, intptr_t comm) {
  int answer = 0;
  ((int (*)(intptr_t, int *))next_function(question))(comm, &answer);
  return answer;
}

static int *narrowed(const int64_t *list, int length, bool *fits) {
  int *narrow = list == NULL ? NULL : malloc(length * sizeof *narrow);
  for (int i = 0; narrow != NULL && i < length; i++)
    *fits &= (narrow[i] = (int)list[i]) == list[i];
  return narrow;
}

int call_narrowed(const char *name, intptr_t a[MOST_ARGUMENTS]) {
  char plain[64], large[64];
  const char *roles = NULL;
  for (size_t i = 0; i < sizeof forms / sizeof *forms && roles == NULL; i++) {
    snprintf(plain, sizeof plain, "PMPI_%s", forms[i].name);
    snprintf(large, sizeof large, "PMPI_%s_c", forms[i].name);
    roles = strcmp(large, name) == 0 ? forms[i].roles : NULL;
  }
  typedef intptr_t w;
  int (*function)(w, w, w, w, w, w, w, w, w) = roles == NULL ? NULL : next_function(plain);
  if (function == NULL)
    return NO_FUNCTION;
  bool fits = true;
  int *lists[MOST_ARGUMENTS] = {NULL};
  for (int i = 0; roles[i] != '\0'; i++)
    if (roles[i] == 'n') {
      fits &= a[i] == (int)a[i];
    } else if (roles[i] != '-') {
      intptr_t comm = a[strlen(roles)];
      bool is_remote = roles[i] == 'v' && ask("PMPI_Comm_test_inter", comm);
      lists[i] = narrowed((const int64_t *)a[i], ask(is_remote ? "PMPI_Comm_remote_size" : "PMPI_Comm_size", comm), &fits);
      a[i] = (intptr_t)lists[i];
    }
  int result = fits ? function(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8]) : BAD_COUNT;
  for (int i = 0; i < MOST_ARGUMENTS; i++)
    free(lists[i]);
  return result;
}
