#include "tools/hcafs/user_files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <boost/filesystem.hpp>
#include <cstdio>
#include <tuple>

#include "hw/os/descriptor.h"
#include "hw/util/text.h"

namespace hcafs::tools {
namespace {

// The device and inode of a file. For a file that does not exist yet, they are those of the nearest
// folder that exists, and the string is the path from that folder.
using FileIdentity = std::tuple<dev_t, ino_t, std::string>;

// Returns nullopt for anything that exists and is not a regular file.
std::optional<FileIdentity> identity_of(const UserFile& file) {
  const std::string path = file.path == "-" && !file.is_output ? "/dev/stdin" : file.path;
  struct stat status {};
  if (stat(path.c_str(), &status) == 0) {
    if (!S_ISREG(status.st_mode)) return std::nullopt;
    return FileIdentity(status.st_dev, status.st_ino, "");
  }
  const boost::filesystem::path whole = boost::filesystem::absolute(link_target(path));
  boost::filesystem::path folder = whole.parent_path();
  while (stat(folder.c_str(), &status) != 0 && folder.has_parent_path())
    folder = folder.parent_path();
  const boost::filesystem::path rest = "./" + whole.string().substr(folder.size());
  return FileIdentity(status.st_dev, status.st_ino, rest.lexically_normal().string());
}

// Only root can give a file away. If the group cannot be kept either, the new group gets no rights.
Status copy_rights(const Descriptor& file, const struct stat& old) {
  const bool keeps_group = fchown(file.get(), old.st_uid, old.st_gid) == 0 ||
                           fchown(file.get(), geteuid(), old.st_gid) == 0;
  const mode_t kept = keeps_group ? ACCESSPERMS : S_IRWXU | S_IRWXO;
  return fchmod(file.get(), old.st_mode & kept) == 0 ? Status() : system_failure("fchmod");
}

}  // namespace

Status check_outputs(const std::vector<UserFile>& files) {
  for (const UserFile& output : files) {
    const auto identity = output.is_output ? identity_of(output) : std::nullopt;
    if (!identity) continue;
    for (const UserFile& other : files) {
      if (&other != &output && identity_of(other) == identity)
        return invalid("{} {} and {} {} are the same file: give each output a file of its own",
                       output.role, as_word(output.path), other.role, as_word(other.path));
    }
  }
  return {};
}

std::string link_target(const std::string& path) {
  // The kernel follows this many links before it returns ELOOP.
  constexpr int kMostLinks = 40;
  boost::filesystem::path target = path;
  for (int count = 0; count < kMostLinks; ++count) {
    boost::system::error_code error;
    const boost::filesystem::path next = boost::filesystem::read_symlink(target, error);
    if (error) break;
    target = next.is_absolute() ? next : target.parent_path() / next;
  }
  return target.string();
}

Status replace_file(const std::string& path, std::string_view bytes, std::optional<mode_t> mode) {
  struct stat old {};
  const bool keeps_rights = !mode && stat(path.c_str(), &old) == 0;
  if (keeps_rights && !S_ISREG(old.st_mode))
    return invalid("cannot replace {}: it is not a regular file", path);
  const boost::filesystem::path draft = boost::filesystem::path(path).parent_path() /
                                        boost::filesystem::unique_path(".hcafs-%%%%%%%%%%%%");
  // The old file may hold secrets, so nobody else may open the draft until it has the same rights.
  Descriptor file(::open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                         keeps_rights ? 0600 : DEFFILEMODE));
  if (!file) return system_failure("cannot replace " + path);
  const auto finish = [&]() -> Status {
    if (keeps_rights) TRY(copy_rights(file, old));
    if (mode && fchmod(file.get(), *mode) != 0) return system_failure("fchmod");
    TRY(file.write_all(bytes));
    // A program cannot be run while its file is open for writing.
    file.close();
    return std::rename(draft.c_str(), path.c_str()) == 0 ? Status() : system_failure("rename");
  };
  const Status finished = finish();
  if (!finished) unlink(draft.c_str());
  return finished.at("cannot replace " + path);
}

}  // namespace hcafs::tools
