#include "tools/capture/source_tree.h"

#include <deque>

namespace hcafs::capture {

std::vector<std::string> SourceTree::names_or_none(const std::string& directory) {
  auto names = inspect(directory).kind == FileKind::kDirectory ? list(directory) : Error();
  return names ? std::move(names).take() : std::vector<std::string>();
}

std::optional<std::string> SourceTree::resolve(const std::string& path,
                                               const std::optional<std::string>& sys) {
  std::deque<std::string> ahead;
  const auto go_through = [&](std::string_view steps) {
    const auto names = split(steps, '/');
    ahead.insert(ahead.begin(), names.begin(), names.end());
  };
  go_through(path);
  std::string reached;
  for (int links_left = 40; !ahead.empty();) {
    const std::string name = std::move(ahead.front());
    ahead.pop_front();
    if (name == ".." && reached.empty()) return std::nullopt;
    if (name == "..") reached = above(reached);
    if (name == ".." || name == ".") continue;
    const hw::FileSpec found = inspect(below(reached, name));
    if (found.kind == FileKind::kAbsent) return std::nullopt;
    if (found.kind != FileKind::kLink) {
      reached = below(reached, name);
      continue;
    }
    const bool is_absolute = found.text.starts_with('/');
    if (--links_left < 0 || (is_absolute && !(sys && found.text.starts_with("/sys/"))))
      return std::nullopt;
    if (is_absolute) reached = *sys;
    go_through(
        std::string_view(found.text).substr(is_absolute ? std::string_view("/sys").size() : 0));
  }
  return reached;
}

}  // namespace hcafs::capture
