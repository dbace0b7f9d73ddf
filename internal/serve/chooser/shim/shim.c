/* The part of the chooser that is preloaded. It is in every process of a job,
 * so it links no MPI and passes arguments on as machine words. Only after
 * MPI_Init, and only under the library that it was built for, does it load the
 * engine that looks at them.
 *
 * It takes the place of the PMPI_ functions. Fortran's bindings and profilers
 * end in those, so it sees all of their calls, and they see none of its own. */
#define _GNU_SOURCE
#include "shim.h"

#include <dlfcn.h>
#include <link.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/* The build defines the real path of libmpi, and whether it has large counts. */
#ifndef MPI_LIBRARY
#define MPI_LIBRARY ""
#define LARGE_COUNTS true
#endif

#define EXPORTED __attribute__((visibility("default")))

enum { PASS = -1, NO_LIBRARY = 1 };

#define EACH_1(form) form(a)
#define EACH_2(form) EACH_1(form), form(b)
#define EACH_4(form) EACH_2(form), form(c), form(d)
#define EACH_5(form) EACH_4(form), form(e)
#define EACH_6(form) EACH_5(form), form(f)
#define EACH_7(form) EACH_6(form), form(g)
#define EACH_8(form) EACH_7(form), form(h)
#define EACH_9(form) EACH_8(form), form(i)
#define PARAMETER(name) intptr_t name
#define ARGUMENT(name) name
#define CALL(function, arity)                                                  \
  ((int (*)(EACH_##arity(PARAMETER)))(function))(EACH_##arity(ARGUMENT))

/* MPI 4 gives each collective with data a second form, for large counts. */
#if LARGE_COUNTS
#define BOTH(X, name, arity) X(name, arity) X(name##_c, arity)
#else
#define BOTH(X, name, arity) X(name, arity)
#endif
#define COLLECTIVES(X)                                                         \
  X(Barrier, 1) BOTH(X, Allgather, 7) BOTH(X, Allgatherv, 8)                   \
  BOTH(X, Allreduce, 6) BOTH(X, Alltoall, 7) BOTH(X, Alltoallv, 9)             \
  BOTH(X, Bcast, 5) BOTH(X, Gather, 8) BOTH(X, Reduce, 7)                      \
  BOTH(X, Reduce_scatter, 6) BOTH(X, Reduce_scatter_block, 6)                  \
  BOTH(X, Scan, 6) BOTH(X, Scatter, 8) BOTH(X, Iallgather, 8)                  \
  BOTH(X, Iallreduce, 7) BOTH(X, Ialltoall, 8) BOTH(X, Ibcast, 6)

/* Where the calls of one function go. */
struct route {
  const char *name; /* PMPI_ and the function */
  void *library, *tool, *engine;
  bool known;
};

#define ROUTE(function, arity)                                                 \
  static struct route to_##function = {.name = "PMPI_" #function};
ROUTE(Init, 2) ROUTE(Init_thread, 4) COLLECTIVES(ROUTE)

/* What the engine calls goes straight to the library. */
static _Thread_local __attribute__((tls_model("initial-exec"))) bool inside;

static void *engine;

static void *object_of(void *address) {
  Dl_info object;
  return address != NULL && dladdr(address, &object) ? object.dli_fbase : NULL;
}

/* Python opens its MPI privately, and RTLD_NEXT does not find such a one. */
void *next_function(const char *name) {
  void *function = dlsym(RTLD_NEXT, name), *self = object_of(&engine);
  for (struct link_map *map = _r_debug.r_map; map && !function; map = map->l_next) {
    void *handle = dlopen(map->l_name, RTLD_LAZY | RTLD_NOLOAD);
    if (handle == NULL)
      continue;
    if (object_of(dlsym(handle, name)) != self)
      function = dlsym(handle, name);
    dlclose(handle);
  }
  return function;
}

/* Threads may do this at once, and find the same. */
static void find(struct route *route) {
  void *library = next_function(route->name), *next = next_function(route->name + 1);
  route->library = library;
  route->tool = object_of(next) != object_of(library) ? next : NULL;
  __atomic_store_n(&route->known, true, __ATOMIC_RELEASE);
}

static inline const struct route *found(struct route *route) {
  if (!__atomic_load_n(&route->known, __ATOMIC_ACQUIRE))
    find(route);
  return route;
}

static bool is_expected_library(void *function) {
  Dl_info object;
  char *path = dladdr(function, &object) ? realpath(object.dli_fname, NULL) : NULL;
  bool same = path != NULL && strcmp(path, MPI_LIBRARY) == 0;
  free(path);
  return same;
}

static void start_engine(void *init) {
  const char *path = getenv("SWITCHPOINT_CHOOSER_ENGINE");
  if (path == NULL || !is_expected_library(init) ||
      (engine = dlopen(path, RTLD_NOW | RTLD_LOCAL)) == NULL)
    return;
  bool (*start)(void) = (bool (*)(void))dlsym(engine, "chooser_start");
  if (start == NULL || !start())
    return;
#define CONNECT(function, arity)                                               \
  to_##function.engine = dlsym(engine, "chooser_" #function);
  COLLECTIVES(CONNECT)
}

/* The benchmark races candidates through this. */
EXPORTED bool switchpoint_force(const char *way) {
  return to_Barrier.engine != NULL &&
         ((bool (*)(const char *))dlsym(engine, "chooser_force"))(way);
}

/* A profiler that was linked into the program must still get the MPI_ call. */
#define EXPORT(function, arity)                                                \
  EXPORTED int PMPI_##function(EACH_##arity(PARAMETER)) {                      \
    return CALL(run_##function, arity);                                        \
  }                                                                            \
  EXPORTED int MPI_##function(EACH_##arity(PARAMETER)) {                       \
    void *tool = found(&to_##function)->tool;                                  \
    return tool != NULL ? CALL(tool, arity) : CALL(run_##function, arity);     \
  }

#define WRAP_INIT(function, arity)                                             \
  static int run_##function(EACH_##arity(PARAMETER)) {                         \
    void *library = found(&to_##function)->library;                            \
    bool nested = inside;                                                      \
    inside = true;                                                             \
    int result = library != NULL ? CALL(library, arity) : NO_LIBRARY;          \
    if (result == 0 && !nested)                                                \
      start_engine(library);                                                   \
    inside = nested;                                                           \
    return result;                                                             \
  }                                                                            \
  EXPORT(function, arity)

#define WRAP(function, arity)                                                  \
  static inline int run_##function(EACH_##arity(PARAMETER)) {                  \
    if (to_##function.engine != NULL && !inside) {                             \
      inside = true;                                                           \
      int result = CALL(to_##function.engine, arity);                          \
      inside = false;                                                          \
      if (result != PASS)                                                      \
        return result;                                                         \
    }                                                                          \
    void *library = found(&to_##function)->library;                            \
    if (library != NULL)                                                       \
      return CALL(library, arity);                                             \
    return call_narrowed(to_##function.name,                                   \
                         (intptr_t[MOST_ARGUMENTS]){EACH_##arity(ARGUMENT)});  \
  }                                                                            \
  EXPORT(function, arity)

WRAP_INIT(Init, 2) WRAP_INIT(Init_thread, 4) COLLECTIVES(WRAP)
