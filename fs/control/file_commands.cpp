
#include "fs/control/select.h"
#include "fs/sysfs/counter_files.h"

namespace hcafs::fs {
namespace {

enum class CounterVerb : std::uint8_t { kSet, kAdd, kRate, kReset };
constexpr Word<CounterVerb> kCounterVerbs[] = {{"set", CounterVerb::kSet},
                                               {"add", CounterVerb::kAdd},
                                               {"rate", CounterVerb::kRate},
                                               {"reset", CounterVerb::kReset}};

struct CounterChange {
  CounterVerb verb = CounterVerb::kSet;
  // Nothing for the counter's top.
  std::optional<std::uint64_t> value = 0;
  hw::EventRate rate;
  std::string words;
};

TextResult change_counters(Context& context, const std::string& pattern,
                           const CounterChange& change) {
  std::vector<std::pair<DentryPtr, const CounterFile*>> counters;
  for (const DentryPtr& dentry : TRY(select_dentries(context, pattern))) {
    const auto* value = dynamic_cast<const Attribute*>(dentry->node.get());
    const auto* file =
        value != nullptr ? dynamic_cast<const CounterFile*>(&value->original()) : nullptr;
    if (file == nullptr) continue;
    if (change.verb == CounterVerb::kSet && change.value > file->spec().top()) {
      return invalid("{} has {} bits, so it holds {} at most", file->spec().name, file->spec().bits,
                     file->spec().top());
    }
    counters.emplace_back(dentry, file);
  }
  if (counters.empty()) return invalid("{} is not a counter", quoted_excerpt(pattern));
  for (const auto& [dentry, file] : counters) {
    const std::uint64_t value = change.value.value_or(file->spec().top());
    if (change.verb == CounterVerb::kAdd) {
      file->group().add(file->index(), value);
    } else if (change.verb == CounterVerb::kRate) {
      file->group().set_rate(file->index(), change.rate);
    } else {
      file->group().set_value(file->index(), value);
    }
    context.emit({hw::event::CounterAdjusted{event_subject(*dentry), change.words}});
  }
  return "";
}

Result<Action> parse_counter(Arguments& arguments) {
  const std::string pattern = TRY(arguments.next("PATH"));
  CounterChange change;
  change.verb =
      TRY(parse_word(kCounterVerbs, "action", TRY(arguments.next("set, add, rate or reset"))));
  change.words = word_for(kCounterVerbs, change.verb);
  if (change.verb != CounterVerb::kReset) {
    const std::string amount = TRY(arguments.next("the amount"));
    change.words += ' ' + as_word(amount);
    if (change.verb == CounterVerb::kRate) {
      change.rate = TRY(hw::parse_event_rate(amount));
    } else if (change.verb == CounterVerb::kSet && same_word(amount, "max")) {
      change.value.reset();
    } else {
      change.value = TRY(parse_number(amount));
    }
  }
  return [=](Context& context) { return change_counters(context, pattern, change); };
}

Result<Action> parse_write(Arguments& arguments) {
  const std::string pattern = TRY(arguments.next("PATH"));
  std::string text = TRY(arguments.next("TEXT"));
  if (!arguments.flag("raw")) text += '\n';
  return [pattern, text](Context& context) -> TextResult {
    const auto matches = TRY(select_dentries(context, pattern));
    if (matches.size() > 1)
      return invalid("{} matches {} paths, and a write cannot be undone if the next one fails",
                     quoted_excerpt(pattern), matches.size());
    const DentryPtr file = TRY(followed(matches.front()));
    if ((file->node->mode & 0222) == 0)
      return failure(EACCES, "{} is read-only", quoted_excerpt(pattern));
    return no_output(context.vfs.store(*file, text).at(event_subject(*file)));
  };
}

constexpr Command kFileCommands[] = {
    {"counter", "PATH set N|max | add N | rate N/s | reset",
     "Changes a counter, in the file's own unit. It goes on counting from there.", parse_counter,
     true, true},
    {"write", "PATH TEXT [raw]", "Writes to a file of sysfs, as echo does, past any fault.",
     parse_write},
};

}  // namespace

std::span<const Command> file_commands() { return kFileCommands; }

}  // namespace hcafs::fs
