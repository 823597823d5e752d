#include <fcntl.h>

#include "hw/base/descriptor.h"
#include "hw/base/text.h"
#include "tools/hcafs/mount_option.h"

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

class CtlCommand : public Subcommand {
 public:
  CtlCommand() : Subcommand("ctl", "Send a control command to a mount; try hcafs ctl help") {
    rest_name = "WORDS...";
  }

  std::vector<Option> options() override { return {mount_.option()}; }

  Result<int> run() override {
    if (rest.empty()) return bad_input(invalid("a command is missing: hcafs ctl help lists them"));
    const std::string path = TRY(mount_.directory()) + "/control";
    const Descriptor control = TRY(Descriptor::open(path, O_RDWR));
    const Status sent = control.write_all(command_line(rest));
    const std::string reply = TRY(control.read_all().at(path));
    if (sent) {
      if (reply != "ok\n") TRY(print(reply));
      return 0;
    }
    constexpr std::string_view kMark = "error: ";
    const std::size_t mark = reply.rfind('\n' + std::string(kMark)) + 1;
    if (!std::string_view(reply).substr(mark).starts_with(kMark)) return sent.error().at(path);
    TRY(print(reply.substr(0, mark)));
    const Error refusal{sent.code(), std::string(trimmed(reply.substr(mark + kMark.size())))};
    return refusal.code == EINVAL || refusal.code == ENOENT ? bad_input(refusal) : refusal;
  }

 private:
  MountOption mount_;
};

const Registered<CtlCommand> kCtlCommand;

}  // namespace
}  // namespace hcafs::tools
