/* Times point-to-point patterns as programs have them. Each is a list of
 * transfers in rounds: a rank posts a round's, and waits for all of them. */
#include "bench.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_TRANSFERS = 128, MIN_BURST = 2, MAX_BURST = 64 };
enum { BURST_BYTES = 256 * 1024 };

static struct transfer {
  int round, peer, count;
  double *into; /* NULL for a send */
  bool sends;
} transfers[MAX_TRANSFERS];
static int transfer_count;

static struct message {
  int round, from, to;
} *replayed;
static int replayed_count;

/* The plan begins with a count, and then a message to a line. */
void read_replay(FILE *plan) {
  if (rank == 0 && fscanf(plan, "%d", &replayed_count) != 1)
    die("bad plan", "no count of messages");
  sync_share(&replayed_count, sizeof replayed_count);
  replayed = allocate(replayed_count * sizeof *replayed);
  for (struct message *m = replayed; rank == 0 && m < replayed + replayed_count; m++)
    if (fscanf(plan, "%d %d %d", &m->round, &m->from, &m->to) != 3)
      die("bad plan", "a message to replay");
  sync_share(replayed, replayed_count * sizeof *replayed);
}

static void add(int round, bool sends, int peer, int count) {
  peer = (peer % ranks + ranks) % ranks;
  if (transfer_count == MAX_TRANSFERS)
    die("bad plan", "too many messages for one rank");
  if (peer != rank)
    transfers[transfer_count++] = (struct transfer){round, peer, count, NULL, sends};
}

static void trade(int round, int to, int from, int count) {
  add(round, false, from, count);
  add(round, true, to, count);
}

/* The lower half of the ranks sends to the upper. */
static void cross(int count) {
  int half = ranks / 2;
  if (rank < 2 * half)
    add(0, rank < half, rank < half ? rank + half : rank - half, count);
}

static void halo(int count) {
  int row = (int)ceil(sqrt(ranks)), steps[] = {1, -1, row, -row};
  for (int i = 0; i < 4; i++)
    trade(0, rank + steps[i], rank - steps[i], count);
}

/* Only in a swap does a handshake queue behind the partner's data. */
static void transpose(int count) {
  int sums[] = {ranks - 1, (ranks / 2 - 1) | 1};
  for (int i = 0; i < 2; i++)
    trade(i, sums[i] - rank, sums[i] - rank, count);
}

static void burst(int count) {
  double fitting = floor(BURST_BYTES / (count * (double)sizeof(double)));
  for (int i = 0; i < fmin(fmax(fitting, MIN_BURST), MAX_BURST); i++)
    cross(count);
}

static void shift(int count) {
  trade(0, rank + ranks / 2, rank - ranks / 2, count);
}

static void exchange(int count) {
  trade(0, ranks - 1 - rank, ranks - 1 - rank, count);
  trade(1, rank + 1, rank - 1, count);
}

static void replay(int count) {
  for (struct message *m = replayed; m < replayed + replayed_count; m++)
    if (m->from == rank || m->to == rank)
      add(m->round, m->from == rank, m->from == rank ? m->to : m->from, count);
}

/* A fixed sum, so that whatever takes the rank's core shows. It lasts about as
 * long as a fast link takes for the message. */
void compute(const struct call *c) {
  volatile double sum = 0;
  for (int step = 0; step < 500 + c->count / 2; step++)
    sum = sum * 0.5 + step;
}

static int run_rounds(const struct call *c, bool overlaps) {
  MPI_Request requests[MAX_TRANSFERS];
  for (int first = 0, end; first < transfer_count; first = end) {
    for (end = first; end < transfer_count && transfers[end].round == transfers[first].round; end++)
      if (!transfers[end].sends)
        MPI_Irecv(transfers[end].into, transfers[end].count, MPI_DOUBLE,
                  transfers[end].peer, TAG_DATA, c->comm, &requests[end]);
    for (int i = first; i < end; i++)
      if (transfers[i].sends)
        MPI_Isend(c->send, transfers[i].count, MPI_DOUBLE, transfers[i].peer,
                  TAG_DATA, c->comm, &requests[i]);
    if (overlaps)
      compute(c);
    for (int i = first; i < end; i++)
      MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
  }
  return MPI_SUCCESS;
}

static int run_plain(const struct call *c) { return run_rounds(c, false); }

static int run_overlapped(const struct call *c) { return run_rounds(c, true); }

/* The sender computes after its send, and the receiver before its receive. */
static int run_late(const struct call *c) {
  const struct transfer *t = transfers;
  if (transfer_count > 0 && t->sends)
    MPI_Send(c->send, t->count, MPI_DOUBLE, t->peer, TAG_DATA, c->comm);
  compute(c);
  if (transfer_count > 0 && !t->sends)
    MPI_Recv(t->into, t->count, MPI_DOUBLE, t->peer, TAG_DATA, c->comm,
             MPI_STATUS_IGNORE);
  return MPI_SUCCESS;
}

static const struct workload {
  const char *name;
  void (*list)(int count);
  call_fn run;
} workloads[] = {
    {"halo", halo, run_plain},         {"transpose", transpose, run_plain},
    {"burst", burst, run_plain},       {"late", cross, run_late},
    {"overlap", shift, run_overlapped}, {"exchange", exchange, run_plain},
    {"replay", replay, run_plain},
};

static const struct workload *find_workload(const char *name) {
  for (size_t i = 0; i < sizeof workloads / sizeof *workloads; i++)
    if (strcmp(workloads[i].name, name) == 0)
      return &workloads[i];
  return NULL;
}

bool is_workload(const char *name) { return find_workload(name) != NULL; }

/* All sends share a buffer, and each receive has its own. The memory only
 * grows, so that trials do not pay for fresh pages. */
static double *lay_out_buffers(void) {
  static double *memory;
  static size_t capacity;
  size_t sent = 0, received = 0;
  for (struct transfer *t = transfers; t < transfers + transfer_count; t++)
    if (!t->sends)
      received += t->count;
    else if ((size_t)t->count > sent)
      sent = t->count;
  if (sent + received >= capacity) {
    free(memory);
    capacity = sent + received + 1;
    memory = allocate(capacity * sizeof *memory);
  }
  for (size_t i = 0; i < sent; i++)
    memory[i] = sent_value(rank, i);
  double *next = memset(memory + sent, 0, received * sizeof *memory);
  for (struct transfer *t = transfers; t < transfers + transfer_count; t++)
    if (!t->sends) {
      t->into = next;
      next += t->count;
    }
  return memory;
}

static bool data_is_wrong(void) {
  bool wrong = false;
  for (struct transfer *t = transfers; t < transfers + transfer_count; t++)
    for (int i = 0; !t->sends && i < t->count; i++)
      wrong |= t->into[i] != sent_value(t->peer, i);
  return wrong;
}

struct outcome time_workload(const struct trial *trial) {
  const struct workload *workload = find_workload(trial->op);
  struct call call = {.count = (int)(trial->bytes / sizeof(double)),
                      .comm = MPI_COMM_WORLD};
  transfer_count = 0;
  workload->list(call.count);
  call.send = lay_out_buffers();
  double first = time_once(workload->run, &call);
  if (sync_any(data_is_wrong()))
    return (struct outcome){.wrong = true};
  return time_after_first(trial, workload->run, &call, first);
}
