#include "mount/supervisor/trapped_call.h"

#include <sys/ioctl.h>
#include <sys/socket.h>

#include <array>

#include "hw/base/bytes.h"
#include "hw/base/exceptions.h"
#include "hw/base/process.h"

namespace hcafs::mount {

// NOLINTNEXTLINE(bugprone-exception-escape): the check cannot see into contain_exceptions.
TrappedCall::~TrappedCall() {
  if (caller_.listener < 0) return;
  if (!contain_exceptions("answering a call", [this] { send_answer(); }))
    caller_.respond(failure(ENOMEM, "out of memory"));
}

void TrappedCall::send_answer() {
  if (writes_.empty() && !work_) {
    caller_.respond(outcome_);
    return;
  }
  run([caller = caller_, writes = std::move(writes_), work = std::move(work_),
       outcome = outcome_]() mutable {
    static_cast<void>(contain_exceptions("answering a call", [&] {
      if (work) outcome = work(caller);
      for (const auto& [address, bytes] : writes) {
        if (const Status written = caller.write(address, bytes); !written)
          outcome = written.error();
      }
    }));
    caller.respond(outcome);
  });
}

bool TrappedCall::receive(const Descriptor& listener, std::shared_ptr<ClientWorker> worker) {
  if (ioctl(listener.get(), SECCOMP_IOCTL_NOTIF_RECV, &caller_.notification) != 0) return false;
  caller_.listener = worker ? worker->listener() : listener.get();
  worker_ = std::move(worker);
  received_ = RealTime::clock::now();
  call = Call(thread());
  return true;
}

void TrappedCall::run(std::function<void()> job) {
  if (worker_) return worker_->post(std::move(job));
  job();
}

TextResult TrappedCall::once(const StepKey& key, std::function<TextResult(const Caller&)> step) {
  // Mostly the worker is done in a few microseconds. All steps of a call share this much waiting.
  constexpr std::chrono::microseconds kWorthWaiting{500};
  if (!worker_ && std::get<Step>(key) == Step::kRead) return step(caller_);
  const auto [entry, is_new] = steps_.try_emplace(key);
  if (is_new) {
    const auto task = std::make_shared<std::packaged_task<TextResult()>>(
        [caller = caller_, step = std::move(step)] { return step(caller); });
    entry->second = task->get_future().share();
    run([task] { (*task)(); });
  }
  if (entry->second.wait_until(received_ + kWorthWaiting) == std::future_status::ready)
    return entry->second.get();
  // The longer it has taken, the less often we look.
  const RealTime now = RealTime::clock::now();
  return call.park(now + std::min<Duration>((now - received_) / 4, std::chrono::milliseconds(200)));
}

Result<std::string> TrappedCall::read(std::uint64_t address, std::size_t size) {
  return once({Step::kRead, address, size},
              [=](const Caller& caller) { return caller.read(address, size); });
}

Status TrappedCall::write(std::uint64_t address, std::string_view bytes) {
  if (!worker_) return caller_.write(address, std::string(bytes));
  writes_.emplace_back(address, bytes);
  return {};
}

// The caller must have the daemon's UID. It needs the capability too only if the daemon is root and
// has it.
bool TrappedCall::is_capable(int capability) const {
  return user_of(thread()) == geteuid() &&
         (geteuid() != 0 || has_capability(thread(), capability) ||
          !has_capability(getpid(), capability));
}

Result<int> TrappedCall::add_event_descriptor() {
  if (!event_source_) {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0)
      return system_failure("socketpair");
    event_sink_ = Descriptor(ends[0]);
    event_source_ = std::make_shared<Descriptor>(ends[1]);
  }
  return from_bytes<int>(TRY(
      once({Step::kAddEvents, 0, 0}, [source = event_source_](const Caller& caller) -> TextResult {
        return to_bytes(TRY(caller.add_descriptor(*source, true, std::nullopt)));
      })));
}

Status TrappedCall::replace_descriptor(int number, std::function<Descriptor()> make) {
  TRY(once({Step::kReplace, 0, 0},
           [number, make = std::move(make)](const Caller& caller) -> TextResult {
             TRY(caller.add_descriptor(make(), true, number));
             return "";
           }));
  return {};
}

Descriptor TrappedCall::process() const { return open_process(process_of(thread())); }

}  // namespace hcafs::mount
