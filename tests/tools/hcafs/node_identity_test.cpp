#include <set>

#include "tests/support/files.h"
#include "tests/support/shell.h"

namespace hcafs::test {
namespace {

// Exports the host for each name that the shell words `names` give, and returns the lines of
// `files`.
std::vector<std::string> values_of(const std::string& names, const std::string& files) {
  const TempDir temp;
  temp.write("host.yaml", R"(devices:
  - {model: connectx-7, node_guid: 0x11, ports: [{lid: 9, gid_table: 1, pkey_table: 1}]}
  - {model: connectx-7, ports: [{gid_table: 1, pkey_table: 1}]}
  - model: rxe
    ports: [{gid_table: 4, addresses: [10.0.0.1/8, 172.16.0.1/32, 172.16.0.2/32]}]
)");
  return split(
      output_of(
          fmt::format(
              "cd {}; for name in {}; do hcafs export --topology host.yaml --node $name $name; "
              "(cd $name/sys/class/infiniband; cat {}); rm -r $name; done",
              temp.path(), names, files),
          240),
      '\n');
}

std::size_t distinct(const std::vector<std::string>& values) {
  return std::set(values.begin(), values.end()).size();
}

TEST(NodeIdentityTest, UnrelatedNamesShareNoGuidMacOrAddress) {
  EXPECT_EQ(distinct(values_of("gke-pool-{a..h}{a..h}",
                               "*/node_guid ../net/veth*/address rxe0/ports/1/gids/[123]")),
            64U * 7);
}

TEST(NodeIdentityTest, NumberedNamesShareNothingEvenPastTheLastLidRange) {
  EXPECT_EQ(distinct(values_of("node{1,2,3,767,768,769,1535}",
                               "*/node_guid mlx5_1/ports/1/lid rxe0/ports/1/gids/[123]")),
            7U * 7);
  EXPECT_EQ(distinct(values_of("node{1,01,001}", "*/node_guid")), 3U * 3);
}

TEST(NodeIdentityTest, AGuidKeepsItsVendorsPrefixOrMatchesItsMac) {
  const auto values = values_of("node1", "mlx5_1/node_guid rxe0/node_guid ../net/veth*/address");
  ASSERT_EQ(values.size(), 3U);
  EXPECT_THAT(values[0], StartsWith("a088:c2"));
  const std::vector<std::string> mac = split(values[2], ':');
  const std::uint64_t first = parse_digits(mac.at(0), 16).value_or(0);
  EXPECT_EQ(first & 3, 2U) << "a MAC is local and unicast";
  EXPECT_EQ(values[1], fmt::format("{:02x}{}:{}ff:fe{}:{}{}", first ^ 2, mac[1], mac[2], mac[3],
                                   mac[4], mac[5]));
}

}  // namespace
}  // namespace hcafs::test
