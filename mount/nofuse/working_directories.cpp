#include "mount/nofuse/working_directories.h"

#include <poll.h>

#include "hw/os/process.h"

namespace hcafs::mount {

std::optional<Place> WorkingDirectories::of(pid_t thread) {
  return processes_.empty() ? std::nullopt : of_process(process_of(thread));
}

std::optional<Place> WorkingDirectories::of_process(pid_t process) {
  if (const auto known = processes_.find(process); known != processes_.end())
    return known->second.place;
  const pid_t parent = parent_of(process);
  if (parent > 0 && parent != getpid()) {
    const std::optional<Place> inherited = of_process(parent);
    enter(process, inherited);
    return inherited;
  }
  // It is an orphan, and the end of its parent may not have been noted yet.
  forget_ended();
  if (processes_.empty()) return std::nullopt;
  enter(process, of_nearest_in_group(process));
  const auto known = processes_.find(process);
  return known != processes_.end() ? known->second.place : std::nullopt;
}

// The orphan's parent has ended without making any call, as the subshell of `(command &)` does. The
// latest earlier process of its group is then most likely the one that forked that parent.
std::optional<Place> WorkingDirectories::of_nearest_in_group(pid_t orphan) const {
  for (auto earlier = std::make_reverse_iterator(processes_.lower_bound(orphan));
       earlier != processes_.rend(); ++earlier) {
    if (getpgid(earlier->first) == getpgid(orphan)) return earlier->second.place;
  }
  return std::nullopt;
}

void WorkingDirectories::change(pid_t thread, const std::optional<Place>& place) {
  if (processes_.empty() && !place) return;
  if (processes_.empty()) {
    for (const pid_t child : children_of(getpid())) enter_family(child, std::nullopt);
  }
  const pid_t process = process_of(thread);
  enter_family(process, of_process(process));
  if (const auto known = processes_.find(process); known != processes_.end())
    known->second.place = place;
  clear_if_unused();
}

void WorkingDirectories::enter_family(pid_t process, const std::optional<Place>& place) {
  enter(process, place);
  for (const pid_t child : children_of(process)) {
    if (!processes_.contains(child)) enter_family(child, place);
  }
}

void WorkingDirectories::enter(pid_t process, const std::optional<Place>& place) {
  if (processes_.contains(process)) return;
  Descriptor handle = open_process(process);
  if (pollfd state{handle.get(), POLLIN, 0}; !handle || poll(&state, 1, 0) > 0) return;
  loop_.watch(handle.get(), [this] { forget_ended(); });
  processes_[process] = {place, std::move(handle)};
}

void WorkingDirectories::forget_ended() {
  std::vector<pollfd> handles;
  std::vector<pid_t> ids;
  for (const auto& [id, process] : processes_) {
    handles.push_back({process.handle.get(), POLLIN, 0});
    ids.push_back(id);
  }
  poll(handles.data(), handles.size(), 0);
  for (std::size_t at = 0; at < ids.size(); ++at) {
    if (handles[at].revents != 0) note_end(ids[at]);
  }
  clear_if_unused();
}

void WorkingDirectories::clear_if_unused() {
  if (std::ranges::none_of(processes_,
                           [](const auto& each) { return each.second.place.has_value(); }))
    clear();
}

// The daemon is a subreaper, so the children that the process leaves are now its own.
void WorkingDirectories::note_end(pid_t process) {
  const std::optional<Place> place = processes_.at(process).place;
  for (const pid_t orphan : children_of(getpid())) {
    if (!processes_.contains(orphan)) enter_family(orphan, place);
  }
  loop_.unwatch(processes_.at(process).handle.get());
  processes_.erase(process);
}

void WorkingDirectories::clear() {
  for (const auto& [id, process] : processes_) loop_.unwatch(process.handle.get());
  processes_.clear();
}

}  // namespace hcafs::mount
