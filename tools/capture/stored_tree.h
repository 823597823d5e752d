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
  // `name` is the path in the archive. An entry whose path escapes the archive is skipped.
  Status add(std::string_view name, hw::FileSpec file);
  // Adds a hard link, as a copy of the entry `of`.
  Status add_copy(std::string_view name, std::string_view of);

  void set_loose_text(std::string text) { loose_text_ = std::move(text); }
  [[nodiscard]] const std::string* loose_text() const override {
    return loose_text_ ? &*loose_text_ : nullptr;
  }

  hw::FileSpec inspect(const std::string& path) override;
  Result<std::vector<std::string>> list(const std::string& directory) override;
  TextResult read(const std::string& file) override;

 private:
  [[nodiscard]] const hw::FileSpec* find(const std::string& path) const;

  // By directory, then by name.
  std::map<std::string, std::map<std::string, hw::FileSpec>> directories_;
  std::size_t bytes_ = 0;
  std::optional<std::string> loose_text_;
  // The bytes kept speculatively: their paths are not recognised, but may be a copied device
  // directory.
  std::size_t speculative_bytes_ = 0;
};

// sysfs reports an st_size of 4096 for attributes, so plain tar pads each value with NULs.
bool is_padded(std::string_view bytes);

// Parses ttar, the text archive format of Prometheus's test fixtures.
Status read_ttar(std::string_view text, StoredTree& into);

}  // namespace hcafs::capture
