#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "hw/util/result.h"

namespace hcafs::tools {

// Writes the files that a user names, without harm to other files.

// A file that a subcommand reads or writes.
struct UserFile {
  // What an error message calls the file, such as "--trace".
  std::string_view role;
  // For an input, "-" is standard input.
  std::string path;
  bool is_output = false;
};

// Fails if an output is the same file as an input or as another output, under any name. A pipe, a
// terminal or a device has no contents to lose, so it may be named more than once.
Status check_outputs(const std::vector<UserFile>& files);

// Follows symlinks to the file that open(2) would write. That file need not exist yet.
std::string link_target(const std::string& path);

// Puts a new file at `path` in one step, so a reader sees the old contents or the new ones, and a
// failure changes nothing. A symlink at `path` is replaced; pass its `link_target` to keep it.
// Without `mode`, the new file gets the mode and the owner of the old file.
Status replace_file(const std::string& path, std::string_view bytes,
                    std::optional<mode_t> mode = std::nullopt);

}  // namespace hcafs::tools
