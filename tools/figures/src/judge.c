/* usage: judge CALLS OP,OP,... BYTES,BYTES,... [halves]
 *
 * A plain timing program that shares nothing with the tuner's benchmark. For
 * each cell it prints the interquartile mean of the slowest rank's time in
 * microseconds, and a cache line's round trip in nanoseconds before and after. */
#include <mpi.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int rank, ranks, *counts, *places;
static MPI_Comm all; /* the world, or this rank's half of it */
static double *in, *out;
static atomic_int *word; /* shared by two ranks that are alone on one host */

static void call(const char *op, int n) {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Datatype type = MPI_DOUBLE;
  if (!strcmp(op, "allgather"))
    MPI_Allgather(in, n, type, out, n, type, all);
  else if (!strcmp(op, "allreduce"))
    MPI_Allreduce(in, out, n, type, MPI_SUM, all);
  else if (!strcmp(op, "alltoall"))
    MPI_Alltoall(in, n, type, out, n, type, all);
  else if (!strcmp(op, "bcast"))
    MPI_Bcast(in, n, type, 0, all);
  else if (!strcmp(op, "gather"))
    MPI_Gather(in, n, type, out, n, type, 0, all);
  else if (!strcmp(op, "reduce"))
    MPI_Reduce(in, out, n, type, MPI_SUM, 0, all);
  else if (!strcmp(op, "reduce_scatter"))
    MPI_Reduce_scatter(in, out, counts, type, MPI_SUM, all);
  else if (!strcmp(op, "scatter"))
    MPI_Scatter(in, n, type, out, n, type, 0, all);
  else if (!strcmp(op, "allgatherv"))
    MPI_Allgatherv(in, n, type, out, counts, places, type, all);
  else if (!strcmp(op, "alltoallv"))
    MPI_Alltoallv(in, counts, places, type, out, counts, places, type, all);
  else if (!strcmp(op, "reduce_scatter_block"))
    MPI_Reduce_scatter_block(in, out, n, type, MPI_SUM, all);
  else if (!strcmp(op, "iallreduce"))
    MPI_Iallreduce(in, out, n, type, MPI_SUM, all, &request);
  else if (!strcmp(op, "ibcast"))
    MPI_Ibcast(in, n, type, 0, all, &request);
  else
    MPI_Abort(all, 2);
  if (request != MPI_REQUEST_NULL)
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* Not MPI_Barrier, which a tuning may change. */
static void line_up(void) {
  for (int d = 1; d < ranks; d *= 2)
    MPI_Sendrecv(NULL, 0, MPI_BYTE, (rank + d) % ranks, 0, NULL, 0, MPI_BYTE,
                 (rank + ranks - d) % ranks, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
}

/* The fastest burst counts: one stall would make near cores seem far. */
static double round_trip_ns(void) {
  enum { BURSTS = 5, TRIPS = 100 };
  if (word == NULL)
    return 0;
  line_up();
  double best = 0;
  for (int burst = 0; burst < BURSTS; burst++) {
    double start = MPI_Wtime();
    for (int i = 0; i < TRIPS; i++) {
      while (atomic_load_explicit(word, memory_order_acquire) != rank)
        ;
      atomic_store_explicit(word, 1 - rank, memory_order_release);
    }
    double took = MPI_Wtime() - start;
    if (burst == 0 || took < best)
      best = took;
  }
  return best / TRIPS * 1e9;
}

static int by_value(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) -
         (*(const double *)a < *(const double *)b);
}

static double time_cell(const char *op, int n, int calls) {
  double mine[calls], slowest[calls], sum = 0;
  in = malloc(sizeof *in * n * ranks);
  out = malloc(sizeof *out * n * ranks);
  for (int i = 0; i < n * ranks; i++)
    in[i] = out[i] = i;
  for (int i = 0; i < ranks; i++) {
    counts[i] = n;
    places[i] = i * n;
  }
  for (int i = -(calls / 4); i < calls; i++) {
    line_up();
    double start = MPI_Wtime();
    call(op, n);
    mine[i < 0 ? 0 : i] = MPI_Wtime() - start;
  }
  free(in);
  free(out);
  MPI_Allreduce(mine, slowest, calls, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  qsort(slowest, calls, sizeof *slowest, by_value);
  for (int i = calls / 4; i < calls - calls / 4; i++)
    sum += slowest[i];
  return sum / (calls - 2 * (calls / 4)) * 1e6;
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  if (argc < 4)
    MPI_Abort(MPI_COMM_WORLD, 2);
  all = MPI_COMM_WORLD;
  if (argc > 4)
    MPI_Comm_split(MPI_COMM_WORLD, rank < ranks / 2, rank, &all);
  places = malloc(sizeof *places * ranks);
  counts = malloc(sizeof *counts * ranks);
  MPI_Win window = MPI_WIN_NULL;
  MPI_Comm host;
  int neighbours;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL,
                      &host);
  MPI_Comm_size(host, &neighbours);
  MPI_Comm_free(&host);
  if (ranks == 2 && neighbours == 2) {
    MPI_Aint size;
    int unit;
    MPI_Win_allocate_shared(rank == 0 ? sizeof *word : 0, 1, MPI_INFO_NULL,
                            MPI_COMM_WORLD, &word, &window);
    MPI_Win_shared_query(window, 0, &size, &unit, &word);
    if (rank == 0)
      atomic_store(word, 0);
  }
  for (char *op = strtok(argv[2], ","); op != NULL; op = strtok(NULL, ","))
    for (char *rest = argv[3]; *rest != '\0'; rest += *rest == ',') {
      long bytes = strtol(rest, &rest, 10);
      double before = round_trip_ns();
      double micros = time_cell(op, (int)(bytes / 8), atoi(argv[1]));
      double after = round_trip_ns();
      if (rank == 0)
        printf("%s %ld %.4f %.0f %.0f\n", op, bytes, micros, before, after);
    }
  if (window != MPI_WIN_NULL)
    MPI_Win_free(&window);
  MPI_Finalize();
  return 0;
}
