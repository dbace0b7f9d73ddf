/* Checks point-to-point and one-sided messages, whose protocols the knobs
 * change. Each rank sends to the next, and to the one half the ranks away. */
#include "check.h"

#include <stdlib.h>

enum mode { STANDARD, SYNCHRONOUS, PERSISTENT, MODES };
enum { MESSAGES = 6 };

static bool holds(const struct words *words, size_t length, int source) {
  for (size_t i = 0; i < length; i++)
    if (*word_at(words, i) != word_of(source, i))
      return false;
  return padding_is_intact(words);
}

static struct words filled(size_t length, unsigned quirks) {
  struct words words = words_make(length, quirks);
  for (size_t i = 0; i < length; i++)
    *word_at(&words, i) = word_of(rank, i);
  return words;
}

static void start_send(enum mode mode, const struct words *data, int count,
                       MPI_Datatype type, int to, MPI_Comm comm,
                       MPI_Request *request) {
  if (mode == STANDARD) {
    MPI_Isend(data->memory, count, type, to, TAG_DATA, comm, request);
  } else if (mode == SYNCHRONOUS) {
    MPI_Issend(data->memory, count, type, to, TAG_DATA, comm, request);
  } else {
    MPI_Send_init(data->memory, count, type, to, TAG_DATA, comm, request);
    MPI_Start(request);
  }
}

/* Large and small messages take turns under one tag, and must not overtake.
 * The first receives are posted early, and the rest only after a probe. */
static bool arrive_in_order(const struct trial *trial, MPI_Comm comm, int step) {
  int length = (int)(trial->bytes / sizeof(uint64_t));
  int counts[MESSAGES] = {length, 1, length / 3, 0, length, length / 17};
  int from = (rank - step + ranks) % ranks;
  MPI_Datatype type = word_type(trial->quirks, 1);
  struct words data = filled(length, trial->quirks), into[MESSAGES];
  MPI_Request sends[MESSAGES], receives[MESSAGES];
  for (int i = 0; i < MESSAGES; i++) {
    into[i] = words_make(counts[i], trial->quirks);
    if (i < MESSAGES / 2)
      MPI_Irecv(into[i].memory, counts[i], type, from, TAG_DATA, comm, &receives[i]);
  }
  sync_barrier();
  for (int i = 0; i < MESSAGES; i++)
    start_send(i % MODES, &data, counts[i], type, (rank + step) % ranks, comm, &sends[i]);
  bool passed = true;
  for (int i = 0, count; i < MESSAGES; i++) {
    MPI_Status status;
    if (i >= MESSAGES / 2) {
      MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &status);
      MPI_Irecv(into[i].memory, counts[i], type, MPI_ANY_SOURCE, TAG_DATA, comm, &receives[i]);
    }
    MPI_Wait(&receives[i], &status);
    MPI_Get_count(&status, type, &count);
    passed &= count == counts[i] && holds(&into[i], counts[i], from);
    free(into[i].memory);
  }
  for (int i = 0; i < MESSAGES; i++) {
    MPI_Wait(&sends[i], MPI_STATUS_IGNORE);
    if (i % MODES == PERSISTENT)
      MPI_Request_free(&sends[i]);
  }
  passed &= holds(&data, length, rank);
  free(data.memory);
  if (type != MPI_UINT64_T)
    MPI_Type_free(&type);
  return passed;
}

struct outcome check_traffic(const struct trial *trial) {
  MPI_Comm comm;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  bool passed = arrive_in_order(trial, comm, 1);
  passed &= arrive_in_order(trial, comm, ranks / 2);
  MPI_Comm_free(&comm);
  return (struct outcome){.wrong = !passed, .calls = 1};
}

/* Puts into a neighbour's window, adds the same again, and gets the sum back. */
static bool window_works(MPI_Win window, const struct words *exposed) {
  int count = (int)exposed->length, to = (rank + ranks / 2) % ranks;
  struct words data = filled(count, 0), sum = words_make(count, 0);
  MPI_Win_fence(0, window);
  MPI_Put(data.memory, count, MPI_UINT64_T, to, 0, count, MPI_UINT64_T, window);
  MPI_Win_fence(0, window);
  bool passed = holds(exposed, count, (rank - ranks / 2 + ranks) % ranks);
  MPI_Win_fence(0, window);
  MPI_Accumulate(data.memory, count, MPI_UINT64_T, to, 0, count, MPI_UINT64_T, MPI_SUM, window);
  MPI_Win_fence(0, window);
  MPI_Get(sum.memory, count, MPI_UINT64_T, to, 0, count, MPI_UINT64_T, window);
  MPI_Win_fence(0, window);
  for (int i = 0; i < count; i++)
    passed &= sum.memory[i] == 2 * data.memory[i];
  free(data.memory);
  free(sum.memory);
  return passed;
}

struct outcome check_one_sided(const struct trial *trial) {
  struct words exposed = words_make(trial->bytes / sizeof(uint64_t), 0);
  MPI_Win window;
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  bool refused = MPI_Win_create(exposed.memory, trial->bytes, sizeof(uint64_t), MPI_INFO_NULL,
                                MPI_COMM_WORLD, &window) != MPI_SUCCESS;
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
  if (sync_any(refused))
    return (struct outcome){.value = 1, .calls = 1};
  bool passed = window_works(window, &exposed);
  MPI_Win_free(&window);
  free(exposed.memory);
  return (struct outcome){.wrong = !passed, .calls = 1};
}
