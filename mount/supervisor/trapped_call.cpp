#include "mount/supervisor/trapped_call.h"

#include <sys/ioctl.h>

#include "hw/os/process.h"
#include "hw/util/bytes.h"
#include "hw/util/exceptions.h"
#include "mount/supervisor/rights.h"

namespace hcafs::mount {

// NOLINTNEXTLINE(bugprone-exception-escape): the check cannot see into contain_exceptions.
TrappedCall::~TrappedCall() {
  if (caller_.listener < 0) return;
  if (!contain_exceptions("answering a call", [this] { send_answer(); }))
    caller_.respond(failure(ENOMEM, "out of memory"));
}

void TrappedCall::send_answer() {
  // Any copy of the caller's socket is closed before the answer goes out. It would otherwise keep
  // the port taken after the caller has closed the socket.
  call = Call();
  if (writes_.empty() && !work_ && !has_borrowed_) {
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
  if (worker_ && !steps_.contains(key) && worker_->is_swamped())
    return failure(ENOBUFS, "too many of this command's calls wait for its memory");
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

bool TrappedCall::is_capable(int capability) const {
  const std::optional<Rights> rights = Rights::of(thread());
  return rights && rights->controls_simulation(capability);
}

Status TrappedCall::run_once(std::function<Status(const Caller&)> step) {
  TRY(once({Step::kOther, 0, 0}, [step = std::move(step)](const Caller& caller) -> TextResult {
    TRY(step(caller));
    return "";
  }));
  return {};
}

std::shared_ptr<const Descriptor> TrappedCall::borrow(int number) {
  if (worker_ && worker_->is_swamped()) return nullptr;
  has_borrowed_ = true;
  return {new Descriptor(copy_descriptor(open_thread(thread()), number)),
          [worker = worker_](Descriptor* copy) {
            const std::unique_ptr<Descriptor> owned(copy);
            if (worker) worker->discard(std::move(*owned));
          }};
}

Error TrappedCall::park_until_signal_check() {
  return call.park(std::min<RealTime>(call.retry_at().value_or(RealTime::max()),
                                      RealTime::clock::now() + kSignalCheckPeriod));
}

Result<int> TrappedCall::add_event_descriptor() {
  if (!event_source_) {
    auto ends = TRY(connected_pair());
    event_sink_ = std::make_shared<Descriptor>(std::move(ends.first));
    event_source_ = std::make_shared<Descriptor>(std::move(ends.second));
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

std::optional<uid_t> TrappedCall::other_user() const {
  const std::optional<uid_t> user = user_of(thread());
  return user == geteuid() ? std::nullopt : user;
}

Descriptor TrappedCall::process() const { return open_process(process_of(thread())); }

}  // namespace hcafs::mount
