/* usage: extremes COMMUNICATORS
 * Does on two ranks what few programs do, and says whether all came out right. */
#include <limits.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { WORDS = 8192, HELD = 1200 };

static int rank;

static void expect(int holds, const char *what) {
  if (!holds) {
    fprintf(stderr, "wrong: %s\n", what);
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
}

static void sum_on(MPI_Comm comm) {
  static long in[WORDS], out[WORDS];
  in[WORDS - 1] = rank + 1;
  out[WORDS - 1] = 0;
  MPI_Allreduce(in, out, WORDS, MPI_LONG, MPI_SUM, comm);
  expect(out[WORDS - 1] == 3, "a sum");
}

static long resident_pages(void) {
  long size, resident = 0;
  FILE *file = fopen("/proc/self/statm", "r");
  expect(file != NULL && fscanf(file, "%ld %ld", &size, &resident) == 2, "statm");
  fclose(file);
  return resident;
}

static void use_and_free(int count) {
  for (int i = 0; i < count; i++) {
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    sum_on(comm);
    sum_on(MPI_COMM_WORLD);
    MPI_Comm_free(&comm);
  }
}

/* With a copy of each, these would be more than MPICH has. */
static void hold_many(void) {
  MPI_Comm held[HELD];
  for (int i = 0; i < HELD; i++) {
    MPI_Comm_dup(MPI_COMM_WORLD, &held[i]);
    sum_on(held[i]);
  }
  for (int i = 0; i < HELD; i++)
    MPI_Comm_free(&held[i]);
}

/* One block is too large to be packed, and the one that comes back is small. */
static void trade_unevenly(void) {
  const int huge = 70 << 20;
  char *send = malloc(huge), *receive = calloc(huge, 1);
  memset(send, rank + 1, huge);
  int sent[2] = {rank ? 100000 : 0, rank ? 0 : huge}, received[2] = {rank ? huge : 0, rank ? 0 : 100000}, places[2] = {0, 0};
  MPI_Alltoallv(send, sent, places, MPI_CHAR, receive, received, places, MPI_CHAR, MPI_COMM_WORLD);
  expect(receive[received[!rank] - 1] == 2 - rank, "an alltoallv");
  free(send);
  free(receive);
}

static void send_nothing_many_times(void) {
  MPI_Datatype empty;
  char byte;
  MPI_Type_contiguous(0, MPI_INT, &empty);
  MPI_Type_commit(&empty);
  MPI_Bcast(&byte, INT_MAX, empty, 0, MPI_COMM_WORLD);
  MPI_Type_free(&empty);
}

static int sum_at_the_end(MPI_Comm self, int key, void *value, void *extra) {
  (void)self, (void)key, (void)value, (void)extra;
  sum_on(MPI_COMM_WORLD);
  return MPI_SUCCESS;
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  use_and_free(1000);
  long before = resident_pages();
  use_and_free(atoi(argv[1]));
  expect(resident_pages() - before < 64, "memory grew with the calls");
  hold_many();
  trade_unevenly();
  send_nothing_many_times();
  /* One rank makes the last call from within MPI_Finalize. */
  int key;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, sum_at_the_end, &key, NULL);
  if (rank == 0)
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
  else
    sum_on(MPI_COMM_WORLD);
  MPI_Finalize();
  return 0;
}
