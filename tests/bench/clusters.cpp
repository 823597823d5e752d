#include "tests/bench/clusters.h"

#include <unistd.h>

#include <csignal>
#include <deque>
#include <stdexcept>

#include "tests/bench/contest.h"
#include "tests/support/files.h"

namespace hcafs::test {
namespace {

// Writes the topology of a cluster of eight-rail hosts, gpu0001 and so on, and returns its path.
std::string write_cluster(const TempDir& folder, int hosts) {
  return folder.write(
      "cluster.yaml",
      fmt::format("{{version: 1, hosts: [{{name: gpu%04d, count: {}, base: eight-rail}}]}}",
                  hosts));
}

void compare_starts(int hosts) {
  const TempDir folder;
  const std::string cluster = "--topology " + write_cluster(folder, hosts);
  const std::string file = folder / "fabric.topo";
  output_of(fmt::format("{} run {} -- ibnetdiscover > {}", kStaticProgram, cluster, file), 600);
  const auto start = [](const std::string& options) {
    return [command = fmt::format("{} run {} --node gpu0001 -- true", kStaticProgram, options)] {
      return wall_time(command);
    };
  };
  contest(fmt::format("Running `true` on one of {} eight-rail hosts", hosts), "ms",
          {{"the fabric as a file", start("--fabric " + file)}, {"a cluster", start(cluster)}}, 21);
}

// The memory of several processes together, in MiB.
struct Memory {
  // Counts a shared page, such as one of the program's code, once for each process.
  double resident = 0;
  // Divides a shared page among the processes that map it.
  double proportional = 0;

  void add(pid_t process) {
    const std::string sizes = *read_file(fmt::format("/proc/{}/smaps_rollup", process));
    const auto mebibytes = [&](std::string_view label) {
      return std::stod(sizes.substr(sizes.find(label) + label.size())) / 1024;
    };
    resident += mebibytes("\nRss:");
    proportional += mebibytes("\nPss:");
  }
};

// Starts `daemon_count` daemons, enters each of their hosts once, and returns the daemons' memory.
// `hosts` has the options of `hcafs exec` for each host of one daemon.
Memory memory_of_daemons(int daemon_count, const std::string& options,
                         const std::vector<std::string>& hosts) {
  const TempDir folder;
  std::deque<Child> daemons;
  for (int number = 0; number < daemon_count; ++number) {
    const std::string root = folder / std::to_string(number);
    daemons.emplace_back(
        fmt::format("mkdir {0}; exec {1} mount -f {2} {0}", root, kStaticProgram, options));
    if (!eventually([&] { return access((root + "/control").c_str(), R_OK) == 0; }))
      throw std::runtime_error("no mount with " + options);
    for (const std::string& host : hosts)
      output_of(fmt::format("{} exec -m {} {} -- true", kStaticProgram, root, host));
  }
  Memory memory;
  for (const Child& daemon : daemons) memory.add(daemon.pid());
  for (const Child& daemon : daemons) daemon.signal(SIGTERM);
  for (Child& daemon : daemons) daemon.wait();
  return memory;
}

void compare_memory(int hosts) {
  const TempDir folder;
  std::vector<std::string> nodes;
  nodes.reserve(static_cast<std::size_t>(hosts));
  for (int number = 1; number <= hosts; ++number)
    nodes.push_back(fmt::format("--node gpu{:04}", number));
  // These sizes hardly vary between runs, so each side is measured once.
  const Memory apart = memory_of_daemons(hosts, "--preset eight-rail", {""});
  const Memory together = memory_of_daemons(1, "--topology " + write_cluster(folder, hosts), nodes);
  const auto compare = [&](std::string_view kind, double Memory::*size) {
    contest(fmt::format("{} memory of {} eight-rail hosts that have been entered", kind, hosts),
            "MiB",
            {{"a daemon for each host", [&] { return apart.*size; }},
             {"a cluster", [&] { return together.*size; }}},
            1);
  };
  compare("Resident", &Memory::resident);
  compare("Proportional", &Memory::proportional);
}

}  // namespace

void bench_clusters() {
  compare_starts(1000);
  compare_memory(64);
}

}  // namespace hcafs::test
