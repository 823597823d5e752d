#include <fcntl.h>
#include <unistd.h>

#include "tests/support/mounted.h"

namespace hcafs::test {
namespace {

class HotPlugTest : public MountTest {
 protected:
  // Listings and lookups both, so that the kernel has cached all that it can.
  [[nodiscard]] Snapshot everything() const {
    Snapshot files = snapshot_of(path("/sys"));
    std::erase_if(files, [](const auto& file) {
      return file.first.ends_with("ifindex") || file.first.ends_with("iflink") ||
             file.second.starts_with("INTERFACE=");
    });
    for (const std::string& node : list("/dev/infiniband")) files[node] = "node";
    return files;
  }
};

TEST_F(HotPlugTest, EveryViewChangesTogether) {
  mount();
  Snapshot before = everything();
  EXPECT_EQ(read("irdma0/node_type"), "<ENOENT>");
  EXPECT_EQ(ctl("plug e810"), "irdma0 ca00:03:00.0\n");
  const char* const views[] = {"irdma0",
                               "/sys/class/infiniband_verbs/uverbs2",
                               "/sys/class/infiniband_mad/umad2",
                               "/sys/class/net/ens0f0",
                               "/sys/bus/pci/devices/ca00:03:00.0",
                               "/sys/bus/auxiliary/devices/ice.roce.1",
                               "/sys/dev/char/231:194",
                               "/dev/infiniband/uverbs2",
                               "/debug/ca00:03:00.0"};
  for (const char* view : views)
    EXPECT_EQ(outcome_of(access(path(view).c_str(), F_OK)), "") << view;
  ctl("unplug irdma0");
  for (const char* view : views)
    EXPECT_EQ(outcome_of(access(path(view).c_str(), F_OK)), "<ENOENT>") << view;
  Snapshot after = everything();
  // Drivers stay loaded.
  for (Snapshot* files : {&before, &after})
    std::erase_if(*files, [](const auto& file) {
      return file.first.find("drivers/i") != std::string::npos || file.first.starts_with("module/");
    });
  EXPECT_EQ(differences(before, after), "");
}

TEST_F(HotPlugTest, OpenFilesStayDeadWhenTheNameIsReused) {
  mount();
  const Descriptor half_read = open("mlx5_0/ports/1/state");
  const Descriptor description = open("mlx5_0/node_desc", O_RDWR);
  const Descriptor dump = open("/dev/rsc_dump/mlx5_0");
  EXPECT_EQ(read_once(half_read, 3) + read_once(dump, 2), std::string("4: \0\4", 5));
  ctl("fault mlx5_0/fw_ver hang");
  Child parked("exec cat " + path("mlx5_0/fw_ver"));
  wait_for_hits(1);
  ctl("unplug mlx5_0");
  EXPECT_THAT(ctl("plug connectx-5"), StartsWith("mlx5_0 "));
  EXPECT_THAT(parked.wait().err, HasSubstr("No such device"));
  EXPECT_EQ(read_once(half_read), "ACTIVE\n");
  EXPECT_EQ(read_once(half_read, 9, 0) + read_once(dump) + write_once(description, "a"),
            "<ENODEV><ENODEV><ENODEV>");
  EXPECT_EQ(read("mlx5_0/fw_ver") + read("/sys/class/infiniband_verbs/uverbs0/ibdev"),
            "16.35.3006\nmlx5_0\n");
}

TEST_F(HotPlugTest, ARenameKeepsOpenFilesAlive) {
  mount();
  const Descriptor file = open("mlx5_0/uevent");
  ctl("rename mlx5_0 ibp1s0");
  EXPECT_EQ(read_once(file), "NAME=ibp1s0\n");
  EXPECT_EQ(read("mlx5_0/uevent") + read("/sys/class/infiniband_mad/umad0/ibdev"),
            "<ENOENT>ibp1s0\n");
  EXPECT_THAT(list("/dev/rsc_dump"), ElementsAre("ibp1s0", "mlx5_1"));
}

TEST_F(HotPlugTest, AResetKeepsTheFunctionAndBringsFreshCounters) {
  mount();
  for (const char* line :
       {"clock advance 1s", "qp create mlx5_0/1 qpn=0x500", "reset mlx5_0 takes=3s"})
    ctl(line);
  EXPECT_EQ(read("mlx5_0/fw_ver") + read("/sys/bus/pci/devices/ca00:01:00.0/vendor"),
            "<ENOENT>0x15b3\n");
  ctl("clock advance 3s");
  EXPECT_EQ(number("mlx5_0/ports/1/counters/port_xmit_data"), 0U);
  EXPECT_THAT(ctl("qp list mlx5_0"), Not(HasSubstr("0x500")));
  ctl("reset mlx5_0 fails");
  EXPECT_EQ(read("mlx5_0/fw_ver") + read("/debug/ca00:01:00.0/reset"), "<ENOENT>failed\n");
  EXPECT_EQ(sh("cd ../../bus/pci/drivers/mlx5_core; for knob in unbind bind; do echo ca00:01:00.0 "
               "> $knob; done; ls ca00:01:00.0/infiniband"),
            "mlx5_0\n");
}

TEST_F(HotPlugTest, SriovHasTheKernelsErrnos) {
  mount();
  const std::string knob = "/sys/bus/pci/devices/ca00:01:00.0/sriov_numvfs";
  for (const auto& [text, outcome] : {std::pair("two", "<EINVAL>"),
                                      {"65536", "<EINVAL>"},
                                      {"17", "<ERANGE>"},
                                      {"0x2\n", ""},
                                      {"2", ""},
                                      {"3", "<EBUSY>"}})
    EXPECT_EQ(write(knob, text), outcome) << text;
  EXPECT_EQ(sh("readlink mlx5_0/device/virtfn1 mlx5_3/device/physfn; cat mlx5_3/device/device; cmp "
               "mlx5_[03]/sys_image_guid"),
            "../ca00:01:00.2\n../ca00:01:00.0\n0x101e\n");
  EXPECT_EQ(write("/sys/bus/pci/drivers/mlx5_core/unbind", "ca00:01:00.0\n"), "");
  EXPECT_THAT(list(""), ElementsAre("mlx5_1"));
  EXPECT_EQ(write(knob, "1"), "<ENOENT>");
}

TEST_F(HotPlugTest, ARescanMendsNeitherACableNorARate) {
  mount();
  ctl("link mlx5_0/1 down");
  ctl("rate mlx5_1/1 1X");
  EXPECT_EQ(
      sh("for n in 0 1; do echo 1 > mlx5_$n/device/remove; done; echo 1 > ../../bus/pci/rescan; "
         "cat mlx5_0/ports/1/{state,counters/link_downed} mlx5_1/ports/1/rate"),
      "1: DOWN\n0\n25 Gb/sec (1X EDR)\n");
  ctl("link mlx5_0/1 up");
  EXPECT_EQ(read("mlx5_0/ports/1/state"), "4: ACTIVE\n");
}

TEST_F(HotPlugTest, AFailedResetIsMendedByTheDevicesLastName) {
  mount();
  for (const char* line :
       {"reset mlx5_1 fails takes=1s", "clock advance 2s", "unbind mlx5_1", "bind mlx5_1"})
    ctl(line);
  EXPECT_EQ(read("mlx5_1/ports/1/state"), "4: ACTIVE\n");
}

TEST_F(HotPlugTest, AVirtualFunctionIsNoFasterThanItsParent) {
  mount();
  ctl("vfs mlx5_1 1");
  ctl("rate mlx5_1/1 1X");
  EXPECT_THAT(sh("hcafs ctl rate mlx5_2/1 4X NDR 2>&1"), HasSubstr("no faster than"));
  EXPECT_EQ(read("mlx5_2/ports/1/rate"), read("mlx5_1/ports/1/rate"));
}

TEST_F(HotPlugTest, PciKnobsRemoveRescanResetAndBind) {
  mount();
  const std::string guid = read("mlx5_0/node_guid");
  EXPECT_EQ(sh("echo 1 > mlx5_0/device/remove; ls . ../../bus/pci/drivers/mlx5_core | grep -E "
               "'mlx5_[01]|ca00'"),
            "mlx5_1\nca00:02:00.0\n");
  EXPECT_EQ(sh("echo 1 > ../../bus/pci/rescan; cat mlx5_0/node_guid"), guid);
  const Descriptor file = open("mlx5_0/fw_ver");
  EXPECT_EQ(write("mlx5_0/device/reset", "2"), "<EINVAL>");
  EXPECT_EQ(write("mlx5_0/device/reset", "1\n"), "");
  EXPECT_EQ(read_once(file) + read("mlx5_0/node_guid"), "<ENODEV>" + guid);
  EXPECT_EQ(write("/sys/bus/pci/drivers/mlx5_core/bind", "ca00:01:00.0"), "<EBUSY>");
  EXPECT_EQ(write("/sys/bus/pci/drivers/mlx5_core/unbind", "ca00:09:00.0"), "<ENODEV>");
}

}  // namespace
}  // namespace hcafs::test
