#include "tools/audit/trial.h"

#include <fcntl.h>

#include <boost/filesystem.hpp>
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "fs/root/status_report.h"
#include "hw/base/text.h"
#include "tools/audit/child.h"

namespace hcafs::audit {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TrialPlan, program, probe, strike, end, further, timeout_ms,
                                   reading, is_patient, trace)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Look, output, errors, status, has_hung, has_flooded,
                                   has_daemon_ended, took_ms, host)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TrialResult, looks, reading)

namespace {

using std::chrono::milliseconds;

// CBOR keeps bytes that are no UTF-8 as they are.
Status store_in(const std::string& path, const nlohmann::json& value) {
  std::string bytes;
  nlohmann::json::to_cbor(value, bytes);
  return TRY(Descriptor::open(path, O_WRONLY | O_CREAT | O_TRUNC)).write_all(bytes);
}

template <typename T>
Result<T> load_from(const std::string& path) {
  return nlohmann::json::from_cbor(TRY(read_file(path))).template get<T>();
}

// A daemon may take this much longer for its first answer.
constexpr milliseconds kStartTime{10'000};

class TrialRunner {
 public:
  TrialRunner(TrialPlan plan, std::string mount)
      : plan_(std::move(plan)), mount_(std::move(mount)), timeout_(plan_.timeout_ms) {
    result_.reading = plan_.reading;
  }

  Result<TrialResult> conduct() {
    if (!plan_.trace.empty()) trace_ = TRY(Descriptor::open(plan_.trace, O_RDONLY));
    TRY(control({kWarmUp}));
    if (is_daemon()) TRY(daemon_.start(plan_.program, false));
    std::vector<std::vector<std::string>> steps = {{}, plan_.strike, plan_.end};
    steps.insert(steps.end(), plan_.further.begin(), plan_.further.end());
    for (const std::vector<std::string>& lines : steps) {
      const bool is_first = result_.looks.empty();
      TRY(control(lines));
      if (!is_first) TRY(control({kLetTimePass}));
      if (is_daemon() && plan_.is_patient && result_.looks.size() == 2) {
        for (int round = 0; round < 3; ++round) {
          TRY(take_look());
          daemon_.wait(milliseconds(1000));
        }
      }
      Look& look = result_.looks.emplace_back(TRY(!is_daemon() ? take_look()
                                                  : is_first   ? first_answer()
                                                               : fresh_answer()));
      look.host = TRY(read_file(fmt::format("{}/{}", mount_, fs::kStatusPath)));
      // That read was ours.
      static_cast<void>(drain_trace());
      if (look.has_hung || look.has_flooded || look.has_daemon_ended) break;
    }
    return std::move(result_);
  }

 private:
  [[nodiscard]] bool is_daemon() const { return !plan_.probe.empty(); }

  Status control(const std::vector<std::string>& lines) const {
    if (lines.empty()) return {};
    const Descriptor file = TRY(Descriptor::open(mount_ + "/control", O_RDWR));
    const Status sent = file.write_all(join(lines, "\n") + '\n');
    const std::string reply = TRY(file.read_all());
    return sent ? sent : Error{sent.code(), std::string(trimmed(reply))};
  }

  // Reads the trace to its end. True if a device was accessed since the last call.
  bool drain_trace() const {
    const TextResult news = trace_ ? trace_.read_all() : "";
    return news && news->find(R"("device":")") != std::string::npos;
  }

  Result<Look> take_look() {
    const RealTime start = RealTime::clock::now();
    Child child;
    TRY(child.start(is_daemon() ? std::vector<std::string>{"sh", "-c", plan_.probe} : plan_.program,
                    true));
    child.wait(timeout_, is_daemon() ? &daemon_ : nullptr);
    Look look{.errors = child.errors,
              .status = child.status.value_or(0),
              .has_hung = !child.status && !child.has_flooded(),
              .has_flooded = child.has_flooded(),
              .took_ms =
                  std::chrono::duration_cast<milliseconds>(RealTime::clock::now() - start).count()};
    if (!look.has_flooded) look.output = std::move(child.output);
    if (!is_daemon()) return look;
    // One that dies in the middle of an answer fails the probe first.
    daemon_.wait(milliseconds(
        !result_.looks.empty() && (look.status != 0 || look.output.empty()) ? 200 : 0));
    look.errors = daemon_.errors + look.errors;
    look.has_daemon_ended = daemon_.status.has_value();
    look.status = daemon_.status.value_or(look.status);
    return look;
  }

  // Until the daemon has read the host and stopped. False if it does not begin.
  bool await_round(milliseconds longest) {
    const auto until = [&](milliseconds span, bool wanted) {
      const RealTime deadline = RealTime::clock::now() + span;
      do {
        daemon_.wait(milliseconds(wanted ? 10 : 50));
        if (drain_trace() == wanted) return true;
      } while (RealTime::clock::now() < deadline && !daemon_.status && interruption() == 0);
      return false;
    };
    if (!until(longest, true)) return false;
    until(milliseconds(300), false);
    return true;
  }

  Result<Look> first_answer() {
    const RealTime deadline = RealTime::clock::now() + timeout_ + kStartTime;
    while (true) {
      daemon_.wait(milliseconds(5));
      Look look = TRY(take_look());
      if (look.has_daemon_ended || look.has_flooded) return look;
      if (look.status == 0 && !look.has_hung && !look.output.empty()) {
        static_cast<void>(drain_trace());
        if (result_.reading == Reading::kUnknown && await_round(milliseconds(300)))
          result_.reading = Reading::kPeriodically;
        return result_.reading == Reading::kOnDemand ? look : fresh_answer();
      }
      look.has_hung = RealTime::clock::now() > deadline || interruption() != 0;
      if (look.has_hung) return look;
    }
  }

  // Runs the probe once the daemon has reread the host.
  Result<Look> fresh_answer() {
    static_cast<void>(drain_trace());
    if (result_.reading == Reading::kUnknown) {
      Look look = TRY(take_look());
      if (drain_trace()) return look;
      result_.reading = await_round(timeout_) ? Reading::kPeriodically : Reading::kOnce;
    }
    // The first round may have begun too early.
    if (result_.reading == Reading::kPeriodically && await_round(timeout_)) await_round(timeout_);
    return take_look();
  }

  TrialPlan plan_;
  std::string mount_;
  milliseconds timeout_;
  Descriptor trace_;
  Child daemon_;
  TrialResult result_;
};

}  // namespace

Result<TrialResult> run_trial(const std::vector<std::string>& host, const TrialPlan& plan,
                              const std::string& folder) {
  TRY(store_in(folder + "/plan", plan));
  const std::string self = boost::filesystem::read_symlink("/proc/self/exe").string();
  std::vector<std::string> command = {self, "run"};
  command.insert(command.end(), host.begin(), host.end());
  if (!plan.trace.empty()) command.insert(command.end(), {"--trace", plan.trace});
  command.insert(command.end(), {"--log-level", "error", "--", self, "audit-trial", folder});
  Child run;
  TRY(run.start(command, false));
  run.wait((20 + std::ssize(plan.further)) * milliseconds(plan.timeout_ms) + 6 * kStartTime);
  end_all_descendants();
  if (interruption() != 0) return failure(EINTR, "interrupted");
  if (run.status != 0)
    return failure(EIO, "{}",
                   run.status
                       ? trimmed(run.errors.substr(run.errors.starts_with("hcafs: ") ? 7 : 0))
                       : "a trial did not end");
  return load_from<TrialResult>(folder + "/result");
}

Status conduct_trial(const std::string& folder) {
  const char* mount = std::getenv("HCAFS_MOUNT");  // NOLINT(concurrency-mt-unsafe)
  if (mount == nullptr) return invalid("this is a part of hcafs audit");
  adopt_descendants();
  const Result<TrialResult> result =
      TrialRunner(TRY(load_from<TrialPlan>(folder + "/plan")), mount).conduct();
  end_all_descendants();
  return store_in(folder + "/result", TRY(result));
}

}  // namespace hcafs::audit
