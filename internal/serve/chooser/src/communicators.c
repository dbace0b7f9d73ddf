/* Where each of the program's communicators lies, and our copies of it. They hang
 * on an attribute that is never copied, and go when the program frees it. */
#include "chooser.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* The communicators that we take from a process. MPICH has about 2,000 in all. */
#ifdef OPEN_MPI
enum { MOST_HELD = 1024 };
#else
enum { MOST_HELD = 64 };
#endif

enum { RECENT = 4 };

struct communicator *latest;

static int key, world_size;
static MPI_Group world_group;
static uint32_t *hosts; /* of the world's ranks */
static struct communicator *world;
static atomic_int held;
/* A handle may be reused once its communicator is freed, which this counts. */
static atomic_uint frees;

static void release(MPI_Comm *comm) {
  if (*comm != MPI_COMM_NULL)
    PMPI_Comm_free(comm);
}

static int forget(MPI_Comm comm, int own_key, void *value, void *extra) {
  (void)comm, (void)own_key, (void)extra;
  struct communicator *c = value;
  frees++;
  if (c == latest)
    latest = NULL;
  for (struct twin *twin = c->twins, *next; twin != NULL; twin = next) {
    next = twin->next;
    release(&twin->comm);
    free(twin);
  }
  release(&c->leaders);
  release(&c->node);
  release(&c->copy);
  held -= c->held;
  free(c->first);
  free(c);
  return MPI_SUCCESS;
}

/* Looking a communicator up and copying it cost more than a few small calls can
 * gain. In Open MPI the first takes a step for each pair of its ranks and the world's. */
static int64_t patience_for(MPI_Comm comm, int size) {
  MPI_Group group;
  PMPI_Comm_group(comm, &group);
  int64_t steps = group == world_group ? 0 : (int64_t)size * world_size;
  PMPI_Group_free(&group);
  return comm == MPI_COMM_WORLD || least_patience == 0 ? 0 : least_patience + steps;
}

static struct communicator *meet(MPI_Comm comm) {
  struct communicator *c = allocate(sizeof *c);
  *c = (struct communicator){.comm = comm, .copy = MPI_COMM_NULL, .node = MPI_COMM_NULL,
                             .leaders = MPI_COMM_NULL, .accepted_op = MPI_OP_NULL};
  int is_inter;
  PMPI_Comm_test_inter(comm, &is_inter);
  PMPI_Comm_rank(comm, &c->me);
  PMPI_Comm_size(comm, &c->size);
  c->located = is_inter || c->size == 1 || (comm != MPI_COMM_WORLD && !has_blocks(c->size));
  c->patience = c->located ? 0 : patience_for(comm, c->size);
  PMPI_Comm_set_attr(comm, key, c);
  return c;
}

static struct communicator *recall(MPI_Comm comm) {
  static _Thread_local struct {
    unsigned frees, next;
    struct communicator *recent[RECENT];
    MPI_Comm handles[RECENT];
  } cache;
  if (comm == MPI_COMM_WORLD)
    return world;
  unsigned now = atomic_load_explicit(&frees, memory_order_acquire);
  if (cache.frees != now) {
    memset(&cache, 0, sizeof cache);
    cache.frees = now;
  }
  for (int i = 0; i < RECENT; i++)
    if (cache.handles[i] == comm && cache.recent[i] != NULL)
      return cache.recent[i];
  struct communicator *c;
  int found;
  if (comm == MPI_COMM_NULL || PMPI_Comm_get_attr(comm, key, &c, &found) != MPI_SUCCESS)
    return NULL;
  unsigned slot = cache.next++ % RECENT;
  cache.handles[slot] = comm;
  return cache.recent[slot] = found ? c : meet(comm);
}

struct communicator *find_communicator(MPI_Comm comm) {
  struct communicator *c = recall(comm);
  if (!threaded)
    latest = c;
  return c;
}

static int ascending(const void *a, const void *b) {
  uint32_t x = *(const uint32_t *)a, y = *(const uint32_t *)b;
  return (x > y) - (x < y);
}

/* Returns each rank's host, or NULL if one is of another job. All its ranks then
 * find some that are not of theirs. */
static uint32_t *hosts_of(const struct communicator *c) {
  MPI_Group group;
  int *ranks = allocate(2 * (size_t)c->size * sizeof *ranks), *in_world = ranks + c->size;
  for (int i = 0; i < c->size; i++)
    ranks[i] = in_world[i] = i;
  PMPI_Comm_group(c->comm, &group);
  if (group != world_group)
    PMPI_Group_translate_ranks(group, c->size, ranks, world_group, in_world);
  PMPI_Group_free(&group);
  uint32_t *own = allocate(c->size * sizeof *own);
  for (int i = 0; i < c->size && own != NULL; i++)
    if (in_world[i] != MPI_UNDEFINED) {
      own[i] = hosts[in_world[i]];
    } else {
      free(own);
      own = NULL;
    }
  free(ranks);
  return own;
}

/* Finds a communicator's layout without a message. Sweeps measure ranks that fill
 * one node after another, and a ring through any other order may be far slower. */
void locate(struct communicator *c) {
  c->located = true;
  uint32_t *own = hosts_of(c);
  if (own == NULL)
    return;
  int nodes = 0, ppn = 0, *first = allocate((c->size + 1) * sizeof *first);
  for (int i = 0; i < c->size; i++)
    if (nodes == 0 || own[i] != own[nodes - 1]) {
      own[nodes] = own[i];
      first[nodes++] = i;
    }
  first[nodes] = c->size;
  qsort(own, nodes, sizeof *own, ascending);
  bool consecutive = true;
  for (int i = 0; i < nodes; i++) {
    consecutive &= i == 0 || own[i] != own[i - 1];
    if (first[i + 1] - first[i] > ppn)
      ppn = first[i + 1] - first[i];
  }
  if (consecutive) {
    c->nodes = nodes;
    c->first = memcpy(allocate((nodes + 1) * sizeof *first), first, (nodes + 1) * sizeof *first);
    c->block = (nodes - 1) * (int64_t)ppn < c->size ? block_for(c->size, ppn, nodes) : NULL;
  }
  free(first);
  free(own);
}

int node_of(const struct communicator *c, int rank) {
  int low = 0, high = c->nodes - 1;
  while (low < high) {
    int middle = (low + high + 1) / 2;
    if (c->first[middle] <= rank)
      low = middle;
    else
      high = middle - 1;
  }
  return low;
}

/* Ranks hold different numbers, so they must ask each other. A refusal is final.
 * Intel MPI sets shared memory aside for each communicator that has a small blocking
 * reduction, and aborts when there is none left. */
static bool reserve(struct communicator *c, int count) {
  int here = held + count <= MOST_HELD, everywhere = 0;
  MPI_Request request;
  if (!c->crowded && PMPI_Iallreduce(&here, &everywhere, 1, MPI_INT, MPI_LAND, c->comm, &request) == MPI_SUCCESS)
    PMPI_Wait(&request, MPI_STATUS_IGNORE);
  if (everywhere) {
    held += count;
    c->held += count;
  }
  c->crowded = !everywhere;
  return everywhere;
}

/* Unlike MPI_Comm_dup, splitting calls none of the program's attribute callbacks. */
static MPI_Comm split(MPI_Comm comm, int colour) {
  MPI_Comm made = MPI_COMM_NULL;
  if (PMPI_Comm_split(comm, colour, 0, &made) == MPI_SUCCESS && made != MPI_COMM_NULL)
    PMPI_Comm_set_errhandler(made, MPI_ERRORS_RETURN);
  return made;
}

/* Open MPI's coll/tuned reads its variables when a communicator is made. Others
 * read them at each call. */
static MPI_Comm twin_for(struct communicator *c, const struct way *way) {
#ifndef OPEN_MPI
  (void)way;
  return c->copy;
#else
  for (const struct twin *twin = c->twins; twin != NULL; twin = twin->next)
    if (twin->way == way)
      return twin->comm;
  if (!reserve(c, 1))
    return MPI_COMM_NULL;
  bool was_dynamic = swap_flag("coll_tuned_use_dynamic_rules", true);
  swap_variables(way);
  struct twin twin = {way, split(c->copy, 0), c->twins};
  swap_variables(way);
  swap_flag("coll_tuned_use_dynamic_rules", was_dynamic);
  c->twins = memcpy(allocate(sizeof twin), &twin, sizeof twin);
  return twin.comm;
#endif
}

/* Returns the communicator to run a blocking call on, or MPI_COMM_NULL if there is
 * no room for one. It blocks until all ranks have come, as the call itself may. */
MPI_Comm private_communicator(struct communicator *c, const struct way *way) {
  if (c->copy == MPI_COMM_NULL && reserve(c, 1))
    c->copy = split(c->comm, 0);
  if (c->copy == MPI_COMM_NULL)
    return MPI_COMM_NULL;
  if (way->composition == NULL)
    return twin_for(c, way);
  if (needs_nodes(way) && c->node == MPI_COMM_NULL && reserve(c, 2)) {
    int node = node_of(c, c->me);
    c->node = split(c->copy, node);
    c->leaders = split(c->copy, c->me == c->first[node] ? 0 : MPI_UNDEFINED);
  }
  return needs_nodes(way) && c->node == MPI_COMM_NULL ? MPI_COMM_NULL : c->copy;
}

/* Two hosts whose names hash alike are taken for one by all ranks, which costs only speed. */
void begin_communicators(void) {
  char name[MPI_MAX_PROCESSOR_NAME];
  int length;
  PMPI_Get_processor_name(name, &length);
  uint32_t host = (uint32_t)hash(0, name, length);
  PMPI_Comm_size(MPI_COMM_WORLD, &world_size);
  PMPI_Comm_group(MPI_COMM_WORLD, &world_group);
  hosts = allocate(world_size * sizeof *hosts);
  PMPI_Allgather(&host, 1, MPI_UINT32_T, hosts, 1, MPI_UINT32_T, MPI_COMM_WORLD);
  PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, forget, &key, NULL);
  world = meet(MPI_COMM_WORLD);
}

void end_communicators(void) {
  PMPI_Comm_delete_attr(MPI_COMM_WORLD, key);
  PMPI_Group_free(&world_group);
  free(hosts);
}
