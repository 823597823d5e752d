#include "tools/hcafs/runtime_image.h"

#include <fcntl.h>
#include <link.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdint>
#include <string>
#include <vector>

#include "hw/base/descriptor.h"
#include "hw/base/text.h"

namespace hcafs::tools {
namespace {

enum class InImage : std::uint8_t { kMissing, kNotExecutable, kMayRun };

// Where this cannot tell, as before Linux 5.6, the wrapper reports what fails.
InImage look_in_image(const Descriptor& root, const std::string& path) {
  // /proc/self leads nowhere for a process outside the container.
  if (path.starts_with("/proc/")) return InImage::kMayRun;
  const open_how how{.flags = O_PATH | O_CLOEXEC, .mode = 0, .resolve = RESOLVE_IN_ROOT};
  const Descriptor file(
      static_cast<int>(syscall(SYS_openat2, root.get(), path.c_str(), &how, sizeof(how))));
  if (!file) return errno == ENOENT || errno == ENOTDIR ? InImage::kMissing : InImage::kMayRun;
  struct stat status {};
  if (fstat(file.get(), &status) != 0) return InImage::kMayRun;
  return S_ISREG(status.st_mode) && (status.st_mode & 0111) != 0 ? InImage::kMayRun
                                                                 : InImage::kNotExecutable;
}

// The shared libraries that this program has loaded; none if it is static.
std::vector<std::string> own_libraries() {
  std::vector<std::string> paths;
  dl_iterate_phdr(
      [](dl_phdr_info* object, std::size_t /*size*/, void* into) {
        if (object->dlpi_name != nullptr && object->dlpi_name[0] == '/')
          static_cast<std::vector<std::string>*>(into)->emplace_back(object->dlpi_name);
        return 0;
      },
      &paths);
  return paths;
}

// Docker and podman choose the exit status, 126 or 127, by these phrases of Go's exec.LookPath.
Status check_command(const Descriptor& root, const ContainerCommand& command) {
  const auto look = [&](const std::string& path) {
    return look_in_image(root, path.starts_with('/') ? path : command.directory + '/' + path);
  };
  const std::string name = as_word(command.name);
  if (command.name.find('/') != std::string::npos) {
    const InImage found = look(command.name);
    if (found == InImage::kMissing) return failure(ENOENT, "{}: no such file or directory", name);
    return found == InImage::kMayRun ? Status() : failure(EACCES, "{}: permission denied", name);
  }
  std::vector<std::string> directories = split(command.search_path, ':');
  // An empty entry stands for the working directory.
  if ((':' + command.search_path + ':').find("::") != std::string::npos)
    directories.emplace_back(".");
  for (const std::string& directory : directories) {
    if (look(directory + '/' + command.name) == InImage::kMayRun) return {};
  }
  return failure(ENOENT, "{}: executable file not found in $PATH", name);
}

}  // namespace

Status check_image(pid_t process, const ContainerCommand& command) {
  const auto root = Descriptor::open(fmt::format("/proc/{}/root{}", process, command.root), O_PATH);
  if (!root) return root.error().at("cannot look into the container");
  for (const std::string& library : own_libraries()) {
    if (look_in_image(*root, library) != InImage::kMissing) continue;
    return failure(ELIBACC,
                   "this hcafs is dynamically linked, and the image lacks {}: use the static "
                   "program, which tools/dist makes",
                   library);
  }
  return check_command(*root, command);
}

}  // namespace hcafs::tools
