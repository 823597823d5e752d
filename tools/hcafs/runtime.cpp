#include "tools/hcafs/runtime.h"

#include <fcntl.h>
#include <link.h>
#include <linux/openat2.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/types.h>
#include <unistd.h>

#include <boost/filesystem.hpp>
#include <cstdint>
#include <cstdlib>
#include <optional>

#include "hw/os/descriptor.h"
#include "hw/os/process.h"
#include "hw/util/result.h"
#include "hw/util/text.h"
#include "tools/hcafs/bundle.h"
#include "tools/hcafs/runtime_arguments.h"
#include "tools/hcafs/runtime_log.h"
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
  const auto bundle = boost::filesystem::absolute(arguments.value({"bundle", "b"}).value_or(""));
  if (arguments.value({"config", "f"}).value_or("config.json") != "config.json")
    return invalid("--config is not supported: the hooks read the bundle's config.json");
  return edit_bundle((bundle / "config.json").string(), log_options_for_hook(arguments));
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

enum class InImage : std::uint8_t { kMissing, kNotExecutable, kMayRun };

// Returns kMayRun when it cannot tell, as before Linux 5.6. The wrapper then reports any failure.
InImage look_in_image(const Descriptor& root, const std::string& path) {
  // /proc/self leads nowhere for a process outside the container.
  if (path.starts_with("/proc/")) return InImage::kMayRun;
  const open_how how{.flags = O_PATH | O_CLOEXEC, .mode = 0, .resolve = RESOLVE_IN_ROOT};
  const Descriptor file(
      static_cast<int>(syscall(SYS_openat2, root.get(), path.c_str(), &how, sizeof(how))));
  if (!file) return errno == ENOENT || errno == ENOTDIR ? InImage::kMissing : InImage::kMayRun;
  struct stat status {};
  if (fstat(file.get(), &status) != 0) return InImage::kMayRun;
  return S_ISREG(status.st_mode) && (status.st_mode & 0111) != 0 ? InImage::kMayRun
                                                                 : InImage::kNotExecutable;
}

// The shared libraries that this program has loaded; none if it is static.
std::vector<std::string> own_libraries() {
  std::vector<std::string> paths;
  dl_iterate_phdr(
      [](dl_phdr_info* object, std::size_t /*size*/, void* into) {
        if (object->dlpi_name != nullptr && object->dlpi_name[0] == '/')
          static_cast<std::vector<std::string>*>(into)->emplace_back(object->dlpi_name);
        return 0;
      },
      &paths);
  return paths;
}

// Docker and podman choose the exit status, 126 or 127, by these phrases of Go's exec.LookPath.
Status check_command(const Descriptor& root, const ContainerCommand& command) {
  const auto look = [&](const std::string& path) {
    return look_in_image(root, path.starts_with('/') ? path : command.directory + '/' + path);
  };
  const std::string name = as_word(command.name);
  if (command.name.find('/') != std::string::npos) {
    const InImage found = look(command.name);
    if (found == InImage::kMissing) return failure(ENOENT, "{}: no such file or directory", name);
    return found == InImage::kMayRun ? Status() : failure(EACCES, "{}: permission denied", name);
  }
  // The wrapper puts this program on the PATH.
  if (command.name == "hcafs") return {};
  std::vector<std::string> directories = split(command.search_path, ':');
  // An empty entry stands for the working directory.
  if ((':' + command.search_path + ':').find("::") != std::string::npos)
    directories.emplace_back(".");
  for (const std::string& directory : directories) {
    if (look(directory + '/' + command.name) == InImage::kMayRun) return {};
  }
  return failure(ENOENT, "{}: executable file not found in $PATH", name);
}

// Checks that both this program and the container's command can run in its root. A runtime refuses
// to create a container whose command is missing, but it sees only our wrapper. `process` is the
// container's, which has its mounts and has not called pivot_root(2) yet.
Status check_image(pid_t process, const ContainerCommand& command) {
  const auto root = Descriptor::open(fmt::format("/proc/{}/root{}", process, command.root), O_PATH);
  if (!root) return root.error().at("cannot look into the container");
  for (const std::string& library : own_libraries()) {
    if (look_in_image(*root, library) != InImage::kMissing) continue;
    return failure(ELIBACC,
                   "this hcafs is dynamically linked, and the image lacks {}: use the static "
                   "program, which tools/dist makes",
                   library);
  }
  return check_command(*root, command);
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

}  // namespace

int run_as_runtime(const std::vector<std::string>& words) {
  RuntimeArguments arguments(words);
  const Status served = serve_as_runtime(arguments);
  if (served) return 0;
  report_to_engine(arguments, served.error().reason);
  return kFailed;
}

}  // namespace hcafs::tools
