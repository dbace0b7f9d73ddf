/* usage: bench PLAN STOP KILL
 * Rank 0 reads PLAN: the messages to replay, and then a trial to a line. No
 * trial starts later than STOP seconds after the first, and no rank lives
 * longer than KILL seconds. */
#include "bench.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int rank, ranks;

static struct outcome time_call(const struct trial *trial) {
  return is_workload(trial->op) ? time_workload(trial) : time_collective(trial);
}

static const struct task {
  const char *name;
  struct outcome (*run)(const struct trial *);
} tasks[] = {
    {"time", time_call},         {"try", try_collective},
    {"messages", time_messages}, {"eager", probe_eager_limit},
    {"check", check_collective}, {"buffered", check_buffered_sends},
    {"digest", digest_reduction}, {"trains", time_round_trips},
    {"add", time_local_reduction}, {"health", report_health},
    {"blocking", probe_blocking_limit}, {"traffic", check_traffic},
    {"onesided", check_one_sided}, {"flood", flood_receiver},
    {"read", read_parameter},
};

_Noreturn void die(const char *what, const char *detail) {
  fprintf(stderr, "benchmark rank %d: %s: %s\n", rank, what, detail);
  MPI_Abort(MPI_COMM_WORLD, 1);
  exit(1);
}

void *allocate(size_t bytes) {
  void *memory;
  if (posix_memalign(&memory, 4096, bytes > 0 ? bytes : 1) != 0)
    die("out of memory", "lower the largest size");
  return memory;
}

/* Returns false on all ranks when the plan or the time has ended. */
static bool next_trial(FILE *plan, double stop, struct trial *trial) {
  memset(trial, 0, sizeof *trial);
  if (rank == 0 && MPI_Wtime() < stop) {
    int fields = fscanf(plan, "%31s %255s %zu %d %u %lf %511s", trial->task,
                        trial->op, &trial->bytes, &trial->peer, &trial->quirks,
                        &trial->slice, trial->variant);
    if (fields != 7 && fields != EOF)
      die("bad plan line", trial->task);
  }
  sync_share(trial, sizeof *trial);
  return trial->task[0] != '\0';
}

static const struct task *find_task(const char *name) {
  for (size_t i = 0; i < sizeof tasks / sizeof *tasks; i++)
    if (strcmp(tasks[i].name, name) == 0)
      return &tasks[i];
  die("unknown task", name);
}

static void run_trial(const struct trial *trial) {
  double start = MPI_Wtime();
  double before = distance_ns(trial->peer);
  variant_enter(trial->variant);
  struct outcome outcome = find_task(trial->task)->run(trial);
  variant_leave();
  double after = distance_ns(trial->peer);
  bool wrong = sync_any(outcome.wrong);
  if (rank == 0) {
    printf("@result %d %.17g %d %.0f %.0f %.6f\n", wrong, outcome.value,
           outcome.calls, before, after, MPI_Wtime() - start);
    fflush(stdout);
  }
  /* Nobody may crash in the next trial before this one's line is out. */
  sync_barrier();
}

int main(int argc, char **argv) {
  if (argc != 4) {
    fprintf(stderr, "usage: bench PLAN STOP KILL\n");
    return 2;
  }
  start_watchdog(atof(argv[3]));
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);

  FILE *plan = NULL;
  if (rank == 0 && (plan = fopen(argv[1], "r")) == NULL)
    die("cannot read the plan", argv[1]);
  read_replay(plan);
  distance_open();
  /* Libraries connect, and set up their fast paths, only after some traffic. */
  for (int i = 0; i < 32; i++)
    sync_barrier();
  report_placement();

  struct trial trial;
  double stop = MPI_Wtime() + atof(argv[2]);
  while (next_trial(plan, stop, &trial))
    run_trial(&trial);

  if (rank == 0) {
    fclose(plan);
    puts("@end");
    fflush(stdout);
  }
  variants_close();
  MPI_Finalize();
  return 0;
}
