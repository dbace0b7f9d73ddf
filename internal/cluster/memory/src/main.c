/* memory access|caches|processors|constructs|tasks BYTES DOMAINS: prints lines of a
 * name and a figure. Constructs have a process of their own, because LLVM 14
 * hangs on tasks once it has run teams on the host. */
#include "memory.h"

#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void *allocate(size_t bytes) {
  void *block = malloc(bytes);
  if (block == NULL) {
    fputs("out of memory: lower --size\n", stderr);
    exit(1);
  }
  return block;
}

int main(int argc, char **argv) {
  if (argc != 4)
    return 2;
  size_t bytes = strtoull(argv[2], NULL, 10);
  if (strcmp(argv[1], "access") == 0)
    measure_access(HOST, bytes);
  else if (strcmp(argv[1], "caches") == 0)
    measure_caches(bytes);
  else if (strcmp(argv[1], "tasks") == 0)
    measure_tasks(atoi(argv[3]), bytes);
  else
    for (int device = HOST; device < omp_get_num_devices(); device++) {
      printf("processor %d\n", device);
      if (strcmp(argv[1], "constructs") == 0) {
        measure_constructs(device);
        continue;
      }
      measure_access(device, bytes);
      if (device != HOST)
        measure_transfers(device, bytes);
    }
  return 0;
}
