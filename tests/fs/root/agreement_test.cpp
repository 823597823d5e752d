#include <rapidcheck.h>

#include <map>
#include <nlohmann/json.hpp>

#include "tests/support/in_process.h"
#include "tests/support/port_queries.h"
#include "tests/support/rounds.h"

namespace hcafs::test {
namespace {

// An InfiniBand card, a RoCE card, and a bond over the two functions of a third card.
constexpr const char* kHost = R"(
devices:
  - {model: connectx-7, pci: "10:00.0", infiniband: {pkey_table: 4}}
  - {model: connectx-6dx, pci: "20:00.0"}
  - {model: connectx-6dx, pci: "30:00.0", functions: 2, bond: bond0}
)";

std::string pick(const std::vector<std::string>& choices) {
  return choices.empty() ? "none" : *rc::gen::elementOf(choices);
}

// Fails with the name of the surface, and of the fact that it has wrong.
template <typename Value, typename Expected>
void expect_same(std::string_view surface, std::string_view fact, const Value& value,
                 const Expected& expected) {
  if (value != expected)
    RC_FAIL(fmt::format("{} gives {} for {}, but sysfs gives {}", surface, value, fact, expected));
}

// Runs random commands. After each one, every surface must say what sysfs says.
class AgreementTest : public TreeTest {
 protected:
  // The names come from the host as it is, so that most commands are accepted.
  [[nodiscard]] std::string random_command() const {
    const std::string device = pick(list(""));
    const std::string netdev = pick(list("/sys/class/net"));
    const std::string cable = pick({device, netdev, "*"});
    const std::string card = pick({"10:00.0", "20:00.0", "30:00.1"});
    const std::string link = pick({" up", " up", " up takes=2s", " down", " disabled"});
    const std::string rate = pick({" 1X SDR", " 2X HDR", " 4X NDR"});
    const std::string traffic =
        pick({" tx=7Gb/s", " rx=100% size=64", " tx=900Gb/s rx=3b/s"}) +
        pick({"", " shape=bursty jitter=50%", " shape=periodic period=3ms"});
    const bool has_child = static_cast<bool>(find("/sys/class/net/child"));
    const bool is_bound = static_cast<bool>(find("/sys/bus/pci/devices/0000:" + card + "/driver"));
    return pick({"link " + cable + link, "link " + netdev + link, "link 10:00.0 init",
                 "rate " + cable + rate, "traffic " + cable + traffic,
                 pick({"link lid:1/1" + link, "rate lid:1/1" + rate, "traffic lid:1/1" + traffic}),
                 "clock advance " + pick({"1ns", "7ms", "1500ms", "2h"}), "clock advance 20ms",
                 "error " + device + pick({" rnr_sent rate=9/s", " retry_exceeded count=3"}),
                 "reset " + device + pick({"", " globr takes=1s"}),
                 pick({"lid 10:00.0 9", "lid 10:00.0 300", "sm up", "sm down", "sm lid 7"}),
                 "netdev " + netdev + pick({" up", " up", " down", " mtu 1400"}),
                 has_child ? pick({"child ib0 del 0x8001", "pkey 10:00.0 add 0x8001"})
                           : "child ib0 add 0x8001 name=child",
                 pick({"vfs " + card + " 1", "vfs " + card + " 0",
                       (is_bound ? "unbind " : "bind ") + card}),
                 pick({"rename " + device + pick({" a", " b"}),
                       "module " + netdev + pick({" out", " in"})}),
                 "bond " + pick({"30:00.0", "30:00.1", "30:00.1"}) + pick({" leave", " join"}),
                 pick({"unplug " + device, "plug connectx-6", "plug connectx-6dx"})});
  }

  void check_facts(std::string_view surface, const std::string& directory, const PortFacts& facts) {
    for (const auto& [file, value] : facts) {
      const std::string text = read(directory + file);
      ++facts_checked_[std::string(surface)];
      expect_same(surface, directory + file, value,
                  std::stoull(text.substr(file == "rate" ? text.find('(') + 1 : 0), nullptr, 0));
    }
  }

  void check_status_report(const std::string& directory, const nlohmann::json& port) {
    expect_same("status.json", directory + "state", port.at("state").get<std::string>() + '\n',
                read(directory + "state").substr(3));
    check_facts("status.json", directory,
                {{"counters/port_xmit_data", port.at("tx_bytes").get<std::uint64_t>() / 4}});
    RC_ASSERT(port.at("state") == "ACTIVE" || port.at("tx_bits_per_second") == 0);
  }

  void check_counters(const std::string& name) {
    const std::string directory = name + "/ports/1/";
    for (const char* counter : {"counters/port_xmit_data", "counters/port_rcv_packets",
                                "counters/link_downed", "hw_counters/out_of_buffer", "stats/p1"}) {
      std::uint64_t& last = last_counts_[(*find(directory + counter))->key];
      RC_ASSERT(number(directory + counter) >= last);
      last = number(directory + counter);
    }
    const std::uint64_t received = number(directory + "counters/port_rcv_packets");
    check_facts("another counter", directory,
                {{"counters/unicast_rcv_packets", received},
                 {"hw_counters/rx_write_requests", received % (1ULL << 32)},
                 {"hw_counters/out_of_buffer", number(name + "/ib_stats/rq_num_rnr")}});
  }

  void check_device(const nlohmann::json& device) {
    const std::string name = device.at("name");
    const std::string directory = name + "/ports/1/";
    const hw::DevicePort port{tree().host.inventory().device(name), 1};
    check_status_report(directory, device.at("ports").at(0));
    check_counters(name);
    check_facts("verbs", directory, ask_by_verbs(port));
    check_facts("RDMA netlink", directory, ask_by_netlink(tree().host, port));
    if (read(directory + "link_layer") == "InfiniBand\n")
      check_facts("a MAD", directory, ask_by_mad(simulation_->fabric(), port));
  }

  // mlx5 logs each change of an Ethernet carrier. `log` has the lines of the last command.
  void check_kernel_log(const hw::Netdev& netdev, const std::string& log) {
    const bool has_carrier = read("/sys/class/net/" + netdev.name() + "/carrier") == "1\n";
    const bool had_carrier = std::exchange(
        carriers_.try_emplace({host_index_, netdev.ifindex()}, has_carrier).first->second,
        has_carrier);
    const std::string start = netdev.name() + ": Link ";
    const std::size_t last = log.rfind(start);
    if (netdev.kind() != hw::Netdev::Kind::kEthernet ||
        (last == std::string::npos && had_carrier == has_carrier))
      return;
    ++facts_checked_["the kernel log"];
    expect_same("the kernel log", netdev.name(),
                last == std::string::npos ? "nothing" : log.substr(last + start.size(), 2),
                std::string(has_carrier ? "up" : "do"));
  }

  void check_all() {
    // This expires the counter caches.
    ctl("clock pause");
    const auto status = nlohmann::json::parse(read("/debug/status.json"));
    expect_same("status.json", "the number of devices", status.at("devices").size(),
                list("").size());
    for (const auto& device : status.at("devices")) check_device(device);
    const Journal::Excerpt log = tree().kernel_log.file().read(log_offsets_[host_index_], ~0U);
    log_offsets_[host_index_] = log.offset + log.text.size();
    for (const hw::NetdevPtr& netdev : tree().host.inventory().netdevs()) {
      const std::string directory = "/sys/class/net/" + netdev->name() + '/';
      check_facts("route netlink", directory, ask_by_route_netlink(*netdev));
      check_facts("ethtool", directory, ask_by_ethtool(*netdev));
      check_kernel_log(*netdev, log.text);
      ++netdevs_checked_[netdev->kind()];
    }
  }

  void start_over(const std::string& yaml, int seed) {
    load(yaml, "", static_cast<std::uint64_t>(seed));
    last_counts_.clear();
    carriers_.clear();
    log_offsets_.clear();
    check_all();
  }

  // By inode, so that a device that comes back starts afresh.
  std::map<std::uint64_t, std::uint64_t> last_counts_;
  // By the host and the interface index.
  std::map<std::pair<std::size_t, std::uint32_t>, bool> carriers_;
  // By the host.
  std::map<std::size_t, std::uint64_t> log_offsets_;
  std::map<std::string, int> facts_checked_;
  std::map<hw::Netdev::Kind, int> netdevs_checked_;
};

TEST_F(AgreementTest, AllSurfacesAgreeAndNoCounterRunsBackwards) {
  int commands = 0;
  int accepted = 0;
  for (int round = 0; round < rounds(1); ++round) {
    EXPECT_TRUE(rc::check([&] {
      start_over(kHost, round);
      for (int step = 0; step < 15 + round; ++step, ++commands) {
        const std::string command = random_command();
        const std::string reason = refusal(command);
        RC_LOG() << command << ' ' << reason << '\n';
        accepted += reason.empty() ? 1 : 0;
        check_all();
      }
    }));
  }
  EXPECT_GT(accepted, commands * 3 / 4);
  EXPECT_THAT(facts_checked_, testing::SizeIs(8));
  EXPECT_THAT(netdevs_checked_, testing::SizeIs(4));
}

// The same on three hosts. Each command is typed on one host and may name the port of another.
class ClusterAgreementTest : public AgreementTest {
 protected:
  static constexpr std::size_t kHosts = 3;
  static constexpr const char* kCluster = R"(
fabric: {spines: 2}
hosts:
  - {name: n%d, count: 3, devices: [{model: connectx-7, count: 2}, connectx-6dx]}
)";

  static std::string random_cluster_command() {
    const auto port = [] { return pick({"n1", "n2", "n3"}) + pick({":mlx5_0/1", ":mlx5_1/1"}); };
    const std::string cable = pick({port(), port(), "n2", "n[13]:mlx5_1", "leaf1/2", "spine1/1"});
    return pick({"link " + cable + pick({" up", " up", " up takes=2s", " down"}),
                 "rate " + cable + pick({" 1X SDR", " 4X NDR"}),
                 "traffic " + port() + " tx=7Gb/s to=" + port(),
                 "traffic " + port() + pick({" rx=3Gb/s", " off"}),
                 "clock advance " + pick({"7ms", "1500ms", "2h"}), "clock advance 20ms",
                 "reset " + pick({"n1", "n2", "n3"}) + ":mlx5_0" + pick({"", " globr takes=1s"}),
                 pick({"sm up", "sm up", "sm down", "lid " + port() + " 300"})});
  }

  // What each other host learns by MADs must be what this host's sysfs shows.
  void check_from_peers() {
    const std::size_t own = host_index_;
    for (const std::string& name : list("")) {
      const std::string directory = name + "/ports/1/";
      if (read(directory + "link_layer") != "InfiniBand\n") continue;
      const bool is_active = read(directory + "state") == "4: ACTIVE\n";
      const auto lid = static_cast<hw::Lid>(number(directory + "lid"));
      hw::Host& peer = simulation_->hosts().enter((own + 1) % kHosts).take()->host;
      const hw::DevicePort from{peer.inventory().device(name), 1};
      if (!from.device || from.status().state != hw::PortState::kActive || lid == 0) continue;
      const PortFacts facts = ask_peer_by_mad(simulation_->fabric(), from, lid);
      // Two ports of one rail share a leaf, so nothing but their own cables lies between them.
      if (is_active) RC_ASSERT(!facts.empty());
      if (read(directory + "state") == "1: DOWN\n") RC_ASSERT(facts.empty());
      check_facts("another host's MAD", directory, facts);
    }
  }
};

TEST_F(ClusterAgreementTest, EveryHostSeesWhatTheOthersShow) {
  int commands = 0;
  int accepted = 0;
  for (int round = 0; round < rounds(1); ++round) {
    EXPECT_TRUE(rc::check([&] {
      host_index_ = 0;
      start_over(kCluster, round);
      for (int step = 0; step < 10 + round; ++step, ++commands) {
        const std::string command = random_cluster_command();
        const std::string reason = refusal(command);
        RC_LOG() << 'n' << host_index_ + 1 << ": " << command << ' ' << reason << '\n';
        accepted += reason.empty() ? 1 : 0;
        host_index_ = *rc::gen::element<std::size_t>(0, 1, 2);
        check_all();
        check_from_peers();
      }
    }));
  }
  EXPECT_GT(accepted, commands * 3 / 4);
  EXPECT_GT(facts_checked_["another host's MAD"], commands);
}

}  // namespace
}  // namespace hcafs::test
