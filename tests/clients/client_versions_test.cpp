#include <fmt/format.h>

#include <cstdlib>

#include "hw/util/text.h"
#include "tests/support/clients.h"

namespace hcafs::test {
namespace {

// Checks that the other tests get the release of the clients that they are meant to get.
class ClientVersionTest : public testing::Test {
 protected:
  void SetUp() override { REQUIRE_FUSE(); }

  // tools/dev/test-newer-clients sets the variable.
  static std::string prefix() {
    const char* chosen = secure_getenv("HCAFS_CLIENTS");
    return fmt::format("{}/", chosen != nullptr ? chosen : "/usr");
  }

  // Returns the real path of each library of rdma-core or UCX that the command loads.
  static std::vector<std::string> libraries_of(const std::string& command) {
    return split(run_script(fmt::format(R"(LD_DEBUG=libs {} 2>&1 | sed -n 's/.*calling init: //p' |
grep -E '/lib(ib|mlx5|uc[pst])[^/]*$' | xargs -r realpath)",
                                        command),
                            "--network own"),
                 '\n');
  }
};

TEST_F(ClientVersionTest, EachProgramIsTheChosenOne) {
  for (const char* name : {"ibv_devinfo", "ibv_devices", "ibv_asyncwatch", "ibstat", "perfquery",
                           "ibnetdiscover", "iblinkinfo", "smpquery", "saquery", "ucx_perftest"}) {
    REQUIRE_PROGRAM(name);
    EXPECT_THAT(run_script(fmt::format("realpath $(command -v {})", name)), StartsWith(prefix()));
  }
}

TEST_F(ClientVersionTest, EachLibraryAndProviderIsTheChosenOne) {
  for (const char* name : {"ibv_devinfo", "ibnetdiscover", "ucx_info"}) REQUIRE_PROGRAM(name);
  for (const auto& [command, library] : {std::pair("ibv_devinfo", "/libmlx5"),
                                         {HCAFS_VERBS_CLIENT " ports", "/libmlx5"},
                                         {HCAFS_GID_CLIENT, "/libibverbs"},
                                         {"ibnetdiscover", "/libibnetdisc"},
                                         {"ucx_info -v", "/libucp"}}) {
    EXPECT_THAT(libraries_of(command),
                AllOf(Contains(HasSubstr(library)), testing::Each(StartsWith(prefix()))))
        << command;
  }
}

}  // namespace
}  // namespace hcafs::test
