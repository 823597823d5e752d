#include "tools/hcafs/runtime.h"

#include <fcntl.h>
#include <fmt/chrono.h>
#include <sys/mman.h>
#include <unistd.h>

#include <boost/filesystem.hpp>
#include <cstdlib>
#include <ctime>
#include <nlohmann/json.hpp>
#include <optional>

#include "hw/base/descriptor.h"
#include "hw/base/process.h"
#include "hw/base/standard_error.h"
#include "hw/base/text.h"
#include "tools/hcafs/bundle.h"
#include "tools/hcafs/runtime_arguments.h"
#include "tools/hcafs/runtime_image.h"
#include "tools/hcafs/subcommand.h"

namespace hcafs::tools {
namespace {

TextResult find_real_runtime(const RuntimeArguments& arguments) {
  const std::optional<std::string> chosen = arguments.value({"wrap"});
  const char* inherited = secure_getenv("PATH");
  // podman makes some of its calls with no PATH.
  const std::vector<std::string> directories =
      split(fmt::format("{}:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
                        inherited != nullptr ? inherited : ""),
            ':');
  const auto is_other_program = [](const std::string& path) {
    boost::system::error_code error;
    return access(path.c_str(), X_OK) == 0 && boost::filesystem::is_regular_file(path, error) &&
           !boost::filesystem::equivalent(path, "/proc/self/exe", error);
  };
  if (chosen && chosen->starts_with('/') && is_other_program(*chosen)) return *chosen;
  for (const std::string& name : chosen ? std::vector{*chosen} : split("runc crun", ' ')) {
    for (const std::string& directory : directories) {
      std::string path = fmt::format("{}/{}", directory, name);
      if (directory.starts_with('/') && is_other_program(path)) return path;
    }
  }
  if (chosen) return failure(ENOENT, "--wrap: there is no runtime {}", as_word(*chosen));
  return failure(ENOENT, "there is no runc or crun to wrap: install one, or give --wrap PROGRAM");
}

// Only the real runtime knows which bundle a container came from.
Result<ContainerState> ask_for_state(const std::string& runtime,
                                     const RuntimeArguments& arguments) {
  std::vector<std::string> words = arguments.global_options();
  words.insert(words.end(), {"state", arguments.container});
  words.insert(words.begin(), runtime);
  const Finished finished = TRY(run_to_end(runtime, words, STDOUT_FILENO));
  if (finished.status != 0)
    return failure(ESRCH, "{} knows no container {}", runtime, as_word(arguments.container));
  return read_container_state(finished.output);
}

Status prepare_create(const RuntimeArguments& arguments) {
  std::vector<std::string> log_options;
  // A hook runs in the bundle's folder.
  if (const auto log = arguments.value({"log"})) {
    log_options = {"--log", boost::filesystem::absolute(*log).string(), "--log-format",
                   arguments.value({"log-format"}).value_or("text")};
  }
  const auto bundle = boost::filesystem::absolute(arguments.value({"bundle", "b"}).value_or(""));
  if (arguments.value({"config", "f"}).value_or("config.json") != "config.json")
    return invalid("--config is not supported: the hooks read the bundle's config.json");
  return edit_bundle((bundle / "config.json").string(), log_options);
}

// The caller's process file stays as it is. The real runtime inherits the edited copy, which is
// returned.
Result<Descriptor> prepare_exec(const std::string& runtime, RuntimeArguments& arguments) {
  const ContainerState state = TRY(ask_for_state(runtime, arguments));
  const std::vector<std::string> wrapper = TRY(wrapper_in_bundle(state.config));
  const std::optional<std::string> process = arguments.value({"process", "p"});
  if (!process) {
    std::vector<std::string>& command = arguments.rest;
    if (!command.empty() && command.front() == "--") command.erase(command.begin());
    if (!command.empty()) command.insert(command.begin(), wrapper.begin(), wrapper.end());
    return Descriptor();
  }
  Descriptor copy(memfd_create("process", 0));
  if (!copy) return system_failure("memfd_create");
  TRY(copy.write_all(TRY(wrapped_process(*process, wrapper))));
  arguments.set_value({"process", "p"}, fmt::format("/proc/self/fd/{}", copy.get()));
  return copy;
}

// Succeeds only as the hook. Otherwise it execs the real runtime, or fails.
Status serve_as_runtime(RuntimeArguments& arguments) {
  if (arguments.command == kCheckImageCommand) {
    const ContainerState state = TRY(read_container_state(TRY(Descriptor::open_input("-"))));
    return check_image(state.process, TRY(command_in_bundle(state.config)));
  }
  std::string runtime = TRY(find_real_runtime(arguments));
  Descriptor inherited;
  if (!arguments.container.empty() && !arguments.asks_for_help()) {
    TRY(arguments.command == "exec" ? assign(inherited, prepare_exec(runtime, arguments))
                                    : prepare_create(arguments));
  }
  std::vector<std::string> words = arguments.words();
  words.insert(words.begin(), runtime);
  execv(runtime.c_str(), argv_of(words).data());
  return system_failure(runtime);
}

// containerd and conmon show the user the last error in the --log file, which has logrus's format.
void report_to_engine(const RuntimeArguments& arguments, std::string_view reason) {
  const std::string message = printable(fmt::format("{}: {}", kRuntimeName, reason));
  print_to_standard_error(fmt::format("{}\n", message));
  const std::optional<std::string> path = arguments.value({"log"});
  if (!path) return;
  const auto log = Descriptor::open(*path, O_WRONLY | O_CREAT | O_APPEND, 0644);
  if (!log) return;
  const std::string time = fmt::format("{:%FT%TZ}", fmt::gmtime(std::time(nullptr)));
  const std::string line =
      arguments.value({"log-format"}) == "json"
          ? nlohmann::ordered_json{{"level", "error"}, {"msg", message}, {"time", time}}.dump()
          : fmt::format("time=\"{}\" level=error msg={}", time, in_quotes(message));
  static_cast<void>(log->write_all(line + '\n'));
}

}  // namespace

int run_as_runtime(const std::vector<std::string>& words) {
  RuntimeArguments arguments(words);
  const Status served = serve_as_runtime(arguments);
  if (served) return 0;
  report_to_engine(arguments, served.error().reason);
  return kFailed;
}

}  // namespace hcafs::tools
