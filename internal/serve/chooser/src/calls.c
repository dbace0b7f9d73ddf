/* The functions that the shim calls. Each takes the arguments of its MPI twin. */
#include "chooser.h"

static inline int blocking(const struct call *call) {
  struct choice choice;
  return choose(call, &choice) ? run_chosen(call, &choice) : PASS;
}

/* The library runs these on the program's own arguments. Only its variables change,
 * and it reads them as the call begins, so nothing waits for another rank. */
#define NONBLOCKING(call, start)                                               \
  struct choice choice;                                                        \
  if (!choose(call, &choice))                                                  \
    return PASS;                                                               \
  swap_variables(choice.way);                                                  \
  int result = start;                                                          \
  swap_variables(choice.way);                                                  \
  return result

#define FORM(name) name
#define COUNT int
#define DISPLACEMENT int
#define IS_LARGE false
#include "forms.h"

EXPORTED int chooser_Barrier(MPI_Comm comm) {
  const void *receive = NULL;
  const int count = 0;
  MPI_Datatype type = MPI_BYTE;
  return blocking(MOVING(BARRIER, RECEIVED, RECEIVED, 0));
}

#if MPI_VERSION >= 4
#undef FORM
#undef COUNT
#undef DISPLACEMENT
#undef IS_LARGE
#define FORM(name) name##_c
#define COUNT MPI_Count
#define DISPLACEMENT MPI_Aint
#define IS_LARGE true
#include "forms.h"
#endif
