#pragma once

#include <memory>
#include <string>
#include <vector>

#include "fs/vfs/file_system.h"
#include "fs/vfs/session.h"
#include "hw/os/descriptor.h"

namespace hcafs::mount {

// The type that our mounts have in /proc/self/mountinfo.
constexpr std::string_view kFilesystemType = "fuse.hcafs";

// `directory` is absolute; `options` are FUSE's. Starts no thread.
Result<std::unique_ptr<fs::Session>> mount_fuse(fs::FileSystem& file_system,
                                                const std::string& directory,
                                                const std::vector<std::string>& options);
// Like mount_fuse(), but with allow_other, and `mounted` becomes a detached mount from fsmount(2).
// It takes CAP_SYS_ADMIN, if only in a user namespace.
Result<std::unique_ptr<fs::Session>> mount_fuse_detached(fs::FileSystem& file_system,
                                                         Descriptor& mounted);

}  // namespace hcafs::mount
