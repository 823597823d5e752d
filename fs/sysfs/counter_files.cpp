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
    if (queried && name == kLifespan) return std::make_shared<LifespanFile>(group_);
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
  hw::CounterGroupPtr group_;
};

}  // namespace

TextResult CounterFile::show(const HardwareQuery& query) const {
  return std::to_string(TRY(group_->read(index_, query))) + '\n';
}

TextResult LifespanFile::show(const HardwareQuery& /*query*/) const {
  return line("{}", cache().lifespan().count());
}

Attribute::Stored LifespanFile::store(std::string_view text) const {
  TRY(group_->set_lifespan(std::chrono::milliseconds(TRY(parse_kernel_int(text, 10)))));
  return std::optional<std::string>();
}

DirectoryPtr counter_directory(hw::CounterGroupPtr group) {
  return group ? std::make_shared<CounterDirectory>(std::move(group)) : nullptr;
}

}  // namespace hcafs::fs
