#include <fcntl.h>
#include <sys/stat.h>

#include <boost/filesystem.hpp>
#include <csignal>
#include <optional>
#include <string>
#include <vector>

#include "fs/vfs/reader.h"
#include "hw/os/descriptor.h"
#include "tools/hcafs/host_options.h"
#include "tools/hcafs/subcommand.h"

namespace hcafs::tools {
namespace {

// A plain file cannot fail when it is read, so one that would is left out.
Status copy_node(fs::Vfs& vfs, const fs::DentryPtr& dentry, const boost::filesystem::path& to) {
  boost::system::error_code error;
  if (dentry->link() != nullptr)
    boost::filesystem::create_symlink(dentry->link()->target, to, error);
  if (dentry->directory() != nullptr) boost::filesystem::create_directory(to, error);
  if (error) return system_failure(to.string(), error.value());
  if (dentry->link() != nullptr) return {};
  if (dentry->directory() != nullptr) {
    const auto children = fs::children_of(vfs, dentry);
    for (std::size_t at = 0; children && at < children->size(); ++at)
      TRY(copy_node(vfs, (*children)[at], to / (*children)[at]->name));
    return {};
  }
  const bool has_value = dentry->stream() == nullptr && (dentry->node->mode & 0444) != 0;
  const TextResult text = has_value ? fs::read_whole(vfs, dentry) : "";
  if (!text) return {};
  return TRY(Descriptor::open(to.string(), O_WRONLY | O_CREAT | O_EXCL, dentry->node->mode))
      .write_all(*text)
      .at(to.string());
}

Status copy_tree(fs::Vfs& vfs, const boost::filesystem::path& to) {
  TRY(copy_node(vfs, fs::child_of(vfs.root(), "sys"), to / "sys"));
  if (mkdir((to / "dev").c_str(), 0777) != 0) return system_failure((to / "dev").string());
  const auto nodes = TRY(fs::children_of(vfs, fs::child_of(vfs.root(), "dev")));
  for (const fs::DentryPtr& node : nodes) {
    if (node->name != "rsc_dump" && node->name != "kmsg")
      TRY(copy_node(vfs, node, to / "dev" / node->name));
  }
  return {};
}

class ExportCommand : public Subcommand {
 public:
  ExportCommand() : Subcommand("export", "Write a simulated host as plain files, with no FUSE") {}

  std::vector<Option> options() override {
    return host_.with({{"DIR", "", "A new or empty folder", &directory_, true}});
  }

  Result<int> run() override {
    const auto simulation = TRY(host_.load());
    const boost::filesystem::path directory = directory_.value_or("");
    boost::system::error_code error;
    const bool is_new = boost::filesystem::create_directory(directory, error);
    if (error) return system_failure(directory.string(), error.value());
    if (!boost::filesystem::is_empty(directory))
      return failure(ENOTEMPTY, "{} is not empty: name a new or empty folder", directory.string());
    static_cast<void>(signal(SIGXFSZ, SIG_IGN));
    Status outcome = host_.open_trace(*simulation);
    simulation->start_trace();
    if (outcome) outcome = copy_tree(simulation->vfs(), directory);
    if (outcome) return 0;
    for (const char* part : {"sys", "dev"}) boost::filesystem::remove_all(directory / part, error);
    if (is_new) boost::filesystem::remove(directory, error);
    return outcome.error();
  }

 private:
  HostOptions host_;
  std::optional<std::string> directory_;
};

const Registered<ExportCommand> kExportCommand;

}  // namespace
}  // namespace hcafs::tools
