#include <rapidcheck.h>

#include <map>
#include <nlohmann/json.hpp>

#include "tests/support/in_process.h"
#include "tests/support/port_queries.h"
#include "tests/support/rounds.h"

namespace hcafs::test {
namespace {

// Random commands and clock steps. After each, all views of a port must tell the same story.
class AgreementTest : public TreeTest {
 protected:
  static std::string random_command() {
    const auto one_of = [](const std::vector<std::string>& choices) {
      return *rc::gen::elementOf(choices);
    };
    const std::string port = one_of({"ca00:01:00.0", "ca00:02:00.0", "*"});
    return one_of(
        {"link " + port + one_of({" up", " up takes=2s", " down", " disabled", " init"}),
         "rate " + port + one_of({" 1X SDR", " 2X HDR", " 4X NDR"}),
         "traffic " + port + one_of({" tx=7Gb/s", " rx=100% size=64", " tx=900Gb/s rx=3b/s"}) +
             one_of({"", " shape=bursty jitter=50%", " shape=periodic period=3ms"}),
         "clock advance " + one_of({"1ns", "7ms", "1500ms", "2h"}), "clock advance 20ms",
         "error " + port + one_of({" rnr_sent rate=9/s", " retry_exceeded count=3"}),
         "reset " + port + one_of({"", " globr takes=1s"}),
         "lid ca00:01:00.0 " + one_of({"9", "300"}), "sm " + one_of({"up", "down", "lid 7"}),
         "netdev " + one_of({"ib0", "ens0np0"}) + one_of({" up", " up", " down", " mtu 4000"}),
         one_of({"vfs " + port + " 1", "vfs " + port + " 0", "unbind " + port, "bind " + port}),
         "rename " + port + one_of({" a", " b", " mlx5_0"}),
         one_of({"unplug " + port, "plug connectx-6", "plug connectx-6dx"})});
  }

  // Each fact that MADs, verbs or netlink give must be the one in sysfs.
  void check_other_surfaces(const std::string& name) const {
    const hw::DevicePort port{simulation_->host().inventory().device(name), 1};
    const bool is_infiniband = read(name + "/ports/1/link_layer") == "InfiniBand\n";
    const PortFacts by_mad = is_infiniband ? ask_by_mad(simulation_->fabric(), port) : PortFacts();
    for (const PortFacts& facts :
         {by_mad, ask_by_verbs(port), ask_by_netlink(simulation_->host(), port)}) {
      for (const auto& [file, value] : facts) {
        RC_LOG() << name << ' ' << file << '\n';
        const std::string path = fmt::format("{}/ports/1/{}", name, file);
        const std::string text = read(path);
        RC_ASSERT(value ==
                  (file == "rate" ? std::stoull(text.substr(text.find('(') + 1)) : number(path)));
      }
    }
  }

  void check_port(const nlohmann::json& device) {
    const nlohmann::json& port = device.at("ports").at(0);
    const std::string name = device.at("name");
    const std::string directory = name + "/ports/1/";
    const std::string netdev = name + "/device/net/" + port.at("netdev").get<std::string>();
    RC_ASSERT(read(directory + "state").substr(3) == port.at("state").get<std::string>() + '\n');
    RC_ASSERT((read(netdev + "/operstate") == "up\n") ==
              (port.at("state") == "ACTIVE" && read(netdev + "/flags") == "0x1003\n"));

    RC_ASSERT(port.at("state") == "ACTIVE" || port.at("tx_bits_per_second") == 0);
    RC_ASSERT(port.at("tx_bits_per_second").get<double>() <=
              1e9 * std::stod(read(directory + "rate")));
    RC_ASSERT(number(directory + "counters/port_xmit_data") ==
              port.at("tx_bytes").get<std::uint64_t>() / 4);
    RC_ASSERT(number(directory + "counters/port_rcv_packets") ==
              number(directory + "counters/unicast_rcv_packets"));
    // An Ethernet netdev outlasts a reset.
    RC_ASSERT(number(netdev + "/statistics/rx_bytes") >= port.at("rx_bytes").get<std::uint64_t>());
    RC_ASSERT(read("/sys/class/infiniband_verbs/" + list(name + "/device/infiniband_verbs").at(0) +
                   "/ibdev") == name + '\n');
    for (const char* counter : {"counters/port_xmit_data", "counters/port_rcv_packets",
                                "counters/link_downed", "hw_counters/out_of_buffer", "stats/p1"}) {
      std::uint64_t& last = last_[(*find(directory + counter))->key];
      RC_ASSERT(number(directory + counter) >= last);
      last = number(directory + counter);
    }
    ctl("clock pause");
    check_other_surfaces(name);
    RC_ASSERT(number(directory + "hw_counters/rx_write_requests") ==
              number(directory + "counters/port_rcv_packets") % (1ULL << 32));
    RC_ASSERT(number(directory + "hw_counters/out_of_buffer") ==
              number(name + "/ib_stats/rq_num_rnr"));
  }

  // By inode, so that a device that comes back starts afresh.
  std::map<std::uint64_t, std::uint64_t> last_;
};

TEST_F(AgreementTest, ViewsAgreeAndNoCounterRunsBackwards) {
  for (int round = 0; round < rounds(1); ++round) {
    EXPECT_TRUE(rc::check([&] {
      load(preset("default"), "", static_cast<std::uint64_t>(round));
      for (int step = 0; step < 25 + round; ++step) {
        const std::string command = random_command();
        RC_LOG() << command << ' ' << refusal(command) << '\n';
        const auto status = nlohmann::json::parse(read("/debug/status.json"));
        RC_ASSERT(status.at("devices").size() == list("").size());
        for (const auto& device : status.at("devices")) check_port(device);
      }
    }));
  }
}

}  // namespace
}  // namespace hcafs::test
