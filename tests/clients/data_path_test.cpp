#include "tests/clients/private_machine.h"

namespace hcafs::test {
namespace {

class DataPathTest : public PrivateMachineTest {
 protected:
  void SetUp() override {
    PrivateMachineTest::SetUp();
    for (const char* program :
         {"ibv_rc_pingpong", "rping", "ib_write_bw", "fi_pingpong", "ucx_perftest", "rdma"})
      REQUIRE_PROGRAM(program);
  }

  // Each of the programs of verbs_pairs.sh must succeed without root.
  void expect_pairs(const std::string& programs,
                    const std::string& options = "--network own") const {
    const std::string script = temp_.write(
        "pairs.sh", *read_file(HCAFS_SOURCE_DIR "/tests/clients/programs/verbs_pairs.sh"));
    EXPECT_EQ(
        on_machine(as_nobody(temp_, run(fmt::format("bash {} {}", script, programs), options))),
        join(split(programs, ' '), "\n") + '\n');
  }
};

TEST_F(DataPathTest, TheExamplesOfRdmaCorePass) {
  expect_pairs(
      "ibv_rc_pingpong ibv_uc_pingpong ibv_ud_pingpong ibv_srq_pingpong ibv_xsrq_pingpong rping");
}

TEST_F(DataPathTest, TheyPassInTheMachinesNetworkToo) {
  expect_pairs("ibv_rc_pingpong rping", "--network shared");
}

TEST_F(DataPathTest, ASplitBondStillCarriesConnectionsToItsAddress) {
  EXPECT_EQ(on_machine(run("bash -c 'hcafs ctl bond ens1np0 leave; bash " HCAFS_SOURCE_DIR
                           "/tests/clients/programs/verbs_pairs.sh rping'",
                           "--preset bonded-roce --network own")),
            "rping\n");
}

TEST_F(DataPathTest, PerftestPasses) { expect_pairs("perftest"); }

TEST_F(DataPathTest, LibfabricPasses) { expect_pairs("libfabric"); }

TEST_F(DataPathTest, UcxPasses) { expect_pairs("ucx"); }

TEST_F(DataPathTest, ProgramsOfSeparateCommandsMeetOnOneMount) {
  EXPECT_EQ(on_machine(R"(mkdir m; hcafs mount --preset gpu-cluster m; export HCAFS_MOUNT=$PWD/m
hcafs exec --node gpu01 -- rping -s -C 3 -V 2> /dev/null &
until hcafs exec --node gpu01 -- rdma resource show cm_id | grep -q LISTEN; do :; done
hcafs exec --node gpu02 -- rping -c -a 192.0.2.10 -C 3 -V -v 2> /dev/null | grep -c 'ping data'
wait; hcafs unmount m)"),
            "3\n");
}

TEST_F(DataPathTest, AnAllreduceAcrossTwoHostsIsRightUntilACableIsPulled) {
  REQUIRE_PROGRAM("mpicc");
  temp_.write("on-host",
              "#!/bin/sh\nhost=$1; shift\nexec hcafs exec --node \"$host\" -- sh -c \"$*\"\n");
  output_of(fmt::format(
      "cd {}; chmod +x on-host; mpicc -O1 {}/tests/clients/programs/allreduce.c -o allreduce",
      temp_.path(), HCAFS_SOURCE_DIR));
  const std::string script = fmt::format(R"(job() {{
  timeout 50 mpirun --mca plm_rsh_agent {0}/on-host --host gpu01,gpu02 --mca pml ucx --mca btl self --bind-to none \
    --mca oob_tcp_if_include eth0 -x UCX_NET_DEVICES=mlx5_0:1 -x UCX_TLS=rc,self -x UCX_RC_TIMEOUT=20ms {0}/allreduce $1
}}
job 5; job 1000000 &> log &
heard log right; hcafs ctl link gpu02:mlx5_0/1 down; wait $!; status=$?
((status != 0 && status != 124)) && echo failed
grep -om1 'retry count exceeded' log)",
                                         temp_.path());
  EXPECT_EQ(on_machine(as_nobody(temp_, run(script, "--preset gpu-cluster --node mgmt"))),
            "the sums of 2 ranks are right\nfailed\nretry count exceeded\n");
}

TEST_F(DataPathTest, TheTestSuiteOfRdmaCorePasses) {
  const std::string unpacked = HCAFS_SOURCE_DIR "/build/programs/usr";
  REQUIRE(access((unpacked + "/lib/python3/dist-packages/pyverbs").c_str(), R_OK) == 0,
          "python3-pyverbs, from tools/packages test");
  const Outcome outcome = shell(
      fmt::format(
          "PYTHONPATH={0}/lib/python3/dist-packages hcafs run --network own -- /usr/bin/python3 -B "
          "{1}/tests/verbs/upstream_suite.py {0}/share/doc/rdma-core/tests mlx5_1",
          unpacked, HCAFS_SOURCE_DIR),
      280);
  std::map<std::string, std::vector<std::string>> by_outcome;
  for (const std::string& line : split(outcome.out, '\n'))
    by_outcome[line.substr(0, 4)].push_back(line.substr(5));
  EXPECT_GE(by_outcome["pass"].size(), 135);
  // ibv_import_device refuses a descriptor that is no character device. docs/verbs.md lists that.
  EXPECT_THAT(by_outcome["fail"],
              ElementsAre("test_shared_pd.SharedPDTestCase.test_imported_rc_ex_rdma_write"))
      << outcome.err;
}

}  // namespace
}  // namespace hcafs::test
