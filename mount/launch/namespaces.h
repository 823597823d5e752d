#pragma once

#include "hw/base/result.h"

namespace hcafs::mount {

// Unshares the mount namespace, inside a new user namespace if the caller lacks the privilege. The
// caller keeps its UID and GID. An error names the fix.
Status enter_private_namespaces();

}  // namespace hcafs::mount
