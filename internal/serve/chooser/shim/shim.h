#ifndef SWITCHPOINT_SHIM_H
#define SWITCHPOINT_SHIM_H

#include <stdint.h>

enum { MOST_ARGUMENTS = 9 };

/* shim.c */
void *next_function(const char *name);

/* narrow.c */
int call_narrowed(const char *name, intptr_t arguments[MOST_ARGUMENTS]);

#endif
