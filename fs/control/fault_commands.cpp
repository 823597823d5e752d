#include <unordered_set>

#include "fs/control/select.h"

namespace hcafs::fs {
namespace {

struct FaultRequest {
  Fault fault;
  // Nothing for a file's read or a directory's readdir.
  std::optional<Access> on;
};

// The fault as it would be on `place`, or why it cannot be there.
Result<Fault> fault_for(const FaultRequest& request, const Dentry& dentry) {
  const Directory* directory = dentry.directory();
  Fault fault = request.fault;
  fault.on = request.on.value_or(directory != nullptr ? Access::kReaddir : Access::kRead);
  if (dentry.stream() != nullptr && dentry.stream()->immune)
    return failure(EPERM, "a fault on {} could not be cleared again", dentry.path());
  if (!dentry.parent && (fault.on == Access::kLookup))
    return failure(EPERM, "the mount itself cannot be missing");
  if (fault.on == Access::kQuery && !dentry.node->queried) {
    return invalid("{} is neither a dump node nor a directory with a counter cache",
                   quoted_excerpt(dentry.path()));
  }
  if (fault.text && dentry.stream() != nullptr)
    return invalid("text= is for attributes, and {} is none", quoted_excerpt(dentry.path()));
  if (fault.on == Access::kReaddir && directory == nullptr)
    return failure(ENOTDIR, "{} is not a directory", quoted_excerpt(dentry.path()));
  if ((fault.on == Access::kRead || fault.on == Access::kWrite || fault.text) &&
      directory != nullptr) {
    return failure(EISDIR, "{} is a directory: add /* for the files in it",
                   quoted_excerpt(dentry.path()));
  }
  return fault;
}

TextResult set_faults(Context& context, const std::string& pattern, const FaultRequest& request) {
  constexpr std::size_t kMaxFaults = 250'000;
  std::vector<std::pair<DentryPtr, Fault>> targets;
  std::unordered_set<std::uint64_t> seen;
  Error refusal = failure(ENOENT, "{} is a link to nothing", quoted_excerpt(pattern));
  for (const DentryPtr& match : TRY(select_dentries(context, pattern))) {
    const auto dentry = request.on == Access::kLookup ? match : followed(match);
    if (!dentry || !seen.insert((*dentry)->key).second) continue;
    // A glob passes over what the fault does not suit.
    if (const auto fault = fault_for(request, **dentry)) {
      targets.emplace_back(*dentry, *fault);
    } else {
      refusal = fault.error();
    }
  }
  if (targets.empty()) return refusal;
  Faults& faults = context.vfs.faults();
  std::size_t total = faults.size();
  for (const auto& [dentry, fault] : targets) total += faults.find(dentry->key, fault.on) ? 0U : 1U;
  if (total > kMaxFaults) return failure(ENOSPC, "more than the limit of {} faults", kMaxFaults);
  for (const auto& [dentry, fault] : targets) {
    faults.set(dentry, fault);
    context.emit({hw::event::FaultSet{event_subject(*dentry), to_string(fault)}});
  }
  return "";
}

TextResult clear_faults(Context& context, const std::string& pattern) {
  const auto matches = TRY(select_dentries(context, pattern));
  std::vector<DentryPtr> dentries = matches;
  for (const DentryPtr& match : matches) {
    if (const auto target = followed(match)) dentries.push_back(*target);
  }
  if (context.vfs.faults().clear(dentries) > 0) context.emit({hw::event::FaultsCleared{pattern}});
  return "";
}

Result<FaultRequest> parse_fault_effect(Arguments& arguments) {
  FaultRequest request;
  Fault& fault = request.fault;
  fault.hang = arguments.flag("hang");
  fault.partial = arguments.flag("partial");
  TRY(arguments.option("errno", fault.code, hw::parse_errno));
  TRY(arguments.option("delay", fault.delay, hw::parse_duration));
  TRY(arguments.option("text", fault.text, any_text));
  TRY(arguments.option("on", request.on, one_of(kAccesses)));
  TRY(arguments.option("times", fault.times, number_in(1, ~0ULL)));
  TRY(arguments.option("after", fault.after, number_in(0, ~0ULL)));
  TRY(arguments.option("chance", fault.chance, hw::parse_share));
  if (fault.text && !arguments.flag("raw")) *fault.text += '\n';
  if (fault.partial) request.on = request.on.value_or(Access::kQuery);

  const int effects = (fault.hang ? 1 : 0) + (fault.partial ? 1 : 0) + (fault.code != 0 ? 1 : 0) +
                      (fault.text ? 1 : 0);
  if (effects == 0 && !arguments.has("delay"))
    return invalid("errno=, delay=, hang, text=, partial, missing or clear is missing");
  if (effects > 1 || (fault.hang && arguments.has("delay")))
    return invalid("a fault has one effect, after a delay if it is no hang");
  if (fault.text && request.on.value_or(Access::kRead) != Access::kRead)
    return invalid("text= acts on reads only");
  if (fault.partial && request.on != Access::kQuery) return invalid("partial acts on queries only");
  if (fault.code == ENOSYS && (request.on == Access::kOpen || fault.waits())) {
    return invalid("ENOSYS from an open would make the kernel stop sending opens");
  }
  return request;
}

Result<Action> parse_fault(Arguments& arguments) {
  const std::string pattern = TRY(arguments.next("PATH"));
  const bool clear = arguments.flag("clear");
  const bool missing = !clear && arguments.flag("missing");
  if ((clear || missing) && arguments.option_count() > 0)
    return invalid("{} takes no options", clear ? "clear" : "missing");
  if (clear) return [=](Context& context) { return clear_faults(context, pattern); };
  const FaultRequest request =
      missing ? FaultRequest{.on = Access::kLookup} : TRY(parse_fault_effect(arguments));
  return [=](Context& context) { return set_faults(context, pattern, request); };
}

constexpr Command kFaultCommands[] = {
    {"fault",
     "PATH errno=NAME | delay=TIME | hang | text=TEXT [raw] | partial | missing | clear "
     "[on=open|read|write|readdir|query] [times=N] [after=N] [chance=SHARE]",
     "Makes a path misbehave. clear ends the faults on it and below it.", parse_fault},
};

}  // namespace

std::span<const Command> fault_commands() { return kFaultCommands; }

}  // namespace hcafs::fs
