#include "tests/tools/packaging/dist.h"

#include <fmt/format.h>

#include <string>

#include "hw/util/text.h"
#include "tests/support/podman.h"
#include "tests/support/shell.h"

namespace hcafs::test {
namespace {

class DistTest : public testing::Test {
 protected:
  void SetUp() override { REQUIRE_DIST(); }

  [[nodiscard]] std::string in_temp(const std::string& script) const {
    return output_of(fmt::format("set -eo pipefail; cd {}\n{}", temp_.path(), script));
  }

  TempDir temp_;
};

class BareRootTest : public DistTest {
 protected:
  void SetUp() override {
    REQUIRE_DIST();
    REQUIRE_ROOT();
    REQUIRE_FUSE();
    REQUIRE_PROGRAM("busybox");
  }

  // Its mounts and processes end with it.
  [[nodiscard]] std::string in_namespaces(const std::string& script) const {
    return in_temp("unshare -mnpf --kill-child --mount-proc bash -ec " + shell_quoted(script));
  }

  // The root holds two programs and no library. The temporary folder's `in` is its /in.
  [[nodiscard]] std::string in_bare_root(const std::string& script) const {
    return in_namespaces(fmt::format(R"(mkdir -p in root; mount -t tmpfs tmpfs root; cd root
mkdir bin dev host proc sys tmp; cp -r ../in .; cp {} $(command -v busybox) bin
for node in fuse null zero; do touch dev/$node; mount --bind /dev/$node dev/$node; done
mount -t proc proc proc; mount -t sysfs -o ro sysfs sys; chroot . /bin/busybox --install -s /bin
exec env -i PATH=/bin /bin/busybox chroot . /bin/sh -ec {})",
                                     dist("hcafs"), shell_quoted(script)));
  }
};

TEST_F(DistTest, TheProgramIsStaticPositionIndependentStrippedAndSmall) {
  EXPECT_THAT(
      output_of("LC_ALL=C readelf -hldSW " + dist("hcafs")),
      AllOf(ContainsRegex("Type: +DYN"), ContainsRegex("Flags:.* PIE"), HasSubstr("GNU_RELRO"),
            Not(HasSubstr("INTERP")), Not(HasSubstr("NEEDED")), Not(HasSubstr(".symtab"))));
  EXPECT_LT(std::stol(output_of("stat -c %s " + dist("hcafs"))), 10'000'000);
}

TEST_F(DistTest, TheNoticesCoverEveryLibraryThatIsLinked) {
  const std::string notices = output_of("cat " + dist("NOTICES"));
  EXPECT_THAT(notices, AllOf(HasSubstr("The hcafs authors"), HasSubstr("relink"),
                             HasSubstr("Version 2.1, February 1999"),
                             HasSubstr("the GNU Lesser General Public License incorporates")));
  const std::string packages = in_temp(fmt::format(R"sh(
for library in c stdc++ $(grep -oP ' -l\K[\w-]+' {}/cmake/dist.cmake); do
  dpkg-query -S "$(realpath "$(g++ -print-file-name=lib$library.a)")" | cut -d: -f1
done)sh",
                                                   HCAFS_SOURCE_DIR));
  EXPECT_THAT(packages, HasSubstr("libfuse3-dev\n"));
  for (const std::string& package : split(packages, '\n'))
    EXPECT_NE(notices.find("== " + package + " =="), std::string::npos) << package;
}

TEST_F(BareRootTest, ItRunsACommandUnderTheSupervisor) {
  EXPECT_EQ(in_bare_root(R"(hcafs run --preset mixed -- cat /sys/class/infiniband/hfi1_0/fw_ver
hcafs run -- hcafs probe --supervised
hcafs doctor | grep -c ' ok$')"),
            "1.27.0\n5\n");
}

TEST_F(BareRootTest, ItServesAMountAndItsCommands) {
  EXPECT_THAT(
      in_bare_root(
          R"(hcafs mount --clock manual --log-level debug --log-file /tmp/log /host; export HCAFS_MOUNT=/host
hcafs ctl link mlx5_0/1 down
hcafs exec -- cat /sys/class/infiniband/mlx5_0/ports/1/state
hcafs exec -- hcafs probe --supervised
hcafs status | grep mlx5_0
hcafs dump mlx5_1 MENU
grep -o 'link mlx5_0/1 down' /tmp/log
hcafs unmount /host; echo left: $(ls /host))"),
      AllOf(StartsWith("1: DOWN\n"), ContainsRegex("mlx5_0.*DOWN"), HasSubstr("FULL_QPC"),
            EndsWith("link mlx5_0/1 down\nleft:\n")));
}

TEST_F(BareRootTest, ItListsChecksAndExportsAsTheOrdinaryProgramDoes) {
  const std::string script = R"(hcafs list; hcafs list gpu-node > node.yaml; hcafs check node.yaml
hcafs export --topology node.yaml tree; cat tree/sys/class/infiniband/mlx5_9/ports/1/rate)";
  const std::string expected = in_temp(script);
  EXPECT_THAT(expected, AllOf(HasSubstr("connectx-7"), HasSubstr("Gb/sec")));
  EXPECT_EQ(in_bare_root(script), expected);
}

TEST_F(BareRootTest, ItCapturesEveryKindOfArchive) {
  for (const char* program : {"bzip2", "xz", "zstd", "zip"}) REQUIRE_PROGRAM(program);
  const std::string expected = in_temp(R"(hcafs export tree; mkdir in; cd tree
for kind in gz bz2 xz zst; do tar caf ../in/host.tar.$kind sys; done; zip -qry ../in/host.zip sys
hcafs capture --from - < ../in/host.tar.gz)");
  EXPECT_THAT(expected, HasSubstr("model: connectx"));
  for (const std::string kind : {"tar.gz", "tar.bz2", "tar.xz", "tar.zst", "zip"})
    EXPECT_EQ(in_bare_root("hcafs capture --from - < /in/host." + kind), expected) << kind;
}

TEST_F(DistTest, TheImageIsTheSameToOciAndToDocker) {
  REQUIRE_PROGRAM("jq");
  EXPECT_EQ(in_temp(fmt::format("dist={}\n", dist("")) + R"sh(tar xf $dist/hcafs-image.tar
for blob in blobs/sha256/*; do echo "${blob##*/}  $blob"; done | sha256sum --quiet -c
blob() { jq -r "$1.digest" $2 | sed 's|^sha256:|blobs/sha256/|'; }
manifest=$(blob '.manifests[0]' index.json)
config=$(blob .config $manifest) layer=$(blob '.layers[0]' $manifest)
test "$(jq -r '.[] | .Config, .Layers[]' manifest.json | xargs)" = "$config $layer"
test "$(jq -r '.rootfs.diff_ids[]' $config)" = "sha256:${layer##*/}"
tar xf $layer; cmp usr/bin/hcafs $dist/hcafs; cmp usr/share/doc/hcafs/copyright $dist/NOTICES
readlink usr/bin/hcafs-runtime; jq -r '.[].RepoTags[]' manifest.json | sed 's|localhost/hcafs:|hcafs |')sh"),
            "hcafs\n" + output_of("hcafs --version"));
}

TEST_F(DistTest, PodmanLoadsAndRunsTheImage) {
  REQUIRE_ROOT();
  REQUIRE_FUSE();
  for (const char* program : {"podman", "runc"}) REQUIRE_PROGRAM(program);
  // Loading writes a cache below /var/lib, whatever podman's root.
  EXPECT_THAT(in_temp(podman_command(fmt::format(R"sh(version=$(hcafs --version | cut -d' ' -f2)
{{ mount -t tmpfs tmpfs /var/lib; podman load -q > /dev/null; }} < {}
start --device /dev/fuse localhost/hcafs:$version run -- hcafs status)sh",
                                                 dist("hcafs-image.tar")))),
              HasSubstr("mlx5_1"));
}

}  // namespace
}  // namespace hcafs::test
