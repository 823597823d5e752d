#include "tools/capture/stored_tree.h"

namespace hcafs::capture {
namespace {

// Returns an empty path for a name that means the root or escapes it.
std::string normalized_path(std::string_view name) {
  constexpr std::size_t kDeepest = 64;
  std::vector<std::string> steps = split(name, '/');
  std::erase(steps, ".");
  const bool is_odd = steps.size() > kDeepest || is_one_of(steps, "..");
  return is_odd ? "" : join(steps, "/");
}

bool surely_matters(const std::string& path) {
  const std::string enclosed = '/' + path + '/';
  const bool is_in_sysfs = enclosed.find("/devices/") != std::string::npos ||
                           enclosed.find("/class/") != std::string::npos;
  return enclosed.find("/infiniband") != std::string::npos || path.ends_with("hcafs-errors") ||
         (is_in_sysfs &&
          (enclosed.find("/net/") != std::string::npos ||
           enclosed.find("/hwmon/") != std::string::npos || path.ends_with("/sfnum") ||
           hw::parse_pci_address(last_name(above(above(path)))) ||
           hw::parse_pci_address(last_name(above(path)))));
}

}  // namespace

bool is_padded(std::string_view bytes) {
  const std::size_t end = bytes.find('\0');
  return bytes.size() % fs::kPageSize == 0 && end != std::string_view::npos &&
         bytes.find_first_not_of('\0', end) == std::string_view::npos;
}

bool StoredTree::wants(std::string_view name) const {
  return speculative_bytes_ < kMaxBytes / 4 || surely_matters(normalized_path(name));
}

Status StoredTree::add(std::string_view name, hw::FileSpec file) {
  constexpr std::size_t kBookkeeping = 200;
  std::string path = normalized_path(name);
  if (path.empty() || !wants(path)) return {};
  // A value of only NULs is kept, since it marks a read that failed.
  if (is_padded(file.text) && file.text.front() != '\0')
    file.text = file.text.substr(0, file.text.find('\0'));
  std::size_t cost = file.text.size();
  const bool is_speculative = !surely_matters(path);
  directories_[above(path)][last_name(path)] = std::move(file);
  do {
    cost += kBookkeeping + path.size();
    path = above(path);
  } while (!path.empty() &&
           directories_[above(path)]
               .try_emplace(last_name(path), hw::FileSpec{.kind = FileKind::kDirectory})
               .second);
  bytes_ += cost;
  speculative_bytes_ += is_speculative ? cost : 0;
  return bytes_ <= kMaxBytes
             ? Status()
             : failure(EFBIG, "more than the limit of {} MiB of sysfs files", kMaxBytes >> 20);
}

Status StoredTree::add_copy(std::string_view name, std::string_view of) {
  const hw::FileSpec* original = find(normalized_path(of));
  return original != nullptr ? add(name, *original) : Status();
}

const hw::FileSpec* StoredTree::find(const std::string& path) const {
  const auto directory = directories_.find(above(path));
  if (directory == directories_.end()) return nullptr;
  const auto file = directory->second.find(last_name(path));
  return file == directory->second.end() ? nullptr : &file->second;
}

hw::FileSpec StoredTree::inspect(const std::string& path) {
  const hw::FileSpec* file = find(path);
  if (file == nullptr) return {.kind = path.empty() ? FileKind::kDirectory : FileKind::kAbsent};
  return {.kind = file->kind,
          .text = file->kind == FileKind::kLink ? file->text : "",
          .mode = file->mode};
}

Result<std::vector<std::string>> StoredTree::list(const std::string& directory) {
  std::vector<std::string> names;
  if (const auto found = directories_.find(directory); found != directories_.end()) {
    for (const auto& [name, file] : found->second) names.push_back(name);
  }
  return names;
}

TextResult StoredTree::read(const std::string& file) {
  const hw::FileSpec* found = find(file);
  if (found == nullptr || found->read_error != 0)
    return Error{found != nullptr ? found->read_error : ENOENT, {}};
  return found->text;
}

}  // namespace hcafs::capture
