/* usage: random_calls SEED CALLS plain|odd THREADS FILE
 *
 * Makes random legal collective calls, and writes for each a digest of what all
 * ranks received. With "odd" each rank describes its buffers in a way of its own,
 * and gives nonsense for what MPI ignores. The data, and so the output, are the same. */
#include <math.h>
#include <mpi.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_RANKS = 16, COMMS = 4, MOST_THREADS = 4, PADDING = 0x5A5A5A5A, TAG_TOKEN = 7 };

static bool odd, lacks_alltoall;
static int calls, key;
static _Atomic int copies, deletions;
static MPI_Op composing;

/* One thread's calls. All ranks draw alike from `shared`. */
struct scene {
  uint64_t shared, own, digest, *digests;
  MPI_Comm base, pool[COMMS], comm;
  int me, size, root, n; /* n ints, an even number, make a block */
  bool in_place, nonblocking;
  MPI_Request request;
  char (*names)[64];
};

static uint64_t draw(uint64_t *state, uint64_t below) {
  uint64_t z = *state += 0x9E3779B97F4A7C15u;
  z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9u;
  z = (z ^ z >> 27) * 0x94D049BB133111EBu;
  return (z ^ z >> 31) % below;
}

static void note(struct scene *s, uint64_t value) { s->digest = (s->digest ^ value) * 0x100000001B3u + 1; }

enum shape { INTS, PAIRS, SPACED, SWAPPED, ABSOLUTE, SHAPES };

/* Pairs of ints, as one rank describes them. */
struct buffer {
  int *memory, length, per_element;
  enum shape shape;
  void *address;
  MPI_Datatype type;
};

static int *at(const struct buffer *b, int i) {
  return b->memory + (b->shape == SPACED ? 2 * i + 1 : b->shape == SWAPPED ? i ^ 1 : i);
}

static struct buffer make(struct scene *s, int length, bool filled) {
  struct buffer b = {malloc((2 * length + 2) * sizeof(int)), length, 2, odd ? draw(&s->own, SHAPES) : INTS, NULL, MPI_INT};
  for (int i = 0; i < 2 * length + 2; i++)
    b.memory[i] = PADDING;
  for (int i = 0; i < length; i++)
    *at(&b, i) = filled ? s->me * 1000003 + i : -1;
  b.address = b.memory;
  MPI_Datatype inner;
  MPI_Aint address;
  switch (b.shape) {
  case PAIRS:
    MPI_Type_contiguous(2, MPI_INT, &b.type);
    break;
  case SPACED:
    MPI_Type_create_indexed_block(2, 1, (int[]){1, 3}, MPI_INT, &inner);
    MPI_Type_create_resized(inner, 0, 4 * sizeof(int), &b.type);
    MPI_Type_free(&inner);
    break;
  case SWAPPED:
    MPI_Type_create_indexed_block(2, 1, (int[]){1, 0}, MPI_INT, &b.type);
    break;
  case ABSOLUTE:
    MPI_Get_address(b.memory, &address);
    MPI_Type_create_hindexed_block(1, 2, &address, MPI_INT, &b.type);
    b.address = MPI_BOTTOM;
    break;
  default:
    b.per_element = 1;
    return b;
  }
  MPI_Type_commit(&b.type);
  return b;
}

static void finish(struct scene *s, struct buffer *b) {
  for (int i = 0; i < b->length; i++) {
    note(s, *at(b, i));
    *at(b, i) = PADDING;
  }
  for (int i = 0; i < 2 * b->length + 2; i++)
    if (b->memory[i] != PADDING)
      note(s, i);
  if (b->type != MPI_INT)
    MPI_Type_free(&b->type);
  free(b->memory);
}

struct argument {
  void *address;
  int count;
  MPI_Datatype type;
};
#define ALL(a) (a).address, (a).count, (a).type

static struct argument used(const struct buffer *b, int ints) { return (struct argument){b->address, ints / b->per_element, b->type}; }

static struct argument ignored(struct scene *s, void *address) {
  return odd ? (struct argument){address, draw(&s->own, 99), MPI_DATATYPE_NULL} : (struct argument){address, s->n, MPI_INT};
}

/* A rank starts only after the one before it has, so a call that blocks hangs. */
#define CALL(s, blocking_form, nonblocking_form, ...)                          \
  do {                                                                         \
    if (!(s)->nonblocking) {                                                   \
      blocking_form(__VA_ARGS__, (s)->comm);                                   \
      break;                                                                   \
    }                                                                          \
    if ((s)->me > 0)                                                           \
      MPI_Recv(NULL, 0, MPI_INT, (s)->me - 1, TAG_TOKEN, (s)->comm, MPI_STATUS_IGNORE); \
    nonblocking_form(__VA_ARGS__, (s)->comm, &(s)->request);                   \
    if ((s)->me + 1 < (s)->size)                                               \
      MPI_Send(NULL, 0, MPI_INT, (s)->me + 1, TAG_TOKEN, (s)->comm);           \
    MPI_Wait(&(s)->request, MPI_STATUS_IGNORE);                                \
  } while (0)

static void bcast(struct scene *s) {
  struct buffer b = make(s, s->n, s->me == s->root);
#if MPI_VERSION >= 4
  if (odd && draw(&s->own, 2))
    CALL(s, MPI_Bcast_c, MPI_Ibcast_c, ALL(used(&b, s->n)), s->root);
  else
#endif
    CALL(s, MPI_Bcast, MPI_Ibcast, ALL(used(&b, s->n)), s->root);
  finish(s, &b);
}

static void all_to_all(struct scene *s, bool deals) {
  struct buffer send = make(s, s->n * s->size, true), receive = make(s, s->n * s->size, s->in_place);
  struct argument in = s->in_place ? ignored(s, MPI_IN_PLACE) : used(&send, s->n);
  if (deals)
    CALL(s, MPI_Alltoall, MPI_Ialltoall, ALL(in), ALL(used(&receive, s->n)));
  else
    CALL(s, MPI_Allgather, MPI_Iallgather, ALL(in), ALL(used(&receive, s->n)));
  finish(s, &send);
  finish(s, &receive);
}

static void allgather(struct scene *s) { all_to_all(s, false); }
static void alltoall(struct scene *s) { all_to_all(s, true); }

static void rooted(struct scene *s, bool gathers) {
  bool is_root = s->me == s->root;
  struct buffer one = make(s, s->n, gathers), all = make(s, s->n * s->size, !gathers || s->in_place);
  struct argument own = is_root && s->in_place ? ignored(s, MPI_IN_PLACE) : used(&one, s->n);
  struct argument each = is_root ? used(&all, s->n) : ignored(s, NULL);
  if (gathers)
    MPI_Gather(ALL(own), ALL(each), s->root, s->comm);
  else
    MPI_Scatter(ALL(each), ALL(own), s->root, s->comm);
  finish(s, &one);
  finish(s, &all);
}

static void gather(struct scene *s) { rooted(s, true); }
static void scatter(struct scene *s) { rooted(s, false); }

static int uneven(struct scene *s) { return draw(&s->shared, 4) == 0 ? 0 : 2 * draw(&s->shared, s->n + 1); }

/* Lays blocks out one after another, or backwards with room between. */
static void lay_out(struct scene *s, const struct buffer *b, const int *ints, int *counts, int *places) {
  bool packed = draw(&s->shared, 2);
  for (int i = 0, next = 0; i < s->size; next += ints[i++]) {
    counts[i] = ints[i] / b->per_element;
    places[i] = (packed ? next : 2 * s->n * (s->size - 1 - i)) / b->per_element;
  }
}

#if MPI_VERSION >= 4
static MPI_Count *widened(const int *list, MPI_Count *wide) {
  for (int i = 0; i < MOST_RANKS; i++)
    wide[i] = list[i];
  return wide;
}
#define COUNTS(list) widened(list, (MPI_Count[MOST_RANKS]){0})
#define PLACES(list) (MPI_Aint *)COUNTS(list)
#endif

static void allgatherv(struct scene *s) {
  int ints[MOST_RANKS], counts[MOST_RANKS] = {0}, places[MOST_RANKS] = {0};
  for (int i = 0; i < s->size; i++)
    ints[i] = uneven(s);
  struct buffer send = make(s, ints[s->me], true), receive = make(s, 2 * s->n * s->size, s->in_place);
  lay_out(s, &receive, ints, counts, places);
  struct argument in = s->in_place ? ignored(s, MPI_IN_PLACE) : used(&send, ints[s->me]);
#if MPI_VERSION >= 4
  if (odd && draw(&s->own, 2))
    MPI_Allgatherv_c(ALL(in), receive.address, COUNTS(counts), PLACES(places), receive.type, s->comm);
  else
#endif
    MPI_Allgatherv(ALL(in), receive.address, counts, places, receive.type, s->comm);
  finish(s, &send);
  finish(s, &receive);
}

static void alltoallv(struct scene *s) {
  int sent[MOST_RANKS], received[MOST_RANKS], lists[4][MOST_RANKS] = {{0}};
  for (int from = 0; from < s->size; from++)
    for (int to = 0; to < s->size; to++) {
      int ints = uneven(s);
      if (from == s->me)
        sent[to] = ints;
      if (to == s->me)
        received[from] = ints;
    }
  struct buffer send = make(s, 2 * s->n * s->size, true), receive = make(s, 2 * s->n * s->size, false);
  lay_out(s, &send, sent, lists[0], lists[1]);
  lay_out(s, &receive, received, lists[2], lists[3]);
#if MPI_VERSION >= 4
  if (odd && draw(&s->own, 2))
    MPI_Alltoallv_c(send.address, COUNTS(lists[0]), PLACES(lists[1]), send.type, receive.address, COUNTS(lists[2]),
                    PLACES(lists[3]), receive.type, s->comm);
  else
#endif
    MPI_Alltoallv(send.address, lists[0], lists[1], send.type, receive.address, lists[2], lists[3], receive.type, s->comm);
  finish(s, &send);
  finish(s, &receive);
}

/* Composes the maps x -> a*x + b, which does not commute. */
static void compose(void *in, void *inout, int *count, MPI_Datatype *type) {
  (void)type;
  uint32_t *first = in, *second = inout;
  for (int i = 0; i < 2 * *count; i += 2) {
    second[i + 1] += second[i] * first[i + 1];
    second[i] *= first[i];
  }
}

enum reduction { ALLREDUCE, REDUCE, SCAN, BLOCKS, UNEVEN_BLOCKS };

/* Every sum is of small whole numbers, and so exact in any order. */
static void reduce_as(struct scene *s, enum reduction kind) {
  const struct { MPI_Datatype type; MPI_Op op; int bytes; bool is_real; } choices[] = {
      {MPI_DOUBLE, MPI_SUM, 8, true}, {MPI_C_DOUBLE_COMPLEX, MPI_SUM, 16, true}, {MPI_DOUBLE, MPI_MIN, 8, true},
      {MPI_INT, MPI_SUM, 4, false}, {MPI_INT64_T, MPI_MAX, 8, false}, {MPI_UNSIGNED_CHAR, MPI_BXOR, 1, false},
      {MPI_2INT, MPI_MAXLOC, 8, false}, {MPI_UINT64_T, composing, 8, false}};
  int c = draw(&s->shared, sizeof choices / sizeof *choices), count = s->n * 4 / choices[c].bytes;
  int counts[MOST_RANKS], total = 0;
  for (int i = 0; i < s->size; i++)
    total += counts[i] = kind == UNEVEN_BLOCKS ? (int)draw(&s->shared, 2 * count + 1) : count;
  size_t sent = (size_t)(kind >= BLOCKS ? total : count) * choices[c].bytes;
  unsigned char *send = malloc(sent + 1), *receive = calloc(sent + 1, 1);
  for (size_t i = 0; i < sent; i++)
    send[i] = i % 4 == 3 ? 0 : (i * 7 + s->me * 13) % 251 | (i % 8 == 0);
  for (size_t i = 0; choices[c].is_real && i < sent / 8; i++)
    ((double *)send)[i] = (i * 7 + s->me * 13) % 1009;
  bool in_place = s->in_place && (kind != REDUCE || s->me == s->root);
#ifdef MPICH /* it crashes on these with no chooser */
  in_place &= kind != UNEVEN_BLOCKS && (kind != REDUCE || s->root == 0);
#endif
  void *in = in_place ? MPI_IN_PLACE : send;
  if (in_place)
    memcpy(receive, send, sent);
  MPI_Datatype type = choices[c].type;
  MPI_Op op = choices[c].op;
  if (kind == ALLREDUCE)
    CALL(s, MPI_Allreduce, MPI_Iallreduce, in, receive, count, type, op);
  else if (kind == REDUCE)
    MPI_Reduce(in, s->me == s->root ? receive : NULL, count, type, op, s->root, s->comm);
  else if (kind == SCAN)
    MPI_Scan(in, receive, count, type, op, s->comm);
  else if (kind == BLOCKS)
    MPI_Reduce_scatter_block(in, receive, count, type, op, s->comm);
  else
    MPI_Reduce_scatter(in, receive, counts, type, op, s->comm);
  for (size_t i = 0; i < sent; i++)
    note(s, send[i] << 8 | (!in_place || i < (size_t)counts[s->me] * choices[c].bytes ? receive[i] : 0));
  free(send);
  free(receive);
}

static void allreduce(struct scene *s) { reduce_as(s, ALLREDUCE); }
static void reduce(struct scene *s) { reduce_as(s, REDUCE); }
static void scan(struct scene *s) { reduce_as(s, SCAN); }
static void reduce_scatter(struct scene *s) { reduce_as(s, UNEVEN_BLOCKS); }
static void reduce_scatter_block(struct scene *s) { reduce_as(s, BLOCKS); }
static void barrier(struct scene *s) { MPI_Barrier(s->comm); }

/* The error must come back from this communicator, and end no job. */
static void mistake(struct scene *s) {
  double in[16] = {0}, out[16];
  int class;
  MPI_Comm_set_errhandler(s->comm, MPI_ERRORS_RETURN);
  MPI_Error_class(s->in_place ? MPI_Allreduce(in, out, 16, MPI_DOUBLE, MPI_BAND, s->comm) : MPI_Bcast(in, 16, MPI_DOUBLE, s->size, s->comm), &class);
  MPI_Comm_set_errhandler(s->comm, MPI_ERRORS_ARE_FATAL);
  note(s, class);
}

static void between_groups(struct scene *s) {
  if (s->size < 2)
    return;
  MPI_Comm half, inter;
  int in[64], out[64];
  for (int i = 0; i < 64; i++)
    in[i] = s->me + i;
  MPI_Comm_split(s->comm, s->me % 2, 0, &half);
  MPI_Intercomm_create(half, 0, s->comm, 1 - s->me % 2, TAG_TOKEN + 1, &inter);
  MPI_Allreduce(in, out, 64, MPI_INT, MPI_SUM, inter);
  MPI_Bcast(out, 32, MPI_INT, s->me % 2 ? 0 : s->me == 0 ? MPI_ROOT : MPI_PROC_NULL, inter);
  for (int i = 0; i < 64; i++)
    note(s, out[i]);
  MPI_Comm_free(&inter);
  MPI_Comm_free(&half);
}

static const struct kind {
  const char *name;
  void (*call)(struct scene *);
  bool nonblocking;
} kinds[] = {
    {"allgather", allgather, false}, {"iallgather", allgather, true}, {"allgatherv", allgatherv, false},
    {"allreduce", allreduce, false}, {"iallreduce", allreduce, true}, {"alltoall", alltoall, false},
    {"ialltoall", alltoall, true}, {"alltoallv", alltoallv, false}, {"barrier", barrier, false},
    {"bcast", bcast, false}, {"ibcast", bcast, true}, {"gather", gather, false}, {"reduce", reduce, false},
    {"reduce_scatter", reduce_scatter, false}, {"reduce_scatter_block", reduce_scatter_block, false},
    {"scan", scan, false}, {"scatter", scatter, false}, {"mistake", mistake, false}, {"inter", between_groups, false}};

/* A copy, all ranks backwards, or those on one side of a cut. */
static MPI_Comm derive(struct scene *s) {
  MPI_Comm made;
  int me, size;
  MPI_Comm_rank(s->base, &me);
  MPI_Comm_size(s->base, &size);
  int way = draw(&s->shared, 3), cut = draw(&s->shared, size);
  if (way == 0)
    MPI_Comm_dup(s->base, &made);
  else
    MPI_Comm_split(s->base, way == 2 && me < cut, way == 1 ? -me : me, &made);
  MPI_Comm_set_attr(made, key, NULL);
  return made;
}

static void *play(void *argument) {
  struct scene *s = argument;
  for (int i = 0; i < COMMS; i++)
    s->pool[i] = derive(s);
  for (int i = 0; i < calls; i++) {
    int which = draw(&s->shared, COMMS + 2);
    if (which < COMMS && draw(&s->shared, 40) == 0) {
      MPI_Comm_free(&s->pool[which]);
      s->pool[which] = derive(s);
    }
    s->comm = which < COMMS ? s->pool[which] : s->base;
    MPI_Comm_rank(s->comm, &s->me);
    MPI_Comm_size(s->comm, &s->size);
    const struct kind *kind = &kinds[draw(&s->shared, sizeof kinds / sizeof *kinds)];
    if (lacks_alltoall && (kind->call == alltoallv || (kind->call == alltoall && !kind->nonblocking)))
      kind = kinds;
    s->n = 2 * (int)(exp2(draw(&s->shared, 1450) / 100.0) - 0.5);
    s->root = draw(&s->shared, s->size);
    s->in_place = draw(&s->shared, 3) == 0;
    s->nonblocking = kind->nonblocking;
    /* The two sides of a cut draw differently within a call. */
    uint64_t after = draw(&s->shared, UINT64_MAX);
    s->digest = 0;
    kind->call(s);
    s->shared = after;
    s->digests[i] = s->digest;
    snprintf(s->names[i], sizeof *s->names, "%s of %d ints on %d%s", kind->name, s->n, s->size, s->in_place ? " in place" : "");
  }
  for (int i = 0; i < COMMS; i++)
    MPI_Comm_free(&s->pool[i]);
  return NULL;
}

static int count_copy(MPI_Comm comm, int own, void *extra, void *in, void *out, int *copied) {
  (void)comm, (void)own, (void)extra, (void)in, (void)out;
  copies++;
  *copied = false;
  return MPI_SUCCESS;
}

static int count_deletion(MPI_Comm comm, int own, void *value, void *extra) {
  (void)comm, (void)own, (void)value, (void)extra;
  deletions++;
  return MPI_SUCCESS;
}

/* No collective reports on the collectives. */
static void report(struct scene *s, int me, int size) {
  uint64_t *others = malloc(calls * sizeof *others);
  if (me > 0)
    MPI_Send(s->digests, calls, MPI_UINT64_T, 0, 0, MPI_COMM_WORLD);
  for (int from = 1; me == 0 && from < size; from++) {
    MPI_Recv(others, calls, MPI_UINT64_T, from, MPI_ANY_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    for (int i = 0; i < calls; i++)
      s->digests[i] = s->digests[i] * 31 + others[i];
  }
  for (int i = 0; me == 0 && i < calls; i++)
    printf("%d %s: %llx\n", i, s->names[i], (unsigned long long)s->digests[i]);
  free(others);
}

int main(int argc, char **argv) {
  if (argc != 6)
    return 2;
  int threads = atoi(argv[4]), level, me, size;
  calls = atoi(argv[2]);
  odd = strcmp(argv[3], "odd") == 0;
  MPI_Init_thread(&argc, &argv, threads > 1 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &me);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  char library[MPI_MAX_LIBRARY_VERSION_STRING];
  MPI_Get_library_version(library, &level);
  composing = MPI_BOR; /* MVAPICH crashes on some that do not commute, with no chooser */
  if (strstr(library, "MVAPICH") == NULL)
    MPI_Op_create(compose, false, &composing);
  else
    lacks_alltoall = threads > 1; /* and aborts in those under threads */
  MPI_Comm_create_keyval(count_copy, count_deletion, &key, NULL);
  struct scene scenes[MOST_THREADS];
  pthread_t ids[MOST_THREADS];
  for (int i = 0; i < threads; i++) {
    scenes[i] = (struct scene){.shared = atoi(argv[1]) * 100 + i, .own = me * 100 + i, .base = MPI_COMM_WORLD,
                               .digests = malloc(calls * sizeof(uint64_t)), .names = malloc(calls * 64)};
    if (i > 0)
      MPI_Comm_dup(MPI_COMM_WORLD, &scenes[i].base);
  }
  MPI_Comm_set_attr(MPI_COMM_WORLD, key, NULL);
  for (int i = 1; i < threads; i++)
    pthread_create(&ids[i], NULL, play, &scenes[i]);
  play(&scenes[0]);
  for (int i = 1; i < threads; i++)
    pthread_join(ids[i], NULL);
  if (me == 0 && freopen(argv[5], "w", stdout) == NULL)
    MPI_Abort(MPI_COMM_WORLD, 1);
  for (int i = 0; i < threads; i++)
    report(&scenes[i], me, size);
  if (me == 0)
    printf("attributes: %d copies, %d deletions\n", copies, deletions);
  MPI_Finalize();
  return 0;
}
