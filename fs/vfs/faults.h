#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "fs/vfs/dentry.h"
#include "hw/base/guarded.h"
#include "hw/base/text.h"

namespace hcafs::fs {

// What a fault can be put on. kLookup means absence; kQuery is the hardware query of a directory.
enum class Access : std::uint8_t { kOpen, kRead, kWrite, kReaddir, kQuery, kLookup };
inline constexpr Word<Access> kAccesses[] = {{"open", Access::kOpen},
                                             {"read", Access::kRead},
                                             {"write", Access::kWrite},
                                             {"readdir", Access::kReaddir},
                                             {"query", Access::kQuery}};

struct Fault {
  Access on = Access::kRead;
  // A wait, in real time, comes before any other effect.
  Duration delay{};
  bool hang = false;
  int code = 0;
  std::optional<std::string> text;
  bool partial = false;

  // Attempts that pass before it begins.
  std::uint64_t after = 0;
  std::optional<std::uint64_t> times;
  std::uint32_t chance = kMillion;

  [[nodiscard]] bool waits() const { return hang || delay > Duration::zero(); }
};

// A fault on one node. It stays with that node through a rename, and goes when the node does.
struct ArmedFault {
  DentryPtr dentry;
  Fault fault;
  std::uint64_t seed = 0;
  std::atomic<std::uint64_t> attempts = 0;
  std::atomic<std::uint64_t> hits = 0;
  std::atomic<bool> cleared = false;

  // Counts an attempt, and says whether it is hit.
  bool draw();
  [[nodiscard]] bool is_spent() const { return fault.times && hits >= *fault.times; }
};

using ArmedFaultPtr = std::shared_ptr<ArmedFault>;

// All faults that are set. Looking one up costs the same however many there are.
class Faults {
 public:
  explicit Faults(std::uint64_t seed) : seed_(seed) {}

  // Replaces the node's fault on the same access.
  void set(const DentryPtr& dentry, const Fault& fault);
  // On these places and all below them. Gives how many there were.
  std::size_t clear(const std::vector<DentryPtr>& dentries);
  // Forgets those whose nodes are gone.
  void prune();

  [[nodiscard]] ArmedFaultPtr find(std::uint64_t key, Access access) const;
  // By path.
  [[nodiscard]] std::vector<ArmedFaultPtr> all() const;
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool hides(std::uint64_t key) const {
    return hidden_ > 0 && find(key, Access::kLookup);
  }
  // Goes up whenever a name is hidden or shown again.
  [[nodiscard]] std::uint64_t generation() const { return generation_; }

 private:
  using Table = std::unordered_map<std::uint64_t, ArmedFaultPtr>;

  template <typename Predicate>
  std::size_t remove_if(Predicate matches);
  void retire(ArmedFault& armed);

  std::uint64_t seed_;
  Guarded<Table> table_;
  std::atomic<std::size_t> size_ = 0;
  std::atomic<std::size_t> hidden_ = 0;
  std::atomic<std::uint64_t> generation_ = 0;
};

// As the control language says it: "errno=EINVAL on=read times=3".
std::string to_string(const Fault& fault);

}  // namespace hcafs::fs
