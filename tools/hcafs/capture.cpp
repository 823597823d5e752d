#include "tools/capture/capture.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <boost/filesystem.hpp>
#include <chrono>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "hw/os/descriptor.h"
#include "hw/topology/quantities.h"
#include "tools/capture/anonymize.h"
#include "tools/capture/paste.h"
#include "tools/hcafs/logging.h"
#include "tools/hcafs/output.h"
#include "tools/hcafs/progress.h"
#include "tools/hcafs/subcommand.h"

namespace hcafs::tools {
namespace {

class CaptureCommand : public Subcommand {
 public:
  CaptureCommand()
      : Subcommand("capture",
                   "Print the topology of this machine, or of saved sysfs files or tool output") {}

  std::vector<Option> options() override {
    return {
        {"--from", "PATH",
         "A folder, an archive, or pasted output of ibstat and the like; - is stdin", &from_},
        {"--rates", "TIME",
         "Read the counters twice, TIME apart, and add the measured traffic to the topology",
         &rates_},
        {"--anonymize", "", "Replace GUIDs, MACs, addresses, serial numbers and host names",
         &anonymize_},
        {"--timeout", "TIME", "Give up on a file after this long; the default is 5s", &timeout_}};
  }

  Result<int> run() override {
    const Duration timeout = TRY(bad_input(parse_wait(timeout_.value_or("5s")).at("--timeout")));
    const Duration gap = rates_ ? TRY(bad_input(parse_wait(*rates_).at("--rates"))) : Duration();
    const capture::SourceTreePtr source = TRY(bad_input(open_source(timeout)));
    capture::Survey earlier;
    if (rates_) {
      earlier = TRY(survey(*source));
      std::this_thread::sleep_until(earlier.front().surveyed_at + gap);
    }
    const capture::Survey host = TRY(survey(*source));
    stage_ = "Comparing";
    const std::string topology = TRY(capture::topology_of(host, earlier, watcher_));
    progress_.clear();
    if (warnings_.size() > kMostWarnings)
      print_error(fmt::format("warning: and {} more", warnings_.size() - kMostWarnings));
    TRY(print(topology));
    return 0;
  }

 private:
  static constexpr std::size_t kMostWarnings = 40;

  static Result<Duration> parse_wait(std::string_view text) {
    const Duration wait = TRY(hw::parse_duration(text));
    if (wait < std::chrono::milliseconds(1) || wait > std::chrono::hours(1))
      return invalid("{} is not a time from 1ms to 1h", quoted_excerpt(text));
    return wait;
  }

  [[nodiscard]] std::string path() const { return from_.value_or("/sys"); }

  Result<capture::SourceTreePtr> open_source(Duration timeout) {
    boost::system::error_code error;
    if (path() != "-" && boost::filesystem::is_directory(path(), error)) {
      if (!from_ && !boost::filesystem::is_directory("/sys/class/infiniband", error))
        return invalid("this host has no RDMA device: name a folder or an archive with --from");
      return capture::folder_source(path(), timeout);
    }
    if (rates_) return invalid("--rates needs a live host, and {} is not a folder", path());
    const Descriptor file = TRY(Descriptor::open_input(path()));
    return capture::archive_source(file.get(), watcher_.progress).at(path());
  }

  Result<capture::Survey> survey_text(const std::string& bytes) {
    if (bytes.size() > kMaxSourceBytes)
      return failure(EFBIG, "{}: not a folder, an archive or a ttar, and a paste is at most {} MiB",
                     path(), kMaxSourceBytes >> 20);
    const auto source = make_source(path(), bytes);
    if (!source)
      return invalid("{}: not a folder, a tar or zip archive, or a ttar, and no text: {}", path(),
                     source.error().reason);
    return capture::survey_paste(*source, watcher_);
  }

  Result<capture::Survey> survey(capture::SourceTree& source) {
    const std::string* text = source.loose_text();
    capture::Survey host = TRY(bad_input(
        text != nullptr ? survey_text(*text) : capture::survey(source, watcher_).at(path())));
    if (anonymize_) capture::anonymize(host);
    return host;
  }

  void warn(const std::string& warning) {
    if (!warnings_.insert(warning).second || warnings_.size() > kMostWarnings) return;
    progress_.clear();
    print_error("warning: " + warning);
  }

  std::optional<std::string> from_;
  std::optional<std::string> rates_;
  std::optional<std::string> timeout_;
  bool anonymize_ = false;
  std::set<std::string> warnings_;
  Progress progress_;
  std::string_view stage_ = "Reading";
  capture::SurveyWatcher watcher_{
      [this](const std::string& warning) { warn(warning); },
      [this](std::size_t files) {
        progress_.show([&] { return fmt::format("{}: {} files", stage_, files); });
      },
      [this](const std::string& note) {
        progress_.clear();
        print_error("note: " + note);
      }};
};

const Registered<CaptureCommand> kCaptureCommand;

}  // namespace
}  // namespace hcafs::tools
