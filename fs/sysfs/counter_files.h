#pragma once

#include "fs/vfs/node.h"
#include "hw/counters/counter_group.h"

namespace hcafs::fs {

class CounterFile : public Attribute {
 public:
  CounterFile(hw::CounterGroupPtr group, std::size_t index)
      : Attribute(0444), group_(std::move(group)), index_(index) {}

  [[nodiscard]] TextResult show(const HardwareQuery& query) const override;
  [[nodiscard]] const hw::CounterGroupPtr& shared_group() const { return group_; }
  [[nodiscard]] std::size_t index() const { return index_; }

 private:
  hw::CounterGroupPtr group_;
  std::size_t index_;
};

// The `lifespan` of a group that has a cache.
class LifespanFile : public Attribute {
 public:
  explicit LifespanFile(hw::CounterGroupPtr group) : Attribute(0644), group_(std::move(group)) {}

  [[nodiscard]] TextResult show(const HardwareQuery& query) const override;
  [[nodiscard]] Stored store(std::string_view text) const override;
  [[nodiscard]] const hw::StatsCache& cache() const { return *group_->cache(); }

 private:
  hw::CounterGroupPtr group_;
};

// A file for each counter, and `lifespan` if there is a cache. Passes null through.
DirectoryPtr counter_directory(hw::CounterGroupPtr group);

}  // namespace hcafs::fs
