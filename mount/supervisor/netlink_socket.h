#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "fs/net/link_answer.h"
#include "fs/net/link_finder.h"
#include "fs/vfs/session.h"
#include "mount/supervisor/deputy.h"
#include "mount/supervisor/socket_pair.h"

namespace hcafs::mount {

// One netlink socket of a client's. It answers the client's requests in order, from the model or
// through the real socket, and passes on what the kernel sends.
class NetlinkSocket : public std::enable_shared_from_this<NetlinkSocket> {
 public:
  struct Setting {
    hw::Host& host;
    fs::Session& session;
    const Deputies& deputies;
    int protocol = 0;
    // As in LinkFinder and NetlinkSender.
    bool has_twins = false;
    bool in_container = false;
    // The rights of the thread that opened the socket, and its process's id as it sees it.
    Rights opener;
    pid_t process = 0;
    // The same process's id in the daemon's PID namespace.
    pid_t process_for_daemon = 0;
  };

  // `on_closed` is called once the client has closed the socket and all its requests are answered.
  NetlinkSocket(const Setting& setting, Descriptor daemon_end, Descriptor kernel,
                std::function<void()> on_closed);
  ~NetlinkSocket();
  NetlinkSocket(const NetlinkSocket&) = delete;
  NetlinkSocket& operator=(const NetlinkSocket&) = delete;

  // Does all that can be done without waiting. It may call `on_closed`.
  void serve();
  // Sends a notification of the simulation's, if the socket is in that multicast group.
  void notify(unsigned group, const Datagram& datagram);

  [[nodiscard]] bool is_closed() const { return pair_.is_closed(); }
  [[nodiscard]] int protocol() const { return setting_.protocol; }
  [[nodiscard]] pid_t process() const { return setting_.process; }
  [[nodiscard]] int kernel() const { return kernel_.get(); }
  // Zero until the socket is bound.
  [[nodiscard]] std::uint32_t port_id() const { return port_id_; }
  Status bind_to(std::uint32_t port_id);
  // As netlink_autobind does, this prefers the process's id.
  void autobind();

  // The multicast groups that the socket is in.
  std::set<unsigned> groups;

 private:
  // A datagram from the client, and how far it has been answered.
  struct Pending {
    SocketPair::Received received;
    std::size_t answered_bytes = 0;
    // These two belong to the message at `answered_bytes`.
    Call call;
    std::optional<fs::LinkAnswer> answer;
  };

  // Returns false if a request has to wait, and then says in `parked` when to try again.
  bool attempt(Call& parked);
  // Fails with EAGAIN once no request is left, and with EPIPE at the end of the file. It may park.
  Status answer_requests();
  Status answer(Pending& pending, std::string_view message);
  Result<fs::LinkAnswer> ask_model(Pending& pending, std::string_view message) const;
  Status forward(Pending& pending, std::string_view message);
  // The kernel checks the rights of both the opener and the sender, so this gives what both have.
  [[nodiscard]] Rights rights_of(const ucred& sender) const;

  void pass_on_from_kernel();
  // Drops what tells of hidden links, and puts the simulation's part into dumps.
  std::vector<std::string> edit_from_kernel(std::string datagram, bool is_notification);
  void deliver(std::vector<std::string> datagrams);
  bool has_room();
  void report_overrun();
  void choose_events();

  Setting setting_;
  SocketPair pair_;
  Descriptor kernel_;
  fs::LinkFinder links_;
  std::function<void()> on_closed_;
  std::uint32_t port_id_ = 0;
  std::optional<Pending> pending_;
  // By sequence number, the simulation's part of each dump that the kernel has yet to end.
  std::map<std::uint32_t, std::vector<std::string>> dump_additions_;
  bool is_parked_ = false;
  bool is_overrun_ = false;
  std::uint32_t events_ = EPOLLIN;
};

}  // namespace hcafs::mount
