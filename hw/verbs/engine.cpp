#include "hw/verbs/engine.h"

#include <sys/prctl.h>
#include <sys/syscall.h>

#include <condition_variable>

#include "hw/util/exceptions.h"

namespace hcafs::hw::verbs {
namespace {

// The engine naps for microseconds beside programs that poll without a pause. Since Linux 6.12, a
// thread with a short time slice gets a busy core as soon as it wakes.
void ask_for_prompt_wakeups() {
  struct SchedulingAttributes {
    std::uint32_t size = sizeof(SchedulingAttributes);
    std::uint32_t policy = 0;
    std::uint64_t flags = 0;
    std::int32_t nice = 0;
    std::uint32_t priority = 0;
    std::uint64_t runtime = 0;
    std::uint64_t deadline = 0;
    std::uint64_t period = 0;
  } attributes;
  prctl(PR_SET_NAME, "hcafs-verbs");
  prctl(PR_SET_TIMERSLACK, 1);
  syscall(SYS_sched_getattr, 0, &attributes, sizeof(attributes), 0);
  attributes.runtime = 100'000;
  syscall(SYS_sched_setattr, 0, &attributes, 0);
}

}  // namespace

struct Engine::Inbox {
  std::mutex mutex;
  std::condition_variable changed;
  std::vector<Job> commands;
  std::vector<Job> changes;
  bool is_closed = false;
  bool has_ended = false;

  void post(std::vector<Job>& queue, Job job) {
    {
      const std::lock_guard lock(mutex);
      queue.push_back(std::move(job));
    }
    changed.notify_all();
  }

  std::vector<Job> take(std::vector<Job>& queue) {
    const std::lock_guard lock(mutex);
    return std::exchange(queue, {});
  }

  // Returns false once the engine should end.
  bool wait(std::optional<RealTime> until) {
    std::unique_lock lock(mutex);
    const auto has_news = [&] { return is_closed || !commands.empty() || !changes.empty(); };
    if (!until) {
      changed.wait(lock, has_news);
    } else if (*until > RealTime::clock::now()) {
      changed.wait_until(lock, *until, has_news);
    }
    return !is_closed;
  }

  void serve() {
    Core core;
    const auto guarded = [&](const Job& job) {
      static_cast<void>(contain_exceptions("the verbs engine", [&] { job(core); }));
    };
    while (wait(core.next_round())) {
      // The order of these steps keeps the promises of Engine::command and Engine::change.
      const std::vector<Job> due = take(commands);
      guarded(&Core::look_for_work);
      for (const Job& job : take(changes)) guarded(job);
      guarded(&Core::work);
      for (const Job& job : due) guarded(job);
    }
  }
};

Engine::Engine() : inbox_(std::make_shared<Inbox>()) {}

Result<std::unique_ptr<Engine>> Engine::start() {
  auto engine = std::make_unique<Engine>();
  try {
    engine->thread_ = std::thread([inbox = engine->inbox_] {
      ask_for_prompt_wakeups();
      inbox->serve();
      const std::lock_guard lock(inbox->mutex);
      inbox->has_ended = true;
      inbox->changed.notify_all();
    });
  } catch (const std::system_error& error) {
    return system_failure("cannot start a thread", error.code().value());
  }
  return engine;
}

Engine::~Engine() {
  if (!thread_.joinable()) return;
  std::unique_lock lock(inbox_->mutex);
  inbox_->is_closed = true;
  inbox_->changed.notify_all();
  const bool has_ended =
      inbox_->changed.wait_for(lock, std::chrono::seconds(1), [&] { return inbox_->has_ended; });
  lock.unlock();
  has_ended ? thread_.join() : thread_.detach();
}

void Engine::command(Job job) { inbox_->post(inbox_->commands, std::move(job)); }

void Engine::change(Job job) { inbox_->post(inbox_->changes, std::move(job)); }

}  // namespace hcafs::hw::verbs
