/* usage: sums RANKS
 * Plays the library for the last rank of a job of any size, in one process, and
 * prints what the benchmark's check makes of right and wrong results. */
#include "../src/collectives.c"

#include <stdio.h>

enum { COUNT = 4 };
enum fault { NONE, DROPPED, DOUBLED, SHIFTED };

int rank, ranks;

_Noreturn void die(const char *what, const char *detail) {
  fprintf(stderr, "%s: %s\n", what, detail);
  exit(1);
}

void *allocate(size_t bytes) { return malloc(bytes); }

int MPI_Comm_rank(MPI_Comm comm, int *own) {
  (void)comm;
  *own = rank;
  return MPI_SUCCESS;
}

int MPI_Comm_size(MPI_Comm comm, int *size) {
  (void)comm;
  *size = ranks;
  return MPI_SUCCESS;
}

/* Adds in the order that a stride through the ranks gives. */
static double add(size_t index, long stride, enum fault fault) {
  double sum = 0;
  for (long turn = fault == DROPPED; turn < ranks; turn++) {
    int source = (int)(turn * stride % ranks);
    if (fault == DOUBLED && source == 1)
      source = 2;
    sum += sent_value(source, index + (fault == SHIFTED));
  }
  return sum;
}

static void judge(const char *name, const char *result, long stride,
                  enum fault fault) {
  const struct collective *op = find_collective(name);
  struct trial trial = {.bytes = COUNT * sizeof(double), .variant = "-"};
  struct call call = prepare(op, &trial);
  size_t offset = op->deals ? (size_t)rank * COUNT : 0;
  for (size_t i = 0; i < COUNT; i++)
    call.receive[i] = add(offset + i, stride, fault);
  printf("%s %s %s\n", name, result, data_is_wrong(op, &call) ? "wrong" : "right");
}

int main(int argc, char **argv) {
  if (argc != 2)
    die("usage", "sums RANKS");
  ranks = atoi(argv[1]);
  rank = ranks - 1;
  const char *names[] = {"allreduce", "reduce_scatter"};
  for (int i = 0; i < 2; i++) {
    judge(names[i], "forwards", 1, NONE);
    judge(names[i], "backwards", ranks - 1, NONE);
    judge(names[i], "scattered", 7919, NONE);
    judge(names[i], "dropped", 1, DROPPED);
    judge(names[i], "doubled", 1, DOUBLED);
    judge(names[i], "shifted", 1, SHIFTED);
  }
  return 0;
}
