#include <fcntl.h>

#include <nlohmann/json.hpp>

#include "fs/control/command.h"
#include "hw/base/descriptor.h"
#include "hw/base/json_text.h"
#include "hw/base/text.h"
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

using Json = nlohmann::ordered_json;

// The facts in the first line of a reply; null if the command has none.
Json facts_of(const std::string& line, const std::string& output) {
  const auto words = split_words(trimmed(line));
  const auto parsed = words && !words->empty() ? fs::parse_command(*words) : Error();
  const auto values = split_words(output.substr(0, output.find('\n')));
  if (!parsed || !parsed->command->reply || !values) return nullptr;
  const std::vector<std::string> names = split(parsed->command->reply.value_or(""), ' ');
  Json facts;
  for (std::size_t at = 0; at < values->size(); ++at) {
    const std::string& word = (*values)[at];
    const std::size_t equals = at < names.size() ? std::string::npos : word.find('=');
    const std::string name = at < names.size() ? names[at] : word.substr(0, equals);
    const std::string value = word.substr(equals + 1);
    const Json number = Json::parse(value, nullptr, false);
    const bool is_measure = name == "time" || equals != std::string::npos;
    const auto whole = parse_number(value);
    facts[name] = is_measure && whole                ? Json(*whole)
                  : is_measure && number.is_number() ? number
                                                     : Json(value);
  }
  return facts;
}

class CtlCommand : public Subcommand {
 public:
  CtlCommand() : Subcommand("ctl", "Send a control command to a mount; try hcafs ctl help") {
    rest_name = "WORDS...";
  }

  std::vector<Option> options() override {
    return {mount_.option(), {"--json", "", "Print the reply, or the refusal, as JSON", &json_}};
  }

  Result<int> run() override {
    if (rest.empty()) return bad_input(invalid("a command is missing: hcafs ctl help lists them"));
    std::string output;
    const Status sent = send(output);
    const bool is_bad_input = sent.code() == kBadInput ||
                              (is_refused_ && (sent.code() == EINVAL || sent.code() == ENOENT));
    if (json_) {
      TRY(print_raw(json_text(as_json(sent, output)) + '\n'));
      return sent ? 0 : is_bad_input ? kBadUsage : kFailed;
    }
    TRY(print(output));
    if (sent) return 0;
    return is_bad_input ? bad_input(sent.error()) : sent.error();
  }

 private:
  // `output` gets the reply, less a refusal.
  Status send(std::string& output) {
    const std::string path = TRY(mount_.directory()) + "/control";
    const Descriptor control = TRY(Descriptor::open(path, O_RDWR));
    Status sent = control.write_all(command_line(rest));
    TextResult read = control.read_all();
    // A wait has run out, and the next read says more.
    if (read.code() == ETIMEDOUT) sent = std::exchange(read, control.read_all()).error();
    const std::string reply = TRY(std::move(read).at(path));
    if (sent) {
      if (reply != "ok\n") output = reply;
      return {};
    }
    constexpr std::string_view kMark = "error: ";
    const std::size_t mark = reply.rfind('\n' + std::string(kMark)) + 1;
    if (!std::string_view(reply).substr(mark).starts_with(kMark)) return sent.error().at(path);
    output = reply.substr(0, mark);
    is_refused_ = true;
    return Error{sent.code(), std::string(trimmed(reply.substr(mark + kMark.size())))};
  }

  [[nodiscard]] Json as_json(const Status& sent, const std::string& reply) const {
    if (!sent)
      return {{"ok", false},
              {"errno", errno_name(sent.code() == kBadInput ? EINVAL : sent.code())},
              {"reason", sent.error().reason}};
    std::string output;
    Json notes = Json::array();
    for (std::string_view left = reply; !left.empty();) {
      const std::string_view line = left.substr(0, left.find('\n'));
      if (line.starts_with("note: ")) {
        notes.push_back(line.substr(line.find(' ') + 1));
      } else {
        output.append(line) += '\n';
      }
      left.remove_prefix(std::min(left.size(), line.size() + 1));
    }
    Json answer = {{"ok", true}, {"output", output}, {"notes", std::move(notes)}};
    if (Json facts = facts_of(command_line(rest), output); !facts.is_null())
      answer["data"] = std::move(facts);
    return answer;
  }

  MountOption mount_;
  bool json_ = false;
  bool is_refused_ = false;
};

const Registered<CtlCommand> kCtlCommand;

}  // namespace
}  // namespace hcafs::tools
