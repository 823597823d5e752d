#include <fmt/format.h>

#include "hw/util/text.h"
#include "tests/support/clients.h"

namespace hcafs::test {
namespace {

// The commands that a new user is likely to type.

TEST(FirstSteps, HelpAndVersionAreCommandsToo) {
  EXPECT_EQ(output_of("hcafs help"), output_of("hcafs --help"));
  EXPECT_EQ(output_of("hcafs help run"), output_of("hcafs run --help"));
  EXPECT_EQ(output_of("hcafs help umount"), output_of("hcafs unmount --help"));
  EXPECT_EQ(output_of("hcafs version"), output_of("hcafs --version"));
  EXPECT_THAT(output_of("hcafs help link"), StartsWith("link PORT up|down"));
  EXPECT_THAT(shell("hcafs help stauts").err, HasSubstr("did you mean \"status\""));
  EXPECT_THAT(shell("hcafs link mlx5_0/1 down").err, HasSubstr("use hcafs ctl link"));
}

TEST(FirstSteps, CtlHelpNeedsNoMount) {
  EXPECT_THAT(output_of("hcafs ctl --json help sm"), StartsWith(R"({"ok":true,"output":"sm up)"));
  const Outcome unknown = shell("hcafs ctl help lnik");
  EXPECT_EQ(unknown.status, 2);
  EXPECT_THAT(unknown.err, HasSubstr("did you mean \"link\""));
  REQUIRE_FUSE();
  EXPECT_EQ(output_of("hcafs ctl help"),
            run_script("exec 3<> $HCAFS_MOUNT/control; echo help >&3; cat <&3"));
}

TEST(FirstSteps, UmountUnmounts) {
  REQUIRE_FUSE();
  REQUIRE_ROOT();
  const TempDir folder;
  EXPECT_EQ(output_of(fmt::format("unshare -m sh -ec 'hcafs mount {0}; hcafs umount {0}; ls {0}'",
                                  folder.path())),
            "");
}

TEST(FirstSteps, ListTakesAKind) {
  EXPECT_THAT(output_of("hcafs list presets"),
              AllOf(StartsWith("Presets\n"), HasSubstr(" gpu-node "), Not(HasSubstr("Models"))));
  for (const auto& [kind, name] : {std::pair("models", " connectx-7 "),
                                   {"scenario", " flapping-link "},
                                   {"incidents", " link-down "},
                                   {"drivers", " generic "},
                                   {"counters", " pma-full "}})
    EXPECT_THAT(output_of(fmt::format("hcafs list {}", kind)), HasSubstr(name));
}

TEST(FirstSteps, ANameOfAnotherKindIsExplained) {
  for (const auto& [words, reason] :
       {std::pair("run --scenario link-down -- true",
                  "is an incident, not a scenario: use hcafs audit --only link-down"),
        {"check link-down", "is an incident, not a scenario"},
        {"run --scenario gpu-node -- true", "is a preset, not a scenario: use --preset gpu-node"},
        {"run --preset connectx-7 -- true", "is a model, not a preset"},
        {"run --preset host.yaml -- true", "use --topology host.yaml"},
        {"run --topology gpu-node -- true", "is a preset, not a file: use --preset gpu-node"},
        {"audit --only flapping-link -- true", "is a scenario, not an incident"},
        {"audit --incident link-down -- true", "is an incident, not a file"},
        {"run --scenario flaping-link -- true", "did you mean \"flapping-link\""}}) {
    const Outcome outcome = shell(fmt::format("hcafs {}", words));
    EXPECT_NE(outcome.status, 0) << words;
    EXPECT_THAT(outcome.err, HasSubstr(reason)) << words;
  }
}

TEST(FirstSteps, ACommandFindsAnHcafsThatWasStartedByItsPath) {
  REQUIRE_FUSE();
  const TempDir empty;
  EXPECT_EQ(
      output_of(fmt::format("PATH={} {} run -- /bin/sh -c 'hcafs ctl link mlx5_0/1 down; read "
                            "state < /sys/class/infiniband/mlx5_0/ports/1/state; echo $state'",
                            empty.path(), program())),
      "1: DOWN\n");
  EXPECT_EQ(output_of("hcafs run -- printenv PATH"), output_of("printenv PATH"));
}

// Docker takes CAP_SYS_ADMIN out of the bounding set, and its seccomp profile refuses unshare(2)
// with EPERM. The kernel gives that same error to a process in a chroot.
std::string as_in_docker(const TempDir& folder, const std::string& user, const std::string& words) {
  const Outcome outcome =
      shell(fmt::format(R"(unshare -m sh -ec 'cd {0}; mkdir -p root; mount --rbind / root
mount -t tmpfs tmpfs root/run; cp {1} root/run/hcafs; mknod -m 666 root/run/fuse c 10 229; mount --bind root/run/fuse root/dev/fuse
mkdir -m 777 root/run/host; chroot root setpriv {2} /run/hcafs {3}')",
                        folder.path(), program(), user, words));
  EXPECT_EQ(outcome.status != 0, words.starts_with("mount")) << outcome;
  return outcome.out + outcome.err;
}

TEST(FirstSteps, AdviceInAContainerNamesAStepThatWorks) {
  REQUIRE_FUSE();
  REQUIRE_ROOT();
  const TempDir folder;
  const std::string nobody = " --reuid 65534 --regid 65534 --clear-groups";
  const std::string confined = "--bounding-set -sys_admin";
  for (const std::string& user : {confined, confined + nobody}) {
    for (const char* words : {"doctor", "run -- true", "mount /run/host"}) {
      EXPECT_THAT(as_in_docker(folder, user, words),
                  AllOf(HasSubstr("start the container with --cap-add SYS_ADMIN"),
                        Not(HasSubstr("as root"))))
          << user << ' ' << words;
    }
    EXPECT_THAT(as_in_docker(folder, user, "mount /run/host"), HasSubstr(", or use hcafs run"));
    EXPECT_THAT(as_in_docker(folder, user, "doctor"), HasSubstr("will work without FUSE"));
  }
  EXPECT_THAT(as_in_docker(folder, nobody, "run -- true"), HasSubstr("run hcafs as root"));
  // Podman allows user namespaces, so there `run` uses FUSE although `mount` fails.
  EXPECT_THAT(output_of("setpriv " + confined + " hcafs doctor"),
              AllOf(HasSubstr(", or use hcafs run"), HasSubstr("will use FUSE")));
  EXPECT_EQ(output_of("setpriv " + confined + " hcafs run -- echo works"), "works\n");
}

TEST(FirstSteps, CommandsThatNeedAMountPointToRunWhereThereIsNoFuse) {
  REQUIRE_ROOT();
  const TempDir folder;
  for (const char* words : {"mount .", "exec -- true", "exec -m . -- true", "attach -m . $$"}) {
    const Outcome outcome = shell(fmt::format(
        "cd {}; unshare -m sh -c 'mount -t tmpfs tmpfs /dev && hcafs {}'", folder.path(), words));
    EXPECT_NE(outcome.status, 0) << words;
    EXPECT_THAT(outcome.err, HasSubstr("but hcafs run -- COMMAND works")) << words;
  }
}

}  // namespace
}  // namespace hcafs::test
