/* Finds out how a rank's messages really travel. Libraries say that each in its
 * own way, or not at all, so this looks at what the process has opened. */
#define _GNU_SOURCE
#include "bench.h"

#include <dlfcn.h>
#include <glob.h>
#include <linux/tcp.h>
#include <netdb.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#define WRAPPER __attribute__((weak, visibility("default")))

/* The start of libfabric's fi_fabric_attr. */
struct fabric_attributes {
  void *fabric;
  char *name, *provider;
};

static char provider[NAME_BYTES] = "-";
static bool has_ucx_endpoint;

/* A library may have opened the object privately, where RTLD_NEXT does not look. */
void *loaded_function(const char *object, const char *name) {
  void *handle = dlopen(object, RTLD_LAZY | RTLD_NOLOAD);
  return handle != NULL ? dlsym(handle, name) : NULL;
}

static void *wrapped(const char *object, const char *name) {
  void *function = loaded_function(object, name);
  return function != NULL ? function : dlsym(RTLD_NEXT, name);
}

/* The library's calls of these two pass through here, unless it has them built in.
 * A layered provider opens its core one from within, and so ends last. */
WRAPPER int fi_fabric(struct fabric_attributes *attributes, void *fabric, void *context) {
  int (*open)(void *, void *, void *) = (int (*)(void *, void *, void *))wrapped("libfabric.so.1", "fi_fabric");
  int result = open(attributes, fabric, context);
  if (result == 0 && attributes->provider != NULL)
    snprintf(provider, sizeof provider, "%s", attributes->provider);
  return result;
}

WRAPPER int ucp_ep_create(void *worker, void *parameters, void *endpoint) {
  has_ucx_endpoint = true;
  return ((int (*)(void *, void *, void *))wrapped("libucp.so.0", "ucp_ep_create"))(worker, parameters, endpoint);
}

/* Returns the bytes that have come in on a TCP socket, or 0 for any other file. */
static long long tcp_bytes(int file) {
  struct tcp_info info = {0};
  socklen_t length = sizeof info;
  return getsockopt(file, IPPROTO_TCP, TCP_INFO, &info, &length) == 0 ? (long long)info.tcpi_bytes_received : 0;
}

static void own_address(int socket, char *text) {
  struct sockaddr_storage address;
  socklen_t length = sizeof address;
  if (getsockname(socket, (struct sockaddr *)&address, &length) == 0)
    getnameinfo((struct sockaddr *)&address, length, text, NAME_BYTES, NULL, 0, NI_NUMERICHOST);
}

static bool is_adapter(const char *path) {
  return strstr(path, "/dev/infiniband/uverbs") == path || strstr(path, "/dev/cxi") == path || strstr(path, "/dev/hfi1") == path;
}

/* Names an adapter that the node has, whether or not it is in use. */
static void find_adapter(char *name) {
  glob_t found;
  if (glob("/sys/class/{infiniband,cxi}/*", GLOB_BRACE, NULL, &found) == 0)
    snprintf(name, NAME_BYTES, "%s", strrchr(found.gl_pathv[0], '/') + 1);
  globfree(&found);
}

void describe_fabric(char *text, size_t bytes) {
  char address[NAME_BYTES] = "-", device[NAME_BYTES] = "-", adapter[NAME_BYTES] = "-";
  long long most = 0;
  glob_t files;
  bool listed = glob("/proc/self/fd/*", 0, NULL, &files) == 0;
  for (size_t i = 0; listed && i < files.gl_pathc; i++) {
    char path[NAME_BYTES] = "";
    int file = atoi(strrchr(files.gl_pathv[i], '/') + 1);
    if (readlink(files.gl_pathv[i], path, sizeof path - 1) > 0 && is_adapter(path))
      sscanf(path, "%255s", device);
    if (tcp_bytes(file) > most) {
      most = tcp_bytes(file);
      own_address(file, address);
    }
  }
  globfree(&files);
  find_adapter(adapter);
  struct rlimit locked = {RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_MEMLOCK, &locked);
  snprintf(text, bytes, "@fabric %lld %.64s %.64s %.64s %.128s %d %lld\n", most, address, device, adapter, provider,
           has_ucx_endpoint, locked.rlim_cur == RLIM_INFINITY ? -1 : (long long)locked.rlim_cur);
}
