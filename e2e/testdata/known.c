/* usage: known [crash | beyond]
 * Makes calls whose counts and bytes the test knows, on 2 ranks. */
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static double out[256], in[256];
static int rank;

static inline __attribute__((always_inline)) void spin(double seconds) {
  for (clock_t end = clock() + seconds * CLOCKS_PER_SEC; clock() < end;)
    for (volatile int i = 0; i < 200000;)
      i = i + 1;
}
__attribute__((noinline)) void long_part(void) { spin(0.45); }
__attribute__((noinline)) void short_part(void) { spin(0.15); }

static void *exchange(void *tag) {
  char mine[3] = "", theirs[3];
  for (int i = 0; i < 50; i++)
    MPI_Sendrecv(mine, 3, MPI_CHAR, !rank, *(int *)tag, theirs, 3, MPI_CHAR,
                 !rank, *(int *)tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  return NULL;
}

static void keep_first(void *a, void *b, int *count, MPI_Datatype *type) {
  (void)type;
  memcpy(b, a, *count * sizeof(double));
}

static void go_beyond_fast(void) {
  MPI_Op op;
  MPI_Datatype pair;
  MPI_Op_create(keep_first, 0, &op);
  MPI_Allreduce(out, in, 1, MPI_DOUBLE, op, MPI_COMM_WORLD);
  MPI_Type_contiguous(2, MPI_DOUBLE, &pair);
  MPI_Type_commit(&pair);
  MPI_Bcast(out, rank ? 1 : 2, rank ? pair : MPI_DOUBLE, 0, MPI_COMM_WORLD);
  MPI_Allgather(MPI_IN_PLACE, 0, 0, in, 1, MPI_DOUBLE, MPI_COMM_WORLD);
}

int main(int argc, char **argv) {
  int level, tags[] = {1, 2};
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  out[0] = rank + 1;
  for (int i = 0; i < 10; i++)
    MPI_Allreduce(out, in, 100, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  if (rank == 0)
    printf("sum %g\n", in[0]);

  /* In this communicator the ranks have each other's numbers. */
  MPI_Comm reversed, alone;
  MPI_Request request;
  MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
  if (rank == 0)
    MPI_Send_init(out, 10, MPI_INT, 0, 0, reversed, &request);
  else
    MPI_Recv_init(in, 10, MPI_INT, 1, 0, reversed, &request);
  for (int i = 0; i < 4; i++) {
    MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
  MPI_Request_free(&request);
  MPI_Comm_free(&reversed);
  MPI_Comm_split(MPI_COMM_WORLD, rank, 0, &alone);
  MPI_Allreduce(out, in, 1, MPI_INT, MPI_MAX, alone);
  MPI_Send(out, 9, MPI_INT, MPI_PROC_NULL, 0, alone);
  MPI_Comm_set_errhandler(alone, MPI_ERRORS_RETURN);
  if (MPI_Send(out, 9, MPI_INT, 7, 0, alone) == MPI_SUCCESS)
    abort();

  pthread_t threads[2];
  for (int i = 0; i < 2; i++)
    pthread_create(&threads[i], NULL, exchange, &tags[i]);
  for (int i = 0; i < 2; i++)
    pthread_join(threads[i], NULL);
  long_part();
  short_part();
  if (argc > 1 && strcmp(argv[1], "beyond") == 0)
    go_beyond_fast();
  if (argc > 1 && strcmp(argv[1], "crash") == 0 && rank == 1)
    _Exit(7);
  return MPI_Finalize();
}
