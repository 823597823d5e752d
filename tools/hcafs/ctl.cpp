#include <fcntl.h>

#include <nlohmann/json.hpp>

#include "fs/control/reply.h"
#include "fs/root/simulation.h"
#include "hw/os/descriptor.h"
#include "hw/util/json_text.h"
#include "hw/util/text.h"
#include "tools/hcafs/mount_option.h"
#include "tools/hcafs/output.h"

namespace hcafs::tools {
namespace {

// A single argument is a whole command line. Several arguments are quoted, so each stays one word.
std::string command_line(const std::vector<std::string>& words) {
  if (words.size() == 1) return words.front() + '\n';
  std::string line;
  for (const std::string& word : words)
    line += as_word(word) + (&word == &words.back() ? '\n' : ' ');
  return line;
}

bool asks_for_help(std::string_view line) {
  const auto words = split_words(line);
  return line.find('\n') == std::string_view::npos && words && !words->empty() &&
         same_word(words->front(), "help");
}

// The help is the same on every host, so a host with no devices gives it, and no mount is needed.
Result<fs::Reply> ask_empty_host(std::string_view line) {
  const auto host = TRY(fs::Simulation::create(TRY(hw::parse_topology({"", "devices: []"}))));
  fs::Reply reply;
  if (const Result<fs::Reply> answer = host->controller().execute(line)) {
    reply.append(*answer);
  } else {
    reply.refusal = answer.error();
  }
  return reply;
}

using Json = nlohmann::ordered_json;

Json as_json(const fs::Reply& reply) {
  Json answer = {{"ok", true}, {"output", reply.output}, {"notes", reply.notes}};
  for (const auto& [name, value] : reply.facts)
    answer["data"][name] = std::visit([](const auto& plain) { return Json(plain); }, value);
  return answer;
}

Json as_json(const Error& error) {
  return {{"ok", false},
          {"errno", errno_name(error.code == kBadInput ? EINVAL : error.code)},
          {"reason", error.reason}};
}

class CtlCommand : public Subcommand {
 public:
  CtlCommand() : Subcommand("ctl", "Send a control command to a mount; try hcafs ctl help") {
    rest_name = "WORDS...";
  }

  std::vector<Option> options() override {
    return mount_.with({{"--json", "", "Print the reply or the error as JSON", &json_}});
  }

  Result<int> run() override {
    if (rest.empty()) return bad_input(invalid("a command is missing: hcafs ctl help lists them"));
    const Result<fs::Reply> reply = send();
    const std::optional<Error> error = reply ? reply->refusal : reply.error();
    const bool is_bad_input = error && (reply ? error->code == EINVAL || error->code == ENOENT
                                              : error->code == kBadInput);
    if (json_) {
      TRY(print_raw(json_text(error ? as_json(*error) : as_json(*reply)) + '\n'));
      return !error ? 0 : is_bad_input ? kBadUsage : kFailed;
    }
    if (reply) TRY(print(reply->text));
    if (!error) return 0;
    return is_bad_input ? bad_input(*error) : *error;
  }

 private:
  Result<fs::Reply> send() {
    const std::string line = command_line(rest);
    if (asks_for_help(trimmed(line))) return ask_empty_host(trimmed(line));
    const std::string path = TRY(mount_.directory()) + "/control";
    const Descriptor control = TRY(Descriptor::open(path, O_RDWR));
    TRY(control.write_all(fs::kEncodeReplies).at(path));
    const Status sent = control.write_all(line);
    TextResult bytes = control.read_all();
    // A wait has run out, and the next read gives the reason.
    if (bytes.code() == ETIMEDOUT) bytes = control.read_all();
    Result<fs::Reply> reply = fs::Reply::decode(TRY(std::move(bytes).at(path))).at(path);
    if (!sent && !(reply && reply->refusal)) return sent.error().at(path);
    return reply;
  }

  MountOption mount_;
  bool json_ = false;
};

const Registered<CtlCommand> kCtlCommand;

}  // namespace
}  // namespace hcafs::tools
