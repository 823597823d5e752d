#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "tests/support/mounted.h"

namespace hcafs::test {
namespace {

using MannersTest = MountTest;

// What only reading can find out about a netdev's directory.
std::string probe(const std::string& directory) {
  std::string seen;
  const auto note = [&](std::string_view what, const auto& value) {
    seen += fmt::format("{}: {}\n", what, value);
  };
  for (const char* name : {"/addr_assign_type", "/mtu", "/statistics", "/subsystem"}) {
    struct stat status {};
    lstat((directory + name).c_str(), &status);
    note(name, fmt::format("{:o} {} {} {} {}", status.st_mode, status.st_size, status.st_nlink,
                           status.st_blocks, status.st_blksize));
  }
  struct statfs whole {};
  statfs(directory.c_str(), &whole);
  note("statfs",
       fmt::format("{} {} {} {}", whole.f_bsize, whole.f_namelen, whole.f_blocks, whole.f_files));
  const std::string path = directory + "/link_mode";
  const Descriptor file = Descriptor::open(path, O_RDONLY).take();
  const auto note_poll = [&] {
    pollfd ready{file.get(), POLLIN | POLLOUT | POLLPRI, 0};
    poll(&ready, 1, 0);
    note("poll", ready.revents);
  };
  note_poll();
  for (const std::size_t size : {0U, 1U, 9U, 9U}) note("read", read_once(file, size));
  note_poll();
  for (const off_t offset : {1, 0, 2, 5000}) note("pread", read_once(file, 9, offset));
  for (const int whence : {SEEK_END, SEEK_HOLE, SEEK_DATA})
    note("lseek", lseek(file.get(), 0, whence));
  note("direct", errno_text(Descriptor::open(path, O_RDONLY | O_DIRECT).code()));
  note("below a file", text_or_errno(read_file(path + "/x")));
  note("directory", text_or_errno(read_file(directory)));

  note("getxattr", outcome_of(getxattr(path.c_str(), "user.x", nullptr, 0)));
  note("terminal", isatty(file.get()) == 0 ? errno_name(errno) : "yes");
  note("mmap", mmap(nullptr, 4096, PROT_READ, MAP_SHARED, file.get(), 0) == MAP_FAILED
                   ? errno_name(errno)
                   : "works");
  note("order", output_of("ls -f " + directory + "/statistics"));
  return seen;
}

TEST_F(MannersTest, ProbesCannotTellUsFromTheRealSysfs) {
  mount();
  EXPECT_EQ(probe(path("/sys/class/net/ib0")), probe("/sys/class/net/lo"));
}

TEST_F(MannersTest, ModesBindRootAndChangesAreRefused) {
  mount();
  const std::string file = path("mlx5_0/fw_ver");
  const std::string other = path("mlx5_0/new");

  EXPECT_EQ(write("mlx5_0/fw_ver", "1"), "<EACCES>");
  EXPECT_EQ(read("mlx5_0/device/reset"), "<EACCES>");
  EXPECT_EQ(Descriptor::open(other, O_CREAT | O_WRONLY).code(), EACCES);
  EXPECT_EQ(outcome_of(mkdir(other.c_str(), 0755)), "<EPERM>");
  EXPECT_EQ(outcome_of(rmdir(path("mlx5_0/ports").c_str())), "<EPERM>");
  EXPECT_EQ(outcome_of(unlink(file.c_str())), "<EPERM>");
  EXPECT_EQ(outcome_of(rename(file.c_str(), other.c_str())), "<EPERM>");
  EXPECT_EQ(outcome_of(symlink("x", other.c_str())), "<EPERM>");
  EXPECT_EQ(outcome_of(chmod(file.c_str(), 0644)), "");
  EXPECT_EQ(write("mlx5_0/fw_ver", "1"), "<EIO>");
}

TEST_F(MannersTest, AnOpenFileKeepsItsSnapshotUntilOffsetZero) {
  mount();
  const Descriptor file = open("mlx5_0/ports/1/state");
  EXPECT_EQ(read_once(file, 4), "4: A");
  ctl("link mlx5_0/1 down");
  EXPECT_EQ(read_once(file), "CTIVE\n");
  EXPECT_EQ(read_once(file), "");
  EXPECT_EQ(read_once(file, 99, 0), "1: DOWN\n");
}

TEST_F(MannersTest, EachWriteIsOneValue) {
  mount();
  EXPECT_EQ(sh("echo a > mlx5_0/node_desc; echo b >> mlx5_0/node_desc; : > mlx5_0/node_desc; cat "
               "mlx5_0/node_desc; stat -c %s mlx5_0/node_desc"),
            "b\n\n4096\n");
  EXPECT_EQ(::write(open("mlx5_0/node_desc", O_WRONLY).get(), std::string(5000, 'x').data(), 5000),
            4096);
  EXPECT_EQ(read("mlx5_0/node_desc"), std::string(64, 'x') + '\n');
}

TEST_F(MannersTest, ACachedCounterStandsStillWithinItsLifespan) {
  mount();
  const std::string counter = "mlx5_0/ports/1/hw_counters/rx_write_requests";
  EXPECT_EQ(write("mlx5_0/ports/1/hw_counters/lifespan", "1000\n"), "");
  EXPECT_EQ(number(counter), 0U);
  ctl("clock advance 1s");
  EXPECT_EQ(number(counter), 0U);
  EXPECT_EQ(number("mlx5_0/ports/1/counters/port_rcv_data"), 3'000'000'000U);
  ctl("clock advance 1ms");
  EXPECT_EQ(number(counter), 12'012'000'000U / 4096);
}

TEST_F(MannersTest, LinksLeadIntoThePciTree) {
  mount();
  EXPECT_EQ(sh("readlink mlx5_0 mlx5_0/device mlx5_0/subsystem mlx5_0/device/driver "
               "../infiniband_verbs/uverbs1"),
            "../../devices/pcica00:00/ca00:00:01.0/ca00:01:00.0/infiniband/mlx5_0\n../../../"
            "ca00:01:00.0\n../../../../../../class/infiniband\n"
            "../../../../bus/pci/drivers/mlx5_core\n../../devices/pcica00:00/ca00:00:02.0/"
            "ca00:02:00.0/infiniband_verbs/uverbs1\n");
  EXPECT_EQ(sh("grep . */ports/*/link_layer; echo */device/net/*; cat "
               "../infiniband_{verbs/uverbs0,mad/issm0}/dev"),
            "mlx5_0/ports/1/link_layer:InfiniBand\nmlx5_1/ports/1/link_layer:Ethernet\nmlx5_0/"
            "device/net/ib0 mlx5_1/device/net/ens0np0\n231:192\n231:64\n");
  EXPECT_THAT(list("/dev/infiniband"), ElementsAre("by-ibdev", "by-path", "issm0", "rdma_cm",
                                                   "umad0", "umad1", "uverbs0", "uverbs1"));
  EXPECT_THAT(list("/sys/bus/auxiliary/devices"),
              ElementsAre("mlx5_core.eth.1", "mlx5_core.rdma.0", "mlx5_core.rdma.1"));
}

}  // namespace
}  // namespace hcafs::test
