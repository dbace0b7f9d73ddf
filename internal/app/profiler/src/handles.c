#include "handles.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int group_key;
/* Counts freed communicators, whose handles may come again. */
static atomic_uint generation = 1;

static int free_group(MPI_Comm comm, int key, void *group, void *state) {
  (void)comm, (void)key, (void)state;
  generation++;
  free(group);
  return MPI_SUCCESS;
}

void calls_begin(void) {
  PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, free_group, &group_key, NULL);
}

static struct group *describe(MPI_Comm comm) {
  int inter, peers;
  MPI_Group members, world;
  PMPI_Comm_test_inter(comm, &inter);
  (inter ? PMPI_Comm_remote_group : PMPI_Comm_group)(comm, &members);
  PMPI_Comm_group(MPI_COMM_WORLD, &world);
  PMPI_Group_size(members, &peers);
  struct group *group = calloc(1, sizeof *group + 2 * peers * sizeof(int));
  if (group != NULL) {
    int *own_ranks = group->world_ranks + peers;
    for (int i = 0; i < peers; i++)
      own_ranks[i] = i;
    PMPI_Group_translate_ranks(members, peers, own_ranks, world,
                               group->world_ranks);
    for (int i = 0; i < peers; i++)
      group->identity = mix(group->identity, group->world_ranks[i] + 1);
    group->inter = inter;
    group->peers = peers;
    PMPI_Comm_size(comm, &group->size);
    PMPI_Comm_rank(comm, &group->rank);
    PMPI_Comm_set_attr(comm, group_key, group);
  }
  PMPI_Group_free(&members);
  PMPI_Group_free(&world);
  return group;
}

/* Returns NULL if memory has run out. */
const struct group *group_of(MPI_Comm comm) {
  static PER_THREAD struct {
    MPI_Comm comm;
    unsigned generation;
    struct group *group;
  } last;
  if (last.comm != comm || last.generation != generation) {
    int found;
    pthread_mutex_lock(&lock);
    last.comm = comm;
    last.generation = generation;
    PMPI_Comm_get_attr(comm, group_key, &last.group, &found);
    if (!found)
      last.group = describe(comm);
    pthread_mutex_unlock(&lock);
  }
  return last.group;
}

struct layout layout_of(MPI_Datatype type) {
  /* Only a predefined type's handle keeps its meaning. */
  static PER_THREAD struct {
    MPI_Datatype type;
    struct layout layout;
  } last;
  if (last.layout.traits != 0 && last.type == type)
    return last.layout;
  int integers, addresses, types, combiner;
  MPI_Count bytes, start, extent, true_start, true_extent;
  PMPI_Type_size_x(type, &bytes);
  PMPI_Type_get_envelope(type, &integers, &addresses, &types, &combiner);
  if (combiner == MPI_COMBINER_NAMED) {
    last.type = type;
    return last.layout = (struct layout){bytes, PREDEFINED};
  }
  PMPI_Type_get_extent_x(type, &start, &extent);
  PMPI_Type_get_true_extent_x(type, &true_start, &true_extent);
  unsigned traits = extent == bytes && true_extent == bytes ? CONTIGUOUS : GAPS;
  return (struct layout){bytes, traits | (true_start != 0 ? LEADING_GAP : 0)};
}

unsigned traits_of(MPI_Op op) {
  const MPI_Op built_in[] = {MPI_SUM,  MPI_MAX,  MPI_MIN,    MPI_PROD,
                             MPI_LAND, MPI_BAND, MPI_LOR,    MPI_BOR,
                             MPI_LXOR, MPI_BXOR, MPI_MAXLOC, MPI_MINLOC};
  for (size_t i = 0; i < sizeof built_in / sizeof *built_in; i++)
    if (op == built_in[i])
      return FIRST_OP << i;
  int commutes;
  PMPI_Op_commutative(op, &commutes);
  return commutes ? COMMUTATIVE : NONCOMMUTATIVE;
}

enum { CHAINS = 1024 };
static struct standing_send *sends[CHAINS];

static struct standing_send **find_send(MPI_Request request) {
  struct standing_send **send = &sends[mix(0, (word)request) % CHAINS];
  while (*send != NULL && (*send)->request != request)
    send = &(*send)->next;
  return send;
}

void remember_send(struct standing_send send) {
  pthread_mutex_lock(&lock);
  struct standing_send **place = find_send(send.request);
  if (*place != NULL || (*place = calloc(1, sizeof send)) != NULL) {
    send.next = (*place)->next;
    **place = send;
  }
  pthread_mutex_unlock(&lock);
}

bool recall_send(MPI_Request request, struct standing_send *found) {
  pthread_mutex_lock(&lock);
  struct standing_send *send = *find_send(request);
  if (send != NULL)
    *found = *send;
  pthread_mutex_unlock(&lock);
  return send != NULL;
}

void forget_send(MPI_Request request) {
  pthread_mutex_lock(&lock);
  struct standing_send **place = find_send(request), *send = *place;
  if (send != NULL)
    *place = send->next;
  pthread_mutex_unlock(&lock);
  free(send);
}
