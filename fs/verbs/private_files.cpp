#include "fs/verbs/private_files.h"

#include <random>

namespace hcafs::fs {
namespace {

class PrivateFile : public Stream {
 public:
  explicit PrivateFile(const std::shared_ptr<const PrivateFiles::Offer>& offer)
      : Stream(0600), offer_(offer) {
    is_private = immune = true;
    is_mapped = offer->is_mapped;
  }

  // Providers map pages at large offsets. Also, only writes within a file can run side by side.
  [[nodiscard]] std::uint64_t size() const override { return std::uint64_t{1} << 40; }

  [[nodiscard]] Opened open(Call& /*call*/, int /*flags*/) const override {
    const auto offer = offer_.lock();
    if (!offer || offer->was_opened->exchange(true))
      return failure(EBUSY, "it has been opened already");
    return offer->open();
  }

 private:
  std::weak_ptr<const PrivateFiles::Offer> offer_;
};

}  // namespace

std::shared_ptr<const PrivateFiles::Offer> PrivateFiles::offer(
    std::string_view prefix, bool is_mapped, std::function<std::unique_ptr<OpenFile>()> open) {
  std::erase_if(offers_, [](const auto& each) { return each.second.expired(); });
  std::random_device random;
  auto offer = std::make_shared<Offer>(
      Offer{fmt::format("{}{:08x}{:08x}{:08x}", prefix, random(), random(), random()), is_mapped,
            std::move(open)});
  offers_[offer->name] = offer;
  return offer;
}

NodePtr PrivateFiles::find(std::string_view name) const {
  const auto found = offers_.find(name);
  const auto offer = found != offers_.end() ? found->second.lock() : nullptr;
  return offer ? std::make_shared<PrivateFile>(offer) : nullptr;
}

}  // namespace hcafs::fs
