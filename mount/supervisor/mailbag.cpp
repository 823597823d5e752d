#include "mount/supervisor/mailbag.h"

#include <linux/netlink.h>

#include "fs/net/route_netlink.h"

namespace hcafs::mount {
namespace {

constexpr std::size_t kMaxParcels = 16384;
constexpr std::size_t kMaxParcelBytes = std::size_t{64} << 20;

std::deque<std::string> as_queue(std::vector<std::string> datagrams) {
  return {std::make_move_iterator(datagrams.begin()), std::make_move_iterator(datagrams.end())};
}

std::size_t bytes_in(const std::deque<std::string>& datagrams) {
  std::size_t bytes = 0;
  for (const std::string& datagram : datagrams) bytes += datagram.size();
  return bytes;
}

}  // namespace

std::uint32_t Mailbag::add(Parcel parcel) {
  const std::uint32_t id = next_id_++;
  bytes_ += bytes_in(parcel.datagrams);
  if (parcel.place != Parcel::Place::kToken) in_dumps_.emplace(parcel.cookie, id);
  parcels_[id] = std::move(parcel);
  enforce_bounds();
  return id;
}

void Mailbag::erase(std::uint32_t id) {
  const auto entry = parcels_.extract(id);
  if (!entry) return;
  bytes_ -= bytes_in(entry.mapped().datagrams);
  in_dumps_.erase({entry.mapped().cookie, id});
}

void Mailbag::enforce_bounds() {
  if (parcels_.size() > kMaxParcels) erase(parcels_.begin()->first);
  if (overrun_.size() > kMaxParcels) overrun_.erase(overrun_.begin());
  // The newest stays, since one dump may be as large as the host makes it.
  for (auto oldest = parcels_.begin();
       bytes_ > kMaxParcelBytes && std::next(oldest) != parcels_.end(); ++oldest) {
    bytes_ -= bytes_in(std::exchange(oldest->second.datagrams, {}));
    oldest->second.is_lost = true;
  }
}

Status Mailbag::post(const NetlinkSocket& socket, std::vector<std::string> datagrams,
                     std::uint32_t groups) {
  if (datagrams.empty()) return {};
  if (!socket.push_token(next_id_)) {
    if (groups != 0) overrun_.insert(socket.cookie());
    return failure(ENOBUFS, "earlier replies are unread");
  }
  add({.cookie = socket.cookie(), .datagrams = as_queue(std::move(datagrams)), .groups = groups});
  return {};
}

void Mailbag::add_to_dump(const NetlinkSocket& socket, std::uint32_t sequence,
                          std::vector<std::string> datagrams) {
  add({.cookie = socket.cookie(),
       .place = Parcel::Place::kDumpEnd,
       .datagrams = as_queue(std::move(datagrams)),
       .sequence = sequence});
}

std::optional<std::uint32_t> Mailbag::parcel_for_dump(std::uint64_t cookie,
                                                      std::string_view datagram) {
  const auto first = from_bytes<nlmsghdr>(datagram);
  std::optional<std::uint32_t> awaited;
  for (auto each = in_dumps_.lower_bound({cookie, 0});
       each != in_dumps_.end() && each->first == cookie; ++each) {
    const Parcel& parcel = parcels_.at(each->second);
    if (parcel.place == Parcel::Place::kFirstDatagram) return each->second;
    if (!awaited && parcel.sequence == first.nlmsg_seq) awaited = each->second;
  }
  // The kernel has refused the dump.
  if (awaited && first.nlmsg_type == NLMSG_ERROR) erase(*awaited);
  if (!awaited || (first.nlmsg_flags & NLM_F_MULTI) == 0 || first.nlmsg_type == NLMSG_ERROR)
    return std::nullopt;

  fs::KernelDump dump = fs::split_kernel_dump(host_, datagram, hidden_);
  if (dump.kept.size() == datagram.size()) return std::nullopt;
  Parcel changed{.cookie = cookie, .place = Parcel::Place::kFirstDatagram};
  if (!dump.end.empty()) {
    changed.datagrams = parcels_.at(*awaited).datagrams;
    changed.is_lost = parcels_.at(*awaited).is_lost;
    changed.datagrams.push_back(std::move(dump.end));
    erase(*awaited);
  }
  if (!dump.kept.empty()) changed.datagrams.push_front(std::move(dump.kept));
  return add(std::move(changed));
}

Result<Mailbag::Mail> Mailbag::next(const NetlinkSocket& socket) {
  const std::uint64_t cookie = socket.cookie();
  if (overrun_.erase(cookie) > 0) return failure(ENOBUFS, "notifications were dropped");
  while (true) {
    NetlinkSocket::Datagram first = TRY(socket.peek());
    auto id = NetlinkSocket::token_in(first.bytes);
    if (!id && first.groups == 0) id = parcel_for_dump(cookie, first.bytes);
    if (!id) return Mail{std::move(first), std::nullopt};
    const auto found = parcels_.find(*id);
    const bool is_theirs = found != parcels_.end() && found->second.cookie == cookie;
    const bool is_lost = !is_theirs || found->second.is_lost;
    if (!is_lost && !found->second.datagrams.empty())
      return Mail{{found->second.datagrams.front(), found->second.groups}, id};
    socket.drop_first();
    if (is_theirs) erase(*id);
    if (is_lost) return failure(ENOBUFS, "unread datagrams were dropped");
  }
}

void Mailbag::take(const NetlinkSocket& socket, const Mail& mail) {
  if (mail.parcel) {
    std::deque<std::string>& left = parcels_.at(*mail.parcel).datagrams;
    bytes_ -= left.front().size();
    left.pop_front();
    if (!left.empty()) return;
    erase(*mail.parcel);
  }
  socket.drop_first();
}

}  // namespace hcafs::mount
