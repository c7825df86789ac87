// How many threads can run at once. More would only wait for one another, or use up a quota.
#ifndef TFSMITH_THREADS_CORES_H_
#define TFSMITH_THREADS_CORES_H_

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdio>
#include <cstring>
#include <string>

namespace tfsmith {

// The first line of a file that starts with `prefix`, without that. Empty if there is none.
inline std::string LineAfter(const std::string& path, const char* prefix = "") {
  std::FILE* file = std::fopen(path.c_str(), "re");
  if (!file) return "";
  char line[PATH_MAX];
  const size_t skipped = std::strlen(prefix);
  bool is_found = false;
  while (!is_found && std::fgets(line, sizeof line, file)) {
    is_found = std::strncmp(line, prefix, skipped) == 0;
  }
  std::fclose(file);
  return is_found ? std::string(line + skipped, std::strcspn(line + skipped, "\n")) : "";
}

// The CPU quota of this process's control groups, to the nearest core. `root` is for tests.
inline int QuotaInCores(const std::string& root = "") {
  const std::string groups = root + "/sys/fs/cgroup";
  long cores = INT_MAX;
  const auto heed = [&cores](const std::string& quota_and_period) {
    long quota, period;
    if (std::sscanf(quota_and_period.c_str(), "%ld %ld", &quota, &period) != 2) return;
    if (quota > 0 && period > 0)
      cores = std::min(cores, std::max((quota + period / 2) / period, 1L));
  };
  // Version 1, as a container sees it. In version 2, every group above ours limits us too.
  heed(LineAfter(groups + "/cpu/cpu.cfs_quota_us") + " " +
       LineAfter(groups + "/cpu/cpu.cfs_period_us"));
  const std::string group = LineAfter(root + "/proc/self/cgroup", "0::") + "/";
  for (size_t end = group.find('/'); end != std::string::npos; end = group.find('/', end + 1)) {
    heed(LineAfter(groups + group.substr(0, end) + "/cpu.max"));
  }
  return cores;
}

// The cores are those of the whole process: a host may have pinned the thread that asks.
inline int UsableThreads(int wanted) {
  static const int most = [] {
    cpu_set_t cores;
    const bool is_known = sched_getaffinity(getpid(), sizeof cores, &cores) == 0;
    return std::min(is_known ? CPU_COUNT(&cores) : INT_MAX, QuotaInCores());
  }();
  return std::min(wanted, most);
}

}  // namespace tfsmith

#endif
