#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "hw/os/descriptor.h"
#include "hw/util/text.h"

namespace hcafs::test {

// "<ENOENT>", or "" for 0.
std::string errno_text(int code);
// The same for the result of a system call.
std::string outcome_of(long result);
std::string text_or_errno(const Result<std::string>& text);

// One read, at the descriptor's position or at `offset`.
std::string read_once(const Descriptor& file, std::size_t size = 4096,
                      std::optional<off_t> offset = std::nullopt);
std::string write_once(const Descriptor& file, std::string_view bytes);

// Maps each path below `folder` to a file's text or errno, "-> target" for a symlink, or "/" for a
// directory.
using Snapshot = std::map<std::string, std::string>;
Snapshot snapshot_of(const std::string& folder);
// A line for each of the first paths where they differ.
std::string differences(const Snapshot& expected, const Snapshot& found);

// The figure on a line of /proc/PID/status, such as VmRSS, which is in KiB.
std::uint64_t process_figure(pid_t process, const std::string& label);

std::size_t occurrences(std::string_view text, std::string_view part);

// Returns the path of `name` in tests/data.
std::string data_path(const std::string& name);

}  // namespace hcafs::test
