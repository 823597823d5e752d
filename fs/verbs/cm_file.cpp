#include "fs/verbs/cm_file.h"

#include "fs/verbs/cm_commands.h"
#include "fs/vfs/quota.h"
#include "hw/os/process.h"
#include "hw/util/bytes.h"

namespace hcafs::fs {
namespace {

// A channel costs the daemon a descriptor, and counts as this many ids.
constexpr std::size_t kCmChannelWeight = 16;
// Events that the program does not read stop its commands.
constexpr std::size_t kMostCmEvents = 1 << 17;

class CmFile : public OpenFile {
 public:
  CmFile(DataPath& data_path, hw::Host& host, hw::verbs::MemoryPtr memory,
         std::shared_ptr<Quota::Share> share)
      : data_path_(data_path),
        memory_(std::move(memory)),
        channel_{host, memory_->owner},
        share_(std::move(share)) {}

  ~CmFile() override {
    while (!channel_.ids.empty()) manager().destroy(*manager().find(*channel_.ids.begin()));
  }

  unsigned poll(Call& call) override {
    // The daemon's own checks for a waiting poller have no pid.
    if (!channel_.events.empty() && call.pid() != 0) woken_ = call.pid();
    return channel_.events.empty() ? 0 : POLLIN | POLLRDNORM;
  }

  Status write(Call& call, std::string_view bytes) override {
    const auto header = from_bytes<rdma_ucm_cmd_hdr>(bytes);
    if (bytes.size() < sizeof(header) + header.in) return invalid("the command is cut short");
    auto& reply = call.memory<std::optional<CmReply>>();
    if (!reply) {
      if (process_of(call.pid()) != memory_->owner.process)
        return failure(EACCES, "the channel belongs to another process");
      // A signal must not make the program repeat a command, or lose an event.
      call.has_effects = true;
      if (header.cmd == RDMA_USER_CM_CMD_DESTROY_ID) TRY(let_woken_thread_read(call));
      const std::string_view input = bytes.substr(sizeof(header), header.in);
      reply = TRY(header.cmd == RDMA_USER_CM_CMD_GET_EVENT ? next_event(call, input)
                                                           : run(call, header.cmd, input));
      reply->bytes.resize(std::min<std::size_t>(reply->bytes.size(), header.out));
    }
    if (reply->bytes.empty()) return {};
    return data_path_.ask(call, [memory = memory_, reply = *reply](hw::verbs::Core&) {
      return memory->write(reply.address, reply.bytes) == hw::verbs::Reach::kDone
                 ? Status()
                 : Error{EFAULT, {}};
    });
  }

 private:
  [[nodiscard]] ConnectionManager& manager() const { return data_path_.connections(); }

  // Destroying an id discards its unread events. A thread that poll(2) has just woken would then
  // wait for ever for its event, as rping's does. On Linux that thread takes a microsecond to read
  // the event. Here it takes much longer, so it goes first.
  Status let_woken_thread_read(Call& call) {
    struct Patience {
      RealTime until = RealTime::clock::now() + std::chrono::milliseconds(250);
    };
    if (!woken_ || woken_ == call.pid() || channel_.events.empty()) return {};
    const RealTime now = RealTime::clock::now();
    if (!call.is_interrupted && !call.holds_up_other_writes && now < call.memory<Patience>().until)
      return call.park(now + std::chrono::milliseconds(1));
    woken_.reset();
    return {};
  }

  Result<CmReply> run(Call& call, std::uint32_t command, std::string_view input) {
    std::string option;
    if (const auto setting = from_bytes<rdma_ucm_set_option>(input);
        command == RDMA_USER_CM_CMD_SET_OPTION && setting.optlen <= sizeof(int)) {
      option =
          TRY(data_path_.ask(call, [memory = memory_, setting](hw::verbs::Core&) -> TextResult {
            std::string value(setting.optlen, '\0');
            if (memory->read(setting.optval, value) != hw::verbs::Reach::kDone)
              return Error{EFAULT, {}};
            return value;
          }));
    }
    const bool frees =
        command == RDMA_USER_CM_CMD_DESTROY_ID || command == RDMA_USER_CM_CMD_LEAVE_MCAST;
    const std::size_t held = std::max(channel_.ids.size(), channel_.events.size());
    if ((!share_->set(kCmChannelWeight + held + 1) || held >= kMostCmEvents) && !frees)
      return failure(ENOMEM, "this user has too many ids or unread events");
    return answer_cm_command(command, {manager(), channel_, input, option});
  }

  Result<CmReply> next_event(Call& call, std::string_view input) {
    struct Waiting {
      RealTime until = RealTime::clock::now() + std::chrono::milliseconds(2);
    };
    const std::uint64_t address = from_bytes<rdma_ucm_get_event>(input).response;
    woken_.reset();
    if (const auto event = manager().take_event(channel_))
      return CmReply{address, to_bytes(*event)};
    if (!call.may_block) return Error{EAGAIN, {}};
    // FUSE cannot restart a call after a signal handler has run. And before Linux 6.2, a write that
    // waits holds up the other threads' commands. In both cases librdmacm gets a blank event, which
    // it discards before it asks again.
    if (!call.is_interrupted && !call.holds_up_other_writes) return call.park();
    if (const RealTime until = call.memory<Waiting>().until;
        !call.is_interrupted && RealTime::clock::now() < until)
      return call.park(until);
    return CmReply{address, to_bytes(blank_event())};
  }

  // librdmacm acknowledges such an event itself. If the event names no id, it logs a warning.
  [[nodiscard]] rdma_ucm_event_resp blank_event() const {
    for (const std::uint32_t handle : channel_.ids) {
      CmId& id = *manager().find(handle);
      // librdmacm counts in an int, which must not overflow.
      if (!id.is_known || id.events_reported > INT_MAX / 2) continue;
      ++id.events_reported;
      return {.id = handle};
    }
    return {.id = INT_MAX};
  }

  DataPath& data_path_;
  hw::verbs::MemoryPtr memory_;
  CmChannel channel_;
  std::shared_ptr<Quota::Share> share_;
  // The thread that poll(2) has told of an event, until a thread asks for an event.
  std::optional<pid_t> woken_;
};

}  // namespace

Result<std::shared_ptr<const PrivateFiles::Offer>> offer_cm_channel(
    DataPath& data_path, hw::Host& host, const hw::verbs::MemoryPtr& memory,
    std::optional<uid_t> other_user) {
  static const auto quota = std::make_shared<Quota>(1 << 14, 1 << 15);
  const auto share = std::make_shared<Quota::Share>();
  share->open(quota, other_user);
  if (!share->set(kCmChannelWeight)) return failure(ENOMEM, "this user has too many channels");
  return data_path.files().offer("rdma_cm-", false, [&data_path, &host, memory, share] {
    return std::make_unique<CmFile>(data_path, host, memory, share);
  });
}

}  // namespace hcafs::fs
