#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <csignal>
#include <string>

#include "tests/support/clients.h"
#include "tests/support/shell.h"

namespace hcafs::test {
namespace {

class WrapperTest : public testing::Test {
 protected:
  void SetUp() override { REQUIRE_FUSE(); }

  // What a bash with job control prints on a terminal of its own.
  std::string with_job_control(const std::string& script) {
    return output_of("script -qec 'bash -m " + temp_.write("job", script) + "' /dev/null", 20);
  }

  TempDir temp_;
};

TEST_F(WrapperTest, TheJobStopsWhenItsCommandAnswersCtrlZWithSigstop) {
  const std::string top = temp_.write("top", R"(trap 'kill -STOP $$' TSTP; kill -TSTP 0
cat /sys/class/infiniband/mlx5_0/hca_type)");
  for (const std::string& command :
       {"hcafs run -- bash " + top, ": | hcafs run -- bash " + top,
        "hcafs run -- hcafs run -- bash " + top,
        std::string(
            "hcafs run -- sh -c 'kill -STOP $$; cat /sys/class/infiniband/mlx5_0/hca_type'")}) {
    // For a stopped pipeline, bash can give 128 and the status of a member that has ended.
    EXPECT_THAT(
        with_job_control("set -m\n" + command + "\necho back $?; fg > /dev/null; echo end $?"),
        ContainsRegex("back (128|14[78]).*MT4129.*end 0"))
        << command;
  }
}

TEST_F(WrapperTest, TheMountAnswersAgainOnceTheCommandAloneIsContinued) {
  const std::string pid = temp_ / "pid";
  EXPECT_THAT(with_job_control(fmt::format(R"(set -m; mkfifo {0}.out; exec 3<> {0}.out
hcafs run -- sh -c 'echo $$ > {0}; kill -STOP $$; cat /sys/class/infiniband/mlx5_0/hca_type >&3'
kill -CONT $(< {0}); head -1 <&3)",
                                           pid)),
              HasSubstr("MT4129"));
}

TEST_F(WrapperTest, EachLimitOnOpenFilesWorksOrSaysSo) {
  const std::string host = temp_ / "host";
  mkdir(host.c_str(), 0755);
  for (const std::string& command : {std::string("hcafs run -- hcafs probe --supervised"),
                                     fmt::format("hcafs mount {0} && hcafs unmount {0}", host)}) {
    int status = -1;
    for (int limit = 6; limit <= 40 && status != 0; ++limit) {
      const Outcome outcome = shell(fmt::format("ulimit -n {}; {}", limit, command), 20);
      status = outcome.status;
      if (status == 0 || outcome.err.find("raise ulimit -n") != std::string::npos) continue;
      FAIL() << limit << ": " << outcome;
    }
    EXPECT_EQ(status, 0) << command;
  }
  EXPECT_EQ(output_of("ulimit -Sn 8; hcafs run -- bash -c 'ulimit -n'"), "8\n");
}

TEST_F(WrapperTest, AStandardErrorThatNobodyReadsBlocksNothing) {
  const std::string pipe = temp_ / "pipe";
  ASSERT_EQ(mkfifo(pipe.c_str(), 0600), 0);
  const Descriptor unread(open(pipe.c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC));
  while (unread.write_all(std::string(4096, 'x'))) {
  }
  for (const char* options : {"", "--log-file /dev/stderr"}) {
    Child run(
        fmt::format("exec hcafs run {} --log-level debug -- sh -c 'hcafs ctl link mlx5_0/1 down; "
                    "hcafs ctl link mlx5_0/1 up; echo up; exec sleep 60' 2> {}",
                    options, pipe));
    ASSERT_TRUE(eventually([&] { return run.out().ends_with("up\n"); })) << options;
    run.signal(SIGTERM);
    EXPECT_EQ(run.wait().status, 128 + SIGTERM);
  }
}

// An outer run stands in for a host that has adapters.
TEST_F(WrapperTest, APlainUserReachesNoneOfTheHostsNodes) {
  REQUIRE_ROOT();
  EXPECT_EQ(
      output_of(
          "hcafs run -- " +
          as_nobody(
              temp_,
              "hcafs run -- sh -c 'ls /dev/.hcafs/.host/ptmx; find /dev/.hcafs/.host/infiniband "
              "/dev/.hcafs/.host/rsc_dump /dev/.hcafs/.host/.hcafs -mindepth 1'")),
      "/dev/.hcafs/.host/ptmx\n");
}

TEST_F(WrapperTest, RunWarnsOfALostSupervisorAndDoctorAgrees) {
  REQUIRE_ROOT();
  for (const auto& [wrapper, reason] :
       {std::pair("hcafs run -- ", "another seccomp supervisor"),
        {"unshare -pf ", "/proc is that of another PID namespace"}}) {
    EXPECT_THAT(shell(fmt::format("{}hcafs run -- true", wrapper)).err,
                AllOf(HasSubstr("warning: verbs, netlink and ethtool will not be answered"),
                      HasSubstr(reason)));
    EXPECT_THAT(output_of(fmt::format("{}hcafs doctor", wrapper)), HasSubstr(reason));
  }
}

TEST_F(WrapperTest, DoctorFailsWhereRunDoes) {
  REQUIRE_ROOT();
  const Outcome outcome = shell("unshare -m sh -c 'mount -t tmpfs tmpfs /sys && hcafs doctor'");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.out,
              AllOf(HasSubstr("there is no sysfs at /sys"), HasSubstr("do not work here")));
}

// The limit is that of the test's own user namespace, and AppArmor's setting is a file on a tmpfs.
TEST_F(WrapperTest, AppArmorIsNotBlamedForAnotherRefusal) {
  REQUIRE_ROOT();
  EXPECT_THAT(shell(R"(unshare -Urm sh -ec 'echo 0 > /proc/sys/user/max_user_namespaces
mount -t tmpfs tmpfs /proc/sys/kernel; echo 1 > /proc/sys/kernel/apparmor_restrict_unprivileged_userns
setpriv --bounding-set -sys_admin hcafs run -- true')")
                  .err,
              AllOf(HasSubstr("sysctl user.max_user_namespaces"), Not(HasSubstr("apparmor"))));
}

}  // namespace
}  // namespace hcafs::test
