#pragma once

#include <future>

#include "fs/verbs/connection_manager.h"
#include "fs/verbs/private_files.h"
#include "hw/sim/event_loop.h"
#include "hw/sim/mailbox.h"
#include "hw/verbs/engine.h"
#include "hw/verbs/network_feed.h"

namespace hcafs::fs {

class OpenContext;

// Joins the model to the verbs engine, for all hosts of a simulation. It belongs to the model's
// thread, and starts the engine's thread when a program first makes an object.
class DataPath {
 public:
  // `build_host_with` builds the host of a cluster that has an IP address, if that is not built
  // yet.
  DataPath(hw::Fabric& fabric, std::function<void(const hw::Gid&)> build_host_with);
  ~DataPath();
  DataPath(const DataPath&) = delete;
  DataPath& operator=(const DataPath&) = delete;

  // Call it before any program is served. Further calls do nothing.
  void serve_in(EventLoop& loop);

  [[nodiscard]] PrivateFiles& files() { return files_; }
  [[nodiscard]] ConnectionManager& connections() { return connections_; }
  // The directory kPrivateName.
  [[nodiscard]] DirectoryPtr directory();
  // It is readable when parked calls should be attempted again. Any thread may write to it.
  [[nodiscard]] int wake_descriptor() const { return mailbox_->descriptor(); }

  // Returns the context whose file has that name, or null.
  [[nodiscard]] std::shared_ptr<OpenContext> context_named(std::string_view name) const;

  // Has the engine run `work(core)`, and parks the call until the result is there. Each attempt of
  // the call must pass the same lambda.
  template <typename Work>
  auto ask(Call& call, Work work) -> decltype(work(std::declval<hw::verbs::Core&>())) {
    using Answer = decltype(work(std::declval<hw::verbs::Core&>()));
    struct Asked {
      std::shared_future<Answer> answer;
    };
    std::shared_future<Answer>& answer = call.memory<Asked>().answer;
    if (!answer.valid()) {
      TRY(start());
      answer = begin(std::move(work));
      // Most answers take less time than parking does.
      answer.wait_for(std::chrono::microseconds(200));
    }
    if (answer.wait_for(Duration::zero()) != std::future_status::ready) return call.park();
    // The command may have asked for routes, which must be on their way before it returns.
    // A call that goes on to wait for something else must not ask for a retry at each attempt.
    struct Mail {
      bool is_taken = false;
    };
    if (!std::exchange(call.memory<Mail>().is_taken, true)) take_mail();
    return answer.get();
  }

  // The rest is for OpenContext.
  void enrol(const std::shared_ptr<OpenContext>& context);
  void forget(const OpenContext& context);
  // Tells the engine of the device's ports.
  Status attach(const hw::DevicePtr& device);
  // It does nothing if the engine has not started.
  void tell(hw::verbs::Engine::Job change);

 private:
  template <typename Work>
  auto begin(Work work) {
    using Answer = decltype(work(std::declval<hw::verbs::Core&>()));
    const auto task =
        std::make_shared<std::packaged_task<Answer(hw::verbs::Core&)>>(std::move(work));
    auto answer = task->get_future().share();
    engine_->command([task, mailbox = mailbox_](hw::verbs::Core& core) {
      (*task)(core);
      eventfd_write(mailbox->descriptor(), 1);
    });
    return answer;
  }

  void take_mail();
  Status start();
  void connect_hooks();
  void drop_page(std::uint64_t context);
  void emit_on(hw::verbs::PortId port, const hw::PortEvent& event);
  void remove_device(const hw::Device& device);

  hw::Fabric& fabric_;
  PrivateFiles files_;
  ConnectionManager connections_;
  std::shared_ptr<Mailbox> mailbox_;
  std::map<std::uint64_t, std::weak_ptr<OpenContext>> contexts_;
  std::map<std::string, std::uint64_t, std::less<>> context_ids_;
  std::optional<hw::verbs::NetworkFeed> feed_;
  hw::Subscription removals_;
  std::unique_ptr<hw::verbs::Engine> engine_;
};

}  // namespace hcafs::fs
