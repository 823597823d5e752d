#include "fs/vfs/vfs.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>

#include "fs/vfs/trace.h"

namespace hcafs::fs {
namespace {

// Not an errno: a probe's way to learn that a read would ask the hardware.
constexpr int kWouldQuery = -2;

Error gone() { return {ENODEV, "the device is gone"}; }

// sysfs lists names by this hash of them.
std::uint32_t listing_order(std::string_view name) {
  std::uint64_t hash = 0;
  for (const char letter : name) {
    const std::uint64_t byte = static_cast<unsigned char>(letter);
    hash = (hash + (byte << 4) + (byte >> 4)) * 11;
  }
  return static_cast<std::uint32_t>(hash * 0x61c8864680b583eb >> 32) & 0x7fffffff;
}

timespec to_timespec(std::chrono::system_clock::time_point time) {
  const Duration::rep nanoseconds = Duration(time.time_since_epoch()).count();
  return {nanoseconds / 1'000'000'000, nanoseconds % 1'000'000'000};
}

// A call's luck with the fault on one access, drawn at its first attempt.
template <Access>
struct Luck {
  bool drawn = false;
  ArmedFaultPtr hit;
  RealTime until;
};

}  // namespace

// Held by the call whose slow query the other readers of a directory queue behind.
struct Vfs::QueryTurn {
  Vfs* vfs = nullptr;
  std::uint64_t directory = 0;

  QueryTurn() = default;
  QueryTurn(const QueryTurn&) = delete;
  QueryTurn& operator=(const QueryTurn&) = delete;
  ~QueryTurn() {
    if (vfs != nullptr)
      vfs->querying_.with([&](auto& directories) { directories.erase(directory); });
  }
};

Vfs::Vfs(DirectoryPtr root, std::uint64_t seed)
    : root_(std::make_shared<Place>(Place{.node = std::move(root)})), faults_(seed) {}

Vfs::~Vfs() = default;

void Vfs::set_trace(std::unique_ptr<Trace> trace) { trace_ = std::move(trace); }

PlacePtr Vfs::lookup(const PlacePtr& directory, std::string_view name) const {
  PlacePtr place = child_of(directory, name);
  return place && faults_.hides(place->key) ? nullptr : place;
}

Vfs::Marks Vfs::marks_on(const Place& place) const {
  return marks_.with([&](const auto& marks) {
    const auto found = marks.find(place.key);
    return found == marks.end() ? Marks() : found->second;
  });
}

struct stat Vfs::stat(const Place& place) const {
  const Metadata metadata = marks_on(place).metadata;
  const timespec created = to_timespec(place.owner ? place.owner->created() : created_);
  struct stat status {};
  status.st_ino = place.key;
  status.st_mode =
      metadata.mode.value_or(place.node->mode) | (place.directory() != nullptr ? S_IFDIR
                                                  : place.link() != nullptr    ? S_IFLNK
                                                                               : S_IFREG);
  status.st_nlink = 1;
  if (place.directory() != nullptr) {
    const auto entries = place.directory()->list();
    status.st_nlink = 2 + static_cast<nlink_t>(std::count_if(
                              entries.begin(), entries.end(),
                              [](const Entry& entry) { return entry.kind == Kind::kDirectory; }));
  }
  // Ours and not root's: a user namespace refuses writes to what belongs to a user it does not
  // know.
  status.st_uid = metadata.uid.value_or(geteuid());
  status.st_gid = metadata.gid.value_or(getegid());
  status.st_size = static_cast<off_t>(place.node->size());
  status.st_blksize = kPageSize;
  status.st_atim = metadata.accessed.value_or(created);
  status.st_mtim = metadata.modified.value_or(created);
  status.st_ctim = created;
  return status;
}

void Vfs::change_metadata(const Place& place, const Metadata& change) {
  marks_.with([&](auto& all) {
    Marks& marks = all[place.key];
    marks.owner = place.owner;
    Metadata& kept = marks.metadata;
    kept = {change.mode ? change.mode : kept.mode, change.uid ? change.uid : kept.uid,
            change.gid ? change.gid : kept.gid, change.accessed ? change.accessed : kept.accessed,
            change.modified ? change.modified : kept.modified};
  });
}

void Vfs::prune() {
  faults_.prune();
  marks_.with([](auto& marks) {
    std::erase_if(marks, [](const auto& entry) {
      return entry.second.owner && entry.second.owner->is_gone();
    });
  });
}

// Gives the fault that hits this call, once any wait for it is over, or null.
template <Access kAccess>
Result<const Fault*> Vfs::suffer(Call& call, const Place& place) {
  const ArmedFaultPtr armed = faults_.find(place.key, kAccess);
  if (!armed && !call.remembers()) return nullptr;
  auto& luck = call.memory<Luck<kAccess>>();
  // A fault that took the place of the one that hit starts afresh.
  if (luck.hit && luck.hit->cleared) luck = {};
  if (!std::exchange(luck.drawn, true) && armed && armed->draw()) {
    luck.hit = armed;
    luck.until = RealTime::clock::now() + armed->fault.delay;
  }
  if (!luck.hit) return nullptr;
  if (luck.hit->fault.hang) return call.park();
  if (RealTime::clock::now() < luck.until) return call.park(luck.until);
  if (kAccess != Access::kQuery && luck.hit->fault.code != 0)
    return system_failure("fault", luck.hit->fault.code);
  return &luck.hit->fault;
}

template <typename T>
Result<T> Vfs::traced(const Call& call, std::string_view operation, const Place& place,
                      Result<T> result) {
  if (!trace_ || result.code() == kParked) return result;
  std::size_t bytes = 0;
  if constexpr (std::is_same_v<T, std::string>) bytes = result ? result->size() : 0;
  if constexpr (std::is_same_v<T, std::size_t>) bytes = result ? *result : 0;
  trace_->record(call, operation, place, result.code(), bytes);
  return result;
}

void Vfs::record_interrupt(const Call& call, std::string_view operation, const Place& place) {
  if (trace_) trace_->record(call, operation, place, EINTR);
}

Result<std::unique_ptr<Handle>> Vfs::open(Call& call, const PlacePtr& place, int flags) {
  return traced(call, "open", *place, try_open(call, place, flags));
}

Text Vfs::read(Call& call, Handle& handle, std::uint64_t offset, std::size_t size) {
  return traced(call, "read", *handle.place, try_read(call, handle, offset, size));
}

Result<std::size_t> Vfs::write(Call& call, Handle& handle, std::string_view bytes) {
  return traced(call, "write", *handle.place, try_write(call, handle, bytes));
}

Result<std::unique_ptr<Listing>> Vfs::open_directory(Call& call, const PlacePtr& place) {
  return traced(call, "open", *place, try_open_directory(call, place));
}

Result<std::unique_ptr<Handle>> Vfs::try_open(Call& call, const PlacePtr& place, int flags) {
  if (place->is_gone()) return gone();
  // The kernel lets root past the mode, but sysfs checks it again for everyone.
  const mode_t mode = marks_on(*place).metadata.mode.value_or(place->node->mode);
  const int access = flags & O_ACCMODE;
  if ((access != O_WRONLY && (mode & 0444) == 0) || (access != O_RDONLY && (mode & 0222) == 0)) {
    return failure(EACCES, "the mode forbids it");
  }
  if ((flags & O_DIRECT) != 0) return invalid("no O_DIRECT");
  TRY(suffer<Access::kOpen>(call, *place));
  auto handle = std::make_unique<Handle>();
  handle->place = place;
  if (place->stream() != nullptr) handle->stream = TRY(place->stream()->open(flags));
  return handle;
}

Status Vfs::wait_for_turn(Call& call, const Place& file) {
  if (!file.parent->directory()->queried) return {};
  const bool busy = querying_.with(
      [&](const auto& directories) { return directories.contains(file.parent->key); });
  if (busy && call.memory<QueryTurn>().vfs == nullptr) return call.park();
  return {};
}

Text Vfs::show(Call& call, const Place& file) {
  if (auto written = marks_on(file).setting) return std::move(*written);
  const auto& attribute = static_cast<const Attribute&>(*file.node);
  TRY(wait_for_turn(call, file));
  if (!faults_.find(file.parent->key, Access::kQuery)) return attribute.show({});

  auto& turn = call.memory<QueryTurn>();
  if (turn.vfs == nullptr) {
    Text cached = attribute.show({.code = kWouldQuery});
    if (cached.code() != kWouldQuery) return cached;
    if (!querying_.with(
            [&](auto& directories) { return directories.insert(file.parent->key).second; }))
      return call.park();
    turn.vfs = this;
    turn.directory = file.parent->key;
  }
  const Fault* fault = TRY(suffer<Access::kQuery>(call, *file.parent));
  return attribute.show(fault != nullptr ? QueryFault{fault->code, fault->partial} : QueryFault());
}

Text Vfs::read_stream(Call& call, Handle& handle, std::uint64_t offset, std::size_t size) {
  if (const auto hit = suffer<Access::kRead>(call, *handle.place); !hit) {
    if (hit.code() != kParked) handle.stream->spoil({.code = hit.code()});
    return hit.error();
  }
  if (const Fault* fault = TRY(suffer<Access::kQuery>(call, *handle.place)))
    handle.stream->spoil({fault->code, fault->partial});
  return handle.stream->read(call, offset, size);
}

Text Vfs::try_read(Call& call, Handle& handle, std::uint64_t offset, std::size_t size) {
  const Place& place = *handle.place;
  if (size == 0) return "";
  const bool continues = handle.snapshot && offset != 0 && offset == handle.position;
  if (place.is_gone() && !(continues && offset < handle.snapshot->size())) return gone();
  if (handle.stream) return read_stream(call, handle, offset, size);
  if (!continues) {
    handle.snapshot.reset();
    const Fault* fault = TRY(suffer<Access::kRead>(call, place));
    const bool has_text = fault != nullptr && fault->text;

    handle.was_read = true;
    handle.snapshot = has_text ? *fault->text : TRY(show(call, place));
  }
  const std::string& snapshot = handle.snapshot.value();
  std::string bytes = snapshot.substr(std::min<std::uint64_t>(offset, snapshot.size()), size);
  handle.position = offset + bytes.size();
  return bytes;
}

Result<std::size_t> Vfs::try_write(Call& call, Handle& handle, std::string_view bytes) {
  const Place& place = *handle.place;
  if (place.is_gone()) return gone();
  TRY(suffer<Access::kWrite>(call, place));
  if (handle.stream) {
    TRY(handle.stream->write(call, bytes));
    return bytes.size();
  }
  TRY(wait_for_turn(call, place));
  const std::string_view value = bytes.substr(0, kPageSize);
  if (value.empty()) return 0U;
  if (auto written = TRY(static_cast<const Attribute&>(*place.node).store(value))) {
    marks_.with([&](auto& all) {
      all[place.key].owner = place.owner;
      all[place.key].setting = std::move(written);
    });
  }
  return value.size();
}

unsigned Vfs::poll(Call& call, Handle& handle) {
  constexpr unsigned kAlways = POLLIN | POLLRDNORM | POLLOUT | POLLWRNORM;
  if (handle.stream && !handle.place->is_gone()) return handle.stream->poll(call);
  return handle.was_read && !handle.place->is_gone() ? kAlways : kAlways | POLLPRI | POLLERR;
}

std::vector<Listing::Name> Vfs::visible_names(const PlacePtr& place) const {
  std::vector<std::pair<std::uint32_t, Listing::Name>> ordered;
  for (Entry& entry : place->directory()->list()) {
    const NodePtr node = place->directory()->find(entry.name);
    if (!node) continue;
    const std::uint64_t key = child_key(*place, entry.name, *node);
    if (faults_.hides(key)) continue;
    const std::uint32_t order = listing_order(entry.name);
    ordered.push_back({order, {std::move(entry), key}});
  }
  std::sort(ordered.begin(), ordered.end(), [](const auto& a, const auto& b) {
    return std::tie(a.first, a.second.entry.name) < std::tie(b.first, b.second.entry.name);
  });
  std::vector<Listing::Name> names = {
      {{".", Kind::kDirectory}, place->key},
      {{"..", Kind::kDirectory}, place->parent ? place->parent->key : place->key}};
  for (auto& [order, name] : ordered) names.push_back(std::move(name));
  return names;
}

Result<std::unique_ptr<Listing>> Vfs::try_open_directory(Call& call, const PlacePtr& place) {
  if (place->is_gone()) return failure(ENOENT, "the device is gone");
  TRY(suffer<Access::kOpen>(call, *place));
  auto listing = std::make_unique<Listing>();
  listing->place = place;
  if (const auto armed = faults_.find(place->key, Access::kReaddir);
      armed && armed->fault.waits()) {
    listing->drawn_code = suffer<Access::kReaddir>(call, *place).code();
    if (listing->drawn_code == kParked) return call.park(call.retry_at());
  }
  listing->names = visible_names(place);
  return listing;
}

Status Vfs::begin_listing(Call& call, Listing& listing) {
  const Place& place = *listing.place;
  int code = listing.drawn_code;
  if (const auto armed = faults_.find(place.key, Access::kReaddir);
      armed && !armed->fault.waits()) {
    code = suffer<Access::kReaddir>(call, place).code();
  }
  return traced(call, "readdir", place, code == 0 ? Status() : system_failure("fault", code));
}

}  // namespace hcafs::fs
