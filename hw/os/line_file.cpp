#include "hw/os/line_file.h"

#include <fcntl.h>
#include <unistd.h>

namespace hcafs {

Result<LineFile> LineFile::open(const std::string& path, int flags) {
  LineFile opened;
  opened.path_ = path;
  opened.file_ = TRY(Descriptor::open(path, O_WRONLY | O_CREAT | O_APPEND | flags));
  return opened;
}

bool LineFile::append(std::string_view line) {
  if (!status_) return false;
  const off_t before = lseek(file_.get(), 0, SEEK_END);
  status_ = file_.write_all(line).at(path_);
  // ftruncate(2) fails on a pipe or a device, which keeps no partial line to remove.
  if (!status_) [[maybe_unused]]
    const int cut = ftruncate(file_.get(), before);
  return static_cast<bool>(status_);
}

}  // namespace hcafs
