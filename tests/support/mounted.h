#pragma once

#include <fcntl.h>

#include <memory>

#include "tests/support/files.h"
#include "tests/support/shell.h"

namespace hcafs::test {

// The real program, serving a real mount.
//
// Paths are as in the control language: below sys/class/infiniband, or below the mount if they
// start with a slash. Where a call fails, it gives the errno's name in angle brackets: "<ENOENT>".
class MountTest : public testing::Test {
 protected:
  void SetUp() override;
  // Fails the test if the daemon does not end cleanly, as after a sanitizer's finding.
  void TearDown() override;

  // Mounts with the manual clock, unless `options` choose a clock.
  void mount(const std::string& options = "");
  void mount_topology(const std::string& yaml, const std::string& options = "");
  // Sends SIGTERM.
  Outcome stop_daemon();

  [[nodiscard]] std::string root() const { return temp_ / "host"; }
  [[nodiscard]] std::string path(const std::string& name) const;
  [[nodiscard]] std::string read(const std::string& name) const;
  [[nodiscard]] std::uint64_t number(const std::string& name) const;
  // "" on success.
  [[nodiscard]] std::string write(const std::string& name, const std::string& bytes) const;
  [[nodiscard]] Descriptor open(const std::string& name, int flags = O_RDONLY) const;
  // Sorted.
  [[nodiscard]] std::vector<std::string> list(const std::string& name) const;
  // Fails the test if the command is refused. Gives the reply.
  std::string ctl(const std::string& line) const;  // NOLINT(*-nodiscard)
  // Returns a shell prefix that changes to sys/class/infiniband and sets HCAFS_MOUNT.
  [[nodiscard]] std::string inside() const;

  // What a shell command prints there. Fails the test unless it exits with 0.
  std::string sh(const std::string& command) const {
    return output_of(inside() + command);
  }  // NOLINT(*-nodiscard)
  // Waits until the mount's faults have been hit `hits` times in total.
  void wait_for_hits(std::size_t hits) const;

  TempDir temp_;
  std::unique_ptr<Child> daemon_;
};

}  // namespace hcafs::test
