#pragma once

#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "hw/sim/clock.h"
#include "hw/sim/subject.h"
#include "hw/util/text.h"

namespace hcafs {

// What a fault can be put on. kLookup means absence. kQuery is a driver's get_hw_stats behind a
// counter cache, or the firmware command behind a dump. The last five reach a device as a whole.
enum class Access : std::uint8_t {
  kOpen,
  kRead,
  kWrite,
  kReaddir,
  kQuery,
  kLookup,
  kVerbs,
  kNetlink,
  kMad,
  kEthtool,
  kVfInfo
};

inline constexpr Word<Access> kAccesses[] = {
    {"open", Access::kOpen},       {"read", Access::kRead},   {"write", Access::kWrite},
    {"readdir", Access::kReaddir}, {"query", Access::kQuery}, {"verbs", Access::kVerbs},
    {"netlink", Access::kNetlink}, {"mad", Access::kMad},     {"ethtool", Access::kEthtool},
    {"vfinfo", Access::kVfInfo}};

struct Fault {
  Access on = Access::kRead;
  // A wait, in real time, comes before any other effect.
  Duration delay{};
  bool hang = false;
  int code = 0;
  // Shared by all the paths of a glob.
  std::shared_ptr<const std::string> text;
  bool partial = false;

  // How many attempts pass before the fault begins.
  std::uint64_t after = 0;
  std::optional<std::uint64_t> times;
  std::uint32_t chance = kMillion;

  [[nodiscard]] bool waits() const { return hang || delay > Duration::zero(); }
};

using SubjectPtr = std::shared_ptr<const Subject>;

// A fault on one subject. It stays through a rename, and ends when the subject is removed.
struct ArmedFault {
  SubjectPtr subject;
  Fault fault;
  std::uint64_t seed = 0;
  std::uint64_t attempts = 0;
  std::uint64_t hits = 0;
  bool cleared = false;

  [[nodiscard]] bool would_hit(std::uint64_t attempt) const;
  [[nodiscard]] bool is_spent() const { return fault.times && hits >= *fault.times; }
};

using ArmedFaultPtr = std::shared_ptr<ArmedFault>;

// All faults that are set. Looking one up costs the same however many there are.
class Faults {
 public:
  explicit Faults(std::uint64_t seed) : seed_(seed) {}

  // Files it under `key`, in place of any on the same access. `subject` is where it is listed.
  void set(std::uint64_t key, const SubjectPtr& subject, const Fault& fault);
  // Ends the faults on the subjects with these keys and on all below them. Returns their number.
  std::size_t clear(const std::unordered_set<std::uint64_t>& keys);
  void clear_all();
  // Forgets the faults whose subjects are gone.
  void prune();
  // Counts an attempt, and says whether it is hit.
  bool draw(ArmedFault& armed);

  [[nodiscard]] ArmedFaultPtr find(std::uint64_t key, Access access) const;
  // By path.
  [[nodiscard]] std::vector<ArmedFaultPtr> all() const;
  [[nodiscard]] std::size_t size() const { return table_.size(); }
  [[nodiscard]] bool hides(std::uint64_t key) const {
    return hidden_ > 0 && find(key, Access::kLookup);
  }
  // Goes up whenever a name is hidden or shown again.
  [[nodiscard]] std::uint64_t generation() const { return generation_; }
  // Draws are deterministic, so this is known before the access comes.
  [[nodiscard]] bool will_fail_next(std::uint64_t key, Access access) const;
  // Goes up whenever that may have changed for any key.
  [[nodiscard]] std::uint64_t open_generation() const { return open_generation_; }

 private:
  using Table = std::unordered_map<std::uint64_t, ArmedFaultPtr>;

  template <typename Predicate>
  std::size_t remove_if(Predicate matches);
  void retire(ArmedFault& armed);

  std::uint64_t seed_;
  Table table_;
  std::size_t hidden_ = 0;
  std::uint64_t generation_ = 0;
  std::uint64_t open_generation_ = 0;
};

// As the control language says it: "errno=EINVAL on=read times=3".
std::string to_string(const Fault& fault);

}  // namespace hcafs
