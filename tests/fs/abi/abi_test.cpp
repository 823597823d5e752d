#include <linux/netlink.h>
#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/ib_user_verbs.h>
#include <rdma/rdma_netlink.h>
#include <rdma/rdma_user_ioctl_cmds.h>

#include <array>

#include "fs/abi/netlink_message.h"
#include "fs/abi/rdma_netlink.h"
#include "hw/fabric/mad.h"
#include "tests/support/in_process.h"
#include "tests/support/netlink.h"
#include "tests/support/verbs_memory.h"

namespace hcafs::test {
namespace {

class AbiTest : public TreeTest {
 protected:
  void SetUp() override { load(preset("many-ports")); }

  // The 16-bit status of the reply, or -1 for none.
  int mad_status(char management_class, char method, char attribute, hw::Lid lid = 2) {
    std::string request = {1, management_class, 1, method};
    request.resize(hw::kMadBytes);
    request[17] = attribute;
    const auto arrival = hw::route_mad(
        simulation_->fabric(), {simulation_->host().inventory().device("mlx5_0"), 1}, lid, request);
    if (!arrival) return -1;
    const std::string reply =
        hw::answer_mad(simulation_->fabric(), *arrival, request)(RealTime::max()).value();
    return reply[4] << 8 | reply[5];
  }

  int netlink_errno(unsigned command, const fs::NetlinkAttributes& attributes,
                    bool is_owner = true) {
    const std::string request = fs::netlink_message(
        RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command), NLM_F_REQUEST | NLM_F_ACK, attributes.encoded());
    const auto replies = ask_netlink(simulation_->host(), {1, [=] { return is_owner; }}, request);
    return -from_bytes<int>(replies.back().substr(sizeof(nlmsghdr)));
  }
};

TEST_F(AbiTest, MadsBeyondQueriesAreRefusedAndFarOnesUnanswered) {
  EXPECT_EQ(mad_status(0x04, 0x01, 0x12), 0);
  EXPECT_EQ(mad_status(0x01, 0x02, 0x16), 0x0c);
  EXPECT_EQ(mad_status(0x04, 0x01, 0x36), 0x0c);
  EXPECT_EQ(mad_status(0x04, 0x01, 0x12, 3), 0);
  EXPECT_EQ(mad_status(0x04, 0x01, 0x12, 9999), -1);
}

TEST_F(AbiTest, NetlinkRefusesAsTheKernelDoes) {
  const auto device = [](std::uint32_t index) {
    return fs::NetlinkAttributes().number<std::uint32_t>(RDMA_NLDEV_ATTR_DEV_INDEX, index);
  };
  EXPECT_EQ(netlink_errno(RDMA_NLDEV_CMD_GET, device(1)), 0);
  EXPECT_EQ(netlink_errno(RDMA_NLDEV_CMD_GET, device(2)), EINVAL);
  EXPECT_EQ(netlink_errno(RDMA_NLDEV_CMD_GET,
                          fs::NetlinkAttributes().number<char>(RDMA_NLDEV_ATTR_DEV_INDEX, 0)),
            EINVAL);
  EXPECT_EQ(netlink_errno(RDMA_NLDEV_CMD_NEWLINK, {}), EOPNOTSUPP);
  EXPECT_EQ(netlink_errno(RDMA_NLDEV_CMD_SET, device(0).text(RDMA_NLDEV_ATTR_DEV_NAME, "x"), false),
            EPERM);
  EXPECT_EQ(netlink_errno(RDMA_NLDEV_CMD_SET, device(0).text(RDMA_NLDEV_ATTR_DEV_NAME, "mlx5_1")),
            EEXIST);
  EXPECT_THAT(ask_netlink(simulation_->host(), {}, to_bytes(nlmsghdr{999, 0, NLM_F_REQUEST})),
              IsEmpty());
}

TEST_F(AbiTest, NetlinkSettingsNeedTheOwnerAndValuesThatExist) {
  using Attributes = fs::NetlinkAttributes;
  const auto port = [] {
    return Attributes()
        .number<std::uint32_t>(RDMA_NLDEV_ATTR_DEV_INDEX, 0)
        .number<std::uint32_t>(RDMA_NLDEV_ATTR_PORT_INDEX, 1);
  };
  const auto mode = [](char value) {
    return Attributes().number<char>(RDMA_NLDEV_SYS_ATTR_NETNS_MODE, value);
  };
  EXPECT_EQ(netlink_errno(RDMA_NLDEV_CMD_SYS_SET, mode(0), false), EPERM);
  EXPECT_EQ(netlink_errno(RDMA_NLDEV_CMD_SYS_SET, mode(2)), EINVAL);
  EXPECT_TRUE(simulation_->host().core_settings().shares_devices);
  EXPECT_EQ(netlink_errno(RDMA_NLDEV_CMD_SYS_SET, mode(0)), 0);
  EXPECT_EQ(
      netlink_errno(RDMA_NLDEV_CMD_STAT_SET, port().nested(RDMA_NLDEV_ATTR_STAT_HWCOUNTERS, {})),
      0);
  EXPECT_EQ(netlink_errno(RDMA_NLDEV_CMD_STAT_SET,
                          port().nested(RDMA_NLDEV_ATTR_STAT_HWCOUNTERS, {}), false),
            EPERM);
  for (const std::uint32_t index : {0U, 9999U}) {
    EXPECT_EQ(netlink_errno(RDMA_NLDEV_CMD_STAT_SET,
                            port().nested(RDMA_NLDEV_ATTR_STAT_HWCOUNTERS,
                                          Attributes().number<std::uint32_t>(
                                              RDMA_NLDEV_ATTR_STAT_HWCOUNTER_INDEX, index))),
              EINVAL);
  }
}

TEST_F(AbiTest, NetlinkNamesTheMadAndCmNodes) {
  const auto reply = [&](fs::NetlinkAttributes attributes, std::string_view type) {
    attributes.text(RDMA_NLDEV_ATTR_CHARDEV_TYPE, type);
    const std::string request =
        fs::netlink_message(RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, RDMA_NLDEV_CMD_GET_CHARDEV),
                            NLM_F_REQUEST, attributes.encoded());
    const std::string bytes = ask_netlink(simulation_->host(), {}, request).at(0);
    const fs::NetlinkRequest message{.whole = bytes};
    const auto name = message.text(RDMA_NLDEV_ATTR_CHARDEV_NAME);
    const auto number = message.attribute(RDMA_NLDEV_ATTR_CHARDEV);
    if (!name || !number)
      return std::string(errno_name(-from_bytes<int>(bytes.substr(sizeof(nlmsghdr)))));
    return fmt::format("{} {:#x}", *name, from_bytes<std::uint64_t>(*number));
  };
  fs::NetlinkAttributes attributes;
  EXPECT_EQ(reply(attributes, "rdma_cm"), "rdma_cm 0x107");
  attributes.number<std::uint32_t>(RDMA_NLDEV_ATTR_DEV_INDEX, 0);
  EXPECT_EQ(reply(attributes, "umad"), "EINVAL");
  attributes.number<std::uint32_t>(RDMA_NLDEV_ATTR_PORT_INDEX, 2);
  EXPECT_EQ(reply(attributes, "umad"), "umad1 0xe701");
  EXPECT_EQ(reply(attributes, "issm"), "issm1 0xe741");
}

TEST_F(AbiTest, VerbsCheckEveryLengthAndAddress) {
  constexpr std::uint64_t kOutput = 256;
  constexpr auto kRoom = static_cast<std::uint16_t>(sizeof(ib_uverbs_query_device_resp));
  VerbsMemory memory;
  const auto ask = [&](std::uint64_t command, std::uint64_t output, std::uint16_t room,
                       std::uint16_t length = 56) {
    memory.bytes =
        to_bytes(length) +
        to_bytes(
            std::array<std::uint16_t, 11>{UVERBS_OBJECT_DEVICE, UVERBS_METHOD_INVOKE_WRITE, 2}) +
        to_bytes(std::array<std::uint16_t, 4>{UVERBS_ATTR_WRITE_CMD, 8}) + to_bytes(command) +
        to_bytes(std::array<std::uint16_t, 4>{UVERBS_ATTR_CORE_OUT, room}) + to_bytes(output);
    memory.bytes.resize(1024, 'x');
    return fs::answer_verbs({simulation_->host().inventory().device("mlx5_0")}, memory, 0).code();
  };
  ASSERT_EQ(ask(IB_USER_VERBS_CMD_QUERY_DEVICE, kOutput, kRoom), 0);
  EXPECT_EQ(from_bytes<ib_uverbs_query_device_resp>(std::string_view(memory.bytes).substr(kOutput))
                .phys_port_cnt,
            255);
  EXPECT_EQ(memory.bytes[kOutput + kRoom], 'x');
  EXPECT_EQ(ask(IB_USER_VERBS_CMD_QUERY_DEVICE, kOutput, kRoom - 1), ENOSPC);
  EXPECT_EQ(ask(IB_USER_VERBS_CMD_QUERY_DEVICE, 1000, kRoom), EFAULT);
  EXPECT_EQ(ask(IB_USER_VERBS_CMD_QUERY_DEVICE, kOutput, kRoom, 0xffff), EINVAL);
  EXPECT_EQ(ask(IB_USER_VERBS_CMD_QUERY_PORT, kOutput, kRoom), ENOSPC);
  EXPECT_EQ(ask(IB_USER_VERBS_CMD_CREATE_QP, kOutput, kRoom), EOPNOTSUPP);
}

}  // namespace
}  // namespace hcafs::test
