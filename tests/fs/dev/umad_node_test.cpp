#include <dirent.h>
#include <poll.h>
#include <rdma/ib_user_mad.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include <future>

#include "hw/util/bytes.h"
#include "tests/support/mounted.h"

namespace hcafs::test {
namespace {

class UmadNodeTest : public MountTest {
 protected:
  static std::string register_agent(const Descriptor& node, std::uint8_t qpn) {
    ib_user_mad_reg_req request{.qpn = qpn, .mgmt_class = 4, .mgmt_class_version = 1};
    return outcome_of(ioctl(node.get(), IB_USER_MAD_REGISTER_AGENT, &request));
  }

  static std::string class_port_info_request() {
    std::string mad = {1, 4, 1, 1};
    mad.resize(256);
    mad[17] = 1;
    return to_bytes(ib_user_mad_hdr_old{.timeout_ms = 1000, .lid = htobe16(2)}) + mad;
  }
};

TEST_F(UmadNodeTest, AThreadThatWaitsToReadDoesNotHoldUpAnothersWrite) {
  mount();
  const Descriptor node = open("/dev/infiniband/umad0", O_RDWR);
  ASSERT_EQ(register_agent(node, 1), "");
  std::atomic<pid_t> reader = 0;
  auto reply = std::async(std::launch::async, [&] {
    reader = gettid();
    return read_once(node);
  });
  EXPECT_TRUE(eventually([&] {
    return text_or_errno(read_file(fmt::format("/proc/self/task/{}/syscall", reader.load())))
        .starts_with(fmt::format("{} {:#x} ", SYS_read, node.get()));
  }));
  EXPECT_TRUE(node.write_all(class_port_info_request()));
  EXPECT_EQ(reply.get().size(), class_port_info_request().size());
}

TEST_F(UmadNodeTest, ErrnosAreThoseOfUserMad) {
  mount();
  EXPECT_EQ(register_agent(open("/dev/infiniband/umad1", O_RDWR), 0), "<EPROTONOSUPPORT>");
  const Descriptor node = open("/dev/infiniband/umad0", O_RDWR | O_NONBLOCK);
  EXPECT_EQ(write_once(node, class_port_info_request()), "<EIO>");
  EXPECT_EQ(register_agent(node, 2), "<EINVAL>");
  EXPECT_EQ(register_agent(node, 0), "");
  ctl("unplug mlx5_0");
  EXPECT_EQ(read_once(node) + write_once(node, class_port_info_request()) + register_agent(node, 1),
            "<EIO><EIO><EPIPE>");
  pollfd ready{node.get(), POLLIN | POLLOUT | POLLPRI, 0};
  poll(&ready, 1, 0);
  EXPECT_EQ(ready.revents, POLLERR);
}

TEST_F(UmadNodeTest, IssmIsOpenOnceAtATime) {
  mount();
  Descriptor first = open("/dev/infiniband/issm0", O_RDWR);
  EXPECT_EQ(Descriptor::open(path("/dev/infiniband/issm0"), O_RDWR | O_NONBLOCK).code(), EAGAIN);
  Child second(inside() + "exec 3< $HCAFS_MOUNT/dev/infiniband/issm0; cat mlx5_0/ports/1/cap_mask");
  first.close();
  EXPECT_EQ(second.wait().out, "0xa751e84a\n");
}

TEST_F(UmadNodeTest, ADirectoryThatWasRemovedListsNothing) {
  mount();
  const Descriptor directory = open("mlx5_0/ports/1", O_RDONLY | O_DIRECTORY);
  ctl("unplug mlx5_0");
  std::array<char, 4096> entries{};
  getdents64(directory.get(), entries.data(), entries.size());
  EXPECT_THAT(std::string(entries.data(), entries.size()), Not(HasSubstr("state")));
}

}  // namespace
}  // namespace hcafs::test
