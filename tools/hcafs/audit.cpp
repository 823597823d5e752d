#include <fcntl.h>

#include <boost/filesystem.hpp>
#include <csignal>

#include "hw/os/descriptor.h"
#include "hw/topology/fabric_file.h"
#include "hw/topology/quantities.h"
#include "tools/audit/accepted.h"
#include "tools/audit/child.h"
#include "tools/audit/report.h"
#include "tools/audit/trial.h"
#include "tools/hcafs/built_in_kinds.h"
#include "tools/hcafs/fuse_option.h"
#include "tools/hcafs/host_options.h"
#include "tools/hcafs/logging.h"
#include "tools/hcafs/output.h"
#include "tools/hcafs/progress.h"
#include "tools/hcafs/subcommand.h"
#include "tools/hcafs/user_files.h"

namespace hcafs::tools {
namespace {

Status write_whole(const std::string& path, std::string_view text) {
  return TRY(Descriptor::open(path, O_WRONLY | O_CREAT | O_TRUNC)).write_all(text).at(path);
}

class AuditCommand : public Subcommand {
 public:
  AuditCommand()
      : Subcommand("audit", "Run a program through simulated incidents, and report its bugs") {
    rest_name = "-- PROGRAM...";
    // 1 stands for findings.
    failure_status = kBadUsage;
  }

  std::vector<Option> options() override {
    std::vector<Option> all = host_.with(
        {{"--probe", "COMMAND",
          "Treat PROGRAM as a daemon, and get its output with this shell command", &probe_},
         {"--health-check", "",
          "Treat PROGRAM as a health check, which must fail when the host is broken",
          &is_health_check_},
         {"--only", "INCIDENT", "Try only these incidents, by name or glob; may be repeated",
          &only_},
         {"--skip", "INCIDENT", "Skip these incidents, by name or glob; may be repeated",
          &skipped_},
         {"--strict", "", "Also fail the audit if the health check does not cover an incident",
          &is_strict_},
         {"--jobs", "N", "How many cases run at once; by default one for each core", &jobs_},
         fuse_.option(),
         {"--incident", "FILE", "Add an incident of your own; may be repeated", &own_},
         {"--timeout", "TIME",
          "Report a hang after this long; the default is 5s, or more for a slow program",
          &timeout_},
         {"--accept", "FILE", "A file of known findings, which do not fail the audit", &accept_},
         {"--update", "", "Rewrite the --accept file with the findings of this audit", &updates_},
         {"--json", "", "Print JSON in place of the table", &json_},
         {"--junit", "FILE", "Also write a JUnit report", &junit_},
         {"--report", "FILE", "Also write a Markdown report, to attach to an issue", &markdown_}});
    // Each trial has a manual clock, a trace and a log of its own.
    std::erase_if(all, [](const Option& each) {
      return each.names == "--trace" || each.names == "--clock" || each.names == "--busy-poll" ||
             each.names.starts_with("--log-");
    });
    return all;
  }

  Result<int> run() override {
    if (rest.empty()) return invalid("a program is missing: hcafs audit -- ibstat");
    if (updates_ && !accept_) return invalid("--update needs --accept FILE");
    TRY(check_files());
    const bool starts_file = updates_ && !boost::filesystem::exists(accept_.value_or(""));
    const Source known = accept_ && !starts_file ? TRY(read_source(*accept_)) : Source();
    const audit::Accepted accepted = TRY(audit::parse_accepted(known));
    TRY(fuse_.choose());
    fuse_.announce();

    audit::adopt_descendants();
    const boost::filesystem::path folder = boost::filesystem::temp_directory_path() /
                                           boost::filesystem::unique_path("hcafs-audit-%%%%%%%%");
    if (mkdir(folder.c_str(), 0700) != 0) return system_failure(folder.string());
    Result<audit::AuditResult> result = audit_in(folder.string());
    progress_.clear();
    boost::filesystem::remove_all(folder);
    Result<int> status = result ? report(std::move(*result), accepted, known) : result.error();
    if (const int number = audit::interruption(); number != 0) {
      static_cast<void>(std::signal(number, SIG_DFL));
      static_cast<void>(std::raise(number));
    }
    return status;
  }

 private:
  Status check_files() {
    std::vector<UserFile>& files = host_.other_files;
    if (junit_) files.push_back({"--junit", *junit_, true});
    if (markdown_) files.push_back({"--report", *markdown_, true});
    if (accept_) files.push_back({"--accept", *accept_, updates_});
    for (const std::string& path : own_) files.push_back({"--incident", path});
    if (rest.front().find('/') != std::string::npos) files.push_back({"the program", rest.front()});
    files.push_back({"the report on", "/dev/stdout", true});
    return host_.check_files();
  }

  static Result<std::set<std::string>> select(const std::vector<std::string>& patterns,
                                              const std::vector<audit::Incident>& all) {
    std::vector<std::string> names = {std::string(audit::kHealthyHosts)};
    for (const audit::Incident& each : all) names.push_back(each.name);
    std::set<std::string> chosen;
    for (const std::string& pattern : split(join(patterns, ","), ',')) {
      const std::vector<std::string> matches = matching(pattern, names);
      if (matches.empty())
        return explain_if_built_in(unknown("incident", pattern, names), pattern, "an incident");
      chosen.insert(matches.begin(), matches.end());
    }
    for (const audit::Incident& each : all) {
      if (each.is_healthy && chosen.contains(names.front())) chosen.insert(each.name);
    }
    return chosen;
  }

  Status choose_incidents(audit::AuditRequest& request) const {
    std::vector<audit::Incident>& all = request.incidents = TRY(audit::built_in_incidents());
    for (const std::string& path : own_) {
      const std::string stem = boost::filesystem::path(path).stem().string();
      if (stem.empty() || stem.find_first_of(" \t#") != std::string::npos)
        return invalid("{}: the file name must be one word, because it names the incident", path);
      std::erase_if(all, [&](const audit::Incident& each) { return same_word(each.name, stem); });
      all.push_back(TRY(audit::parse_incident(stem, TRY(read_own_file(path)))));
      all.back().file = path;
      request.named.insert(stem);
    }
    const std::set<std::string> chosen = TRY(select(only_, all));
    const std::set<std::string> skipped = TRY(select(skipped_, all));
    request.named.insert(chosen.begin(), chosen.end());
    std::erase_if(all, [&](const audit::Incident& each) {
      return (!only_.empty() && !chosen.contains(each.name)) || skipped.contains(each.name);
    });
    return {};
  }

  [[nodiscard]] static std::vector<std::string> as_options(const HostOptions& host) {
    std::vector<std::string> words;
    for (const auto& [option, value] :
         {std::pair("--topology", host.topology), std::pair("--preset", host.preset),
          std::pair("--fabric", host.fabric), std::pair("--node", host.node),
          std::pair("--seed", host.seed)}) {
      if (value) words.insert(words.end(), {option, *value});
    }
    for (const std::string& scenario : host.scenarios)
      words.insert(words.end(), {"--scenario", scenario});
    for (const std::string& line : host.lines) words.insert(words.end(), {"-e", line});
    return words;
  }

  // `readable` is `given` with a copy of each input that can be read only once.
  static Result<audit::HostChoice> host_choice(const HostOptions& given,
                                               const HostOptions& readable) {
    audit::HostChoice choice{.topology = TRY(readable.load_topology()),
                             .given_options = as_options(given),
                             .options = as_options(readable)};
    choice.lines = TRY(readable.load_lines(choice.topology));
    return choice;
  }

  Result<audit::AuditResult> audit_in(const std::string& folder) {
    // Each trial reads them again, which a pipe would not allow.
    HostOptions host = host_;
    std::size_t copies = 0;
    const auto keep = [&](std::string& path) -> Status {
      if (path != "-" &&
          (!boost::filesystem::exists(path) || boost::filesystem::is_regular_file(path) ||
           boost::filesystem::is_directory(path)))
        return {};
      const Source source = TRY(read_source(path, hw::kMaxFabricBytes));
      path = fmt::format("{}/input{}", folder, ++copies);
      return write_whole(path, source.text);
    };
    if (host.topology) TRY(keep(*host.topology));
    if (host.fabric) TRY(keep(*host.fabric));
    for (std::string& scenario : host.scenarios) TRY(keep(scenario));

    static constexpr Word<bool> kNetworks[] = {{"own", true}, {"shared", false}};
    audit::AuditRequest request{.host = TRY(host_choice(host_, host)),
                                .program = rest,
                                .probe = probe_.value_or(""),
                                .is_health_check = is_health_check_,
                                .is_strict = is_strict_,
                                .folder = folder};
    request.has_own_network = TRY(parse_word(
        kNetworks, "--network", host_.network.value_or(fuse_.has_fuse() ? "own" : "shared")));
    request.has_fuse = fuse_.has_fuse();
    if (request.has_own_network) TRY(fuse_.require("--network own"));
    TRY(choose_incidents(request));
    if (jobs_) request.jobs = TRY(parse_number(*jobs_, 1, 256).at("--jobs"));
    if (!host.topology && !host.preset && !host.fabric && host.scenarios.empty() &&
        host.lines.empty()) {
      host.preset = "assorted";
      request.assorted_host = TRY(host_choice(host, host));
    }
    if (timeout_) request.timeout = TRY(hw::parse_duration(*timeout_).at("--timeout"));
    if (request.timeout && (*request.timeout < std::chrono::milliseconds(10) ||
                            *request.timeout > std::chrono::hours(1)))
      return invalid("--timeout must be from 10ms to 1h");
    request.progress = [this](std::size_t done, std::size_t all, const std::string& incident) {
      constexpr std::size_t kBarWidth = 30;
      progress_.show([&] {
        return fmt::format("[{:{}}] {}/{} {}",
                           std::string(kBarWidth * done / std::max<std::size_t>(all, 1), '#'),
                           kBarWidth, done, all, printable(incident));
      });
    };
    request.warn = [this](const std::string& warning) {
      progress_.clear();
      print_error("warning: " + warning);
    };
    return audit::audit_program(request);
  }

  Result<int> report(audit::AuditResult result, const audit::Accepted& accepted,
                     const Source& known) const {
    const bool updates = updates_ && !result.was_interrupted;
    bool has_news = false;
    for (audit::IncidentOutcome& outcome : result.outcomes) {
      for (audit::Finding& finding : outcome.findings) {
        finding.is_accepted = updates || audit::is_accepted(accepted, outcome.incident, finding);
        has_news = has_news || !finding.is_accepted;
      }
    }
    TRY(print_raw(json_ ? audit::json_report(result) : printable(audit::table_report(result))));
    if (junit_) TRY(write_whole(*junit_, audit::junit_report(result)));
    if (markdown_) TRY(write_whole(*markdown_, audit::markdown_report(result, rest)));
    if (updates && accept_)
      TRY(replace_file(link_target(*accept_), audit::updated_accepted(known, result)));
    return has_news ? 1 : 0;
  }

  HostOptions host_;
  std::optional<std::string> probe_;
  std::optional<std::string> timeout_;
  std::optional<std::string> accept_;
  std::optional<std::string> junit_;
  std::optional<std::string> markdown_;
  std::optional<std::string> jobs_;
  FuseOption fuse_;
  std::vector<std::string> only_;
  std::vector<std::string> skipped_;
  std::vector<std::string> own_;
  bool is_health_check_ = false;
  bool is_strict_ = false;
  bool updates_ = false;
  bool json_ = false;
  Progress progress_;
};

// What each trial runs inside its host.
class AuditTrialCommand : public Subcommand {
 public:
  AuditTrialCommand() : Subcommand("audit-trial", "") {}
  std::vector<Option> options() override { return {{"FOLDER", "", "", &folder_, true}}; }
  Result<int> run() override {
    TRY(audit::conduct_trial(folder_.value_or("")));
    return 0;
  }

 private:
  std::optional<std::string> folder_;
};

const Registered<AuditCommand> kAuditCommand;
const Registered<AuditTrialCommand> kAuditTrialCommand;

}  // namespace
}  // namespace hcafs::tools
