#pragma once

namespace hcafs::mount {

// How a command under a graft finds the hcafs program.

// Where hcafs-runtime binds the program. In the container's own tmpfs, the mount point leaves no
// trace in the image.
constexpr const char* kProgramInDev = "/dev/.hcafs-program";
// For a container whose /dev is bound from the machine, where we must not create a file.
constexpr const char* kProgramInRoot = "/.hcafs-program";

// A graft makes this folder for the PATH. It holds only a link with the name hcafs.
constexpr const char* kProgramFolder = "/dev/.hcafs-bin";

}  // namespace hcafs::mount
