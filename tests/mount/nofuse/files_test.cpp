#include "tests/support/clients.h"

namespace hcafs::test {
namespace {

class NoFuseFileTest : public testing::Test {
 protected:
  void SetUp() override {
    for (const char* program : {"python3", "jq", "dmesg"}) REQUIRE_PROGRAM(program);
  }

  static std::string served(const std::string& script, const std::string& options = "") {
    return run_script(script, "--no-fuse " + options);
  }

  // In the program, `ctl(LINE)` runs a control command, and `attempt(FUNCTION, ARGUMENT...)` prints
  // the result of a call or the name of its errno.
  static std::string in_python(const std::string& program) {
    return served("python3 -c " + shell_quoted(R"py(import errno, os, signal, subprocess, time
def ctl(line): subprocess.run(['hcafs', 'ctl'] + line.split(), check=True, stdout=subprocess.DEVNULL)
def attempt(function, *arguments):
    try: print(function(*arguments))
    except OSError as error: print(errno.errorcode[error.errno])
)py" + program));
  }

  TempDir temp_;
};

TEST_F(NoFuseFileTest, AKeptDescriptorGivesALiveValueAfterASeekAndWithPread) {
  EXPECT_EQ(in_python(R"py(state = os.open('mlx5_0/ports/1/state', os.O_RDONLY)
print(os.read(state, 99), os.read(state, 99))
ctl('link mlx5_0/1 down'); os.lseek(state, 0, os.SEEK_SET); print(os.read(state, 99))
ctl('link mlx5_0/1 up'); ctl('clock advance 60s'); print(os.pread(state, 99, 0), os.pread(state, 99, 3))
ctl('fault mlx5_0/ports/1/state errno=EIO')
attempt(os.pread, state, 99, 0); attempt(os.lseek, state, 0, os.SEEK_SET)
ctl('unplug mlx5_0'); attempt(os.pread, state, 99, 0))py"),
            R"(b'4: ACTIVE\n' b''
b'1: DOWN\n'
b'4: ACTIVE\n' b'ACTIVE\n'
EIO
EIO
ENODEV
)");
}

TEST_F(NoFuseFileTest, ADescriptorThatIsOpenedAgainGivesALiveValue) {
  EXPECT_EQ(in_python(R"py(state = os.open('mlx5_0/ports/1/state', os.O_RDONLY)
port = os.open('mlx5_0/ports/1', os.O_PATH)
ctl('link mlx5_0/1 down')
print(open(f'/proc/self/fd/{state}').read(), open(f'/dev/fd/{port}/state').read(), end='')
buffer = bytearray(7); os.preadv(state, [buffer], 0); print(buffer.decode()))py"),
            "1: DOWN\n 1: DOWN\n1: DOWN\n");
}

TEST_F(NoFuseFileTest, TheEndOfABackgroundJobDoesNotFailAShellsCalls) {
  REQUIRE_PROGRAM("busybox");
  for (const char* shell : {"dash", "busybox sh"}) {
    EXPECT_EQ(served(fmt::format(R"(cd {}; : > lines; {} -c 'for n in $(seq 300); do
/bin/true & echo $n >> lines; [ -f lines ] || echo missing; cd . ; done; wait'; wc -l < lines)",
                                 temp_.path(), shell)),
              "300\n")
        << shell;
  }
}

TEST_F(NoFuseFileTest, ARealFileBehindASimulatedDirectoryKeepsItsLinksAndTheUmask) {
  EXPECT_EQ(served(fmt::format(R"(cd {0}; echo text > real; ln -s real link
cd /sys/class/infiniband; cd -P ../../..{0}; umask 077; : > new; stat -c %a new
cat link; [ -f link ] && echo file)",
                               temp_.path())),
            "600\ntext\nfile\n");
}

TEST_F(NoFuseFileTest, AProcessThatCannotBeTracedDoesNotWriteToTheLastRealDirectory) {
  REQUIRE_ROOT();
  const std::string file = temp_.write("node_desc", "precious");
  const Outcome outcome = shell(fmt::format(
      R"sh(cd {}; chmod 777 . node_desc; setpriv --bounding-set -sys_ptrace hcafs run --no-fuse -- python3 -c "
import os
os.chdir('/sys/class/infiniband/mlx5_0'); os.setuid(1000)
try: os.open('node_desc', os.O_WRONLY | os.O_TRUNC)
except PermissionError: print('refused')")sh",
      temp_.path()));
  EXPECT_EQ(outcome.out, "refused\n") << outcome;
  EXPECT_EQ(*read_file(file), "precious");
}

TEST_F(NoFuseFileTest, AShellCanUseCdGlobsLinksAndRedirection) {
  EXPECT_EQ(served(R"(echo */ports/*; cat mlx5_?/ports/1/link_layer; readlink mlx5_0
cd -P mlx5_0/device; /bin/pwd; cd infiniband/mlx5_0/ports/1; read -r lid < lid; echo $lid
cat < ../../hca_type; realpath ../../subsystem; cd lid 2> /dev/null || echo no directory
cat /sys/class/net/lo/type; cd /usr; /bin/pwd)"),
            R"(mlx5_0/ports/1 mlx5_1/ports/1
InfiniBand
Ethernet
../../devices/pcica00:00/ca00:00:01.0/ca00:01:00.0/infiniband/mlx5_0
/sys/devices/pcica00:00/ca00:00:01.0/ca00:01:00.0
0x2
MT4129
/sys/class/infiniband
no directory
772
/usr
)");
}

TEST_F(NoFuseFileTest, ChildrenAndOrphansKeepTheWorkingDirectoryOfTheirBirth) {
  EXPECT_EQ(served(fmt::format(R"(mkfifo {0}/{{go,done}}; cd mlx5_0/ports/1; sh -c 'sh -c "cat lid"'
(cd ..); cat lid
(read < {0}/go; cat lid) & cd /; echo > {0}/go; wait
(cd /sys/class/infiniband/mlx5_0; (read < {0}/go; cat hca_type > {0}/done) &)
echo > {0}/go; cat {0}/done; /bin/pwd)",
                               temp_.path())),
            "0x2\n0x2\n0x2\nMT4129\n/\n");
}

TEST_F(NoFuseFileTest, ChangesInASimulatedDirectoryNeverReachTheLastRealOne) {
  temp_.write("lid", "real\n");
  temp_.write("mine", "real\n");
  EXPECT_EQ(served(fmt::format(R"(cd {0}; cd /sys/class/infiniband/mlx5_0/ports/1
for change in 'rm lid' 'rm mine' 'touch new' 'mkdir new' 'mkfifo new' 'ln -s lid new' 'ln lid new' \
    'mv lid new' 'mv mine {0}/new' 'cp {0}/mine new' 'truncate -s 0 mine' 'chmod 0 mine' 'echo > new'; do
  (sh -c "$change" 2> /dev/null && echo "$change worked" &) | cat
done
cd {0}; grep -r . | sort; ls)",
                               temp_.path())),
            "lid:real\nmine:real\nlid\nmine\n");
}

TEST_F(NoFuseFileTest, DevicesComeAndGo) {
  EXPECT_EQ(served(R"(ctl plug efa > /dev/null; echo * /dev/infiniband/uverbs*; cd efa_0/ports
ctl unplug efa_0; cat 1/state; ls /sys/class/infiniband)"),
            "efa_0 mlx5_0 mlx5_1 /dev/infiniband/uverbs0 /dev/infiniband/uverbs1 "
            "/dev/infiniband/uverbs2\ncat: 1/state: No such file or directory\nmlx5_0\nmlx5_1\n");
}

TEST_F(NoFuseFileTest, EachErrnoShowsAtItsOwnSystemCall) {
  EXPECT_EQ(in_python(R"py(ctl('fault mlx5_0/fw_ver errno=EIO')
ctl('fault mlx5_0/hca_type errno=EMFILE on=open')
ctl('fault mlx5_0/node_desc errno=EBUSY on=write')
ctl('fault mlx5_0/ports errno=ENOMEM')
attempt(os.read, os.open('mlx5_0/fw_ver', os.O_RDONLY), 99)
attempt(os.read, os.open('mlx5_1/ports/1/gid_attrs/types/200', os.O_RDONLY), 99)
attempt(os.open, 'mlx5_0/hca_type', os.O_RDONLY)
attempt(os.write, os.open('mlx5_0/node_desc', os.O_WRONLY), b'a')
attempt(os.listdir, 'mlx5_0/ports'))py"),
            "EIO\nEINVAL\nEMFILE\nEBUSY\nENOMEM\n");
  EXPECT_THAT(served("ctl fault mlx5_0/fw_ver errno=EIO; cat < mlx5_0/fw_ver || echo failed"),
              EndsWith("Input/output error\nfailed\n"));
}

TEST_F(NoFuseFileTest, CpCopiesExactlyTheValueOrReportsItsError) {
  EXPECT_EQ(served(fmt::format(R"(cp mlx5_0/hca_type {0}; cat {0}/hca_type
timeout 20 cp mlx5_1/ports/1/gid_attrs/types/200 {0} 2>&1 | grep -o 'Invalid argument')",
                               temp_.path())),
            "MT4129\nInvalid argument\n");
}

TEST_F(NoFuseFileTest, ADelayTakesRealTime) {
  EXPECT_EQ(in_python(R"py(ctl('fault mlx5_0/hca_type delay=100ms'); start = time.monotonic()
print(open('mlx5_0/hca_type').read().strip(), time.monotonic() - start >= 0.1))py"),
            "MT4129 True\n");
}

TEST_F(NoFuseFileTest, AHangHoldsOnlyItsReaderUntilASignalOrItsEnd) {
  EXPECT_EQ(served(R"(ctl fault mlx5_0/hca_type hang
cat mlx5_0/hca_type & killed=$!; cat mlx5_0/hca_type & hits 2
cat mlx5_0/ports/1/lid; kill $killed; wait $killed; echo $?; ctl fault mlx5_0 clear; wait)"),
            "0x2\n143\nMT4129\n");
  EXPECT_EQ(in_python(R"py(ctl('fault mlx5_0/hca_type hang')
def give_up(*_): raise OSError(errno.ETIME, '')
signal.signal(signal.SIGALRM, give_up); signal.setitimer(signal.ITIMER_REAL, 0.2)
attempt(lambda: open('mlx5_0/hca_type').read()))py"),
            "ETIME\n");
}

TEST_F(NoFuseFileTest, AWriteHasTakenEffectBeforeTheNextRead) {
  EXPECT_EQ(served(R"(for round in {1..100}; do
  echo "name $round" > mlx5_0/node_desc; read -r name < mlx5_0/node_desc
  echo "fault mlx5_0/fw_ver text=$round" > $HCAFS_MOUNT/control; read -r text < mlx5_0/fw_ver
  [[ "$name $text" == "name $round $round" ]] || echo "$round: $name $text"
done
{ echo 'rename mlx5_0 a'; echo 'rename a b'; } > $HCAFS_MOUNT/control; echo *)"),
            "b mlx5_1\n");
}

TEST_F(NoFuseFileTest, ARefusedCommandIsReportedToItsWriterOrFailsTheRun) {
  const auto outcome_of_script = [](const std::string& script) {
    return shell("hcafs run --no-fuse -- bash -c " + shell_quoted(script));
  };
  const Outcome unheard = outcome_of_script("echo nonsense > $HCAFS_MOUNT/control");
  EXPECT_EQ(unheard.status, 125);
  EXPECT_THAT(unheard.err, AllOf(HasSubstr("was refused"), HasSubstr("nonsense")));
  EXPECT_EQ(outcome_of_script("echo nonsense > $HCAFS_MOUNT/control; exit 7").status, 7);
  EXPECT_EQ(outcome_of_script("! hcafs ctl nonsense").status, 0);
  EXPECT_EQ(outcome_of_script("! echo nonsense | tee $HCAFS_MOUNT/control").status, 0);
  const Outcome sysfs =
      outcome_of_script("echo x > /sys/class/infiniband/mlx5_0/ports/1/hw_counters/lifespan");
  EXPECT_EQ(sysfs.status, 0);
  EXPECT_THAT(sysfs.err, HasSubstr("lifespan was refused"));
}

TEST_F(NoFuseFileTest, CtlStatusAndDumpPrintWhatTheyDoWithFuse) {
  REQUIRE_FUSE();
  const std::string script = R"(ctl link mlx5_0/1 down; ctl lnik; echo $?; hcafs status
hcafs dump mlx5_0; cksum < /dev/rsc_dump/mlx5_0; cksum /dev/rsc_dump/mlx5_0)";
  EXPECT_EQ(served(script), run_script(script));
  EXPECT_THAT(served(script), HasSubstr("DOWN"));
}

TEST_F(NoFuseFileTest, TheTraceHasReadsMissesAndCommands) {
  served("cat mlx5_0/hca_type mlx5_0/absent; ctl link mlx5_0/1 down", "--trace " + temp_ / "trace");
  EXPECT_THAT(output_of("cat " + temp_ / "trace"),
              AllOf(HasSubstr("mlx5_0/hca_type"), ContainsRegex("mlx5_0/absent[^\n]*ENOENT"),
                    HasSubstr("link mlx5_0/1 down")));
}

TEST_F(NoFuseFileTest, TailFollowsTheLog) {
  EXPECT_EQ(served(fmt::format(R"(cd {}; tail -s 0.05 -f /var/log/syslog > out & trap 'kill $!' EXIT
heard() {{ timeout 20 sh -c "until grep -sm1 -o $1 out; do :; done"; }}
heard Gained; ctl log first; heard first; ctl log second; heard second)",
                               temp_.path()),
                   "--var-log"),
            "Gained\nfirst\nsecond\n");
}

TEST_F(NoFuseFileTest, DmesgPrintsAllOfALongLog) {
  EXPECT_EQ(served(R"sh(seq -f "log line-%g-$(printf %0500d 0)" 400 > $HCAFS_MOUNT/control
dmesg | grep -c line-; dmesg -S | grep -c line-; dmesg | tail -1 | grep -o 'line-[0-9]*')sh"),
            "400\n400\nline-400\n");
}

TEST_F(NoFuseFileTest, KmsgCanBeRewoundAfterItsEnd) {
  EXPECT_EQ(in_python(R"py(log = os.open('/dev/kmsg', os.O_RDONLY | os.O_NONBLOCK)
first = os.read(log, 8192); os.lseek(log, 0, os.SEEK_END); attempt(os.read, log, 8192)
os.lseek(log, 0, os.SEEK_SET); print(os.read(log, 8192) == first))py"),
            "EAGAIN\nTrue\n");
}

TEST_F(NoFuseFileTest, ASandboxListsItsOwnDev) {
  REQUIRE_ROOT();
  EXPECT_EQ(served("unshare -m sh -c 'mount -t tmpfs tmpfs /dev && touch /dev/own && ls /dev'; "
                   "ls /dev | grep -x infiniband"),
            "own\ninfiniband\n");
}

TEST_F(NoFuseFileTest, AShellCannotOpenAFileForBothReadingAndWriting) {
  EXPECT_THAT(
      served("true 3<> $HCAFS_MOUNT/control || echo failed"),
      AllOf(HasSubstr("for both reading and writing: use hcafs ctl"), EndsWith("failed\n")));
}

// A call that passed through hcafs would wait for as long as the server is stopped.
TEST_F(NoFuseFileTest, ReadsAndWritesOfOwnDescriptorsDoNotPassThroughHcafs) {
  EXPECT_EQ(served("exec python3 -c " + shell_quoted(R"py(import os, signal, socket, tempfile
server = os.getppid(); source, sink = os.pipe(); left, right = socket.socketpair()
file = tempfile.TemporaryFile(); reader = os.open(f'/proc/self/fd/{file.fileno()}', os.O_RDONLY)
status = os.open(f'/proc/{server}/stat', os.O_RDONLY)
signal.signal(signal.SIGALRM, lambda *_: (os.kill(server, signal.SIGCONT), print('trapped')))
os.kill(server, signal.SIGSTOP); signal.alarm(10)
for _ in range(5000):
    os.write(sink, b'a'); os.read(source, 1); os.writev(sink, [b'a']); os.readv(source, [bytearray(1)])
    left.send(b'a'); right.recv(1); os.write(file.fileno(), b'a'); os.read(reader, 1)
    os.close(os.dup(source))
state = os.read(status, 999).rsplit(b')')[-1].split()[0]
signal.alarm(0); os.kill(server, signal.SIGCONT); print(state.decode()))py")),
            "T\n");
}

}  // namespace
}  // namespace hcafs::test
