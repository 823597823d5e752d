#include "mount/fuse/session.h"

#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/mount.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <optional>

#include "hw/os/kernel_abi.h"
#include "hw/util/exceptions.h"
#include "hw/util/log.h"
#include "hw/util/text.h"
#include "mount/fuse/busy_poll.h"
#include "mount/fuse/operations.h"

namespace hcafs::mount {
namespace {

// libfuse explains a failure only to its log.
std::string& last_library_message() {
  thread_local std::string message;
  return message;
}

[[gnu::format(printf, 2, 0)]] void log_library_message(fuse_log_level /*level*/, const char* format,
                                                       va_list arguments) {
  std::array<char, 1024> text{};
  static_cast<void>(vsnprintf(text.data(), text.size(), format, arguments));
  // A line may come in pieces.
  if (last_library_message().ends_with('\n')) last_library_message().clear();
  last_library_message() += text.data();
  if (last_library_message().ends_with('\n')) log_debug("{}", trimmed(last_library_message()));
}

class FuseSession : public fs::Session {
 public:
  explicit FuseSession(fs::FileSystem& file_system)
      : file_system_(file_system), operations_(std::in_place, file_system) {}

  ~FuseSession() override {
    if (session_ == nullptr) return;
    operations_->close_down();
    file_system_.vfs().gate().parking().clear();
    invalidator_.reset();
    if (mounted_) fuse_session_unmount(session_);
    // Poll handles point to the session, so they must be destroyed first.
    operations_.reset();
    fuse_session_destroy(session_);
    free(buffer_.mem);
  }

  Status start(const std::string& directory, const std::vector<std::string>& options) {
    fuse_set_log_func(log_library_message);
    std::vector<std::string> words = {"hcafs", "-odefault_permissions,fsname=hcafs,subtype=hcafs"};
    for (const std::string& option : options) words.push_back("-o" + option);
    fuse_args arguments{};
    for (const std::string& word : words) fuse_opt_add_arg(&arguments, word.c_str());
    session_ = fuse_session_new(&arguments, &Operations::table(), sizeof(fuse_lowlevel_ops),
                                &*operations_);
    fuse_opt_free_args(&arguments);
    if (session_ == nullptr)
      return invalid("bad mount options: {}", trimmed(last_library_message()));
    mounted_ = fuse_session_mount(session_, directory.c_str()) == 0;
    if (!mounted_)
      return failure(EPERM, "cannot mount on {}. {}", directory, trimmed(last_library_message()));
    // A request can be withdrawn between the poll and the read.
    fcntl(fuse_session_fd(session_), F_SETFL,
          fcntl(fuse_session_fd(session_), F_GETFL) | O_NONBLOCK);
    loop_.watch(fuse_session_fd(session_), [this] { serve_request(); });
    operations_->attach(invalidator_.emplace(session_));
    if (!loop_.is_usable() || invalidator_->progress() < 0)
      return failure(EMFILE, "too few file descriptors are left: see ulimit -n");
    loop_.watch(invalidator_->progress(), [this] {
      eventfd_t count = 0;
      eventfd_read(invalidator_->progress(), &count);
      file_system_.vfs().gate().parking().request_retry();
    });
    loop_.add_timer({[this] { return stopping_ ? std::nullopt : file_system_.time_to_next(); },
                     [this] { file_system_.run_due(); }});
    return {};
  }

  Status serve() override {
    TRY(invalidator_->start());
    while (fuse_session_exited(session_) == 0 &&
           !(stopping_ && invalidator_->has_passed(invalidator_->marker()))) {
      if (busy_poll_.is_due()) loop_.expect(fuse_session_fd(session_));
      loop_.turn(!operations_->has_unpublished());
      static_cast<void>(
          contain_exceptions("publishing a change", [this] { operations_->publish(); }));
    }
    return {};
  }

  void set_busy_poll(Duration span) override { busy_poll_.set_span(span); }

  void stop() override {
    stopping_ = true;
    operations_->close_down();
  }

  EventLoop& loop() override { return loop_; }
  Status wait_until_published(Call& call) override {
    return operations_->wait_until_published(call);
  }

  void after_generation_change(std::function<void()> job) override {
    operations_->after_generation_change = std::move(job);
  }

  [[nodiscard]] bool can_map_files() const override { return true; }

 private:
  void serve_request() {
    const int received = fuse_session_receive_buf(session_, &buffer_);
    if (received > 0) {
      fuse_session_process_buf(session_, &buffer_);
      busy_poll_.note_request();
      file_system_.vfs().gate().parking().pacer().note_request();
      // The next request has usually arrived by now.
      loop_.expect(fuse_session_fd(session_));
    } else if (received != -EAGAIN && received != -EINTR) {
      fuse_session_exit(session_);
    }
  }

  fs::FileSystem& file_system_;
  std::optional<Operations> operations_;
  fuse_session* session_ = nullptr;
  std::optional<Invalidator> invalidator_;
  fuse_buf buffer_{};
  BusyPoll busy_poll_;
  EventLoop loop_{file_system_.vfs().gate().parking()};
  bool mounted_ = false;
  bool stopping_ = false;
};

}  // namespace

Result<std::unique_ptr<fs::Session>> mount_fuse(fs::FileSystem& file_system,
                                                const std::string& directory,
                                                const std::vector<std::string>& options) {
  auto session = std::make_unique<FuseSession>(file_system);
  TRY(session->start(directory, options));
  return session;
}

Result<std::unique_ptr<fs::Session>> mount_fuse_detached(fs::FileSystem& file_system,
                                                         Descriptor& mounted) {
  const Descriptor device = TRY(Descriptor::open("/dev/fuse", O_RDWR));
  const Descriptor context(fsopen("fuse", FSOPEN_CLOEXEC));
  if (!context) return system_failure("cannot make a FUSE mount");
  const std::pair<const char*, std::string> settings[] = {{"source", "hcafs"},
                                                          {"subtype", "hcafs"},
                                                          {"fd", std::to_string(device.get())},
                                                          {"rootmode", "40000"},
                                                          {"user_id", std::to_string(geteuid())},
                                                          {"group_id", std::to_string(getegid())}};
  for (const auto& [key, value] : settings)
    fsconfig(context.get(), FSCONFIG_SET_STRING, key, value.c_str(), 0);
  for (const char* flag : {"allow_other", "default_permissions"})
    fsconfig(context.get(), FSCONFIG_SET_FLAG, flag, nullptr, 0);
  if (fsconfig(context.get(), FSCONFIG_CMD_CREATE, nullptr, nullptr, 0) != 0)
    return system_failure("cannot make a FUSE mount");
  mounted =
      Descriptor(fsmount(context.get(), FSMOUNT_CLOEXEC, MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV));
  if (!mounted) return system_failure("cannot make a FUSE mount");
  // libfuse takes this name for a descriptor that is mounted already, and closes it in the end.
  return mount_fuse(
      file_system,
      fmt::format("/dev/fd/{}", fcntl(device.get(), F_DUPFD_CLOEXEC, STDERR_FILENO + 1)), {});
}

}  // namespace hcafs::mount
