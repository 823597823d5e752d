#include "fs/root/identity_file.h"

#include "fs/vfs/builders.h"

namespace hcafs::fs {

NodePtr identity_file(const hw::Cluster* cluster, const hw::HostSpec& host) {
  return report([cluster, &host](const Call&) -> TextResult {
    if (cluster == nullptr) return "";
    const std::vector<std::string>& names = cluster->names();
    const std::uint64_t id = mix(host.seed, names[host.index]);
    std::string text = fmt::format("{}\n{:016x}{:016x}\n", names[host.index], id, mix(id, "rest"));
    for (std::size_t index = 0; index < names.size(); ++index) {
      const std::string label = names[index].substr(0, names[index].find('.'));
      const bool has_alias = label != names[index] && cluster->find(label) == index;
      text += fmt::format("{}\t{}{}\n", hw::to_ip_string(hw::Cluster::management_address(index).ip),
                          names[index], has_alias ? ' ' + label : "");
    }
    return text;
  });
}

}  // namespace hcafs::fs
