#include "tests/support/mounted.h"
#include "tests/tools/packaging/dist.h"

namespace hcafs::test {
namespace {

class InstallTest : public MountTest {
 protected:
  // With the checkout and the build out of sight.
  [[nodiscard]] std::string without_checkout(const std::string& script) const {
    return output_of("unshare -m bash -ec " +
                     shell_quoted(fmt::format(
                         "cd {}; mount -t tmpfs tmpfs {}; mount -t tmpfs tmpfs {}; hash -r\n{}",
                         temp_.path(), HCAFS_BINARY_DIR, HCAFS_SOURCE_DIR, script)));
  }

  // Of what is under root/usr.
  void expect_whole_install() const {
    const Snapshot files = snapshot_of(temp_ / "root/usr");
    for (const char* file :
         {"bin/hcafs-collect", "share/man/man1/hcafs.1", "share/man/man4/hcafs-rsc_dump.4",
          "share/man/man5/hcafs-topology.5", "share/man/man5/hcafs-control.5",
          "share/bash-completion/completions/hcafs", "lib/systemd/system/hcafs@.service",
          "share/doc/hcafs/docs/cookbook.md", "share/doc/hcafs/docs/fabric.svg"}) {
      EXPECT_TRUE(files.contains(file)) << file;
    }
    EXPECT_EQ(without_checkout(R"(PATH=$PWD/root/usr/bin:$PATH
readlink root/usr/bin/hcafs-runtime
hcafs run --preset mixed -- cat /sys/class/infiniband/hfi1_0/fw_ver
mkdir helpers; ln -s $PWD/root/usr/sbin/mount.fuse.hcafs helpers; mount --bind helpers /sbin
echo "gpu-node $PWD/host fuse.hcafs noauto,clock=manual,scenario=no-subnet-manager 0 0" > fstab
mount --fstab fstab $PWD/host; cat host/sys/class/infiniband/mlx5_[09]/ports/1/state; umount host)"),
              "hcafs\n1.27.0\n2: INIT\n4: ACTIVE\n");
  }
};

TEST_F(InstallTest, TheOrdinaryInstallIsDynamicAndRunsWithoutTheCheckout) {
  REQUIRE_ROOT();
  output_of(
      fmt::format("DESTDIR={} cmake --install {} --prefix /usr", temp_ / "root", HCAFS_BINARY_DIR));
  EXPECT_THAT(output_of("readelf -d " + temp_ / "root/usr/bin/hcafs"), HasSubstr("libfuse3.so"));
  expect_whole_install();
}

TEST_F(InstallTest, ThePackageNeedsNothingAndRunsWithoutTheCheckout) {
  REQUIRE_ROOT();
  REQUIRE_DIST();
  const std::string package = dist("hcafs_*.deb");
  EXPECT_EQ(
      output_of("dpkg-deb -W --showformat '${Package} ${Version}${Depends}${Pre-Depends}\\n' " +
                package),
      output_of("hcafs --version"));
  // With an empty database, any dependency would be unmet.
  output_of(fmt::format(
      "cd {}; mkdir -p root/var/lib/dpkg; PATH=$PATH:/sbin dpkg --root=root --log=log -i {}",
      temp_.path(), package));
  output_of(fmt::format(
      "cd {}/usr; cmp bin/hcafs {} && cmp share/doc/hcafs/copyright {} && gunzip -r share/man",
      temp_ / "root", dist("hcafs"), dist("NOTICES")));
  expect_whole_install();
}

TEST_F(InstallTest, CompletionKnowsCommandsOptionsAndTheMount) {
  mount();
  for (const auto& [line, offers] :
       {std::pair("hcafs ca", "capture"),
        {"hcafs run --preset g", "gpu-cluster gpu-node"},
        {"hcafs list switch-s", "switch-silent"},
        {"hcafs audit --only switch-s", "switch-silent"},
        {"hcafs ctl link mlx5_1/", "mlx5_1/1"},
        {"hcafs ctl link mlx5_1/1 d", "disabled down"},
        {"hcafs ctl fault mlx5_0/ports/1/hw_c", "mlx5_0/ports/1/hw_counters/"},
        {"hcafs ctl fault x on=q", "query"}}) {
    EXPECT_EQ(sh(fmt::format("source {}/tools/packaging/hcafs.bash; COMP_LINE='{}'; "
                             "COMP_POINT=${{#COMP_LINE}}; _hcafs; echo ${{COMPREPLY[*]}}",
                             HCAFS_SOURCE_DIR, line)),
              std::string(offers) + '\n');
  }
}

}  // namespace
}  // namespace hcafs::test
