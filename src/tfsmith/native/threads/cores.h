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

// The rest of the first line of a file that has `marker`. Empty if there is none.
inline std::string LineAfter(const std::string& path, const char* marker = "") {
  std::FILE* file = std::fopen(path.c_str(), "re");
  if (!file) return "";
  char line[PATH_MAX];
  const char* found = nullptr;
  while (!found && std::fgets(line, sizeof line, file)) found = std::strstr(line, marker);
  std::fclose(file);
  if (!found) return "";
  found += std::strlen(marker);
  return std::string(found, std::strcspn(found, "\n"));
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
  // Every group above ours limits us too. A container sees its own group as the topmost.
  const auto for_groups = [&root](const char* hierarchy, const auto& visit) {
    const std::string group = LineAfter(root + "/proc/self/cgroup", hierarchy) + "/";
    for (size_t end = group.find('/'); end != std::string::npos; end = group.find('/', end + 1)) {
      visit(group.substr(0, end));
    }
  };
  for_groups("0::", [&](const std::string& name) { heed(LineAfter(groups + name + "/cpu.max")); });
  for (const char* version_1 : {":cpu:", ":cpu,cpuacct:", ":cpuacct,cpu:"}) {
    for_groups(version_1, [&](const std::string& name) {
      const std::string file = groups + "/cpu" + name + "/cpu.cfs_";
      heed(LineAfter(file + "quota_us") + " " + LineAfter(file + "period_us"));
    });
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
