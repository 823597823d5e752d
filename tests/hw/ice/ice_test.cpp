#include <tuple>

#include "tests/support/in_process.h"

namespace hcafs::test {
namespace {

class IceTest : public TreeTest {
 protected:
  void SetUp() override { load("devices: [{model: e810, functions: 2, pci: '3b:00.0'}]"); }

  [[nodiscard]] std::string state(const std::string& names) const {
    std::vector<std::string> values;
    for (const std::string& name : split(names, ' '))
      values.emplace_back(trimmed(read("/debug/0000:3b:00.0/" + name)));
    return join(values, " ");
  }
  [[nodiscard]] std::string on_the_bus() const {
    return join(list("/sys/bus/auxiliary/devices"), " ") + " | " + join(list(""), " ");
  }
};

TEST_F(IceTest, TheRdmaDeviceExistsBecauseTheProbeRan) {
  EXPECT_EQ(on_the_bus(), "ice.roce.1 ice.roce.2 | irdma0 irdma1");
  EXPECT_EQ(state("aux_id rdma_vectors filter irdma_bound"), "1 20 on 1");
  EXPECT_EQ(write("/sys/bus/auxiliary/drivers/irdma/unbind", "ice.roce.1\n"), "");
  EXPECT_EQ(on_the_bus(), "ice.roce.1 ice.roce.2 | irdma1");
  EXPECT_THAT(ctl("ice event 3b:00.0 mtu"), HasSubstr("dropped"));
  ctl("ice deinit 3b:00.0");
  EXPECT_EQ(state("aux_id rdma_vectors filter"), "0 0 off");
  EXPECT_EQ(list("/sys/bus/pci/devices/0000:3b:00.0/msi_irqs").size(), 16U);
  ctl("ice init 3b:00.0");
  EXPECT_THAT(refusal("ice plug irdma0"), StartsWith("<EEXIST> the auxiliary device is plugged"));
}

TEST_F(IceTest, EachStepCanFailLeakNothingAndBeRetried) {
  for (const std::string step :
       {"id", "vectors", "allocate", "add", "control", "runtime", "register"}) {
    const bool is_ices = step == "id" || step == "vectors" || step.starts_with('a');
    ctl("ice deinit 3b:00.0");
    ctl("ice fault 3b:00.0 " + step + " times=1");
    EXPECT_EQ(refusal("ice init 3b:00.0").starts_with("<ENOMEM> step " + step + " failed"), is_ices)
        << step;
    EXPECT_EQ(on_the_bus(), is_ices ? "ice.roce.2 | irdma1" : "ice.roce.1 ice.roce.2 | irdma1")
        << step;
    EXPECT_EQ(state("aux_id rdma_vectors filter irdma_bound"), is_ices ? "0 0 off 0" : "1 20 off 0")
        << step;
    EXPECT_THAT(list("/dev/infiniband"),
                ElementsAre("by-ibdev", "by-path", "rdma_cm", "umad1", "uverbs1"));
    EXPECT_THAT(read("/events"), HasSubstr("step " + step + " failed"));
    EXPECT_EQ(is_ices ? refusal("ice init 3b:00.0")
                      : write("/sys/bus/auxiliary/drivers/irdma/bind", "ice.roce.1"),
              "");
    EXPECT_EQ(on_the_bus(), "ice.roce.1 ice.roce.2 | irdma0 irdma1");
  }
}

TEST_F(IceTest, TheProbeOutlivesAFailedFilter) {
  for (const char* line : {"ice deinit 3b:00.0", "ice fault 3b:00.0 filter", "ice init 3b:00.0"})
    ctl(line);
  EXPECT_EQ(on_the_bus(), "ice.roce.1 ice.roce.2 | irdma0 irdma1");
  EXPECT_EQ(state("filter irdma_bound"), "off 1");
  EXPECT_THAT(read("/events"), HasSubstr("step filter failed"));
}

TEST_F(IceTest, IwarpOutlastsAResetButNotANewInit) {
  load("devices: [{model: e810, protocol: iwarp, pci: '3b:00.0'}]");
  ctl("reset irdma0 takes=1s");
  ctl("clock advance 1s");
  EXPECT_EQ(on_the_bus(), "ice.iwarp.1 | irdma0");
  ctl("ice deinit 3b:00.0");
  ctl("ice init 3b:00.0");
  EXPECT_EQ(on_the_bus() + read("irdma0/node_type"), "ice.roce.1 | irdma01: CA\n");
  for (const char* line : {"protocol irdma0 iwarp", "unbind 3b:00.0", "bind 3b:00.0"}) ctl(line);
  EXPECT_EQ(on_the_bus(), "ice.roce.1 | irdma0");
}

TEST_F(IceTest, DeinitDoesNothingWhileRdmaIsOff) {
  ctl("ice rdma 3b:00.0 off");
  ctl("ice deinit 3b:00.0");
  EXPECT_EQ(state("aux_id rdma_vectors"), "1 20");
  ctl("unplug 3b:00.0");
  ctl("plug e810");
  EXPECT_EQ(on_the_bus(), "ice.roce.1 ice.roce.2 | irdma0 irdma1");
}

TEST_F(IceTest, InitTakesFewerVectorsThanItWants) {
  load("devices: [{model: e810, pci: {address: '3b:00.0', vectors: 12}}]");
  EXPECT_EQ(state("rdma_vectors irdma_bound"), "8 1");
}

TEST_F(IceTest, TheProtocolDecidesTypeGidsAndKeys) {
  ctl("address irdma0/1 add 192.0.2.1");
  const Snapshot roce = snapshot("irdma0");
  ctl("protocol irdma0 iwarp");
  EXPECT_EQ(on_the_bus(), "ice.iwarp.1 ice.roce.2 | irdma0 irdma1");
  EXPECT_EQ(read("irdma0/node_type") + read("irdma0/ports/1/pkeys"), "4: RNIC\n<ENOENT>");
  EXPECT_THAT(list("irdma0/ports/1/gids"), ElementsAre("0"));
  ctl("protocol irdma0 roce");
  EXPECT_EQ(differences(roce, snapshot("irdma0")), "");
}

TEST_F(IceTest, EventsReachTheDriver) {
  EXPECT_EQ(write("/sys/class/net/ens0f0/mtu", "9000\n"), "");
  EXPECT_EQ(write("/sys/class/net/ens0f0/mtu", "9703\n"), "<EINVAL>");
  EXPECT_EQ(state("irdma_mtu irdma_events"), "9000 1");
  ctl("qset add irdma0");
  ctl("qos irdma0 up2tc=0,1,1 rel_bw=30,70 pfc_mode=dscp dscp_map=2:1");
  EXPECT_EQ(state("num_tc irdma_num_tc irdma_tc_change rel_bw pfc_mode qsets"),
            "2 2 0 30,70,0,0,0,0,0,0 dscp teid tc handle vport");
  EXPECT_THAT(refusal("qos irdma0 rel_bw=30,60"),
              StartsWith("<EINVAL> rel_bw of the 2 traffic classes"));
  ctl("ice event irdma0 critical engine=0x1024d");
  EXPECT_THAT(read("/events"), Not(HasSubstr("reset")));
  ctl("ice event irdma0 critical");
  EXPECT_THAT(read("/events"),
              AllOf(HasSubstr("irdma0 reset pfr"), EndsWith("irdma0 reset done\n")));
}

TEST_F(IceTest, QsetsAndTheFilterKeepTheDriversErrnos) {
  EXPECT_EQ(ctl("qset add irdma0 tc=0 handle=7"), "teid=0x100\n");
  EXPECT_EQ(state("qsets"), "teid tc handle vport\n0x100 0 7 6");
  for (const auto& [line, reason] :
       {std::pair("qset add irdma0 tc=1", "traffic class 1 is not in use"),
        {"qset add irdma0 tc=8", "traffic class 8 is not in use"},
        {"qset del irdma0 teid=0x100 vport=9", "unknown VSI 9"},
        {"ice filter irdma0 off vsi=9", "unknown VSI 9"}})
    EXPECT_THAT(refusal(line), StartsWith(fmt::format("<EINVAL> {}", reason)));
  ctl("qset del irdma0 teid=0x100");
  EXPECT_EQ(state("qsets"), "teid tc handle vport");
  for (int at = 0; at < 1024; ++at) ctl("qset add irdma0");
  EXPECT_THAT(refusal("qset add irdma0"), StartsWith("<ENOMEM> a function has at most 1024"));
  ctl("ice rdma irdma0 off");
  EXPECT_EQ(refusal("qset add 3b:00.0"), "<EINVAL> RDMA is off on this function");
}

TEST_F(IceTest, EachKindOfResetHasItsScope) {
  for (const auto& [kind, left, carrier] : {std::tuple("pfr", "ice.roce.2 | irdma1", "1\n"),
                                            {"corer", " | ", "1\n"},
                                            {"globr", " | ", "0\n"}}) {
    ctl(fmt::format("reset irdma0 {} takes=3s", kind));
    EXPECT_EQ(on_the_bus(), left);
    EXPECT_EQ(read("/sys/class/net/ens1f0/carrier"), carrier);
    EXPECT_THAT(refusal("reset 3b:00.0"), StartsWith("<EBUSY> 0000:3b:00.0 is being reset"));
    ctl("clock advance 3s");
    EXPECT_EQ(on_the_bus() + read("/sys/class/net/ens1f0/carrier"),
              "ice.roce.1 ice.roce.2 | irdma0 irdma11\n");
  }
}

}  // namespace
}  // namespace hcafs::test
