#include "fs/sysfs/counter_files.h"

#include "fs/sysfs/formats.h"

namespace hcafs::fs {
namespace {

constexpr std::string_view kLifespan = "lifespan";

class CounterDirectory : public Directory {
 public:
  explicit CounterDirectory(hw::CounterGroupPtr group) : group_(std::move(group)) {
    fixed = true;
    queried = group_->cache() != nullptr;
    if (queried) fault_key = group_->query_key();
  }

  [[nodiscard]] NodePtr find(std::string_view name) const override {
    if (queried && name == kLifespan) return lifespan();
    const auto index = group_->set().find(name);
    return index ? std::make_shared<CounterFile>(group_, *index) : nullptr;
  }

  [[nodiscard]] std::vector<Entry> list() const override {
    std::vector<Entry> entries;
    for (const hw::CounterSpec& counter : group_->set().counters())
      entries.push_back({counter.name});
    if (queried) entries.push_back({std::string(kLifespan)});
    return entries;
  }

 private:
  [[nodiscard]] NodePtr lifespan() const {
    const auto store = [group = group_](std::string_view text) -> Status {
      const std::chrono::milliseconds span(TRY(parse_kernel_int(text, 10)));
      return group->cache()->set_lifespan(span);
    };
    return attribute(
        0644, [group = group_] { return line("{}", group->cache()->lifespan().count()); }, store);
  }

  hw::CounterGroupPtr group_;
};

}  // namespace

TextResult CounterFile::show(const HardwareQuery& query) const {
  return std::to_string(TRY(group_->read(index_, query))) + '\n';
}

DirectoryPtr counter_directory(hw::CounterGroupPtr group) {
  return group ? std::make_shared<CounterDirectory>(std::move(group)) : nullptr;
}

}  // namespace hcafs::fs
