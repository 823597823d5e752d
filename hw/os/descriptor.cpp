#include "hw/os/descriptor.h"

#include <fcntl.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <boost/filesystem/directory.hpp>
#include <climits>

namespace hcafs {

Result<Descriptor> Descriptor::open(const std::string& path, int flags, mode_t mode) {
  Descriptor opened(::open(path.c_str(), flags | O_CLOEXEC, mode));
  if (!opened) return system_failure(path);
  return opened;
}

Result<Descriptor> Descriptor::open_input(const std::string& path) {
  return path == "-" ? Descriptor(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)) : open(path, O_RDONLY);
}

Result<std::string> Descriptor::read_all(std::size_t limit) const {
  std::string bytes;
  std::array<char, 16384> buffer;
  while (true) {
    const ssize_t count = ::read(number_, buffer.data(), buffer.size());
    if (count == 0) return bytes;
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return system_failure("cannot read");
    bytes.append(buffer.data(), static_cast<std::size_t>(count));
    if (bytes.size() > limit) return failure(EFBIG, "larger than the limit of {} bytes", limit);
  }
}

Status Descriptor::write_all(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = ::write(number_, bytes.data(), bytes.size());
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return system_failure("cannot write");
    bytes.remove_prefix(static_cast<std::size_t>(count));
  }
  return {};
}

Result<std::pair<Descriptor, Descriptor>> connected_pair() {
  int ends[2] = {};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
    return system_failure("socketpair");
  return std::pair(Descriptor(ends[0]), Descriptor(ends[1]));
}

Result<std::string> read_file(const std::string& path, std::size_t limit) {
  return TRY(Descriptor::open(path, O_RDONLY)).read_all(limit).at(path);
}

Result<std::vector<std::string>> list_directory(const std::string& path) {
  std::vector<std::string> names;
  boost::system::error_code error;
  for (boost::filesystem::directory_iterator entry(path, error), end; !error && entry != end;
       entry.increment(error))
    names.push_back(entry->path().filename().string());
  if (error) return system_failure(path, error.value());
  std::sort(names.begin(), names.end());
  return names;
}

std::vector<std::string> names_in(const std::string& directory) {
  auto names = list_directory(directory);
  return names ? std::move(names).take() : std::vector<std::string>();
}

std::string real_link_at(const std::string& path) {
  std::array<char, PATH_MAX> target;  // NOLINT(*-member-init): readlink fills it.
  const ssize_t size = readlink(path.c_str(), target.data(), target.size());
  return {target.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0))};
}

}  // namespace hcafs
