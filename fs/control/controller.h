#pragma once

#include <string>
#include <vector>

#include "fs/control/command.h"
#include "hw/os/source_text.h"

namespace hcafs::fs {

// Whether a line starts with `at` or `every`.
bool is_scheduled(std::string_view line);

// A trial of the start on a simulation that is thrown away afterwards. It finds what is wrong with
// a scheduled line whose devices do not exist yet.
class Rehearsal {
 public:
  explicit Rehearsal(std::size_t line_count);

  // Lets time pass until every scheduled line has run, and each repeated line has run twice.
  // Returns the first failure.
  Status finish(hw::World& world);
  // Limits how often the item runs, and makes sure that `finish` gets to it.
  void admit(Agenda::Item& item);
  void fail(const Error& error) { outcome_ = error; }
  [[nodiscard]] bool has_failed() const { return !outcome_; }

 private:
  Duration::rep runs_of_each_;
  Time horizon_{};
  Status outcome_;
};

// Runs lines of the control language on one host, now or at their time.
class Controller {
 public:
  explicit Controller(CommandTarget target) : target_(std::move(target)) {}

  [[nodiscard]] const CommandTarget& target() const { return target_; }

  // The line applies whole or not at all. It parks if it is unfinished at `deadline`, and must then
  // be executed again with the same Call.
  Result<Reply> execute(Call& call, std::string_view line, RealTime deadline);
  // Runs the line to its end, for a caller that is not a process.
  Result<Reply> execute(std::string_view line);
  // Executes a line of a setup or a scenario. An error names the line's origin.
  Status execute_at_start(const SourceLine& line, Rehearsal* rehearsal);
  // The same for the setup of a host that is built late. The line leaves no trace and no note.
  Status execute_in_flashback(const SourceLine& line);

 private:
  struct ScheduledLine;

  // Runs `work` through Gate::pass, so that the trace records the line.
  Status traced(Call& call, std::string_view line, const std::function<Status()>& work) const;
  Status run_or_schedule(Context& context, const SourceLine& line, Rehearsal* rehearsal);
  void run_scheduled(ScheduledLine& line);

  CommandTarget target_;
  unsigned warnings_ = 0;
};

}  // namespace hcafs::fs
