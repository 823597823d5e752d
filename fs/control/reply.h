#pragma once

#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "hw/sim/gate.h"

namespace hcafs::fs {

// Writing this comment to an open control file makes that file return encoded replies.
constexpr std::string_view kEncodeReplies = "#encode-replies\n";

// What the reply to `wait` waits for.
struct PendingWait {
  std::shared_ptr<ReadWatch> watch;
  std::uint64_t reads = 0;
  RealTime deadline;
  std::string path;
};

// The answer to a command, or to the commands of one write.
struct Reply {
  using Fact = std::pair<std::string, std::variant<std::string, std::uint64_t, double>>;

  // Adds the reply to the next command. A reply to several commands has no facts.
  void append(const Reply& next);

  // What a program reads from the control file: the text and the refusal, or else "ok".
  [[nodiscard]] std::string file_contents() const;
  // The encoding is CBOR. It is private to hcafs.
  [[nodiscard]] std::string encode() const;
  static Result<Reply> decode(std::string_view bytes);

  std::string output;
  // A note says what the user should know although the command has succeeded.
  std::vector<std::string> notes;
  // The output and then the notes of each reply that has been appended.
  std::string text;
  // The values in the first line of the output, for `ctl --json`.
  std::vector<Fact> facts;
  std::optional<Error> refusal;
  // These two are not encoded.
  bool has_command = false;
  std::optional<PendingWait> wait;
};

}  // namespace hcafs::fs
