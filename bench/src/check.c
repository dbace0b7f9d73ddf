/* Calls one collective with a trial's quirks and checks every word. */
#include "check.h"

#include <stdlib.h>
#include <string.h>

/* One call, from one rank's point of view. */
struct scene {
  MPI_Comm comm;
  int me, size, root;
  unsigned quirks;
  size_t block; /* words to a rank */
  int count;    /* a block, in elements of `type` */
  MPI_Datatype type;
  MPI_Op op;
  struct words send, receive;
  bool nonblocking;
};

#define IN_EITHER_FORM(s, blocking_form, nonblocking_form, ...)                \
  do {                                                                         \
    MPI_Request request = MPI_REQUEST_NULL;                                    \
    if ((s)->nonblocking)                                                      \
      nonblocking_form(__VA_ARGS__, &request);                                 \
    else                                                                       \
      blocking_form(__VA_ARGS__);                                              \
    MPI_Wait(&request, MPI_STATUS_IGNORE);                                     \
  } while (0)

/* The three arguments that describe a buffer. */
struct argument {
  void *buffer;
  int count;
  MPI_Datatype type;
};

static struct argument used(const struct scene *s, const struct words *words) {
  return (struct argument){words->memory, s->count, s->type};
}

/* Arguments that the standard tells the library not to look at. */
static struct argument ignored(const struct scene *s, void *buffer) {
  if (s->quirks & NULL_HANDLES)
    return (struct argument){buffer, 0, (MPI_Datatype)0};
  if (s->quirks & IGNORED && (s->me == s->root || s->me % 2 == 1))
    return (struct argument){buffer, 0, MPI_DATATYPE_NULL};
  return (struct argument){buffer, s->count, s->type};
}

static void fill(struct words *words, size_t at, size_t length, int source) {
  for (size_t i = 0; i < length; i++)
    *word_at(words, at + i) = word_of(source, i);
}

/* Whether words from `at` on are the source's from `from` on. */
static bool holds(const struct words *words, size_t at, size_t length,
                  int source, size_t from) {
  for (size_t i = 0; i < length; i++)
    if (*word_at(words, at + i) != word_of(source, from + i))
      return false;
  return true;
}

static bool holds_each_block(const struct scene *s, size_t from) {
  for (int source = 0; source < s->size; source++)
    if (!holds(&s->receive, source * s->block, s->block, source, from))
      return false;
  return true;
}

static bool holds_reduction(const struct scene *s, size_t from, size_t length) {
  for (size_t i = 0; i < length; i++)
    if (*word_at(&s->receive, i) != reduced_word(s->size, from + i, s->quirks))
      return false;
  return true;
}

/* The send arguments. In place, the input moves to `at` in the output. */
static struct argument input(struct scene *s, bool may_be_in_place, size_t at) {
  if (!(s->quirks & IN_PLACE && may_be_in_place))
    return used(s, &s->send);
  fill(&s->receive, at, s->send.length, s->me);
  return ignored(s, MPI_IN_PLACE);
}

static struct argument root_output(const struct scene *s) {
  return s->me == s->root ? used(s, &s->receive) : ignored(s, NULL);
}

static bool allgather(struct scene *s) {
  struct argument in = input(s, true, s->me * s->block);
  IN_EITHER_FORM(s, MPI_Allgather, MPI_Iallgather, in.buffer, in.count, in.type,
                 s->receive.memory, s->count, s->type, s->comm);
  return holds_each_block(s, 0);
}

/* The blocks lie in reverse order. Under UNEVEN every third is empty. */
static bool allgatherv(struct scene *s) {
  int counts[s->size], places[s->size];
  for (int i = 0; i < s->size; i++) {
    counts[i] = s->quirks & UNEVEN && i % 3 == 0 ? 0 : s->count;
    places[i] = (s->size - 1 - i) * s->count;
  }
  struct argument in = input(s, true, (s->size - 1 - s->me) * s->block);
  MPI_Allgatherv(in.buffer, counts[s->me] ? in.count : 0, in.type, s->receive.memory,
                 counts, places, s->type, s->comm);
  bool right = true;
  for (int i = 0; i < s->size; i++)
    right &= !counts[i] || holds(&s->receive, (s->size - 1 - i) * s->block, s->block, i, 0);
  return right;
}

/* Under UNEVEN every third pair of ranks trades nothing. */
static bool alltoallv(struct scene *s) {
  int counts[s->size], places[s->size];
  for (int i = 0; i < s->size; i++) {
    counts[i] = s->quirks & UNEVEN && (i + s->me) % 3 == 1 ? 0 : s->count;
    places[i] = i * s->count;
  }
  struct argument in = input(s, true, 0);
  MPI_Alltoallv(in.buffer, counts, places, in.type, s->receive.memory, counts,
                places, s->type, s->comm);
  bool right = true;
  for (int i = 0; i < s->size; i++)
    right &= !counts[i] || holds(&s->receive, i * s->block, s->block, i, s->me * s->block);
  return right;
}

static bool alltoall(struct scene *s) {
  struct argument in = input(s, true, 0);
  IN_EITHER_FORM(s, MPI_Alltoall, MPI_Ialltoall, in.buffer, in.count, in.type,
                 s->receive.memory, s->count, s->type, s->comm);
  return holds_each_block(s, s->me * s->block);
}

static bool gather(struct scene *s) {
  struct argument in = input(s, s->me == s->root, s->me * s->block);
  struct argument out = root_output(s);
  MPI_Gather(in.buffer, in.count, in.type, out.buffer, out.count, out.type,
             s->root, s->comm);
  return s->me != s->root || holds_each_block(s, 0);
}

static bool scatter(struct scene *s) {
  bool stays = s->quirks & IN_PLACE && s->me == s->root;
  struct argument in = s->me == s->root ? used(s, &s->send) : ignored(s, NULL);
  struct argument out = stays ? ignored(s, MPI_IN_PLACE) : used(s, &s->receive);
  MPI_Scatter(in.buffer, in.count, in.type, out.buffer, out.count, out.type,
              s->root, s->comm);
  return stays || holds(&s->receive, 0, s->block, s->root, s->me * s->block);
}

static bool bcast(struct scene *s) {
  struct words *data = s->me == s->root ? &s->send : &s->receive;
  IN_EITHER_FORM(s, MPI_Bcast, MPI_Ibcast, data->memory, s->count, s->type,
                 s->root, s->comm);
  return holds(data, 0, s->block, s->root, 0);
}

static bool allreduce(struct scene *s) {
  IN_EITHER_FORM(s, MPI_Allreduce, MPI_Iallreduce, input(s, true, 0).buffer,
                 s->receive.memory, s->count, s->type, s->op, s->comm);
  return holds_reduction(s, 0, s->block);
}

static bool scan(struct scene *s) {
  MPI_Scan(input(s, true, 0).buffer, s->receive.memory, s->count, s->type, s->op,
           s->comm);
  bool right = true;
  for (size_t i = 0; i < s->block; i++)
    right &= *word_at(&s->receive, i) == reduced_word(s->me + 1, i, s->quirks);
  return right;
}

static bool reduce(struct scene *s) {
  MPI_Reduce(input(s, s->me == s->root, 0).buffer, root_output(s).buffer,
             s->count, s->type, s->op, s->root, s->comm);
  return s->me != s->root || holds_reduction(s, 0, s->block);
}

static bool reduce_scatter(struct scene *s) {
  int counts[s->size];
  for (int i = 0; i < s->size; i++)
    counts[i] = s->count;
  if (s->quirks & UNEVEN && s->size > 1) {
    counts[0] = 0;
    counts[s->size - 1] = 2 * s->count;
  }
  size_t from = 0;
  for (int i = 0; i < s->me; i++)
    from += counts[i];
  MPI_Reduce_scatter(input(s, true, 0).buffer, s->receive.memory, counts,
                     s->type, s->op, s->comm);
  return holds_reduction(s, from, counts[s->me]);
}

static bool reduce_scatter_block(struct scene *s) {
  MPI_Reduce_scatter_block(input(s, true, 0).buffer, s->receive.memory,
                           s->count, s->type, s->op, s->comm);
  return holds_reduction(s, s->me * s->block, s->block);
}

/* The root enters late. Whoever leaves before then has not waited for it. */
static bool barrier(struct scene *s) {
  const double delay_seconds = 0.005;
  int left_early = 0;
  if (s->me == s->root)
    for (double end = MPI_Wtime() + delay_seconds;
         !left_early && MPI_Wtime() < end;)
      MPI_Iprobe(MPI_ANY_SOURCE, TAG_REPLY, s->comm, &left_early,
                 MPI_STATUS_IGNORE);
  MPI_Barrier(s->comm);
  if (s->me != s->root)
    MPI_Send(NULL, 0, MPI_BYTE, s->root, TAG_REPLY, s->comm);
  else
    for (int i = 1; i < s->size; i++)
      MPI_Recv(NULL, 0, MPI_BYTE, MPI_ANY_SOURCE, TAG_REPLY, s->comm,
               MPI_STATUS_IGNORE);
  return !left_early;
}

static const struct check {
  const char *name;
  bool (*passes)(struct scene *);
  bool wide_send, wide_receive; /* a block for each rank */
} checks[] = {
    {"allgather", allgather, false, true},
    {"allgatherv", allgatherv, false, true},
    {"allreduce", allreduce, false, false},
    {"alltoall", alltoall, true, true},
    {"alltoallv", alltoallv, true, true},
    {"barrier", barrier, false, false},
    {"bcast", bcast, false, false},
    {"gather", gather, false, true},
    {"reduce", reduce, false, false},
    {"reduce_scatter", reduce_scatter, true, true},
    {"reduce_scatter_block", reduce_scatter_block, true, true},
    {"scan", scan, false, false},
    {"scatter", scatter, true, false},
};

static const struct check *find_check(const char *name) {
  for (size_t i = 0; i < sizeof checks / sizeof *checks; i++)
    if (strcmp(checks[i].name, name) == 0)
      return &checks[i];
  die("unknown collective", name);
}

static bool passes_on(MPI_Comm comm, const struct trial *trial) {
  bool nonblocking = trial->op[0] == 'i';
  const struct check *check = find_check(trial->op + nonblocking);
  struct scene s = {.comm = comm,
                    .nonblocking = nonblocking,
                    .quirks = trial->quirks,
                    .block = trial->bytes / sizeof(uint64_t),
                    .op = word_op(trial->quirks)};
  MPI_Comm_rank(comm, &s.me);
  MPI_Comm_size(comm, &s.size);
  s.root = s.quirks & LAST_ROOT ? s.size - 1 : s.quirks & GAPS ? s.size / 2 : 0;
  bool whole = s.quirks & MIXED_TYPES && s.me % 2 == 1;
  s.count = whole ? 1 : (int)s.block;
  s.type = word_type(s.quirks, whole ? (int)s.block : 1);
  s.send = words_make(s.block * (check->wide_send ? s.size : 1), s.quirks);
  s.receive = words_make(s.block * (check->wide_receive ? s.size : 1), s.quirks);
  fill(&s.send, 0, s.send.length, s.me);

  bool passed = check->passes(&s) && holds(&s.send, 0, s.send.length, s.me, 0) &&
                padding_is_intact(&s.send) && padding_is_intact(&s.receive);

  free(s.send.memory);
  free(s.receive.memory);
  if (s.type != MPI_UINT64_T)
    MPI_Type_free(&s.type);
  if (s.op != MPI_SUM)
    MPI_Op_free(&s.op);
  return passed;
}

enum { WARMING_CALLS = 6 };

struct outcome check_collective(const struct trial *trial) {
  bool left_out = trial->quirks & SUBSET && rank == 0;
  MPI_Comm comm = MPI_COMM_WORLD;
  if (trial->quirks & SUBSET)
    MPI_Comm_split(MPI_COMM_WORLD, left_out, rank, &comm);
  /* MPICH moves to its shared-memory code only after a few calls. */
  static bool warmed;
  for (int i = 0, sum; i < WARMING_CALLS && !warmed; i++) {
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Allreduce(&i, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  }
  warmed = true;
  bool passed = left_out || passes_on(comm, trial);
  if (comm != MPI_COMM_WORLD)
    MPI_Comm_free(&comm);
  return (struct outcome){.wrong = !passed, .calls = 1};
}
