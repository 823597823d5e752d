#include "tests/bench/verbs.h"

#include <boost/filesystem.hpp>
#include <csignal>
#include <sstream>
#include <thread>

#include "tests/bench/contest.h"
#include "tests/support/files.h"

namespace hcafs::test {
namespace {

constexpr const char* kPairScript = HCAFS_SOURCE_DIR "/tests/bench/verbs_pair.sh";

// mlx5_0 and mlx5_1 are InfiniBand devices of 400 Gb/s. mlx5_2 and mlx5_3 are RoCE devices of 100
// Gb/s.
std::string on_verbs_host(const std::string& command) {
  return fmt::format("hcafs run --network own --topology {}/tests/verbs/host.yaml -- {}",
                     HCAFS_SOURCE_DIR, command);
}

std::string own_client(const std::string& option, int count) {
  return on_verbs_host(fmt::format(
      "{} {} {}", boost::filesystem::read_symlink("/proc/self/exe").string(), option, count));
}

std::string as_pair(int port, const std::string& server, const std::string& client) {
  return fmt::format("{} {} {} {}", kPairScript, port, shell_quoted(server), shell_quoted(client));
}

// `column` counts from 0 in the line of comma-separated results that ucx_perftest prints.
void compare_with_tcp(const std::string& title, const std::string& unit, const std::string& options,
                      int column) {
  const auto pair = [&](const char* transport, const char* server, const char* client) {
    const auto on = [&](const char* device) {
      return fmt::format("UCX_TLS={} UCX_NET_DEVICES={} ucx_perftest -f -v {}", transport, device,
                         options);
    };
    return as_pair(13337, on(server), on(client));
  };
  const auto figure_of = [&](const std::string& command) {
    return [script = fmt::format("set -o pipefail; {} | cut -d , -f {}", command, column + 1)] {
      return std::stod(output_of(script));
    };
  };
  // TCP runs without hcafs, so that the supervisor does not slow it down.
  const std::string tcp =
      "unshare -n bash -c " + shell_quoted("ip link set lo up && " + pair("tcp", "lo", "lo"));
  contest(title, unit,
          {{"loopback TCP", figure_of(tcp)},
           {"RC on hcafs", figure_of(on_verbs_host(pair("rc", "mlx5_0:1", "mlx5_1:1")))}},
          5);
}

// The client is on the device with the number `first`, and the server on the next device.
void compare_with_link(const std::string& link, double gigabits, int first,
                       const std::string& options) {
  const auto bandwidth = [&](const char* width, int messages) {
    const auto on = [&](int device) {
      return fmt::format(
          "ib_write_bw -F -d mlx5_{} -s 1048576 -n {} --report_gbits --output bandwidth {}", device,
          messages, options);
    };
    const std::string script = fmt::format(
        "{0} payload '*' skip >&2 && {0} rate mlx5_{1}/1 {2} >&2 && {3}",
        "hcafs ctl -m /dev/.hcafs", first, width, as_pair(18515, on(first + 1), on(first)));
    return
        [script] { return std::stod(output_of(on_verbs_host("bash -c " + shell_quoted(script)))); };
  };
  // On either width, the messages fill the link for about 0.2 s.
  const int messages = static_cast<int>(gigabits) * 24;
  contest("`ib_write_bw` with the payload skipped, on " + link, "Gb/s",
          {{"the link's rate", [&] { return gigabits; }},
           {"four lanes", bandwidth("4X", messages)},
           {"one lane", bandwidth("1X", messages / 4)}},
          3);
}

// Sums the context switches of all threads of a process and of its descendants.
std::int64_t switches_below(pid_t process) {
  std::int64_t sum = 0;
  for (const auto& task :
       boost::filesystem::directory_iterator(fmt::format("/proc/{}/task", process))) {
    const pid_t thread = std::stoi(task.path().filename().string());
    for (const char* kind : {"voluntary_ctxt_switches", "nonvoluntary_ctxt_switches"})
      sum += static_cast<std::int64_t>(process_figure(thread, kind));
  }
  std::istringstream children(output_of(
      fmt::format(R"(grep -ls '^PPid:\s{}$' /proc/[0-9]*/status | cut -d / -f 3)", process)));
  for (pid_t child = 0; children >> child;) sum += switches_below(child);
  return sum;
}

void count_idle_wakeups(int contexts) {
  Child run("exec " + own_client("--idle-contexts", contexts));
  if (!eventually([&] { return run.out() == "idle\n"; }))
    throw std::runtime_error("the contexts have not become idle");
  // The engine polls for some milliseconds after the last message.
  std::this_thread::sleep_for(std::chrono::milliseconds(200));
  const std::int64_t before = switches_below(run.pid());
  std::this_thread::sleep_for(std::chrono::seconds(1));
  fmt::print("\nContext switches of hcafs in one second, with {} idle contexts: {}\n", contexts,
             switches_below(run.pid()) - before);
  static_cast<void>(fflush(stdout));
  run.signal(SIGTERM);
  run.wait();
}

void compare_queue_pair_counts() {
  const auto with = [](int count) {
    return Contender{fmt::format("{} queue pairs", count),
                     [count] { return std::stod(output_of(own_client("--queue-pairs", count))); }};
  };
  contest("Create, connect, send on and destroy", "ms", {with(1000), with(10'000)}, 5);
}

}  // namespace

void bench_verbs() {
  constexpr int kMedianLatency = 1;
  constexpr int kOverallBandwidth = 5;
  compare_with_tcp("`ucx_perftest` tag_bw, 1 MiB", "MiB/s", "-t tag_bw -s 1048576 -n 1000 -w 50",
                   kOverallBandwidth);
  compare_with_tcp("`ucx_perftest` tag_lat, 8 bytes", "µs", "-t tag_lat -s 8 -n 2000 -w 100",
                   kMedianLatency);
  compare_with_link("InfiniBand", 400, 0, "");
  compare_with_link("RoCE", 100, 2, "-x 3");
  count_idle_wakeups(16);
  compare_queue_pair_counts();
}

}  // namespace hcafs::test
