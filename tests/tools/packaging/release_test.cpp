#include <fmt/format.h>
#include <yaml-cpp/yaml.h>

#include <cstdlib>
#include <string>

#include "tests/support/shell.h"
#include "tests/tools/packaging/dist.h"

namespace hcafs::test {
namespace {

// The package and the image derive their version, and have their own tests.
TEST(Release, EveryPartHasTheSameVersion) {
  const std::string version = output_of("hcafs --version | cut -d' ' -f2");
  for (const auto& [file, before] :
       {std::pair("tools/packaging/kubernetes/daemonset.yaml", "image: localhost/hcafs:"),
        {"tools/testing/python/pyproject.toml", "^version = \""},
        {"tools/testing/go/hcafstest.go", "^const Version = \""},
        {"docs/testing.md", "hcafstest@v"}}) {
    EXPECT_EQ(
        output_of(fmt::format(R"(grep -oP '{}\K[\d.]+' {}/{})", before, HCAFS_SOURCE_DIR, file)),
        version)
        << file;
  }
}

// Runs the commands of the CI recipes in docs/installing.md.
class RecipeTest : public testing::Test {
 protected:
  void SetUp() override {
    REQUIRE_ROOT();
    REQUIRE_DIST();
    for (const char* program : {"git", "ccache"}) REQUIRE_PROGRAM(program);
    REQUIRE(shell("git -C " HCAFS_SOURCE_DIR " rev-parse").status == 0, "a git checkout");
    REQUIRE(shell("test " HCAFS_BINARY_DIR " -ef " HCAFS_SOURCE_DIR "/build").status == 0,
            "the default preset");
    temp_.write("stubs/apt-get", "#!/bin/sh\n");
    temp_.write("stubs/sudo", "#!/bin/sh\nexec \"$@\"\n");
    temp_.write("job/test.sh", "#!/bin/sh\ncat /sys/class/infiniband/mlx5_0/hca_type\n");
    // The repository holds the working tree, with any changes that are not committed yet.
    output_of(
        fmt::format(R"sh(set -eo pipefail; cd {0}; chmod +x stubs/* job/test.sh; mkdir origin clone
(cd {1}; git ls-files -z --cached --others --exclude-standard |
  tar -c --null --ignore-failed-read -T -) | tar -xC origin
cd origin; git init -q; git add -Af; git -c user.name=test -c user.email=test@example.org commit -qm test
werror=$(sed -n 's/^HCAFS_WERROR:BOOL=//p' {2}/CMakeCache.txt)
echo "set(HCAFS_WERROR $werror CACHE BOOL \"\")" > ../flags.cmake)sh",
                    temp_.path(), HCAFS_SOURCE_DIR, HCAFS_BINARY_DIR));
  }

  static YAML::Node recipe(const std::string& file) {
    return YAML::Load(output_of(fmt::format(
        R"(sed -n '\|^# {}$|,/^```/p' {}/docs/installing.md | sed '$d')", file, HCAFS_SOURCE_DIR)));
  }

  // Returns the start of a job's script. It sets the recipe's variables as a user would. A variable
  // that the recipe does not declare stays unset.
  [[nodiscard]] std::string start_of_job(const YAML::Node& variables) const {
    std::string exported;
    for (const auto& variable : variables) exported += ' ' + variable.first.as<std::string>();
    return fmt::format(R"(cd {0}/job; PATH={0}/stubs:$PATH
HCAFS_URL=file://{0}/origin HCAFS_COMMIT=$(git -C ../origin rev-parse HEAD) HCAFS_SOURCE={1}
export {2}
)",
                       temp_.path(), HCAFS_SOURCE_DIR, exported);
  }

  // Runs the job that builds hcafs. In a private namespace, the clone gets the path and the
  // compiler flags of this build. ccache then has every object, so the project is not compiled
  // again.
  void run_build_job(const YAML::Node& variables, const std::string& commands) const {
    const std::string script = fmt::format(
        "mount --bind {0}/clone {1}; export CMAKE_TOOLCHAIN_FILE={0}/flags.cmake\n{2}sh -ec {3}",
        temp_.path(), HCAFS_SOURCE_DIR, start_of_job(variables), shell_quoted(commands));
    // ccache also hashes the locale, so undo the LC_ALL that output_of sets.
    const char* locale = secure_getenv("LC_ALL");
    output_of(fmt::format("exec env {} unshare -mnpf --kill-child --mount-proc bash -ec {}",
                          locale != nullptr ? "LC_ALL=" + shell_quoted(locale) : "-u LC_ALL",
                          shell_quoted(script)),
              270);
  }

  void expect_test_job_to_pass(const YAML::Node& variables, const std::string& commands) const {
    EXPECT_THAT(
        output_of(on_scratch_system(start_of_job(variables) + "sh -ec " + shell_quoted(commands))),
        ContainsRegex("\nMT41[0-9]+\n$"));
  }

  TempDir temp_;
};

TEST_F(RecipeTest, GitHubActionsBuildsFromAGitUrlAndRunsATest) {
  const YAML::Node workflow = recipe(".github/workflows/hcafs.yml");
  const auto commands_of = [&](const char* job) {
    std::string commands;
    for (const auto& step : workflow["jobs"][job]["steps"]) {
      if (step["run"]) commands += step["run"].as<std::string>() + '\n';
    }
    return commands;
  };
  run_build_job(workflow["env"], commands_of("hcafs"));
  const auto cached = workflow["jobs"]["hcafs"]["steps"][0]["with"]["path"].as<std::string>();
  output_of(fmt::format("test -x {}/job/{}/hcafs", temp_.path(), cached));
  expect_test_job_to_pass(workflow["env"], commands_of("test"));
}

TEST_F(RecipeTest, GitLabBuildsFromAGitUrlOnceAndRunsATest) {
  const YAML::Node pipeline = recipe(".gitlab-ci.yml");
  const auto commands_of = [&](const char* job) {
    std::string commands;
    for (const auto& line : pipeline[job]["script"]) commands += line.as<std::string>() + '\n';
    return commands;
  };
  run_build_job(pipeline["variables"], commands_of("hcafs"));
  // The second pipeline starts with only the cached folder, and must not clone again.
  const auto cached = pipeline["hcafs"]["cache"]["paths"][0].as<std::string>();
  output_of(fmt::format("cd {}; test -x job/{}/hcafs && rm -r clone && mkdir clone", temp_.path(),
                        cached));
  run_build_job(pipeline["variables"], commands_of("hcafs"));
  EXPECT_EQ(output_of("ls -A " + temp_ / "clone"), "");
  expect_test_job_to_pass(pipeline["variables"], commands_of("test"));
}

}  // namespace
}  // namespace hcafs::test
