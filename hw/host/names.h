#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>

#include "hw/util/result.h"
#include "hw/util/text.h"

namespace hcafs::hw {

// Things with unique names, which can be asked for by a pattern such as mlx5_%d.
template <typename T>
class Names {
 public:
  using Map = std::map<std::string, std::shared_ptr<T>, std::less<>>;

  [[nodiscard]] std::shared_ptr<T> find(std::string_view name) const {
    const auto found = named_.find(name);
    return found == named_.end() ? nullptr : found->second;
  }

  // Keeps patterns off a name that something later will ask for.
  void reserve(const std::string& name) { reserved_.insert(name); }
  void end_reservations() {
    reserved_.clear();
    lowest_free_.clear();
  }

  // The name itself, or the pattern with its lowest free number.
  Result<std::string> choose(const std::string& pattern) {
    const std::size_t at = pattern.find("%d");
    if (at == std::string::npos) {
      if (named_.contains(pattern))
        return failure(EEXIST, "the name {} is taken", quoted_excerpt(pattern));
      return pattern;
    }
    for (std::uint32_t& number = lowest_free_[pattern];; ++number) {
      std::string name = std::string(pattern).replace(at, 2, std::to_string(number));
      if (!named_.contains(name) && !reserved_.contains(name)) return name;
    }
  }

  void add(const std::string& name, std::shared_ptr<T> thing) {
    named_.emplace(name, std::move(thing));
  }

  Status rename(const std::string& former, const std::string& name) {
    TRY(choose(name));
    add(name, find(former));
    remove(former);
    return {};
  }

  void remove(const std::string& name) {
    named_.erase(name);
    lowest_free_.clear();
  }

 private:
  Map named_;
  std::set<std::string> reserved_;
  // By pattern, a number below which none is free.
  std::map<std::string, std::uint32_t> lowest_free_;
};

}  // namespace hcafs::hw
