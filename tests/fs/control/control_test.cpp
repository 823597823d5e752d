#include "fs/control/completion.h"
#include "tests/support/in_process.h"

namespace hcafs::test {
namespace {

class ControlTest : public TreeTest {
 protected:
  void SetUp() override { load(); }

  [[nodiscard]] std::string link_of(const std::string& device) const {
    return read(device + "/ports/1/state") + read(device + "/ports/1/phys_state") +
           read(device + "/ports/1/rate");
  }
  [[nodiscard]] std::uint64_t bytes_sent_in(const std::string& time) const {
    const std::uint64_t before = number("mlx5_0/ports/1/counters/port_xmit_data");
    ctl("clock advance " + time);
    return 4 * (number("mlx5_0/ports/1/counters/port_xmit_data") - before);
  }
};

TEST_F(ControlTest, ALinkGoesDownWithAllItsConsequences) {
  ctl("link */1 down");
  EXPECT_EQ(link_of("mlx5_0"), "1: DOWN\n2: Polling\n10 Gb/sec (4X SDR)\n");
  EXPECT_EQ(link_of("mlx5_1"), "1: DOWN\n3: Disabled\n40 Gb/sec (4X QDR)\n");
  EXPECT_EQ(read("/sys/class/net/ens0np0/carrier") + read("/sys/class/net/ib0/operstate"),
            "0\ndown\n");
  EXPECT_EQ(number("mlx5_0/ports/1/counters/link_downed"), 1U);
  EXPECT_EQ(bytes_sent_in("1s"), 0U);
  ctl("link mlx5_1/1 disabled");
  EXPECT_EQ(read("/sys/class/net/ens0np0/carrier"), "<EINVAL>");
  ctl("link mlx5_0/1 up");
  EXPECT_EQ(bytes_sent_in("1s"), 12'500'000'000U);
  EXPECT_THAT(read("/events"), EndsWith("1.000000 mlx5_0/1 link init\n1.000000 mlx5_0/1 link "
                                        "armed\n1.000000 mlx5_0/1 link up\n"));
}

TEST_F(ControlTest, TrainingPassesEachStateUnlessItIsCalledOff) {
  ctl("link mlx5_0/1 disabled");
  ctl("link mlx5_0/1 up takes=3s");
  for (const char* state : {"1: DOWN\n2: Polling", "2: INIT\n5: LinkUp", "3: ARMED", "4: ACTIVE"}) {
    EXPECT_THAT(link_of("mlx5_0"), StartsWith(state));
    ctl("clock advance 1s");
  }
  for (const char* line : {"link mlx5_0/1 down", "link mlx5_0/1 up takes=3s", "link mlx5_0/1 down",
                           "clock advance 5s"})
    ctl(line);
  EXPECT_THAT(link_of("mlx5_0"), StartsWith("1: DOWN"));
}

TEST_F(ControlTest, TrafficIsExactAndCappedByTheLink) {
  EXPECT_EQ(bytes_sent_in("1h"), 3600 * 12'500'000'000U);
  EXPECT_THAT(ctl("rate mlx5_0/1 1X EDR"), HasSubstr("capped at the link's 25 Gb/s"));
  EXPECT_EQ(bytes_sent_in("1s"), 3'125'000'000U);
  ctl("traffic mlx5_0/1 tx=8Gb/s shape=bursty period=10s duty=20%");
  EXPECT_EQ(bytes_sent_in("2s"), 2'000'000'000U);
  EXPECT_EQ(bytes_sent_in("8s"), 0U);
}

TEST_F(ControlTest, AdvancingRunsScheduledLinesOnTheWay) {
  load(preset("default"),
       "at 10s every 30s until 50s link mlx5_0/1 down\nat 20s every 30s link mlx5_0/1 up");
  EXPECT_EQ(bytes_sent_in("100s"), 80 * 12'500'000'000U);
  EXPECT_EQ(number("mlx5_0/ports/1/counters/link_downed"), 2U);
  EXPECT_EQ(ctl("schedule"), "110.000000 at 20s every 30s link mlx5_0/1 up\n");
  EXPECT_THAT(refusal("clock advance 100d"),
              StartsWith("<E2BIG> that would run more than the limit"));
}

TEST_F(ControlTest, CountersGoOnFromWhereTheyAreSet) {
  const std::string counter = "mlx5_0/ports/1/hw_counters/out_of_buffer";
  for (const auto& [line, value] : {std::pair("set 5", 5U), {"add 2", 7}, {"rate 30/min", 7}}) {
    ctl("counter " + counter + ' ' + line);
    EXPECT_EQ(number(counter), value);
  }
  ctl("clock advance 10s");
  EXPECT_EQ(number(counter), 12U);
  ctl("counter mlx5_0/ports/1/*counters/* reset");
  EXPECT_EQ(number(counter) + number("mlx5_0/ports/1/counters/port_rcv_data"), 0U);
}

TEST_F(ControlTest, ARefusedLineChangesNothing) {
  const Snapshot before = snapshot("/");
  for (const auto& [line, reason] : std::vector<std::pair<std::string, std::string>>{
           {"lnik mlx5_0/1 up", "<EINVAL> unknown command \"lnik\"; did you mean \"link\"?"},
           {"link mlx5_0/2 down", "<ENOENT> no port matches"},
           {"link mlx9*/1 down", "<ENOENT> unknown device"},
           {"link */1 init", "<EINVAL> mlx5_1/1 is not InfiniBand"},
           {"link mlx5_0/1 down now", "<EINVAL> unexpected word"},
           {"rate mlx5_0/1 5X", "<EINVAL> impossible rate"},
           {"traffic mlx5_0/1 tx=1Gb/s rx=5G", "<EINVAL> rx: \"5G\" is ambiguous"},
           {"traffic mlx5_0/1 tz=1Gb/s", "<EINVAL> unknown option"},
           {"counter mlx5_0/ports/1/counters/* set 16",
            "<EINVAL> excessive_buffer_overrun_errors has 4 bits"},
           {"counter mlx5_0/fw_ver add 1", "<EINVAL> \"mlx5_0/fw_ver\" is not a counter"},
           {"address */1 add 192.0.2.10", "<EEXIST> mlx5_1/1: the port has 192.0.2.10 already"},
           {"address mlx5_1/1 add 192.0.2.10",
            "<EEXIST> mlx5_1/1: the port has 192.0.2.10 already"},
           {"address mlx5_1/1 add 192.0.2.7 slot=3", "<EBUSY> mlx5_1/1: slot 3 is in use"},
           {"fault mlx5_0/nothing hang", "<ENOENT> nothing matches"},
           {"fault /control hang", "<EPERM> a fault on /control could not be cleared"},
           {"fault mlx5_0/fw_ver errno=EWHAT", "<EINVAL> errno: unknown errno"},
           {"fault mlx5_0/fw_ver text=\"a", "<EINVAL> a quote"},
           {"clock advance 5", "<EINVAL> \"5\" is not a time"},
           {"at 1s clock advance 1s", "<EINVAL> clock advance cannot be scheduled"},
           {"rename mlx5_0 mlx5_1", "<EEXIST> the name \"mlx5_1\" is taken"},
           {"plug efa name=mlx5_0", "<EEXIST> duplicate device name"},
           {"reset mlx5_0 empr", "<EINVAL> unknown kind of reset"},
           {"protocol mlx5_0 iwarp", "<EOPNOTSUPP> mlx5_0 is not an E810"},
           {"qp create */1 qpn=0x48", "<EEXIST> mlx5_0: queue pair 0x48"},
           {"error */1 sq_num_rree qp=0x4b", "<EINVAL> sq_num_rree cannot happen"},
           {"lid mlx5_1 9", "<EOPNOTSUPP> mlx5_1/1 is not InfiniBand"},
           {"lid * 9", "<EINVAL> \"*\" matches 2 ports"},
           {"lid mlx5_0 0xc000",
            "<EINVAL> the LID: \"0xc000\" is not a whole number from 1 to 49151"},
           {"pkey * add 0x8001", "<EOPNOTSUPP> mlx5_1/1 is not InfiniBand"},
           {"pkey mlx5_0 add 0xffff", "<EEXIST> mlx5_0/1 has the P_Key 0xffff already"},
           {"pkey mlx5_0 del 0x8001", "<ENOENT> mlx5_0/1 has no P_Key 0x8001"},
           {"pkey mlx5_0 add 0x8000", "<EINVAL> 0x8000 is the invalid P_Key"},
           {"sm restart", "<EINVAL> unknown sm command"},
           {"netdev * mtu 10000", "<EINVAL> the MTU of ens0np0 is 68 to 9978"},
           {"netdev ib0 rename ens0np0", "<EEXIST> the name \"ens0np0\" is taken"},
           {"netdev ib1 up", "<ENOENT> unknown netdev"},
           {"vfs * 17", "<ERANGE> mlx5_0 has at most 16"},
           {"bind mlx5_0", "<EBUSY> mlx5_0 has a driver already"},
           {"write mlx5_0/fw_ver 1", "<EACCES> \"mlx5_0/fw_ver\" is read-only"},
           {"write */node_desc a", "<EINVAL> \"*/node_desc\" matches 2 paths"},
           {"fault mlx5_0/fw_ver hang on=verbs", "<EINVAL> on=verbs takes a device"},
           {"fault mlx5_0 text=a on=mad", "<EINVAL> text= acts on reads only"},
           {std::string(65537, ' '), "<E2BIG> a line is longer"}}) {
    EXPECT_THAT(refusal(line), StartsWith(reason));
  }
  EXPECT_EQ(refusal(std::string(65536, ' ')), "");
  Snapshot after = snapshot("/");
  EXPECT_EQ(differences(before, after), "");
}

TEST_F(ControlTest, OneSeedGivesOneTreeAndAnotherAnother) {
  const auto tree_of = [&](std::uint64_t seed) {
    load(preset("gpu-node"),
         "fault mlx5_0/ports/1/counters/* errno=EIO chance=0.5\nevery 7s error mlx5_1/1 "
         "rnr_sent\nclock advance 61500ms",
         seed);
    return snapshot("/sys");
  };
  const Snapshot first = tree_of(7);
  EXPECT_EQ(differences(first, tree_of(7)), "");
  EXPECT_NE(differences(first, tree_of(8)), "");
}

TEST_F(ControlTest, FaultsCountTheirHits) {
  const auto reads = [&](int count) {
    std::string all;
    for (int at = 0; at < count; ++at) all += read("mlx5_0/ports/1/lid");
    return all;
  };
  ctl("fault mlx5_0/ports/1/lid errno=EIO after=1 times=2");
  EXPECT_EQ(reads(4), "0x2\n<EIO><EIO>0x2\n");
  ctl("fault mlx5_0/ports/1/lid errno=EIO chance=10%");
  EXPECT_NEAR(static_cast<double>(occurrences(reads(2000), "<EIO>")), 200, 50);
  ctl("fault mlx5_0 clear");
  EXPECT_EQ(occurrences(reads(100), "<"), 0U);
}

TEST_F(ControlTest, AQueryFaultHitsOnlyReadsThatAskTheHardware) {
  const std::string directory = "mlx5_0/ports/1/hw_counters";
  ctl("fault " + directory + " on=query errno=ETIMEDOUT");
  EXPECT_EQ(read(directory + "/out_of_buffer"), "<ETIMEDOUT>");
  EXPECT_EQ(read(directory + "/lifespan") + read("mlx5_0/ib_stats/num_baddb"), "10\n0\n");
  ctl("fault " + directory + " partial");
  ctl("clock advance 1s");
  const std::uint64_t first = number(directory + "/rx_write_requests");
  ctl("clock advance 1ms");
  EXPECT_GT(number(directory + "/rx_write_requests"), first);
}

TEST_F(ControlTest, UsersTextIsOneFieldOfAnEvent) {
  EXPECT_EQ(write("mlx5_0/node_desc", "a \"b\"\nc\xff"), "");
  EXPECT_THAT(read("/events"), EndsWith(R"(0.000000 mlx5_0 node_desc "a \"b\"\nc\xff")"
                                        "\n"));
}

TEST_F(ControlTest, EachRowFeedsTheHelpTheCompletionAndTheManual) {
  const std::string help = ctl("help");
  const std::string manual = *read_file(HCAFS_SOURCE_DIR "/man/hcafs-control.5.md");
  for (const fs::Command& command : fs::all_commands()) {
    std::vector<std::string> words = split(command.name, ' ');
    const std::string last = words.back();
    words.pop_back();
    EXPECT_THAT(help, HasSubstr(command.summary));
    EXPECT_THAT(fs::words_after(words), Contains(last));
    EXPECT_THAT(manual, HasSubstr(fmt::format("\n**{}**", command.name)));
  }
}

}  // namespace
}  // namespace hcafs::test
