/* The part of OpenMP 5.0's tool interface that is used here. An MPI's compiler
 * is often one that comes without omp-tools.h. */
#ifndef SWITCHPOINT_OMPT_H
#define SWITCHPOINT_OMPT_H

#include <stdint.h>

typedef union {
  uint64_t value;
  void *pointer;
} ompt_data;

typedef void (*ompt_function)(void);
typedef ompt_function (*ompt_lookup)(const char *name);
typedef int (*ompt_set_callback)(int event, ompt_function callback);

struct ompt_tool {
  int (*initialize)(ompt_lookup lookup, int host_device, ompt_data *data);
  void (*finalize)(ompt_data *data);
  ompt_data data;
};

enum ompt_event {
  OMPT_PARALLEL_BEGIN = 3,
  OMPT_PARALLEL_END = 4,
  OMPT_TASK_SCHEDULE = 6,
  OMPT_IMPLICIT_TASK = 7,
  OMPT_TARGET = 8,
  OMPT_TARGET_DATA_OP = 9,
  OMPT_SYNC_REGION_WAIT = 16,
};

enum {
  OMPT_SET_NEVER = 1,
  OMPT_SCOPE_BEGIN = 1,
  OMPT_TASK_INITIAL = 1,
  OMPT_PARALLEL_LEAGUE = 0x40000000,
  OMPT_TO_DEVICE = 2,
  OMPT_FROM_DEVICE = 3,
};

#endif
