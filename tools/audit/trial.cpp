#include "tools/audit/trial.h"

#include <fcntl.h>

#include <boost/filesystem.hpp>
#include <cstdlib>
#include <nlohmann/json.hpp>
#include <set>

#include "fs/control/reply.h"
#include "fs/root/status_report.h"
#include "hw/util/text.h"

namespace hcafs::audit {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Step, lines, counter_rise, is_patient, measures_rates, is_hasty)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Ambush, port, healthy_bytes, strike, lasts_ms, end)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(AmbushResult, has_hit, lasted_ms, has_met_setup)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TrialPlan, program, probe, steps, timeout_ms, reading, period_ms,
                                   learns, node, ambush)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Holdings, descriptors, threads, processes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Observation, output, errors, status, has_hung, has_flooded,
                                   has_daemon_ended, has_never_answered, took_ms, holdings, host)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TrialResult, observations, reading, period_ms,
                                   has_shared_channel, accesses, fabric_accesses, transfers, ambush)

namespace {

using std::chrono::milliseconds;

// CBOR keeps bytes that are not UTF-8 as they are.
Status store_in(const std::string& path, const nlohmann::json& value) {
  std::string bytes;
  nlohmann::json::to_cbor(value, bytes);
  return TRY(Descriptor::open(path, O_WRONLY | O_CREAT | O_TRUNC)).write_all(bytes);
}

template <typename T>
Result<T> load_from(const std::string& path) {
  return nlohmann::json::from_cbor(TRY(read_file(path, 1 << 30))).template get<T>();
}

std::string own_program() { return boost::filesystem::read_symlink("/proc/self/exe").string(); }

bool is_traced(const TrialPlan& plan) {
  return plan.learns || plan.reading == Reading::kPeriodically || !plan.ambush.port.empty();
}

std::int64_t milliseconds_since(RealTime start) {
  return std::chrono::duration_cast<milliseconds>(RealTime::clock::now() - start).count();
}

std::string device_of(const std::string& port) { return port.substr(0, port.rfind('/')); }

// A daemon may take this much longer for its first answer.
constexpr milliseconds kStartTime{10'000};

class TrialRunner {
 public:
  TrialRunner(TrialPlan plan, std::string mount)
      : plan_(std::move(plan)), mount_(std::move(mount)), timeout_(plan_.timeout_ms) {
    result_.reading = plan_.reading;
    result_.period_ms = plan_.period_ms;
  }

  Result<TrialResult> conduct(const std::string& trace) {
    if (is_traced(plan_)) trace_ = TRY(Descriptor::open(trace, O_RDONLY));
    for (const Step& step : plan_.steps) {
      const bool is_first = result_.observations.empty();
      TRY(control(step.lines));
      // This fails if no device has counters now.
      if (step.counter_rise > 0) static_cast<void>(control({counter_rise_line(step.counter_rise)}));
      if (is_daemon() && is_first) TRY(daemon_.start(plan_.program, false));
      Observation seen = TRY(!is_daemon() ? (plan_.learns ? observe_transfers() : observe())
                             : is_first   ? first_answer()
                                          : fresh_answer(step));
      seen.host = TRY(read_file(fmt::format("{}/{}", mount_, fs::kStatusPath), 1 << 30));
      if (result_.observations.emplace_back(std::move(seen)).ends_trial()) break;
    }
    drain_trace();
    std::erase_if(result_.transfers, [&](const auto& each) {
      return each.second == 0 || !connected_devices_.contains(device_of(each.first));
    });
    if (plan_.learns && is_daemon()) result_.has_shared_channel = TRY(answers_elsewhere());
    result_.accesses.assign(accesses_.begin(), accesses_.end());
    result_.fabric_accesses.assign(fabric_accesses_.begin(), fabric_accesses_.end());
    return std::move(result_);
  }

 private:
  [[nodiscard]] bool is_daemon() const { return !plan_.probe.empty(); }

  Status control(const std::vector<std::string>& lines) const {
    if (lines.empty()) return {};
    const Descriptor file = TRY(Descriptor::open(mount_ + "/control", O_RDWR));
    TRY(file.write_all(fs::kEncodeReplies));
    if (file.write_all(join(lines, "\n") + '\n')) return {};
    return TRY(fs::Reply::decode(TRY(file.read_all()))).refusal.value_or(Error());
  }

  // The bytes that each port has sent and received. The clock is manual, so only the program moves
  // them during an observation.
  [[nodiscard]] Result<std::map<std::string, std::uint64_t>> bytes_by_port() const {
    const nlohmann::json host = nlohmann::json::parse(
        TRY(read_file(fmt::format("{}/{}", mount_, fs::kStatusPath), 1 << 30)));
    std::map<std::string, std::uint64_t> all;
    for (const nlohmann::json& device : host.at("devices")) {
      for (const nlohmann::json& port : device.at("ports"))
        all[fmt::format("{}/{}", device.at("name").get<std::string>(),
                        port.at("port").get<int>())] =
            port.at("tx_bytes").get<std::uint64_t>() + port.at("rx_bytes").get<std::uint64_t>();
    }
    return all;
  }

  Result<Observation> observe_transfers() {
    const auto before = TRY(bytes_by_port());
    Observation seen = TRY(observe());
    auto after = TRY(bytes_by_port());
    for (const auto& [port, bytes] : before) {
      const std::uint64_t moved = std::max(after[port], bytes) - bytes;
      std::uint64_t& fewest = result_.transfers.try_emplace(port, moved).first->second;
      fewest = std::min(fewest, moved);
    }
    return seen;
  }

  // Whether a reliable queue pair of that port is ready to send. Other kinds may lose messages.
  [[nodiscard]] Result<bool> has_reliable_connection(const std::string& port) const {
    const Descriptor file = TRY(Descriptor::open(mount_ + "/control", O_RDWR));
    // The command fails while the device has no queue pairs.
    if (!file.write_all(fmt::format("qp list {}\n", device_of(port)))) return false;
    const std::string list = TRY(file.read_all());
    return std::ranges::any_of(std::array{"rc", "xrc_send"}, [&](const char* type) {
      return list.find(fmt::format(" {} {} rts ", port.substr(port.rfind('/') + 1), type)) !=
             std::string::npos;
    });
  }

  // Strikes once the transfer has begun. `start` is the port's count of bytes before the program
  // ran.
  Status ambush(Child& child, std::uint64_t start) {
    const Ambush& ambush = plan_.ambush;
    const RealTime deadline = RealTime::clock::now() + timeout_;
    std::uint64_t moved = 0;
    const auto measure = [&]() -> Status {
      // A device that has gone or been reset leaves the last count in place.
      const std::uint64_t now = TRY(bytes_by_port())[ambush.port];
      moved = std::max(moved, std::max(now, start) - start);
      return {};
    };
    while (moved <= ambush.healthy_bytes / 16 || !TRY(has_reliable_connection(ambush.port))) {
      child.wait(milliseconds(1));
      if (child.status || child.has_flooded() || interruption() != 0 ||
          RealTime::clock::now() > deadline)
        return {};
      drain_trace();
      TRY(measure());
    }
    has_set_up_ = false;
    const RealTime struck = RealTime::clock::now();
    // The count after the first line tells how much of the transfer had escaped the strike.
    TRY(control({ambush.strike.front()}));
    TRY(measure());
    TRY(control({ambush.strike.begin() + 1, ambush.strike.end()}));
    result_.ambush.has_hit = moved <= ambush.healthy_bytes / 4 * 3;
    if (ambush.lasts_ms == 0) return {};
    child.wait(struck + milliseconds(ambush.lasts_ms) - RealTime::clock::now());
    if (!child.status) {
      TRY(control({fmt::format("clock advance {}ms", ambush.lasts_ms)}));
      TRY(control(ambush.end));
      result_.ambush.lasted_ms = milliseconds_since(struck);
    }
    drain_trace();
    result_.ambush.has_met_setup = has_set_up_;
    return {};
  }

  // Reads the trace to its end. Returns true if a device was accessed since the last call.
  bool drain_trace() {
    if (const TextResult news = trace_ ? trace_.read_all() : "") unread_ += *news;
    const std::size_t whole = unread_.rfind('\n') + 1;
    bool has_touched_device = false;
    for (const std::string& line : split(unread_.substr(0, whole), '\n')) {
      const nlohmann::json entry = nlohmann::json::parse(line);
      const bool has_device = !entry.at("device").is_null();
      has_touched_device |= has_device;
      const std::string verb = entry.at("op") == "verbs" ? entry.value("text", "") : "";
      has_set_up_ |= verb == "GET_CONTEXT" || verb.ends_with("CREATE_QP") ||
                     (!verb.empty() && !entry.at("errno").is_null());
      if (!plan_.learns) continue;
      const std::string node = entry.value("node", plan_.node);
      const bool is_remote = !plan_.node.empty() && node != plan_.node;
      const std::string access =
          fmt::format("{} {}{} {}", entry.at("op").get<std::string>(), is_remote ? node + ':' : "",
                      has_device ? entry.at("device").get<std::string>() : "-",
                      entry.at("path").get<std::string>());
      accesses_.insert(access);
      if (has_device && !is_remote && verb.ends_with("MODIFY_QP"))
        connected_devices_.insert(entry.at("device").get<std::string>());
      if (!is_remote && !access.starts_with("mad - lid:")) continue;
      // These attributes say only that a subnet manager runs, and what an agent supports.
      const std::vector<std::string> words = split(entry.value("text", ""), ' ');
      if (!is_one_of(words, "SMInfo") && !is_one_of(words, "ClassPortInfo"))
        fabric_accesses_.insert(access);
    }
    unread_.erase(0, whole);
    return has_touched_device;
  }

  Result<Observation> observe() {
    const bool has_ambush = !plan_.ambush.port.empty();
    const std::uint64_t bytes = has_ambush ? TRY(bytes_by_port())[plan_.ambush.port] : 0;
    const RealTime start = RealTime::clock::now();
    Child child;
    TRY(child.start(is_daemon() ? std::vector<std::string>{"sh", "-c", plan_.probe} : plan_.program,
                    true));
    if (has_ambush) TRY(ambush(child, bytes));
    child.wait(timeout_, is_daemon() ? &daemon_ : nullptr);
    Observation seen{.errors = child.errors,
                     .status = child.status.value_or(0),
                     .has_hung = !child.status && !child.has_flooded(),
                     .has_flooded = child.has_flooded(),
                     .took_ms = milliseconds_since(start)};
    if (!seen.has_flooded) seen.output = std::move(child.output);
    if (seen.has_hung) seen.took_ms = plan_.timeout_ms;
    if (!is_daemon()) return seen;
    longest_output_ = std::max(longest_output_, seen.output.size());
    // A daemon that dies in the middle of an answer fails the probe first.
    daemon_.wait(milliseconds(
        !result_.observations.empty() && (seen.status != 0 || seen.output.empty()) ? 200 : 0));
    seen.errors = daemon_.errors + seen.errors;
    seen.has_daemon_ended = daemon_.status.has_value();
    seen.status = daemon_.status.value_or(seen.status);
    seen.holdings = daemon_.holdings();
    return seen;
  }

  // Waits until the daemon accesses a device, or until it has stopped doing so.
  bool await_activity(milliseconds longest, bool is_active) {
    const RealTime deadline = RealTime::clock::now() + longest;
    do {
      daemon_.wait(milliseconds(is_active ? 10 : 50));
      if (drain_trace() == is_active) return true;
    } while (RealTime::clock::now() < deadline && !daemon_.status && interruption() == 0);
    return false;
  }

  // Waits until the daemon has read the host and stopped. Returns false if it does not begin.
  bool await_round() {
    // A short timeout for answers must not hide a long period.
    constexpr milliseconds kLongestPeriod{30'000};
    const milliseconds longest = plan_.reading == Reading::kUnknown
                                     ? std::max(timeout_, kLongestPeriod)
                                     : timeout_ + 2 * milliseconds(result_.period_ms);
    if (!await_activity(longest, true)) return false;
    round_start_ = RealTime::clock::now();
    await_activity(milliseconds(300), false);
    return true;
  }

  Result<Observation> first_answer() {
    const RealTime deadline =
        RealTime::clock::now() + timeout_ + kStartTime + 2 * milliseconds(result_.period_ms);
    while (true) {
      daemon_.wait(milliseconds(5));
      Observation seen = TRY(observe());
      if (seen.has_daemon_ended || seen.has_flooded) return seen;
      if (seen.status == 0 && !seen.has_hung && !seen.output.empty()) {
        if (result_.reading == Reading::kUnknown) TRY(learn_reading());
        if (result_.reading == Reading::kPeriodically) return fresh_answer({});
        return plan_.reading == Reading::kOnDemand ? seen : observe();
      }
      if (RealTime::clock::now() < deadline && interruption() == 0) continue;
      seen.has_never_answered = !seen.has_hung;
      return seen;
    }
  }

  Status learn_reading() {
    await_activity(milliseconds(300), false);
    // A daemon with a timer could read during one probe by chance, but not only during each.
    bool reads_on_demand = true;
    for (int round = 0; round < 3 && reads_on_demand; ++round) {
      reads_on_demand = !await_activity(milliseconds(100), true);
      TRY(observe());
      reads_on_demand &= drain_trace();
    }
    result_.reading = reads_on_demand ? Reading::kOnDemand
                      : await_round() ? Reading::kPeriodically
                                      : Reading::kOnce;
    if (result_.reading != Reading::kPeriodically) return {};
    // The first round that was seen may have been part of the daemon's start.
    await_round();
    const RealTime first = round_start_;
    await_round();
    result_.period_ms = std::chrono::duration_cast<milliseconds>(round_start_ - first).count();
    return {};
  }

  // Runs the probe once the daemon has read the host again.
  Result<Observation> fresh_answer(const Step& step) {
    const bool is_periodic = result_.reading == Reading::kPeriodically;
    const auto await_rounds = [&](int count) {
      for (int round = 0; is_periodic && round < count && await_round();) ++round;
    };
    // The first round may have begun before the step had ended. If the daemon is slow and was idle,
    // that is not worth another round. A rate needs a whole interval of this step, and time to be
    // stored.
    const bool was_idle =
        !drain_trace() && result_.period_ms > 2000 && !result_.observations.empty();
    await_rounds(step.measures_rates ? 3 : step.is_hasty || was_idle ? 1 : 2);
    for (int round = 0; round < (step.is_patient ? 3 : step.measures_rates ? 1 : 0); ++round) {
      TRY(full_answer());
      daemon_.wait(milliseconds(step.is_patient ? 1000 : 300));
      await_rounds(1);
    }
    return full_answer();
  }

  // Some daemons with a timer answer only with what is new since the last probe, and store it late.
  Result<Observation> full_answer() {
    Observation seen = TRY(observe());
    for (int retry = 0;
         retry < 3 && result_.reading == Reading::kPeriodically && !seen.ends_trial() &&
         2 * seen.output.size() < longest_output_ && await_round();
         ++retry)
      seen = TRY(observe());
    return seen;
  }

  // Runs the probe in another network, where no daemon runs.
  Result<bool> answers_elsewhere() {
    Child child;
    TRY(child.start({own_program(), "run", "--network", "own", "--", "sh", "-c", plan_.probe},
                    true));
    child.wait(timeout_, &daemon_);
    return child.status == 0 && !child.output.empty();
  }

  TrialPlan plan_;
  std::string mount_;
  milliseconds timeout_;
  Descriptor trace_;
  // The start of a line of the trace that is still being written.
  std::string unread_;
  std::set<std::string> accesses_;
  std::set<std::string> fabric_accesses_;
  std::set<std::string> connected_devices_;
  // The trace has shown a verb that sets a connection up, or a verb that failed.
  bool has_set_up_ = false;
  RealTime round_start_;
  std::size_t longest_output_ = 0;
  Child daemon_;
  TrialResult result_;
};

}  // namespace

std::string counter_rise_line(std::uint32_t rise) {
  return fmt::format("counter */ports/*/*counters/* add {}", rise);
}

Result<TrialResult> run_trial(const TrialPlan& plan, const std::string& folder) {
  boost::filesystem::create_directory(folder);
  TRY(store_in(folder + "/plan", plan));
  std::vector<std::string> command = {own_program(), "run"};
  command.insert(command.end(), plan.host.begin(), plan.host.end());
  if (is_traced(plan)) command.insert(command.end(), {"--trace", folder + "/trace"});
  command.insert(command.end(),
                 {"--log-level", "error", "--", own_program(), "audit-trial", folder});
  Child run;
  TRY(run.start(command, false));
  run.wait((20 + 10 * std::ssize(plan.steps)) * milliseconds(plan.timeout_ms + 2 * plan.period_ms) +
           6 * kStartTime);
  if (interruption() != 0) return failure(EINTR, "interrupted");
  if (!run.status) return failure(EIO, "a trial did not end");
  if (run.status != 0)
    return failure(EIO, "{}",
                   trimmed(run.errors.substr(run.errors.starts_with("hcafs: ") ? 7 : 0)));
  return load_from<TrialResult>(folder + "/result");
}

Status conduct_trial(const std::string& folder) {
  const char* mount = std::getenv("HCAFS_MOUNT");  // NOLINT(concurrency-mt-unsafe)
  if (mount == nullptr) return invalid("this is a part of hcafs audit");
  adopt_descendants();
  const Result<TrialResult> result =
      TrialRunner(TRY(load_from<TrialPlan>(folder + "/plan")), mount).conduct(folder + "/trace");
  end_all_descendants();
  return store_in(folder + "/result", TRY(result));
}

}  // namespace hcafs::audit
