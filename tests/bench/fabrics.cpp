#include "tests/bench/fabrics.h"

#include "hw/util/text.h"
#include "tests/bench/contest.h"

namespace hcafs::test {
namespace {

// Each script prints three figures: the milliseconds to the end of a first ibqueryerrors, those of
// a walk after it, and the server's peak KiB.
constexpr const char* kMeasuring = R"(now() { echo $((${EPOCHREALTIME/./} / 1000)); }
measure() {
  ibqueryerrors --skip-sl | grep -q "Summary: $nodes nodes" || exit; first=$(now)
  ibnetdiscover > /dev/null || exit
  echo $((first - start)) $(($(now) - first)) $(awk '/VmHWM/ {print $2}' /proc/$1/status)
}
export -f now measure; export start=$(now)
)";

constexpr const char* kOurs =
    HCAFS_SOURCE_DIR "/dist/hcafs run --fabric fabric.topo -- bash -c 'measure $PPID'";

// Its sockets are abstract, so it gets a network namespace. opensm leaves once the subnet is up.
constexpr const char* kTheirs =
    R"sh(export LD_LIBRARY_PATH=$(echo $programs/usr/lib/*-gnu) OSM_TMP_DIR=$PWD OSM_CACHE_DIR=$PWD
rm -f guid2* log
unshare -n bash -c '$programs/usr/bin/ibsim -s -n -N 12000 -S 1000 -P 100000 fabric.topo &> log & trap "kill $!" EXIT
until grep -q "simulator ready" log; do sleep 0.005; done
export SIM_HOST=$(awk "/Initiated/ {print \"H-\" \$5}" fabric.topo)
export LD_PRELOAD=$(echo $LD_LIBRARY_PATH/umad2sim/libumad2sim.so)
$programs/usr/sbin/opensm -o -F /dev/null -f opensm.log > /dev/null; measure $!')sh";

void compare_on(int leaves, int spines, int hosts_per_leaf, int rounds) {
  const TempDir folder;
  const int nodes = leaves * (hosts_per_leaf + 1) + spines;
  folder.write(
      "host.yaml",
      fmt::format(
          "{{devices: [connectx-6], fabric: {{leaves: {}, spines: {}, hosts_per_leaf: {}}}}}",
          leaves, spines, hosts_per_leaf));
  output_of("cd " + folder.path() +
            "; hcafs run --topology host.yaml -- ibnetdiscover > fabric.topo");
  std::vector<std::vector<std::string>> figures[2];
  const auto run = [&](int side, const char* script) {
    return [&, side, script] {
      return std::stod(
          figures[side]
              .emplace_back(split(
                  output_of(fmt::format("cd {}; export nodes={} programs={}/build/programs\n{}{}",
                                        folder.path(), nodes, HCAFS_SOURCE_DIR, kMeasuring, script),
                            1200),
                  ' '))
              .at(0));
    };
  };
  contest(fmt::format("{} nodes: from a cold start to the first ibqueryerrors", nodes), "ms",
          {{"hcafs", run(0, kOurs)}, {"ibsim with opensm", run(1, kTheirs)}}, rounds);
  const auto noted = [&](int side, std::size_t column) {
    return [&, side, column, next = std::size_t{0}]() mutable {
      return std::stod(figures[side].at(next++).at(column));
    };
  };
  contest("A walk in those runs", "ms", {{"ibsim", noted(1, 1)}, {"hcafs", noted(0, 1)}}, rounds);
  contest("The server's peak memory", "KiB", {{"ibsim", noted(1, 2)}, {"hcafs", noted(0, 2)}},
          rounds);
}

}  // namespace

void bench_fabrics() {
  compare_on(32, 8, 30, 5);
  compare_on(250, 16, 39, 1);
}

}  // namespace hcafs::test
