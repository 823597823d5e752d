#pragma once

#include "fs/root/simulation.h"
#include "tests/support/mounted.h"

namespace hcafs::test {

// Builds a simulation, or returns the error if the topology or the scenario is refused.
Result<std::unique_ptr<fs::Simulation>> simulate(const std::string& yaml,
                                                 const std::string& scenario = "",
                                                 std::uint64_t seed = 0);
std::string preset(const std::string& name);

// The whole tree without FUSE, on the manual clock. Paths and errors are as in MountTest.
class TreeTest : public testing::Test {
 protected:
  void load(const std::string& yaml = preset("default"), const std::string& scenario = "",
            std::uint64_t seed = 0);

  [[nodiscard]] Result<fs::DentryPtr> find(const std::string& name) const;
  [[nodiscard]] std::string read(const std::string& name) const;
  [[nodiscard]] std::uint64_t number(const std::string& name) const;
  [[nodiscard]] std::string write(const std::string& name, const std::string& bytes) const;
  [[nodiscard]] std::vector<std::string> list(const std::string& name) const;
  std::string ctl(const std::string& line) const;  // NOLINT(*-nodiscard)
  // "<EINVAL> reason", or "" if the command is not refused.
  [[nodiscard]] std::string refusal(const std::string& line) const;
  [[nodiscard]] Snapshot snapshot(const std::string& name) const;

  [[nodiscard]] fs::HostTree& tree() const {
    return *simulation_->hosts().enter(host_index_).take();
  }

  std::unique_ptr<fs::Simulation> simulation_;
  // The host that the functions above act on.
  std::size_t host_index_ = 0;
};

}  // namespace hcafs::test
