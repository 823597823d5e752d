#pragma once

#include "mount/graft/graft.h"

namespace hcafs::mount {

// The part of a graft in /dev.

// Replaces /dev with a tmpfs that holds the real entries and ours, and puts `tree` at
// kGraftedMount. It stays writable, since a container runtime adds /dev/console later.
Status rebuild_dev(const Descriptor& tree, const GraftOptions& options);

// A user namespace may mount a new proc or sysfs only while one is mounted with nothing on top of
// it (mount_too_revealing). So before those are covered, this keeps a copy of each out of sight.
Status keep_uncovered_copies();

}  // namespace hcafs::mount
