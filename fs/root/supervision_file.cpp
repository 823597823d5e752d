#include "fs/root/supervision_file.h"

#include <climits>

#include "fs/vfs/builders.h"

namespace hcafs::fs {
namespace {

class OpenSupervision : public OpenFile {
 public:
  OpenSupervision(const ListenerTaker& taker, std::size_t host, bool netlink)
      : taker_(taker), host_(host), unread_(netlink ? kHasNetlink : "no netlink\n") {}

  TextResult read(Call& /*call*/, std::uint64_t /*offset*/, std::size_t size) override {
    std::string piece(unread_.substr(0, size));
    unread_.remove_prefix(piece.size());
    return piece;
  }

  Status write(Call& call, std::string_view bytes) override {
    const std::vector<std::string> words = split(trimmed(bytes), ' ');
    if (words.size() != 3) return invalid("expected a descriptor, a view and a flag");
    if (!taker_.take) return failure(EOPNOTSUPP, "the daemon is ending");
    const auto descriptor = static_cast<int>(TRY(parse_number(words[0], 0, INT_MAX)));
    return taker_.take(call, host_, descriptor, TRY(parse_word(kNetworkViews, "view", words[1])),
                       words[2] == "1");
  }

 private:
  const ListenerTaker& taker_;
  std::size_t host_;
  std::string_view unread_;
};

}  // namespace

NodePtr supervision_file(const ListenerTaker& taker, std::size_t host, bool netlink) {
  const auto file = stream(0666, [&taker, host, netlink](Call& call, int) -> Opened {
    if (!taker.check) return failure(EOPNOTSUPP, "this mount takes no listeners");
    TRY(taker.check(call));
    return std::make_unique<OpenSupervision>(taker, host, netlink);
  });
  file->immune = true;
  return file;
}

}  // namespace hcafs::fs
