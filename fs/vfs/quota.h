#pragma once

#include <sys/types.h>

#include <map>
#include <memory>
#include <optional>

#include "hw/util/guarded.h"
#include "hw/util/result.h"

namespace hcafs::fs {

// Bounds how much of something users other than the mount's owner can hold, each and together.
class Quota {
 public:
  // What one open file holds. It gives that back when it goes.
  class Share {
   public:
    Share() = default;
    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;
    ~Share() { static_cast<void>(set(0)); }

    // With no `user` it is the owner's, which has no bound.
    void open(std::shared_ptr<Quota> quota, std::optional<uid_t> user);
    // False, with nothing changed, if that would be too much.
    [[nodiscard]] bool set(std::size_t amount);

   private:
    std::shared_ptr<Quota> quota_;
    uid_t user_ = 0;
    std::size_t amount_ = 0;
  };

  Quota(std::size_t for_each, std::size_t for_all) : for_each_(for_each), for_all_(for_all) {}

 private:
  struct Use {
    std::map<uid_t, std::size_t> by_user;
    std::size_t total = 0;
  };

  std::size_t for_each_;
  std::size_t for_all_;
  // A ClientWorker's thread gives its share back when it ends, so this needs a mutex.
  Guarded<Use> use_;
};

}  // namespace hcafs::fs
