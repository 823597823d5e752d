#include "fs/root/supervision_file.h"

#include <climits>

namespace hcafs::fs {
namespace {

class OpenSupervision : public OpenFile {
 public:
  OpenSupervision(const ListenerTaker& taker, bool netlink)
      : taker_(taker), unread_(netlink ? kHasNetlink : "no netlink\n") {}

  TextResult read(Call& /*call*/, std::uint64_t /*offset*/, std::size_t size) override {
    std::string piece(unread_.substr(0, size));
    unread_.remove_prefix(piece.size());
    return piece;
  }

  Status write(Call& call, std::string_view bytes) override {
    const std::vector<std::string> words = split(trimmed(bytes), ' ');
    if (words.size() != 2) return invalid("expected a descriptor and a view");
    if (!taker_.take) return failure(EOPNOTSUPP, "the daemon is ending");
    const auto descriptor = static_cast<int>(TRY(parse_number(words[0], 0, INT_MAX)));
    return taker_.take(call, descriptor, TRY(parse_word(kNetworkViews, "view", words[1])));
  }

 private:
  const ListenerTaker& taker_;
  std::string_view unread_;
};

class SupervisionFile : public Stream {
 public:
  SupervisionFile(const ListenerTaker& taker, bool netlink)
      : Stream(0666), taker_(taker), netlink_(netlink) {
    immune = true;
  }

  [[nodiscard]] Result<std::unique_ptr<OpenFile>> open(Call& call, int /*flags*/) const override {
    if (!taker_.check) return failure(EOPNOTSUPP, "this mount takes no listeners");
    TRY(taker_.check(call));
    return std::make_unique<OpenSupervision>(taker_, netlink_);
  }

 private:
  const ListenerTaker& taker_;
  bool netlink_;
};

}  // namespace

NodePtr supervision_file(const ListenerTaker& taker, bool netlink) {
  return std::make_shared<SupervisionFile>(taker, netlink);
}

}  // namespace hcafs::fs
