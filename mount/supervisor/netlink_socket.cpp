#include "mount/supervisor/netlink_socket.h"

#include <linux/capability.h>
#include <linux/netlink.h>

#include "fs/net/ethtool_netlink.h"
#include "fs/net/route_netlink.h"
#include "hw/os/process.h"
#include "mount/network/kernel_netlink.h"
#include "mount/network/namespace_visit.h"
#include "mount/supervisor/forwarding.h"
#include "mount/supervisor/uevent_datagrams.h"

namespace hcafs::mount {
namespace {

std::optional<fs::NetlinkRequest> first_message_of(std::string_view datagram) {
  return fs::NetlinkRequest::take(datagram);
}

}  // namespace

NetlinkSocket::NetlinkSocket(const Setting& setting, Descriptor daemon_end, Descriptor kernel,
                             std::function<void()> on_closed)
    : setting_(setting),
      pair_(std::move(daemon_end), setting.opener.other_user()),
      kernel_(std::move(kernel)),
      links_{setting.host, setting.has_twins,
             [this](std::uint32_t index) { return link_name(kernel_, index); }},
      on_closed_(std::move(on_closed)) {
  for (const int descriptor : {pair_.descriptor(), kernel_.get()})
    setting_.session.loop().watch(descriptor, [this] { serve(); });
}

NetlinkSocket::~NetlinkSocket() {
  for (const int descriptor : {pair_.descriptor(), kernel_.get()})
    setting_.session.loop().unwatch(descriptor);
}

Status NetlinkSocket::bind_to(std::uint32_t port_id) {
  sockaddr_nl address{.nl_family = AF_NETLINK, .nl_pid = port_id};
  socklen_t size = sizeof(address);
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  if (bind(kernel(), generic, size) != 0 || getsockname(kernel(), generic, &size) != 0)
    return system_failure("bind");
  port_id_ = address.nl_pid;
  return {};
}

void NetlinkSocket::autobind() {
  if (port_id_ == 0 && !bind_to(static_cast<std::uint32_t>(setting_.process)))
    static_cast<void>(bind_to(0));
}

Rights NetlinkSocket::rights_of(const ucred& sender) const {
  const Rights& opener = setting_.opener;
  if (std::optional<Rights> rights = Rights::of(sender.pid)) {
    rights->capabilities &=
        rights->user_namespace == opener.user_namespace ? opener.capabilities : 0;
    return *rights;
  }
  // The sender has exited without waiting for a reply. Only the opener's capabilities are known.
  Rights former = opener;
  if (std::exchange(former.user, sender.uid) != sender.uid ||
      sender.pid != setting_.process_for_daemon)
    former.capabilities = 0;
  return former;
}

void NetlinkSocket::serve() {
  Parking& parking = setting_.host.world().gate.parking();
  if (is_parked_) return parking.request_retry();
  // `on_closed_` drops the owner's pointer.
  const std::shared_ptr<NetlinkSocket> self = shared_from_this();
  Call first;
  if (attempt(first)) return;
  parking.park(std::move(first), [weak = weak_from_this()](Call& parked) {
    const std::shared_ptr<NetlinkSocket> alive = weak.lock();
    return !alive || alive->attempt(parked);
  });
}

bool NetlinkSocket::attempt(Call& parked) {
  pair_.flush();
  const Status outcome = answer_requests();
  // Nobody waits for a request that a fault holds once its socket is closed.
  if (outcome.code() == EPIPE || (outcome.is_parked() && !pending_->answer && pair_.is_closed())) {
    on_closed_();
    return true;
  }
  pass_on_from_kernel();
  choose_events();
  is_parked_ = outcome.is_parked();
  if (is_parked_) parked.park(pending_->call.retry_at());
  return !is_parked_;
}

Status NetlinkSocket::answer_requests() {
  // A client that keeps sending gets its next turn after the others.
  constexpr int kDatagramsInATurn = 16;
  for (int count = 0; count < kDatagramsInATurn; ++count) {
    if (!pending_) {
      SocketPair::Received received = TRY(pair_.receive());
      const pid_t sender = received.sender.pid;
      pending_.emplace(Pending{.received = std::move(received), .call = Call(sender)});
      autobind();
    }
    const std::string_view datagram = pending_->received.bytes;
    while (pending_->answered_bytes < datagram.size()) {
      std::string_view message = datagram.substr(pending_->answered_bytes);
      std::string_view rest = message;
      // Like the kernel, this ignores what follows a malformed message.
      if (!fs::NetlinkRequest::take(rest)) break;
      // RDMA netlink is answered a whole datagram at a time.
      if (protocol() != NETLINK_RDMA) message.remove_suffix(rest.size());
      TRY(answer(*pending_, message));
      pending_->answered_bytes += message.size();
      pending_->call = Call(pending_->received.sender.pid);
      pending_->answer.reset();
    }
    pending_.reset();
  }
  return Error{EAGAIN, {}};
}

Status NetlinkSocket::answer(Pending& pending, std::string_view message) {
  if (!pending.answer) pending.answer = TRY(ask_model(pending, message));
  if (pending.answer->is_for_kernel) return forward(pending, message);
  TRY(setting_.session.wait_until_published(pending.call));
  deliver(std::move(pending.answer->replies));
  return {};
}

Result<fs::LinkAnswer> NetlinkSocket::ask_model(Pending& pending, std::string_view message) const {
  const fs::NetlinkSender sender{
      port_id(),
      [&] { return rights_of(pending.received.sender).controls_simulation(CAP_NET_ADMIN); },
      setting_.in_container, setting_.process_for_daemon};
  if (protocol() == NETLINK_RDMA) {
    auto replies = TRY(fs::answer_netlink(pending.call, setting_.host, sender, message));
    return fs::LinkAnswer{.replies = std::move(replies)};
  }
  const fs::NetlinkRequest request = first_message_of(message).value();
  if (protocol() == NETLINK_ROUTE) return fs::answer_route(pending.call, links_, sender, request);
  if (protocol() == NETLINK_GENERIC && request.type == ethtool_family())
    return fs::answer_ethtool_netlink(pending.call, links_, sender, request);
  return fs::LinkAnswer{.is_for_kernel = true};
}

Status NetlinkSocket::forward(Pending& pending, std::string_view message) {
  const fs::NetlinkRequest request = first_message_of(message).value();
  // The kernel runs one dump at a time on a socket, and refuses another until that has been read.
  if (!pending.answer->replies.empty() && dump_additions_.size() < 2)
    dump_additions_.try_emplace(request.sequence, std::exchange(pending.answer->replies, {}));
  const Status sent = needs_no_rights(protocol(), request)
                          ? kernel_.write_all(message)
                          : setting_.deputies.run(pending.call, [&] {
                              return sending_errand(rights_of(pending.received.sender), kernel(),
                                                    protocol(), std::string(message));
                            });
  if (sent.is_parked()) return sent.error();
  if (!sent) {
    dump_additions_.erase(request.sequence);
    deliver(request.reply(sent.error(), port_id()));
  }
  pass_on_from_kernel();
  return {};
}

void NetlinkSocket::pass_on_from_kernel() {
  while (!pair_.is_full()) {
    sockaddr_nl sender{};
    msghdr header{.msg_name = &sender, .msg_namelen = sizeof(sender)};
    TextResult datagram = receive_whole(kernel(), header);
    if (datagram.code() == ENOBUFS) {
      report_overrun();
      continue;
    }
    if (!datagram) return;
    // The client would take a datagram from another process for the kernel's. Only a uevent
    // socket has a reason to hear one, and only root can send to its groups.
    if (sender.nl_pid != 0 && (protocol() != NETLINK_KOBJECT_UEVENT || sender.nl_groups == 0))
      continue;
    for (std::string& each : edit_from_kernel(std::move(datagram).take(), sender.nl_groups != 0))
      pair_.send(std::make_shared<const std::string>(std::move(each)));
  }
}

std::vector<std::string> NetlinkSocket::edit_from_kernel(std::string datagram,
                                                         bool is_notification) {
  if (protocol() == NETLINK_KOBJECT_UEVENT) {
    if (!setting_.in_container && links_.is_reserved(link_in_uevent(datagram))) return {};
    return {std::move(datagram)};
  }
  std::vector<std::string> edited;
  std::string_view rest = datagram;
  while (const std::optional<fs::NetlinkRequest> message = fs::NetlinkRequest::take(rest)) {
    if (!is_notification && (message->type == NLMSG_DONE || message->type == NLMSG_ERROR)) {
      auto additions = dump_additions_.extract(message->sequence);
      if (additions && message->type == NLMSG_DONE)
        std::move(additions.mapped().begin(), additions.mapped().end(), std::back_inserter(edited));
    }
    const bool is_hidden =
        (is_notification || (message->flags & NLM_F_MULTI) != 0) &&
        (protocol() == NETLINK_ROUTE ? fs::tells_of_hidden_link(links_, *message)
                                     : message->type == ethtool_family() &&
                                           fs::ethtool_tells_of_hidden_link(links_, *message));
    if (is_hidden) continue;
    // Linux ends a dump of links or addresses in a datagram of its own, and clients rely on that.
    if (message->type == NLMSG_DONE && !edited.empty()) edited.emplace_back();
    std::string padded(message->whole);
    padded.resize(NLMSG_ALIGN(padded.size()));
    fs::add_to_datagrams(edited, padded);
  }
  return edited;
}

void NetlinkSocket::deliver(std::vector<std::string> datagrams) {
  if (datagrams.empty() || !has_room()) return;
  for (std::string& each : datagrams)
    pair_.send(std::make_shared<const std::string>(std::move(each)));
}

void NetlinkSocket::notify(unsigned group, const Datagram& datagram) {
  if (!groups.contains(group) || !has_room()) return;
  pair_.send(datagram);
  choose_events();
}

bool NetlinkSocket::has_room() {
  const bool is_full = pair_.is_full();
  if (is_full && !is_overrun_) report_overrun();
  is_overrun_ = is_full;
  return !is_full;
}

// A Unix socket cannot fail a receive with ENOBUFS, so the error comes as a message. A uevent
// socket has no such messages.
void NetlinkSocket::report_overrun() {
  int is_unwanted = 0;
  socklen_t size = sizeof(is_unwanted);
  getsockopt(kernel(), SOL_NETLINK, NETLINK_NO_ENOBUFS, &is_unwanted, &size);
  if (is_unwanted == 0 && protocol() != NETLINK_KOBJECT_UEVENT)
    pair_.send(std::make_shared<const std::string>(
        fs::netlink_message(NLMSG_ERROR, 0, to_bytes(nlmsgerr{-ENOBUFS}), 0, port_id())));
}

void NetlinkSocket::choose_events() {
  // Edge triggering keeps a hang-up, or an overrun of the real socket, from calling `serve` over
  // and over while there is nothing that it can do.
  const std::uint32_t events =
      (pending_ ? EPOLLET : EPOLLIN) | (pair_.has_backlog() ? EPOLLOUT : 0U);
  if (std::exchange(events_, events) == events) return;
  EventLoop& loop = setting_.session.loop();
  loop.watch_for(pair_.descriptor(), events);
  loop.watch_for(kernel(), pair_.has_backlog() ? EPOLLIN | EPOLLET : EPOLLIN);
}

}  // namespace hcafs::mount
