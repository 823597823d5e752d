#include <array>

#include "tests/support/shell.h"

namespace hcafs::test {
namespace {

// A script that must work with $n at the limit, and be refused one past it.
struct Limit {
  std::string name;
  std::uint64_t most;
  std::string script;
  std::string refusal;
};

class LimitTest : public testing::TestWithParam<Limit> {};

TEST_P(LimitTest, HoldsFromBothSidesInLittleMemoryAndTime) {
  REQUIRE_FUSE();
  const auto attempt = [&](std::uint64_t n) {
    const TempDir folder;
    return shell(fmt::format(R"(cd {}; ulimit -d 1500000; n={}
letters() {{ head -c $1 /dev/zero | tr '\0' "${{2:-a}}"; }}
device() {{ echo "devices: [{{model: efa, $1}}]" > t.yaml; hcafs check t.yaml; }}
lines() {{ cat > s.scn; hcafs check "$@" s.scn; }}
{})",
                             folder.path(), n, GetParam().script));
  };
  const Outcome within = attempt(GetParam().most);
  EXPECT_EQ(within.status, 0) << within;
  EXPECT_THAT(within.out + within.err, Not(HasSubstr(GetParam().refusal)));
  const Outcome beyond = attempt(GetParam().most + 1);
  EXPECT_THAT(beyond.out + beyond.err, HasSubstr(GetParam().refusal));
}

INSTANTIATE_TEST_SUITE_P(
    Stated, LimitTest,
    testing::Values(
        Limit{"FileBytes", 16 << 20,
              "{ printf 'devices: []\\n'; letters $((n - 12)) '#'; } > t.yaml; hcafs check t.yaml",
              "limit of 16777216 bytes"},
        Limit{"Nesting", 32,
              "{ letters $n '['; letters $n ']'; } > t.yaml; hcafs check t.yaml || true",
              "limit of 32 levels"},
        Limit{"Values", 2'000'000,
              "{ echo \"[&a [$(letters 998 | sed 's/a/a,/g') a]\"; yes ', *a' | head -1998; yes ', "
              "a' | head -$((n - 1999001)); echo ']'; } > t.yaml; hcafs check t.yaml || true",
              "limit of 2000000 values"},
        Limit{"Devices", 8192, "device \"count: $n\"", "from 0 to 8192"},
        Limit{"PortsOfADevice", 4096, "device \"ports: $n\"", "from 1 to 4096"},
        Limit{"PortsOfAHost", 32768,
              "device \"ports: 4096, count: 7}, {model: efa, ports: 4095}, {model: efa, ports: "
              "$((n - 32767))\"",
              "32768 ports"},
        Limit{"TableSlots", 8192, "device \"ports: [{gid_table: $n}]\"", "from 0 to 8192"},
        Limit{"NamesInBraces", 16384, "device \"files: {'{1..$n}': x}\"", "limit of 16384 names"},
        Limit{"NumaNodes", 64, "device \"numa_node: $((n - 1))\"", "from 0 to 63"},
        Limit{"NameBytes", 63, "device \"name: $(letters $n)\"", "longer than 63 bytes"},
        Limit{"Models", 256,
              "{ echo 'devices: []'; echo models:; seq -f ' m%g: {base: efa}' $n; } > t.yaml; "
              "hcafs check t.yaml",
              "limit of 256 models"},
        Limit{"LineBytes", 65536, "letters $n '#' | lines", "limit of 65536 bytes"},
        Limit{"ScheduledLines", 100'000, "yes 'at 1s clock' | head -$n | lines",
              "limit of 100000 scheduled"},
        Limit{"RunsInOneAdvance", 200'000,
              "hcafs run --clock manual -- sh -c \"hcafs ctl every 1ms clock; hcafs ctl clock "
              "advance ${n}ms\"",
              "limit of 200000"},
        Limit{"Days", 36500, "echo clock advance ${n}d | lines", "100 years"},
        Limit{"GlobMatches", 250'000,
              "device \"ports: [{count: 49, gid_table: 5000}, {gid_table: $((n - 245000))}]\"; "
              "echo 'fault */ports/*/gids/* hang' | lines --topology t.yaml",
              "more than 250000 paths"},
        Limit{"Faults", 250'000,
              "device \"ports: [{count: 49, gid_table: 5000}, {gid_table: $((n - 245000))}]\"; seq "
              "-f 'fault */ports/%g/gids/* hang' 50 | lines --topology t.yaml",
              "limit of 250000 faults"},
        Limit{"QueuePairs", 131'072, "echo qp create mlx5_0/1 count=$((n - 4)) | lines",
              "at most 131072 queue pairs"},
        // No room is left above that qpn, so the command within the limit makes nothing.
        Limit{"QueuePairsOfACommand", 131'072 * 8,
              "echo 'devices: [{model: connectx-7, count: 16}]' > t.yaml; echo \"qp create */1 "
              "qpn=0xffffff count=$(((n + 15) / 16))\" | lines --topology t.yaml || true",
              "limit of 1048576 for one command"},
        Limit{"BytesInPlaceOfFiles", 1024,
              "device \"files: {'{1..16384}': {text: '', in_place_of: $(letters $n)}}\"",
              "16777216 bytes in one directory tree"},
        Limit{"DumpPage", 1 << 20, "hcafs run -- hcafs dump mlx5_0 MENU size=$n",
              "from 1 to 1048576"},
        Limit{"BusyPoll", 10'000, "hcafs run --busy-poll ${n}us -- true", "10ms at most"},
        Limit{"CapturedFile", 1 << 20,
              "mkdir -p a/ports/1; letters $n > a/big; tar -c a | hcafs capture --from -", "EFBIG"},
        Limit{"CapturedPath", 512,
              "d=a/$(letters 200)/$(letters 200); mkdir -p a/ports/1 $d; : > $d/$(letters $((n - "
              "402))); hcafs capture --from .",
              "left out"},
        Limit{"TtarBytes", 64 << 20,
              "{ echo 'Directory: a/ports/1'; letters $((n - 21)) '#'; } | hcafs capture --from -",
              "limit of 64 MiB"}),
    [](const auto& each) { return each.param.name; });

TEST(MultipliedInputTest, AliasesAndModelsCannotUseUpTheMemory) {
  const std::string files = "files: {'{1..16}': " + std::string(1'000'000, 'a') + '}';
  const auto repeated = [](const char* line) {
    std::string text;
    for (int number = 0; number < 250; ++number) text += fmt::format(fmt::runtime(line), number);
    return text;
  };
  const std::string model = "models:\n  big: {base: efa, " + files + "}\n";
  for (const std::string& topology :
       {model + "devices:\n" + repeated("  - {{model: big, name: d{}}}\n"),
        model + repeated("  m{}: {{base: big, ports: 1}}\n") + "devices: []",
        "devices:\n- model: efa\n  ports:\n  - &p {" + files + "}\n" +
            repeated("  - *p\n").substr(0, 700)}) {
    const TempDir temp;
    const Outcome outcome =
        shell("ulimit -d 3000000; hcafs check " + temp.write("t.yaml", topology));
    EXPECT_EQ(outcome.status, 2);
    EXPECT_THAT(outcome.err, ContainsRegex("t.yaml:[0-9]+: .* more than the limit of 1024 MiB"));
  }
}

TEST(MultipliedInputTest, ARepeatedStrikeIsRefusedAtItsLine) {
  const auto refusal = [](const std::string& lines) {
    const TempDir temp;
    return shell(fmt::format("cd {}; ulimit -d 1500000; {{ echo 'repeat: 1000'; echo strike:; {}; "
                             "}} > big.yaml; hcafs audit --incident big.yaml --only big -- cat "
                             "/sys/class/infiniband/mlx5_0/node_guid",
                             temp.path(), lines))
        .err;
  };
  EXPECT_EQ(refusal("yes -- '- link $PORT down' | head -100000"),
            "hcafs: big.yaml:1: strike has 100000 lines and repeat is 1000, which is more than the "
            "limit of 250000 lines\n");
  EXPECT_THAT(refusal("printf -- '- write $DEVICE/node_desc %060000d\\n' {1..2}"),
              AllOf(HasSubstr("big.yaml:1: "), HasSubstr("more than the limit of 16777216 bytes")));
}

// With quadratic work, each of these bundles takes many minutes.
TEST(MultipliedInputTest, ALargeBundleIsReadInLinearTime) {
  for (const auto& [start, item, end] : std::vector<std::array<std::string, 3>>{
           {R"("annotations": {)", R"("a%.0f": "",)", R"("z": ""})"},
           {R"("mounts": [)", R"({"destination": "/%.0f"},)", "{}]"}}) {
    const TempDir temp;
    const Outcome outcome = shell(fmt::format(
                                      R"(cd {}; ln -s {} hcafs-runtime
{{ echo '{{"process": {{"args": ["true"], "env": ["HCAFS_HOST=/"]}}, {}'; seq -f '{}' 300000; echo '{}}}'; }} > config.json
./hcafs-runtime --wrap true create x)",
                                      temp.path(), program(), start, item, end),
                                  120);
    EXPECT_THAT(outcome.err, HasSubstr("is not the name of a mount")) << start;
  }
}

}  // namespace
}  // namespace hcafs::test
