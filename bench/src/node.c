/* Reports where each rank runs: host, cores, sockets, memory and processor. */
#define _GNU_SOURCE
#include "bench.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LINE_BYTES = 256, REPORT_BYTES = 8192 };

/* Copies what follows `key` on the first line of `path` that starts with it,
 * or "-" if there is none. */
static void read_field(const char *path, const char *key, char *value) {
  strcpy(value, "-");
  FILE *file = fopen(path, "r");
  if (file == NULL)
    return;
  char line[LINE_BYTES];
  while (fgets(line, sizeof line, file) != NULL) {
    if (strncmp(line, key, strlen(key)) != 0)
      continue;
    const char *rest = line + strlen(key);
    sscanf(rest + strspn(rest, " \t:"), "%255[^\n]", value);
    break;
  }
  fclose(file);
}

/* Lowers some bytes to the limits of a control group and of those above it. */
static long long within_limits(long long bytes, const char *root, char *group, const char *file) {
  char value[LINE_BYTES], path[PATH_MAX];
  for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
    *end = '\0';
    snprintf(path, sizeof path, "%s%s/%s", root, group, file);
    read_field(path, "", value);
    if (atoll(value) > 0 && atoll(value) < bytes)
      bytes = atoll(value);
  }
  return bytes;
}

/* Free memory, or the tightest limit among the rank's control groups of version 1 or 2. */
static long long usable_memory(void) {
  char value[LINE_BYTES], line[PATH_MAX / 2];
  read_field("/proc/meminfo", "MemAvailable", value);
  long long bytes = atoll(value) * 1024;
  FILE *groups = fopen("/proc/self/cgroup", "r");
  if (groups == NULL)
    return bytes;
  while (fgets(line, sizeof line, groups) != NULL) {
    line[strcspn(line, "\n")] = '\0';
    char *old = strstr(line, ":memory:");
    if (old != NULL)
      bytes = within_limits(bytes, "/sys/fs/cgroup/memory", old + strlen(":memory:"), "memory.limit_in_bytes");
    else if (strncmp(line, "0::", 3) == 0)
      bytes = within_limits(bytes, "/sys/fs/cgroup", line + 3, "memory.max");
  }
  fclose(groups);
  return bytes;
}

/* Arm's processors have only the numbers of their maker and design, and POWER's another key. */
static void name_processor(char *name) {
  char maker[LINE_BYTES], part[LINE_BYTES];
  read_field("/proc/cpuinfo", "model name", name);
  if (name[0] != '-')
    return;
  read_field("/proc/cpuinfo", "CPU implementer", maker);
  read_field("/proc/cpuinfo", "CPU part", part);
  if (part[0] != '-')
    snprintf(name, LINE_BYTES, "Arm implementer %.16s part %.16s", maker, part);
  else
    read_field("/proc/cpuinfo", "cpu\t", name);
}

double resident_bytes(void) {
  char value[LINE_BYTES];
  read_field("/proc/self/status", "VmRSS", value);
  return atof(value) * 1024;
}

/* Lists the cores that the rank may use, each by its first hardware thread. */
static void list_cores(char *list) {
  cpu_set_t allowed, listed;
  CPU_ZERO(&listed);
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
    die("cannot read the binding", "sched_getaffinity failed");
  for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
    if (!CPU_ISSET(cpu, &allowed))
      continue;
    char path[LINE_BYTES], siblings[LINE_BYTES];
    snprintf(path, sizeof path,
             "/sys/devices/system/cpu/cpu%d/topology/thread_siblings_list", cpu);
    read_field(path, "", siblings);
    int core = siblings[0] == '-' ? cpu : atoi(siblings);
    if (!CPU_ISSET(core, &listed))
      list += sprintf(list, CPU_COUNT(&listed) ? ",%d" : "%d", core);
    CPU_SET(core, &listed);
  }
}

/* Counts the sockets of the cores that the rank may use; 0 if Linux won't say. */
static int count_sockets(void) {
  cpu_set_t allowed, sockets;
  CPU_ZERO(&sockets);
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
    return 0;
  for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
    if (!CPU_ISSET(cpu, &allowed))
      continue;
    char path[LINE_BYTES], socket[LINE_BYTES];
    snprintf(path, sizeof path,
             "/sys/devices/system/cpu/cpu%d/topology/physical_package_id", cpu);
    read_field(path, "", socket);
    if (socket[0] == '-' || atoi(socket) >= CPU_SETSIZE)
      return 0;
    CPU_SET(atoi(socket), &sockets);
  }
  return CPU_COUNT(&sockets);
}

/* Has rank 0 print each rank's text, of up to REPORT_BYTES. */
void print_in_order(const char *text) {
  if (rank != 0) {
    MPI_Send(text, (int)strlen(text) + 1, MPI_CHAR, 0, TAG_DATA, MPI_COMM_WORLD);
    return;
  }
  fputs(text, stdout);
  for (int source = 1; source < ranks; source++) {
    char other[REPORT_BYTES];
    MPI_Recv(other, sizeof other, MPI_CHAR, source, TAG_DATA, MPI_COMM_WORLD,
             MPI_STATUS_IGNORE);
    fputs(other, stdout);
  }
}

void report_placement(void) {
  char host[LINE_BYTES] = "", kernel[LINE_BYTES], processor[LINE_BYTES];
  char cores[5 * CPU_SETSIZE + 1], report[REPORT_BYTES];
  gethostname(host, sizeof host - 1);
  /* Containers and namespaces have host names of their own, but share this. */
  read_field("/proc/sys/kernel/random/boot_id", "", kernel);
  name_processor(processor);
  list_cores(cores);
  snprintf(report, sizeof report, "@rank %s %s %s %lld %s\n@sockets %d\n",
           host, kernel, cores, usable_memory(), processor, count_sockets());
  print_in_order(report);
  if (rank == 0)
    printf("@ready %d\n", ranks);
  fflush(stdout);
}
