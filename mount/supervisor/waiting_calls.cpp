#include "mount/supervisor/waiting_calls.h"

#include <utility>

namespace hcafs::mount {

class WaitingCalls::Waiter {
 public:
  Waiter(EventLoop& loop, std::shared_ptr<TrappedCall> call, std::function<bool()> try_to_answer)
      : loop_(loop),
        call_(std::move(call)),
        try_to_answer_(std::move(try_to_answer)),
        process_(call_->process()) {}
  ~Waiter() { loop_.unwatch(process_.get()); }
  Waiter(const Waiter&) = delete;
  Waiter& operator=(const Waiter&) = delete;

  void watch(Parking& parking) {
    if (process_) loop_.watch(process_.get(), [&parking] { parking.request_retry(); });
  }

  bool attempt(Call& parked) {
    if (!call_->check_waiting() || try_to_answer_()) return true;
    parked.park(call_->call.retry_at());
    return false;
  }

 private:
  EventLoop& loop_;
  // It outlives `try_to_answer_`, which refers to it.
  std::shared_ptr<TrappedCall> call_;
  std::function<bool()> try_to_answer_;
  // Seccomp does not say when a caller dies, but its pidfd does.
  Descriptor process_;
};

WaitingCalls::~WaitingCalls() {
  for (const auto& each : slots_) {
    if (const auto slot = each.lock()) slot->reset();
  }
  parking_.request_retry();
}

void WaitingCalls::park(const std::shared_ptr<TrappedCall>& call,
                        std::function<bool()> try_to_answer) {
  const auto slot = std::make_shared<std::unique_ptr<Waiter>>(
      std::make_unique<Waiter>(loop_, call, std::move(try_to_answer)));
  (*slot)->watch(parking_);
  slots_.remove_if([](const auto& each) { return each.expired(); });
  slots_.push_back(slot);
  parking_.request_retry();
  parking_.park(Call(),
                [slot](Call& parked) { return *slot == nullptr || (*slot)->attempt(parked); });
}

std::size_t WaitingCalls::count() {
  slots_.remove_if([](const auto& each) { return each.expired(); });
  return slots_.size();
}

}  // namespace hcafs::mount
