#pragma once

#include <atomic>
#include <map>

#include "fs/vfs/builders.h"

namespace hcafs::fs {

// The unlisted directory of the mount that holds the files of PrivateFiles.
constexpr std::string_view kPrivateName = ".private";

// Files that the daemon opens itself, in order to put them in the place of a program's descriptor.
// They stand for an open verbs context, or for an open rdma_cm channel.
class PrivateFiles {
 public:
  struct Offer {
    // It starts with the prefix, and cannot be guessed.
    std::string name;
    bool is_mapped = false;
    std::function<std::unique_ptr<OpenFile>()> open;
    // Only the mount's owner can open the file, and only once. Any thread may read this flag.
    std::shared_ptr<std::atomic<bool>> was_opened = std::make_shared<std::atomic<bool>>(false);
  };

  // The file can be opened for as long as the result is kept.
  std::shared_ptr<const Offer> offer(std::string_view prefix, bool is_mapped,
                                     std::function<std::unique_ptr<OpenFile>()> open);
  // Returns null if there is no such file.
  [[nodiscard]] NodePtr find(std::string_view name) const;

 private:
  std::map<std::string, std::weak_ptr<const Offer>, std::less<>> offers_;
};

}  // namespace hcafs::fs
