/* Point-to-point trials between rank 0 and one peer. */
#include "bench.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A window holds many small messages, but few that are slow to send. */
enum { MIN_WINDOW = 2, MAX_WINDOW = 64, WINDOW_BYTES = 512 * 1024 };
enum { MIN_FLOOD = 4, MAX_FLOOD = 1024, FLOOD_BYTES = 4 << 20 };
enum { PROBE_ROUND_TRIPS = 4 };
static const double patience_seconds = 0.01;

static int window_length(size_t bytes) {
  size_t fitting = WINDOW_BYTES / (bytes + 1);
  return fitting < MIN_WINDOW   ? MIN_WINDOW
         : fitting > MAX_WINDOW ? MAX_WINDOW
                                : (int)fitting;
}

/* The other end of the pair, or MPI_PROC_NULL for ranks that only look on. */
static int partner(int peer) {
  return rank == 0 ? peer : rank == peer ? 0 : MPI_PROC_NULL;
}

static void round_trip(void *out, void *in, int bytes, int other, int tag) {
  if (rank == 0)
    MPI_Send(out, bytes, MPI_BYTE, other, tag, MPI_COMM_WORLD);
  MPI_Recv(in, bytes, MPI_BYTE, other, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  if (rank != 0)
    MPI_Send(out, bytes, MPI_BYTE, other, tag, MPI_COMM_WORLD);
}

static int pingpong(const struct call *c) {
  round_trip(c->send, c->receive, c->count, c->peer, TAG_DATA);
  return MPI_SUCCESS;
}

static int window(const struct call *c) {
  MPI_Request requests[MAX_WINDOW];
  int length = window_length(c->count);
  for (int i = 0; i < length; i++)
    if (rank == 0)
      MPI_Isend(c->send, c->count, MPI_BYTE, c->peer, TAG_DATA, c->comm,
                &requests[i]);
    else
      MPI_Irecv((char *)c->receive + (size_t)i * c->count, c->count, MPI_BYTE,
                c->peer, TAG_DATA, c->comm, &requests[i]);
  for (int i = 0; i < length; i++)
    MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
  round_trip(NULL, NULL, 0, c->peer, TAG_REPLY);
  return MPI_SUCCESS;
}

/* Buffers for `messages` incoming messages. Both ends send the same bytes. */
struct call prepare_messages(const struct trial *trial, int messages) {
  struct call call = {.send = allocate(trial->bytes),
                      .receive = allocate(trial->bytes * messages),
                      .count = (int)trial->bytes,
                      .peer = partner(trial->peer),
                      .comm = MPI_COMM_WORLD};
  for (size_t i = 0; i < trial->bytes; i++)
    ((unsigned char *)call.send)[i] = 1 + i % 251;
  memset(call.receive, 0, trial->bytes * messages);
  /* Libraries connect two ranks at their first message, which is not to be timed. */
  round_trip(NULL, NULL, 0, call.peer, TAG_REPLY);
  return call;
}

/* Frees the buffers, and tells whether the peer got the wrong bytes. */
bool finish_messages(const struct trial *trial, struct call *call) {
  bool wrong = rank == trial->peer &&
               memcmp(call->send, call->receive, trial->bytes) != 0;
  free(call->send);
  free(call->receive);
  return wrong;
}

/* Gives the time of one message. */
struct outcome time_messages(const struct trial *trial) {
  bool windowed = strcmp(trial->op, "window") == 0;
  call_fn run = windowed ? window : pingpong;
  int messages = windowed ? window_length(trial->bytes) : 2;
  struct call call = prepare_messages(trial, messages);
  struct outcome outcome =
      time_until_stable(run, &call, time_once(run, &call), trial->slice);
  outcome.value /= messages;
  outcome.wrong = finish_messages(trial, &call);
  return outcome;
}

/* A send is eager if it completes before its receive is posted. Round trips
 * behind it keep both ends progressing, so no time-out has to be guessed. */
static bool is_eager(const struct call *c, int bytes) {
  MPI_Request request = MPI_REQUEST_NULL;
  int complete = 0;
  if (rank == 0)
    MPI_Isend(c->send, bytes, MPI_BYTE, c->peer, TAG_DATA, c->comm, &request);
  for (int trip = 0; trip < PROBE_ROUND_TRIPS; trip++) {
    round_trip(NULL, NULL, 0, c->peer, TAG_REPLY);
    if (rank == 0 && !complete)
      MPI_Test(&request, &complete, MPI_STATUS_IGNORE);
  }
  bool eager = sync_any(complete);
  if (rank == 0)
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  else
    MPI_Recv(c->receive, bytes, MPI_BYTE, c->peer, TAG_DATA, c->comm,
             MPI_STATUS_IGNORE);
  return eager;
}

/* A blocking send is eager if the word that it has returned arrives before its
 * receive is posted. The receiver waits many times what the message takes. */
static bool blocks_eagerly(const struct call *c, int bytes) {
  double start = MPI_Wtime();
  round_trip(c->send, c->receive, bytes, c->peer, TAG_DATA);
  double now = MPI_Wtime(), deadline = now + patience_seconds + 4 * (now - start);
  int returned = 0;
  if (rank == 0) {
    MPI_Send(c->send, bytes, MPI_BYTE, c->peer, TAG_DATA, c->comm);
    MPI_Send(NULL, 0, MPI_BYTE, c->peer, TAG_REPLY, c->comm);
  } else if (c->peer != MPI_PROC_NULL) {
    while (!returned && MPI_Wtime() < deadline)
      MPI_Iprobe(0, TAG_REPLY, c->comm, &returned, MPI_STATUS_IGNORE);
    MPI_Recv(c->receive, bytes, MPI_BYTE, 0, TAG_DATA, c->comm,
             MPI_STATUS_IGNORE);
    MPI_Recv(NULL, 0, MPI_BYTE, 0, TAG_REPLY, c->comm, MPI_STATUS_IGNORE);
  }
  return sync_any(returned);
}

/* A sender that lost its core looks like one that blocks, so it gets two tries. */
static bool is_eager_when_blocking(const struct call *c, int bytes) {
  return blocks_eagerly(c, bytes) || blocks_eagerly(c, bytes);
}

/* Gives the largest payload that passes a test, up to the trial's size. */
static struct outcome bisect(const struct trial *trial,
                             bool (*passes)(const struct call *, int)) {
  struct call call = prepare_messages(trial, 1);
  int eager = 0, beyond = call.count + 1;
  for (int bytes = call.count; eager + 1 < beyond;
       bytes = eager + (beyond - eager) / 2)
    if (passes(&call, bytes))
      eager = bytes;
    else
      beyond = bytes;
  finish_messages(trial, &call);
  return (struct outcome){.value = eager, .calls = 1};
}

struct outcome probe_eager_limit(const struct trial *trial) {
  return bisect(trial, is_eager);
}

struct outcome probe_blocking_limit(const struct trial *trial) {
  return bisect(trial, is_eager_when_blocking);
}

/* Both ends send before they receive, which hangs unless sends are buffered. */
struct outcome check_buffered_sends(const struct trial *trial) {
  struct call c = prepare_messages(trial, 1);
  MPI_Send(c.send, c.count, MPI_BYTE, c.peer, TAG_DATA, c.comm);
  MPI_Recv(c.receive, c.count, MPI_BYTE, c.peer, TAG_DATA, c.comm,
           MPI_STATUS_IGNORE);
  return (struct outcome){.wrong = finish_messages(trial, &c), .calls = 1};
}

/* Gives rank 0's memory while the peer's messages wait for their receives. */
struct outcome flood_receiver(const struct trial *trial) {
  int count = (int)fmin(fmax(FLOOD_BYTES / (trial->bytes + 1), MIN_FLOOD), MAX_FLOOD);
  struct call c = prepare_messages(trial, 1);
  MPI_Request requests[MAX_FLOOD];
  for (int i = 0; i < count && rank != 0; i++)
    MPI_Isend(c.send, c.count, MPI_BYTE, c.peer, TAG_DATA, c.comm, &requests[i]);
  for (int trip = 0; trip < PROBE_ROUND_TRIPS; trip++)
    round_trip(NULL, NULL, 0, c.peer, TAG_REPLY);
  double memory = resident_bytes();
  for (int i = 0; i < count; i++)
    if (rank == 0)
      MPI_Recv(c.receive, c.count, MPI_BYTE, c.peer, TAG_DATA, c.comm,
               MPI_STATUS_IGNORE);
    else
      MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
  bool wrong = rank == 0 && memcmp(c.send, c.receive, trial->bytes) != 0;
  finish_messages(trial, &c);
  return (struct outcome){.wrong = wrong, .value = memory, .calls = count};
}
