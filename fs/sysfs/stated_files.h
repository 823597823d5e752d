#pragma once

#include "fs/vfs/node.h"
#include "hw/host/spec.h"

namespace hcafs::fs {

// Overlays `base`, at any depth, with the `files` of a model or a topology. `keep_alive` owns
// `files`.
DirectoryPtr with_stated_files(DirectoryPtr base, const hw::Files& files,
                               const std::shared_ptr<const void>& keep_alive);

// Wraps `base` so that every attribute below it loses its trailing newline.
DirectoryPtr without_newlines(const DirectoryPtr& base);

}  // namespace hcafs::fs
