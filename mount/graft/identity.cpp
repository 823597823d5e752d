#include "mount/graft/identity.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <boost/filesystem.hpp>

#include "fs/root/identity_file.h"
#include "mount/graft/graft.h"
#include "mount/graft/mounts.h"

namespace hcafs::mount {

Result<std::set<std::string>> show_identity() {
  const std::vector<std::string> lines =
      split(TRY(read_file(fmt::format("{}/{}", kGraftedMount, fs::kIdentityName))), '\n');
  std::set<std::string> covered;
  if (lines.empty()) return covered;
  // Without this, our mounts could propagate to the machine's own namespace.
  if (!make_slave("/")) return system_failure("cannot make / private");
  const std::string_view id = lines[1];
  // The cluster's names come first, so that they win over a line of the machine's.
  std::string hosts;
  for (std::size_t at = 2; at < lines.size(); ++at) hosts += lines[at] + '\n';
  if (const TextResult own = read_file("/etc/hosts")) hosts += *own;
  const std::string texts[] = {lines[0] + '\n', hosts, lines[1] + '\n',
                               fmt::format("{}-{}-{}-{}-{}\n", id.substr(0, 8), id.substr(8, 4),
                                           id.substr(12, 4), id.substr(16, 4), id.substr(20))};
  // These are plain copies, so that names still resolve if the daemon has died. An outer run may
  // have such a folder too.
  const std::string folder = fmt::format("/dev/.hcafs-identity-{}", getpid());
  boost::filesystem::create_directory(folder);
  for (std::size_t at = 0; at < std::size(kIdentityFiles); ++at) {
    if (!device_of(kIdentityFiles[at])) continue;
    const std::string copy = fmt::format("{}/{}", folder, at);
    TRY(TRY(Descriptor::open(copy, O_CREAT | O_WRONLY | O_TRUNC, 0644)).write_all(texts[at]));
    TRY(bind(AT_FDCWD, copy, kIdentityFiles[at]));
    covered.insert(kIdentityFiles[at]);
  }
  return covered;
}

}  // namespace hcafs::mount
