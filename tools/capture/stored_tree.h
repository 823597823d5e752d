#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "tools/capture/source_tree.h"

namespace hcafs::capture {

// The entries of an archive, in memory. Of a support bundle it keeps only what a capture looks at.
class StoredTree : public SourceTree {
 public:
  static constexpr std::size_t kMaxBytes = 512 << 20;

  // Whether the contents of that entry are worth reading.
  [[nodiscard]] bool wants(std::string_view name) const;
  // `name` is as the archive spells it. One that leads out of the archive is passed over.
  Status add(std::string_view name, hw::FileSpec file);
  // For a hard link.
  Status add_copy(std::string_view name, std::string_view of);

  hw::FileSpec inspect(const std::string& path) override;
  Result<std::vector<std::string>> list(const std::string& directory) override;
  TextResult read(const std::string& file) override;

 private:
  [[nodiscard]] const hw::FileSpec* find(const std::string& path) const;

  // By directory, then by name.
  std::map<std::string, std::map<std::string, hw::FileSpec>> directories_;
  std::size_t bytes_ = 0;
  // Of entries whose path does not say that they matter, as in a bare copy of a device.
  std::size_t doubtful_bytes_ = 0;
};

// Plain tar takes sysfs at its word that a value has 4096 bytes, and makes up the rest with zeros.
bool is_padded(std::string_view bytes);

// Prometheus's text archive.
Status read_ttar(std::string_view text, StoredTree& into);

}  // namespace hcafs::capture
