#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <boost/filesystem.hpp>
#include <deque>

#include "tests/bench/bare_server.h"
#include "tests/bench/clusters.h"
#include "tests/bench/contest.h"
#include "tests/bench/fabrics.h"
#include "tests/bench/network.h"
#include "tests/bench/queue_pairs.h"
#include "tests/bench/verbs.h"
#include "tests/support/clients.h"
#include "tests/support/files.h"

namespace hcafs::test {
namespace {

constexpr const char* kCounter = "/sys/class/infiniband/mlx5_0/ports/1/counters/port_xmit_data";

// Repeats `call` for 100 ms, and returns the mean microseconds per call.
double time_calls(const std::function<void()>& call) {
  double spent = 0;
  int calls = 0;
  for (; spent < 100; calls += 50)
    spent += milliseconds_for([&] {
      for (int at = 0; at < 50; ++at) call();
    });
  return 1000 * spent / calls;
}

void open_read_close(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY));
  std::array<char, 4096> buffer;
  if (read(file.get(), buffer.data(), buffer.size()) <= 0 ||
      read(file.get(), buffer.data(), buffer.size()) != 0)
    throw std::runtime_error("cannot read " + path);
}

// Makes system calls that the seccomp filter must inspect by argument, but does not trap.
void unrelated_calls(const std::array<int, 2>& sockets) {
  char byte = 0;
  int waiting = 0;
  send(sockets[0], &byte, 1, 0);
  ioctl(sockets[1], FIONREAD, &waiting);
  recv(sockets[1], &byte, 1, 0);
}

class Bench {
 public:
  Bench() { output_of("mount -t tmpfs tmpfs " + temp_.path()); }
  ~Bench() {
    daemons_.clear();
    shell("umount -l " + temp_.path());
  }
  Bench(const Bench&) = delete;
  Bench& operator=(const Bench&) = delete;

  void reads() {
    const std::string ours = mount("") + kCounter;
    const std::string sleeper = mount("--busy-poll 0") + kCounter;
    const std::string uptime =
        start("lxcfs -f -p " + temp_ / "lxcfs.pid", "/proc/uptime") + "/proc/uptime";
    const std::string bare = start(program_ + " --bare", kCounter) + kCounter;
    const std::string copy = exported(1);
    const std::string mocked = "umockdev-run" + umockdev_options(copy) + " -- ";
    const auto contenders = [&](const std::string& pin) -> std::vector<Contender> {
      for (const Child& daemon : daemons_)
        output_of(fmt::format("taskset -apc {} {}", pin, daemon.pid()));
      const std::string prefix = "taskset -c " + pin + ' ';
      return {{"real sysfs", reader(prefix, "/sys/class/net/lo/statistics/rx_bytes")},
              {"hcafs", reader(prefix, ours)},
              {"bare libfuse", reader(prefix, bare)},
              {"hcafs --busy-poll 0", reader(prefix, sleeper)},
              {"lxcfs", reader(prefix, uptime)},
              {"export on tmpfs (static)", reader(prefix, copy + kCounter)},
              {"umockdev (static)", reader(prefix + mocked, kCounter)}};
    };
    contest("Open, read, close; one core", "µs", contenders("0"), 21);
    contest("The same, unpinned", "µs", contenders("0,1"), 21);
    const Child first("exec taskset -c 0 yes > /dev/null");
    const Child second("exec taskset -c 1 yes > /dev/null");
    contest("The same, both cores busy", "µs",
            {{"hcafs --busy-poll 0", reader("", sleeper)}, {"hcafs", reader("", ours)}}, 61);
  }

  void sizes() {
    const std::string faulty = mount("");
    output_of("hcafs ctl -m " + faulty + " fault 'mlx5_1/ports/1/*/*/*' errno=EIO; hcafs ctl -m " +
              faulty + " fault 'mlx5_1/ports/1/*/*/*' errno=EIO on=open");
    const std::vector<std::pair<std::string, std::string>> hosts = {
        {"default host", mount("")},
        {"4,096 devices", mount(topology(4096))},
        {std::string(
             trimmed(output_of("hcafs status --json -m " + faulty + " | jq '.faults | length'"))) +
             " unrelated faults",
         faulty}};
    for (const Child& daemon : daemons_) output_of(fmt::format("taskset -apc 0 {}", daemon.pid()));
    std::vector<Contender> contenders;
    contenders.reserve(hosts.size());
    for (const auto& [name, root] : hosts)
      contenders.push_back({name, reader("taskset -c 0 ", root + kCounter)});
    contest("Open, read, close by host; one core", "µs", contenders, 21);
  }

  void starts() {
    const auto first_read = [&](const std::string& options) {
      return [this, options] {
        const std::string folder = new_folder();
        const double time =
            wall_time(fmt::format("hcafs mount {0} {1}; read < {1}{2}", options, folder, kCounter));
        output_of("hcafs unmount " + folder);
        return time;
      };
    };
    contest("Start to first read", "ms",
            {{"default host", first_read("")}, {"4,096 devices", first_read(topology(4096))}}, 21);
    contest("Memory after the first read", "MiB",
            {{"default host", [&] { return memory_after("", "cat $m" + std::string(kCounter)); }},
             {"4,096 devices",
              [&] { return memory_after(topology(4096), "cat $m" + std::string(kCounter)); }}},
            3);
    const std::string mocked =
        "TMPDIR=" + temp_.path() + " umockdev-run" + umockdev_options(exported(256)) + " -- true";
    contest("Running `true` on 256 devices", "ms",
            {{"hcafs run", [&] { return wall_time("hcafs run " + topology(256) + " -- true"); }},
             {"umockdev-run", [&] { return wall_time(mocked); }}},
            5);
  }

  void launches() {
    const std::string host =
        start(std::string(kStaticProgram) + " mount -f --preset gpu-node", "/control");
    const auto timed = [](const std::string& script) {
      return [script] { return wall_time(script); };
    };
    contest(
        "Running `true`", "ms",
        {{"static hcafs run", timed(fmt::format("{} run -- true", kStaticProgram))},
         {"static hcafs exec", timed(fmt::format("{} exec -m {} -- true", kStaticProgram, host))}},
        41);
    contest("A fresh gpu-node", "ms",
            {{"restore", timed(fmt::format("echo restore > {}/control", host))},
             {"static hcafs run",
              timed(fmt::format("{} run --preset gpu-node -- true", kStaticProgram))}},
            41);
  }

  void scaling() {
    const std::string walk = "grep -rs '' $m/sys | wc -l";
    const std::string dump =
        "hcafs ctl -m $m qp create mlx5_0/1 count=$((n * 100)); hcafs dump -m $m --raw mlx5_0 "
        "SND_BUFF num_of_obj1=all num_of_obj2=all | wc -c";
    for (const auto& [name, work] : std::vector<std::pair<std::string, std::string>>{
             {"Full walk", walk},
             {"Scrape", ""},
             {"Capture", "hcafs capture --from $m"},
             {"Netlink dumps",
              "hcafs exec -m $m -- sh -c 'for n in 1 2 3 4 5; do rdma statistic; rdma link; ip -s "
              "link; done'"},
             {"Paste import",
              "for i in $(seq $((n * 10))); do echo link mlx5_$i/1 lid $i sm_lid 1 lmc 0 state "
              "ACTIVE physical_state LINK_UP; done | hcafs capture --from - 2>&1"},
             {"Fabric walk of 50 hosts a device",
              "hcafs run --topology <(echo \"{devices: [connectx-7], fabric: {leaves: $n, spines: "
              "4, hosts_per_leaf: 50}}\") -- ibnetdiscover"},
             {"Audit",
              "hcafs audit --topology <(echo \"devices: [{model: connectx-7, count: $n}]\") --only "
              "'link-*' -- sh -c 'cat /sys/class/infiniband/*/ports/1/state'"},
             {"Dump of 100 QPs a device", dump}}) {
      std::vector<Contender> times;
      std::vector<Contender> memories;
      for (const int count : {10, 100}) {
        const auto peaks = std::make_shared<std::vector<double>>();
        times.push_back({fmt::format("{} devices", count), [this, count, peaks, script = work] {
                           return time_work(count, script, *peaks);
                         }});
        memories.push_back({times.back().name,
                            [peaks] { return *std::max_element(peaks->begin(), peaks->end()); }});
      }
      contest(name, "ms", times, 5);
      contest(name + ": peak memory", "MiB", memories, 1);
    }
    contest(
        "Memory of 100 devices", "MiB",
        {{"at the start", [&] { return memory_after(topology(100), "true"); }},
         {"after a full walk", [&] { return memory_after(topology(100), walk); }},
         {"after the kernel forgets",
          [&] { return memory_after(topology(100), walk + "; mount -i -o remount $m; sleep 2"); }}},
        1);
  }

  void supervisor() {
    const auto calls = [&](const std::string& prefix) {
      return [=, this] {
        return std::stod(output_of("taskset -c 0 " + prefix + program_ + " --calls"));
      };
    };
    contest("send, ioctl and recv on a socket", "µs",
            {{"plain", calls("")}, {"hcafs run", calls("hcafs run -- ")}}, 21);
    for (const auto& [title, command] : std::vector<std::pair<std::string, std::string>>{
             {"ip link",
              "bash -c 'a=${EPOCHREALTIME/.}; for n in {1..20}; do ip link > /dev/null; done; echo "
              "$(((${EPOCHREALTIME/.} - a) / 20))'"},
             {"getaddrinfo", program_ + " --getaddrinfo"},
             {"A UDP datagram, into 2 KiB", program_ + " --udp 2048"},
             {"A UDP datagram, into 64 KiB", program_ + " --udp 65536"},
             {"A new TCP connection", program_ + " --connections"},
             // On two cores, the wake-ups between the server and its client swamp the difference.
             {"A message to a TCP server with 2,000 connections",
              "taskset -c 0 " + program_ + " --echo"}}) {
      const auto under = [](const std::string& whole) {
        return [whole] { return std::stod(output_of(whole)); };
      };
      contest(title, "µs",
              {{"plain", under(command)}, {"hcafs run", under("hcafs run -- " + command)}}, 21);
    }
  }

  void no_fuse() {
    for (const std::string pin : {"0", "0,1"}) {
      const std::string prefix = "taskset -c " + pin + ' ';
      contest("Open, read, close under run; cores " + pin, "µs",
              {{"FUSE", reader(prefix + "hcafs run -- ", kCounter)},
               {"no FUSE", reader(prefix + "hcafs run --no-fuse -- ", kCounter)}},
              11);
      const auto python = [&](const std::string& runner) {
        return [command = prefix + runner +
                          "bash -c 'a=${EPOCHREALTIME/.}; for n in {1..10}; do /usr/bin/python3 -c "
                          "pass; done; echo $(((${EPOCHREALTIME/.} - a) / 10))'"] {
          return std::stod(output_of(command));
        };
      };
      contest("Starting Python; cores " + pin, "µs",
              {{"plain", python("")}, {"no FUSE", python("hcafs run --no-fuse -- ")}}, 11);
    }
  }

  void cluster() { bench_clusters(); }  // NOLINT(*-member-functions-to-static)

  void verbs() { bench_verbs(); }  // NOLINT(*-member-functions-to-static)

  void fabric() { bench_fabrics(); }  // NOLINT(*-member-functions-to-static)

  // NOLINTNEXTLINE(*-member-functions-to-static)
  void audit() {
    const std::string command = fmt::format(
        R"({1} audit --preset gpu-node --probe 'curl -s --noproxy \* 127.0.0.1:{0}/metrics' -- prometheus-node-exporter --web.listen-address=127.0.0.1:{0})",
        free_port(), kStaticProgram);
    contest("Auditing node_exporter on gpu-node", "ms",
            {{"hcafs audit",
              [&] { return milliseconds_for([&] { EXPECT_EQ(shell(command, 300).status, 1); }); }}},
            3);
  }

 private:
  std::string new_folder() {
    std::string folder = temp_ / std::to_string(folders_++);
    mkdir(folder.c_str(), 0755);
    return folder;
  }

  std::string start(const std::string& command, const std::string& file) {
    std::string folder = new_folder();
    daemons_.emplace_back("exec " + command + ' ' + folder);
    if (!eventually([&] { return access((folder + file).c_str(), R_OK) == 0; }))
      throw std::runtime_error("no mount from " + command);
    return folder;
  }
  std::string mount(const std::string& options) {
    return start("hcafs mount -f " + options, "/control");
  }

  std::string topology(int count) {
    return "--topology " +
           temp_.write(
               fmt::format("{}.yaml", count),
               fmt::format(
                   "devices: [{{model: connectx-7, count: {}}}]\nsetup: [traffic mlx5_0/1 tx=25%]",
                   count));
  }

  std::string exported(int count) {
    std::string folder = new_folder();
    output_of("hcafs export " + topology(count) + ' ' + folder, 600);
    return folder;
  }

  // Puts each RDMA device of an export in its own file, since umockdev is far slower with one large
  // file.
  std::string umockdev_options(const std::string& copy) {
    std::string options;
    for (const auto& link : boost::filesystem::directory_iterator(copy + "/sys/class/infiniband")) {
      const std::string device = boost::filesystem::canonical(link).string();
      std::string text = "P: " + device.substr(copy.size() + 4) + "\nE: SUBSYSTEM=infiniband\n";
      for (const auto& [name, value] : snapshot_of(device)) {
        if (value.ends_with('\n') && name != "uevent")
          text += fmt::format("A: {}={}\\n\n", name, trimmed(value));
      }
      options += " -d " + temp_.write(std::to_string(folders_++), text);
    }
    return options;
  }

  // The reader runs as a separate process, so that umockdev can use LD_PRELOAD.
  std::function<double()> reader(const std::string& prefix, const std::string& path) {
    return
        [command = prefix + program_ + " --read " + path] { return std::stod(output_of(command)); };
  }

  double memory_after(const std::string& options, const std::string& script) {
    output_of("m=" + mount(options) + "; " + script, 600);
    const auto memory = static_cast<double>(process_figure(daemons_.back().pid(), "VmRSS"));
    daemons_.pop_back();
    return memory / 1024;
  }

  // The peak RSS is that of the daemon or of the client, whichever is higher.
  double time_work(int count, const std::string& script, std::vector<double>& peaks) {
    const std::string root = mount(topology(count));
    const std::string noted = temp_.write("peak", "0");
    const double time =
        script.empty() ? milliseconds_for([&] { scrape("", "--path.sysfs=" + root + "/sys"); })
                       : wall_time(fmt::format("m={} n={} /usr/bin/time -f %M -o {} bash -c {}",
                                               root, count, noted, shell_quoted(script)));
    peaks.push_back(std::max(static_cast<double>(process_figure(daemons_.back().pid(), "VmHWM")),
                             std::stod(*read_file(noted))) /
                    1024);
    daemons_.pop_back();
    return time;
  }

  TempDir temp_;
  std::deque<Child> daemons_;
  std::string program_ = boost::filesystem::read_symlink("/proc/self/exe").string();
  int folders_ = 0;
};

void run_bench(const std::vector<std::string>& words) {
  if (words.size() == 2 && words[0] == "--read")
    return fmt::print("{}\n", time_calls([&] { open_read_close(words[1]); }));
  if (words.size() == 2 && words[0] == "--bare") return serve_bare(words[1]);
  if (words == std::vector<std::string>{"--getaddrinfo"}) return time_getaddrinfo();
  if (words.size() == 2 && words[0] == "--udp") return time_datagrams(std::stoul(words[1]));
  if (words == std::vector<std::string>{"--connections"}) return time_connections();
  if (words == std::vector<std::string>{"--echo"}) return time_echo_server();
  if (words.size() == 2 && words[0] == "--queue-pairs")
    return time_queue_pairs(std::stoul(words[1]));
  if (words.size() == 2 && words[0] == "--idle-contexts")
    return hold_idle_contexts(std::stoul(words[1]));
  if (words == std::vector<std::string>{"--calls"}) {
    std::array<int, 2> sockets{};
    socketpair(AF_UNIX, SOCK_DGRAM, 0, sockets.data());
    return fmt::print("{}\n", time_calls([&] { unrelated_calls(sockets); }));
  }
  static constexpr Word<void (Bench::*)()> kParts[] = {
      {"reads", &Bench::reads},     {"sizes", &Bench::sizes},
      {"starts", &Bench::starts},   {"launches", &Bench::launches},
      {"scaling", &Bench::scaling}, {"supervisor", &Bench::supervisor},
      {"audit", &Bench::audit},     {"fabric", &Bench::fabric},
      {"cluster", &Bench::cluster}, {"verbs", &Bench::verbs},
      {"no-fuse", &Bench::no_fuse}};
  for (const auto& [name, part] : kParts) {
    if (words.empty() || std::find(words.begin(), words.end(), name) != words.end())
      (Bench().*part)();
  }
}

}  // namespace
}  // namespace hcafs::test

int main(int count, char** words) {
  try {
    hcafs::test::run_bench({words + 1, words + count});
    return 0;
  } catch (const std::exception& error) {
    static_cast<void>(fprintf(stderr, "bench: %s\n", error.what()));
    return 1;
  }
}
