#pragma once

#include "fs/vfs/node.h"
#include "hw/host/spec.h"

namespace hcafs::fs {

// `base` with the files that a model or a topology states laid over it, at any depth. `keeper`
// keeps `files` alive.
DirectoryPtr with_stated_files(DirectoryPtr base, const hw::Files& files,
                               const std::shared_ptr<const void>& keeper);

// `base` with the last newline taken off every value below it.
DirectoryPtr without_newlines(const DirectoryPtr& base);

}  // namespace hcafs::fs
