#include "tools/hcafs/bundle.h"

#include <algorithm>
#include <boost/filesystem.hpp>
#include <cctype>
#include <climits>
#include <nlohmann/json.hpp>
#include <optional>
#include <stdexcept>
#include <string_view>
#include <utility>

#include "fs/vfs/network_view.h"
#include "hw/host/world.h"
#include "hw/util/text.h"
#include "mount/graft/graft.h"
#include "mount/graft/own_program.h"
#include "mount/launch/device_nodes.h"
#include "tools/hcafs/mount_option.h"
#include "tools/hcafs/user_files.h"

namespace hcafs::tools {
namespace {

// ordered_json would search all the keys of an object for each key that it adds.
using OciJson = nlohmann::json;
using Strings = std::vector<std::string>;
using mount::kProgramInDev;
using mount::kProgramInRoot;

constexpr std::string_view kHostsDirectory = "/run/hcafs";
constexpr std::size_t kMostJsonBytes = 16 << 20;
// The whole environment of our hooks, by which a later edit knows them.
constexpr const char* kOurHookMark = "HCAFS_RUNTIME=1";

// Calls `use` with the file's JSON object, and puts the file's name before any error.
template <typename Use>
auto with_document(const std::string& path, const Use& use)
    -> decltype(use(std::declval<OciJson&>())) {
  constexpr int kMostDepth = 100;
  const std::string text = TRY(read_file(path, kMostJsonBytes));
  try {
    // Copying and printing a document recurse, so a first pass checks the depth. That pass keeps no
    // value, because a parser with a callback searches an array after each object that it adds.
    std::ignore = OciJson::parse(text, [](int depth, OciJson::parse_event_t, OciJson&) {
      if (depth > kMostDepth) throw std::length_error("it is nested too deeply");
      return false;
    });
    OciJson document = OciJson::parse(text);
    if (!document.is_object()) return invalid("{}: expected a JSON object", path);
    return use(document);
  } catch (const std::exception& error) {
    // nlohmann's messages begin with an id in brackets.
    std::string_view reason = error.what();
    if (reason.starts_with('[')) reason.remove_prefix(reason.find(' ') + 1);
    return invalid("{}: {}", path, reason);
  }
}

// The member `key`, or `empty` if it is missing or null. Throws if its type is not that of `empty`.
OciJson member_of(const OciJson& object, const char* key, const OciJson& empty) {
  const auto found = object.find(key);
  if (found == object.end() || found->is_null()) return empty;
  if (found->type() != empty.type()) {
    throw std::invalid_argument(
        fmt::format("{} must be of type {}, not {}", key, empty.type_name(), found->type_name()));
  }
  return *found;
}

OciJson object_in(const OciJson& object, const char* key) {
  return member_of(object, key, OciJson::object());
}

OciJson array_in(const OciJson& object, const char* key) {
  return member_of(object, key, OciJson::array());
}

std::string string_in(const OciJson& object, const char* key) {
  return member_of(object, key, "").get<std::string>();
}

Strings strings_in(const OciJson& object, const char* key) {
  const OciJson list = array_in(object, key);
  if (!std::all_of(list.begin(), list.end(), [](const OciJson& item) { return item.is_string(); }))
    throw std::invalid_argument(fmt::format("{} must hold only strings", key));
  return list.get<Strings>();
}

std::optional<std::string> variable_of(const OciJson& process, const std::string& name) {
  std::optional<std::string> value;
  for (const std::string& entry : strings_in(process, "env")) {
    if (entry.starts_with(name + '=')) value = entry.substr(name.size() + 1);
  }
  return value;
}

struct Setting {
  std::string source;
  std::string value;
};

// Docker before 24 cannot set an annotation, so a variable of the container does as well.
Setting setting_of(const OciJson& config, const char* annotation, const std::string& variable,
                   const char* fallback = "host") {
  if (const OciJson annotations = object_in(config, "annotations");
      annotations.contains(annotation))
    return {fmt::format("the annotation {}", annotation), string_in(annotations, annotation)};
  return {"the variable " + variable,
          variable_of(object_in(config, "process"), variable).value_or(fallback)};
}

// Whoever starts a container chooses the name, and the hook mounts what it names as root.
TextResult live_mount_of(const OciJson& config) {
  const Setting host = setting_of(config, "hcafs.dev/host", "HCAFS_HOST");
  const std::string& name = host.value;
  const auto is_allowed = [&](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '-' ||
           letter == '_' || letter == '.';
  };
  if (name.empty() || name.size() > NAME_MAX || name.front() == '.' ||
      !std::all_of(name.begin(), name.end(), is_allowed)) {
    return invalid(
        "{}: {} is not the name of a mount in {}: use letters, digits, -, _ and inner dots",
        host.source, quoted_excerpt(name), kHostsDirectory);
  }
  return MountOption{fmt::format("{}/{}", kHostsDirectory, name)}.directory();
}

// Returns the folder of the node that the container asks for, or the mount if it asks for none.
TextResult live_host_of(const OciJson& config) {
  std::string mount = TRY(live_mount_of(config));
  const Setting node = setting_of(config, "hcafs.dev/node", "HCAFS_NODE", "");
  if (node.value.empty()) return mount;
  return MountOption{mount, node.value, "this setting"}.directory().at(node.source);
}

Strings wrapper_with(const std::string& program) {
  return {program, "exec", "-m", mount::kGraftedMount, "--"};
}

Strings wrapper_of(const OciJson& process) {
  const Strings words = strings_in(process, "args");
  for (const char* program : {kProgramInDev, kProgramInRoot}) {
    Strings wrapper = wrapper_with(program);
    if (words.size() > wrapper.size() && std::equal(wrapper.begin(), wrapper.end(), words.begin()))
      return wrapper;
  }
  return {};
}

Strings own_command_of(const OciJson& process) {
  Strings words = strings_in(process, "args");
  if (words.empty()) throw std::invalid_argument("the process has no args");
  words.erase(words.begin(),
              words.begin() + static_cast<std::ptrdiff_t>(wrapper_of(process).size()));
  return words;
}

void wrap_process(OciJson& process, Strings wrapper) {
  for (std::string& word : own_command_of(process)) wrapper.push_back(std::move(word));
  process["args"] = wrapper;
}

// Returns the program's path in the container.
std::string bind_program(OciJson& config, const std::string& program) {
  OciJson mounts = OciJson::array();
  bool has_own_dev = false;
  for (const OciJson& entry : array_in(config, "mounts")) {
    const std::string destination = string_in(entry, "destination");
    if (split(destination, '/') == Strings{"dev"})
      has_own_dev = string_in(entry, "type") == "tmpfs";
    if (destination != kProgramInDev && destination != kProgramInRoot) mounts.push_back(entry);
  }
  std::string inside = has_own_dev ? kProgramInDev : kProgramInRoot;
  // In a user namespace, a remount fails if it would clear nosuid or nodev.
  mounts.push_back({{"destination", inside},
                    {"type", "bind"},
                    {"source", program},
                    {"options", Strings{"bind", "ro", "nosuid", "nodev"}}});
  config["mounts"] = std::move(mounts);
  return inside;
}

Status add_hooks(OciJson& config, const std::string& program, const std::vector<Strings>& ours) {
  OciJson hooks = object_in(config, "hooks");
  OciJson list = OciJson::array();
  for (const OciJson& hook : array_in(hooks, "createRuntime")) {
    if (strings_in(hook, "env") == Strings{kOurHookMark}) continue;
    if (const Strings words = strings_in(hook, "args");
        words.size() > 2 && words[0] == "hcafs" && words[1] == "attach")
      return invalid("the container also has a CDI device of hcafs: remove the CDI device");
    list.push_back(hook);
  }
  constexpr int kHookSeconds = 60;
  for (const Strings& words : ours) {
    list.push_back({{"path", program},
                    {"args", words},
                    {"env", Strings{kOurHookMark}},
                    {"timeout", kHookSeconds}});
  }
  hooks["createRuntime"] = std::move(list);
  config["hooks"] = std::move(hooks);
  return {};
}

std::string root_of(const OciJson& document, const std::string& config) {
  return boost::filesystem::canonical(string_in(object_in(document, "root"), "path"),
                                      boost::filesystem::path(config).parent_path())
      .string();
}

}  // namespace

Status edit_bundle(const std::string& config, const Strings& log_options) {
  const std::string program = boost::filesystem::read_symlink("/proc/self/exe").string();
  return with_document(config, [&](OciJson& document) -> Status {
    // A pod's sandbox only holds its namespaces. Refusing it makes the kubelet wait, and say why.
    if (string_in(object_in(document, "annotations"), "io.kubernetes.cri.container-type") ==
        "sandbox") {
      TRY(live_mount_of(document).at("the hcafs pod of this node is not ready"));
      TRY(live_host_of(document));
      return {};
    }
    OciJson process = object_in(document, "process");
    wrap_process(process, wrapper_with(bind_program(document, program)));
    document["process"] = std::move(process);
    const Setting view = setting_of(document, "hcafs.dev/view", "HCAFS_VIEW");
    TRY(parse_word(fs::kNetworkViews, "view", view.value).at(view.source));
    const std::string host = TRY(live_host_of(document));
    Strings check = log_options;
    check.insert(check.begin(), "hcafs-runtime");
    check.emplace_back(kCheckImageCommand);
    const Strings attach = {"hcafs", "attach", "--hook", "-m", host, "--view", view.value};
    TRY(add_hooks(document, program, {check, attach}));
    return replace_file(config, document.dump() + '\n');
  });
}

Result<Strings> wrapper_in_bundle(const std::string& config) {
  return with_document(config, [](OciJson& document) -> Result<Strings> {
    Strings wrapper = wrapper_of(object_in(document, "process"));
    if (!wrapper.empty()) TRY(live_host_of(document));
    return wrapper;
  });
}

Result<bool> has_unsupervised_net_admin(const std::string& config) {
  return with_document(config, [](OciJson& document) -> Result<bool> {
    const OciJson process = object_in(document, "process");
    return wrapper_of(process).empty() &&
           is_one_of(strings_in(object_in(process, "capabilities"), "bounding"), "CAP_NET_ADMIN");
  });
}

TextResult wrapped_process(const std::string& path, const Strings& wrapper) {
  return with_document(path, [&](OciJson& process) -> TextResult {
    wrap_process(process, wrapper);
    return process.dump();
  });
}

Result<ContainerState> read_container_state(const Descriptor& from) {
  try {
    const auto state = OciJson::parse(TRY(from.read_all(kMostJsonBytes)));
    return ContainerState{state.at("bundle").get<std::string>() + "/config.json",
                          state.value("pid", 0)};
  } catch (const OciJson::exception& error) {
    return invalid("this is not the state of an OCI container: {}", error.what());
  }
}

TextResult root_in_bundle(const std::string& config) {
  return with_document(config,
                       [&](OciJson& document) -> TextResult { return root_of(document, config); });
}

Result<ContainerCommand> command_in_bundle(const std::string& config) {
  return with_document(config, [&](OciJson& document) -> Result<ContainerCommand> {
    const OciJson process = object_in(document, "process");
    // Without PATH, execvp(3) searches these.
    return ContainerCommand{root_of(document, config), string_in(process, "cwd"),
                            variable_of(process, "PATH").value_or("/bin:/usr/bin"),
                            own_command_of(process).front()};
  });
}

Result<Strings> nodes_in_bundle(const std::string& config) {
  return with_document(config, [](OciJson& document) -> Result<Strings> {
    const OciJson platform = object_in(document, "linux");
    for (const OciJson& rule : array_in(object_in(platform, "resources"), "devices")) {
      if (rule.value("allow", false) && rule.value("type", "a") == "a") return Strings();
    }
    Strings names;
    const auto add = [&](const std::string& path) {
      if (const Strings parts = split(path, '/');
          parts.size() == 3 && parts[0] == "dev" && parts[1] == "infiniband")
        names.push_back(parts[2]);
    };
    for (const OciJson& device : array_in(platform, "devices")) {
      if (device.value("major", 0U) == hw::kStandInDev.major &&
          device.value("minor", 0U) == hw::kStandInDev.minor)
        add(string_in(device, "path"));
    }
    for (const OciJson& entry : array_in(document, "mounts")) {
      if (mount::is_stand_in(string_in(entry, "source"))) add(string_in(entry, "destination"));
    }
    return names;
  });
}

}  // namespace hcafs::tools
