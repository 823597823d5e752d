#pragma once

#include "fs/verbs/private_files.h"
#include "mount/supervisor/trapped_call.h"

namespace hcafs::mount {

// Opens the offered file of the mount, and puts it in the place of the caller's descriptor
// `number`. It parks until that is done, and then writes to the eventfd `wake`.
Status hand_over_file(TrappedCall& call, const fs::PrivateFiles::Offer& offer, int number,
                      int wake);

}  // namespace hcafs::mount
