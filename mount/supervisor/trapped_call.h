#pragma once

#include <future>
#include <map>
#include <tuple>

#include "fs/verbs/verbs.h"
#include "mount/supervisor/caller.h"
#include "mount/supervisor/client_worker.h"

namespace hcafs::mount {

// How often a call that waits looks for a signal. Under WAIT_KILLABLE_RECV, a signal neither ends a
// call nor tells the supervisor.
constexpr std::chrono::milliseconds kSignalCheckPeriod{50};

// A system call that waits for our answer, as the serving thread handles it.
//
// With a ClientWorker, whatever the caller could make wait goes there. A read then parks until its
// result is in, and gives that same result on the next attempt. Writes go out with the answer.
//
// The destructor sends the answer, which is EIO if none was given, so no path leaves a caller
// hanging.
class TrappedCall : public fs::VerbsClient {
 public:
  TrappedCall() = default;
  ~TrappedCall() override;  // NOLINT(bugprone-exception-escape): it uses contain_exceptions.

  // False if the caller has gone already. `listener` must outlive this call.
  [[nodiscard]] bool receive(const Descriptor& listener,
                             std::shared_ptr<ClientWorker> worker = nullptr);
  [[nodiscard]] int number() const { return caller_.notification.data.nr; }
  [[nodiscard]] pid_t thread() const { return caller_.thread(); }
  [[nodiscard]] std::uint64_t argument(std::size_t index) const {
    return caller_.notification.data.args[index];
  }

  Result<std::string> read(std::uint64_t address, std::size_t size) override;
  Status write(std::uint64_t address, std::string_view bytes) override;
  [[nodiscard]] bool is_capable(int capability) const override;
  Result<int> add_event_descriptor() override;
  // The two ends of that descriptor's socket, or null if none was added.
  [[nodiscard]] const std::shared_ptr<const Descriptor>& event_sink() const { return event_sink_; }
  [[nodiscard]] const std::shared_ptr<const Descriptor>& event_source() const {
    return event_source_;
  }
  // As in Call.
  [[nodiscard]] std::optional<uid_t> other_user() const;
  [[nodiscard]] const Caller& caller() const { return caller_; }
  // Puts the file that `make` gives in the place of one of the caller's descriptors.
  Status replace_descriptor(int number, std::function<Descriptor()> make);
  // Runs a step that the caller could make wait, and parks until it is done. A call has one such.
  Status run_once(std::function<Status(const Caller&)> step);
  // The same for a step with a result. A call has one for each type of result.
  template <typename T>
  Result<T> fetch(std::function<Result<T>(const Caller&)> step) {
    struct Fetched {
      std::shared_ptr<T> value = std::make_shared<T>();
    };
    const std::shared_ptr<T> value = call.memory<Fetched>().value;
    TRY(once({Step::kOther, typeid(T).hash_code(), 1},
             [value, step = std::move(step)](const Caller& caller) -> TextResult {
               *value = TRY(step(caller));
               return "";
             }));
    return *value;
  }
  // A copy of one of the caller's descriptors, or null or empty if it cannot be had. Closing
  // a client's file may wait, so the ClientWorker does that.
  [[nodiscard]] std::shared_ptr<const Descriptor> borrow(int number);
  // Parks until the time that this attempt has asked for, but no longer than kSignalCheckPeriod.
  Error park_until_signal_check();
  [[nodiscard]] Status check_waiting() const { return caller_.check_waiting(); }
  // A pidfd of the caller's process.
  [[nodiscard]] Descriptor process() const;

  void answer(const Result<std::int64_t>& outcome) { outcome_ = outcome; }
  // For an answer that needs nothing of the model.
  void answer_with(std::function<Result<std::int64_t>(const Caller&)> work) {
    work_ = std::move(work);
  }
  void continue_in_kernel() { outcome_ = Error::left_to_kernel(); }

 private:
  void send_answer();

  enum class Step : std::uint8_t { kRead, kAddEvents, kReplace, kOther };
  using StepKey = std::tuple<Step, std::uint64_t, std::size_t>;

  // Runs `step` once for each key.
  TextResult once(const StepKey& key, std::function<TextResult(const Caller&)> step);
  void run(std::function<void()> job);

  Caller caller_;
  std::shared_ptr<ClientWorker> worker_;
  RealTime received_;
  std::map<StepKey, std::shared_future<TextResult>> steps_;
  std::vector<std::pair<std::uint64_t, std::string>> writes_;
  std::function<Result<std::int64_t>(const Caller&)> work_;
  bool has_borrowed_ = false;
  std::shared_ptr<const Descriptor> event_sink_;
  std::shared_ptr<const Descriptor> event_source_;
  Result<std::int64_t> outcome_ = Error{EIO, {}};
};

}  // namespace hcafs::mount
