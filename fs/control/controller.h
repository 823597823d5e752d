#pragma once

#include <string>
#include <vector>

#include "fs/control/command.h"
#include "hw/base/source_text.h"

namespace hcafs::fs {

// Runs lines of the control language, now or at their time. Any thread may call it.
class Controller {
 public:
  explicit Controller(Context context) : context_(std::move(context)) {}

  // The line applies whole or not at all. Gives the reply.
  // A line that is unfinished at `deadline` returns kParked: call again with the same Call.
  TextResult execute(Call& call, std::string_view line, RealTime deadline);
  // The same to its end, for a caller that is no process.
  TextResult execute(std::string_view line);
  // Stops at the first bad line, and names it.
  Status execute(const std::vector<SourceLine>& lines);
  // The same from inside `restore`, as at the start.
  Status execute_anew(const std::vector<SourceLine>& lines);
  void set_restorer(std::function<Status()> restore) { context_.restore = std::move(restore); }
  // Executes the lines, then lets time pass until every scheduled one has run, and a repeated one
  // twice. It is for a host that is thrown away afterwards: that finds what is wrong with a line
  // whose devices do not exist yet.
  Status rehearse(const std::vector<SourceLine>& lines);

  // The notes of those lines, each after its origin.
  [[nodiscard]] const std::vector<std::string>& setup_notes() const { return setup_notes_; }
  // Whether a command has paused or resumed the clock.
  [[nodiscard]] bool clock_chosen() const { return context_.clock_chosen; }

 private:
  struct ScheduledLine;
  struct Rehearsal {
    std::uint64_t runs_of_each = 0;
    Time horizon{};
    Status outcome;
  };

  TextResult execute_now(const SourceLine& line);
  // Runs `work` through Gate::pass, so that the trace records the line.
  TextResult traced(Call& call, std::string_view line,
                    const std::function<TextResult()>& work) const;
  TextResult reply_to(Call& call, std::string_view line);
  void run_scheduled(ScheduledLine& line);
  Status schedule(Agenda::Item item, ParsedCommand command, const std::string& origin);

  Context context_;
  std::optional<Rehearsal> rehearsal_;
  std::vector<std::string> setup_notes_;
  unsigned warnings_ = 0;
};

}  // namespace hcafs::fs
