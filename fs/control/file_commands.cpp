
#include "fs/control/select.h"
#include "fs/control/select_far.h"
#include "fs/control/select_host.h"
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

struct NamedCounter {
  std::string path;
  hw::CounterGroupPtr group;
  std::size_t index = 0;
  // Null for a counter of a remote node.
  hw::Host* host = nullptr;

  [[nodiscard]] const hw::CounterSpec& spec() const { return group->set().counters()[index]; }
};

Result<std::vector<NamedCounter>> far_counters(Context& context, const FarName& name) {
  const std::vector<std::string> parts = split(name.rest, '/');
  if (parts.size() != 4 || !same_word(parts[0], "ports") || !same_word(parts[2], "counters"))
    return failure(ENOENT, "another node's counters are like lid:17/ports/3/counters/symbol_error");
  std::vector<NamedCounter> counters;
  for (const hw::PortRef end : TRY(ports_of(context, {name.node, parts[1]}, false))) {
    const hw::CounterGroupPtr group = context.fabric.counters({end}, true);
    std::vector<std::string> names;
    for (const hw::CounterSpec& counter : group->set().counters()) names.push_back(counter.name);
    for (const std::string& each : matching(parts[3], names)) {
      counters.push_back(
          {fmt::format("{}/ports/{}/counters/{}", context.fabric.lids().name(end), end.port, each),
           group, group->set().find(each).value_or(0)});
    }
    if (counters.empty()) return unknown("counter", parts[3], names, ENOENT);
  }
  return counters;
}

Result<std::vector<NamedCounter>> select_counters(Context& context, const std::string& pattern) {
  if (const auto far = TRY(select_far_node(context, pattern))) return far_counters(context, *far);
  std::vector<NamedCounter> counters;
  for (const DentryPtr& dentry : TRY(select_dentries(context, pattern))) {
    const auto* value = dynamic_cast<const Attribute*>(dentry->node.get());
    const auto* file =
        value != nullptr ? dynamic_cast<const CounterFile*>(&value->original()) : nullptr;
    if (file != nullptr)
      counters.push_back({event_subject(*dentry), file->shared_group(), file->index(),
                          &host_of(context, *dentry)});
  }
  if (counters.empty()) return invalid("{} is not a counter", quoted_excerpt(pattern));
  return counters;
}

Status change_counters(Context& context, const std::string& pattern, const CounterChange& change) {
  const std::vector<NamedCounter> counters = TRY(select_counters(context, pattern));
  for (const NamedCounter& counter : counters) {
    const hw::CounterSpec& spec = counter.spec();
    if (change.verb == CounterVerb::kSet && change.value > spec.top())
      return invalid("{} has {} bits, so it holds {} at most", spec.name, spec.bits, spec.top());
  }
  for (const NamedCounter& counter : counters) {
    const std::uint64_t value = change.value.value_or(counter.spec().top());
    if (change.verb == CounterVerb::kAdd) {
      counter.group->add(counter.index, value);
    } else if (change.verb == CounterVerb::kRate) {
      counter.group->set_rate(counter.index, change.rate);
    } else {
      counter.group->set_value(counter.index, value);
    }
    const hw::Event adjusted{hw::event::CounterAdjusted{counter.path, change.words}};
    if (counter.host != nullptr) {
      counter.host->emit(adjusted);
    } else {
      context.fabric.world().emit(adjusted);
    }
  }
  return {};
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
  return Action([=](Context& context) { return change_counters(context, pattern, change); },
                {.upsets_counters = true});
}

Result<Action> parse_write(Arguments& arguments) {
  const std::string pattern = TRY(arguments.next("PATH"));
  std::string text = TRY(arguments.next("TEXT"));
  if (!arguments.flag("raw")) text += '\n';
  return [pattern, text](Context& context) -> Status {
    const DentryPtr match = TRY(only_match(TRY(select_dentries(context, pattern)), pattern, "paths",
                                           "a write cannot be undone if the next one fails"));
    const DentryPtr file = TRY(followed(match));
    if ((file->node->mode & 0222) == 0)
      return failure(EACCES, "{} is read-only", quoted_excerpt(pattern));
    return context.vfs.store(*file, text).at(event_subject(*file));
  };
}

constexpr Command kFileCommands[] = {
    {"counter", "PATH set N|max | add N | rate N/s | reset",
     "Changes a counter, in the file's own unit. Counting continues from the new value.",
     parse_counter, Scheduling::kIndependent},
    {"write", "PATH TEXT [raw]",
     "Writes to a sysfs file, as echo does. Injected faults do not affect the write.", parse_write},
};

}  // namespace

std::span<const Command> file_commands() { return kFileCommands; }

}  // namespace hcafs::fs
