// How many cores the process may use: those of its affinity mask that are not
// much slower than the rest, as far as the quotas of its control groups allow.

#define _GNU_SOURCE

#include "runtime/os/linux/cpus.h"
#include "runtime/os/os.h"

#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/// Where control groups are mounted, and which of a group's files start with
/// its quota and its period. Version 2 has both numbers in one.
typedef struct {
  const char *controller, *mount, *quota, *period;
} Hierarchy;

static const Hierarchy hierarchies[] = {
    {"", "/sys/fs/cgroup", "cpu.max", NULL},
    {"cpu", "/sys/fs/cgroup/cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us"},
    {"cpu", "/sys/fs/cgroup/cpu,cpuacct", "cpu.cfs_quota_us",
     "cpu.cfs_period_us"},
};

/// Reads as much of a file as fits. One that is missing has no text.
static void readText(const char *path, char *text, size_t room) {
  size_t length = 0;
  int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file >= 0) {
    for (ssize_t count;
         (count = read(file, text + length, room - 1 - length)) > 0;)
      length += count;
    close(file);
  }
  text[length] = '\0';
}

/// Reads the two numbers that a file of the kernel's starts with. One that is
/// missing or negative is -1.
static void readNumbers(const char *path, int64_t numbers[2]) {
  numbers[0] = numbers[1] = -1;
  char text[40];
  readText(path, text, sizeof text);
  for (int at = 0, i = 0; text[at] && i < 2; ++at) {
    if (text[at] < '0' || text[at] > '9')
      ++i;
    else
      numbers[i] = (numbers[i] < 0 ? 0 : numbers[i] * 10) + (text[at] - '0');
  }
}

/// The number that one of a CPU's files starts with, or -1.
static int64_t readOfCpu(int cpu, const char *file) {
  char path[80];
  snprintf(path, sizeof path, "/sys/devices/system/cpu/cpu%d/%s", cpu, file);
  int64_t numbers[2];
  readNumbers(path, numbers);
  return numbers[0];
}

/// Names the core of `cpu` by the lowest of the CPUs that share it.
static int64_t coreOf(int cpu) {
  int64_t lowest = readOfCpu(cpu, "topology/thread_siblings_list");
  return lowest >= 0 && lowest < MaxCpus ? lowest : cpu;
}

/// Its speed beside the other CPUs', or -1 if the kernel does not say.
static int64_t capacityOf(int cpu) { return readOfCpu(cpu, "cpu_capacity"); }

/// A kernel ends with its slowest share, so a core of half the best one's speed
/// or less, as the little ones of big.LITTLE have, is not counted.
static int32_t coresInAffinityMask(void) {
  cpu_set_t allowed[MaxCpus / CPU_SETSIZE], seen[MaxCpus / CPU_SETSIZE] = {0};
  if (sched_getaffinity(0, sizeof allowed, allowed) != 0)
    return 1;
  int64_t best = -1;
  for (int cpu = 0; cpu < MaxCpus; ++cpu) {
    int64_t capacity =
        CPU_ISSET_S(cpu, sizeof allowed, allowed) ? capacityOf(cpu) : -1;
    best = capacity > best ? capacity : best;
  }
  int32_t count = 0;
  for (int cpu = 0; cpu < MaxCpus; ++cpu) {
    if (!CPU_ISSET_S(cpu, sizeof allowed, allowed) ||
        (best > 0 && capacityOf(cpu) <= best / 2))
      continue;
    int64_t core = coreOf(cpu);
    count += !CPU_ISSET_S(core, sizeof seen, seen);
    CPU_SET_S(core, sizeof seen, seen);
  }
  return count;
}

/// The path of a group, such as "/jobs/7". The root's is empty.
typedef struct {
  const char *start;
  int length;
} Group;

/// Finds the process's group in lines such as "4:cpu,cpuacct:/jobs/7".
static Group findGroup(const char *lines, const char *controller) {
  size_t wanted = strlen(controller);
  for (const char *at = lines; *at; at += *at == '\n') {
    bool isListed = false;
    at += strcspn(at, ":\n");
    for (char mark = ':'; *at == mark; mark = ',') {
      size_t length = strcspn(++at, ",:\n");
      isListed |= length == wanted && strncmp(at, controller, length) == 0;
      at += length;
    }
    at += *at == ':';
    Group group = {at, (int)strcspn(at, "\n")};
    if (isListed)
      return group;
    at += group.length;
  }
  return (Group){"", 0};
}

static const char *locate(char path[MaxPathBytes], const Hierarchy *hierarchy,
                          Group group, const char *file) {
  snprintf(path, MaxPathBytes, "%s%.*s/%s", hierarchy->mount, group.length,
           group.start, file);
  return path;
}

/// A container sees only its own part of the hierarchy, but may be told its
/// group's whole path. This drops the part that it does not see.
static Group keepVisible(const Hierarchy *hierarchy, Group group) {
  char path[MaxPathBytes];
  while (group.length > 0) {
    int folder = open(locate(path, hierarchy, group, ""), O_PATH | O_CLOEXEC);
    if (folder >= 0) {
      close(folder);
      break;
    }
    int first = 1 + (int)strcspn(group.start + 1, "/\n");
    group = (Group){group.start + first, group.length - first};
  }
  return group;
}

/// A quota is so much CPU time in each period, and binds the groups below too.
static int32_t applyQuotas(const Hierarchy *hierarchy, Group group,
                           int32_t cores) {
  char path[MaxPathBytes];
  for (; group.length >= 0; --group.length) {
    if (group.length > 0 && strcspn(group.start + group.length, "/\n") > 0)
      continue;
    int64_t limit[3];
    readNumbers(locate(path, hierarchy, group, hierarchy->quota), limit);
    if (hierarchy->period)
      readNumbers(locate(path, hierarchy, group, hierarchy->period), limit + 1);
    if (limit[0] > 0 && limit[1] > 0 && limit[0] / limit[1] < cores)
      cores = (int32_t)((limit[0] + limit[1] - 1) / limit[1]);
  }
  return cores;
}

int32_t osCoreCount(void) {
  int32_t cores = coresInAffinityMask();
  char lines[2 * MaxPathBytes];
  readText("/proc/self/cgroup", lines, sizeof lines);
  for (size_t i = 0; i < sizeof hierarchies / sizeof *hierarchies; ++i) {
    const Hierarchy *hierarchy = &hierarchies[i];
    Group group = findGroup(lines, hierarchy->controller);
    cores = applyQuotas(hierarchy, keepVisible(hierarchy, group), cores);
  }
  return cores;
}
