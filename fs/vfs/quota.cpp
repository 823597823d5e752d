#include "fs/vfs/quota.h"

namespace hcafs::fs {

void Quota::Share::open(std::shared_ptr<Quota> quota, std::optional<uid_t> user) {
  if (!user) return;
  quota_ = std::move(quota);
  user_ = *user;
}

bool Quota::Share::set(std::size_t amount) {
  if (!quota_ || amount == amount_) return true;
  return quota_->use_.with([&](Use& use) {
    const auto found = use.by_user.find(user_);
    const std::size_t own = (found == use.by_user.end() ? 0 : found->second) - amount_ + amount;
    const std::size_t total = use.total - amount_ + amount;
    if (own > quota_->for_each_ || total > quota_->for_all_) return false;
    use.by_user[user_] = own;
    if (own == 0) use.by_user.erase(user_);
    use.total = total;
    amount_ = amount;
    return true;
  });
}

}  // namespace hcafs::fs
