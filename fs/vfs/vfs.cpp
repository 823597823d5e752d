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
struct FaultDraw {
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
    : root_(std::make_shared<Dentry>(Dentry{.node = std::move(root)})), faults_(seed) {}

Vfs::~Vfs() = default;

void Vfs::set_trace(std::unique_ptr<Trace> trace) { trace_ = std::move(trace); }

DentryPtr Vfs::lookup(const DentryPtr& directory, std::string_view name) const {
  DentryPtr dentry = child_of(directory, name);
  return dentry && faults_.hides(dentry->key) ? nullptr : dentry;
}

Vfs::Overrides Vfs::overrides_of(const Dentry& dentry) const {
  return overrides_.with([&](const auto& overrides) {
    const auto found = overrides.find(dentry.key);
    return found == overrides.end() ? Overrides() : found->second;
  });
}

struct stat Vfs::stat(const Dentry& dentry) const {
  const Metadata metadata = overrides_of(dentry).metadata;
  const timespec created = to_timespec(dentry.owner ? dentry.owner->created() : created_);
  struct stat status {};
  status.st_ino = dentry.key;
  status.st_mode =
      metadata.mode.value_or(dentry.node->mode) | (dentry.directory() != nullptr ? S_IFDIR
                                                   : dentry.link() != nullptr    ? S_IFLNK
                                                                                 : S_IFREG);
  status.st_nlink = 1;
  if (dentry.directory() != nullptr) {
    const auto entries = dentry.directory()->list();
    status.st_nlink = 2 + static_cast<nlink_t>(std::count_if(
                              entries.begin(), entries.end(),
                              [](const Entry& entry) { return entry.kind == Kind::kDirectory; }));
  }
  // Ours and not root's: a user namespace refuses writes to what belongs to a user it does not
  // know.
  status.st_uid = metadata.uid.value_or(geteuid());
  status.st_gid = metadata.gid.value_or(getegid());
  status.st_size = static_cast<off_t>(dentry.node->size());
  status.st_blksize = kPageSize;
  status.st_atim = metadata.accessed.value_or(created);
  status.st_mtim = metadata.modified.value_or(created);
  status.st_ctim = created;
  return status;
}

void Vfs::change_metadata(const Dentry& dentry, const Metadata& change) {
  overrides_.with([&](auto& all) {
    Overrides& overrides = all[dentry.key];
    overrides.owner = dentry.owner;
    Metadata& kept = overrides.metadata;
    kept = {change.mode ? change.mode : kept.mode, change.uid ? change.uid : kept.uid,
            change.gid ? change.gid : kept.gid, change.accessed ? change.accessed : kept.accessed,
            change.modified ? change.modified : kept.modified};
  });
}

void Vfs::prune() {
  faults_.prune();
  overrides_.with([](auto& overrides) {
    std::erase_if(overrides, [](const auto& entry) {
      return entry.second.owner && entry.second.owner->is_gone();
    });
  });
}

// Gives the fault that hits this call, once any wait for it is over, or null.
template <Access kAccess>
Result<const Fault*> Vfs::apply_fault(Call& call, const Dentry& dentry) {
  const ArmedFaultPtr armed = faults_.find(dentry.key, kAccess);
  if (!armed && !call.remembers()) return nullptr;
  auto& draw = call.memory<FaultDraw<kAccess>>();
  // A fault that took the place of the one that hit starts afresh.
  if (draw.hit && draw.hit->cleared) draw = {};
  if (!std::exchange(draw.drawn, true) && armed && armed->draw()) {
    draw.hit = armed;
    draw.until = RealTime::clock::now() + armed->fault.delay;
  }
  if (!draw.hit) return nullptr;
  if (draw.hit->fault.hang) return call.park();
  if (RealTime::clock::now() < draw.until) return call.park(draw.until);
  if (kAccess != Access::kQuery && draw.hit->fault.code != 0)
    return system_failure("fault", draw.hit->fault.code);
  return &draw.hit->fault;
}

template <typename T>
Result<T> Vfs::traced(const Call& call, std::string_view operation, const Dentry& dentry,
                      Result<T> result) {
  if (!trace_ || result.code() == kParked) return result;
  std::size_t bytes = 0;
  if constexpr (std::is_same_v<T, std::string>) bytes = result ? result->size() : 0;
  if constexpr (std::is_same_v<T, std::size_t>) bytes = result ? *result : 0;
  trace_->record(call, operation, dentry, result.code(), bytes);
  return result;
}

void Vfs::record_interrupt(const Call& call, std::string_view operation, const Dentry& dentry) {
  if (trace_) trace_->record(call, operation, dentry, EINTR);
}

Result<std::unique_ptr<Handle>> Vfs::open(Call& call, const DentryPtr& dentry, int flags) {
  return traced(call, "open", *dentry, try_open(call, dentry, flags));
}

TextResult Vfs::read(Call& call, Handle& handle, std::uint64_t offset, std::size_t size) {
  return traced(call, "read", *handle.dentry, try_read(call, handle, offset, size));
}

Result<std::size_t> Vfs::write(Call& call, Handle& handle, std::string_view bytes) {
  return traced(call, "write", *handle.dentry, try_write(call, handle, bytes));
}

Result<std::unique_ptr<Listing>> Vfs::open_directory(Call& call, const DentryPtr& dentry) {
  return traced(call, "open", *dentry, try_open_directory(call, dentry));
}

Result<std::unique_ptr<Handle>> Vfs::try_open(Call& call, const DentryPtr& dentry, int flags) {
  if (dentry->is_gone()) return gone();
  // The kernel lets root past the mode, but sysfs checks it again for everyone.
  const mode_t mode = overrides_of(*dentry).metadata.mode.value_or(dentry->node->mode);
  const int access = flags & O_ACCMODE;
  if ((access != O_WRONLY && (mode & 0444) == 0) || (access != O_RDONLY && (mode & 0222) == 0)) {
    return failure(EACCES, "the mode forbids it");
  }
  if ((flags & O_DIRECT) != 0) return invalid("no O_DIRECT");
  TRY(apply_fault<Access::kOpen>(call, *dentry));
  auto handle = std::make_unique<Handle>();
  handle->dentry = dentry;
  if (dentry->stream() != nullptr) handle->stream = TRY(dentry->stream()->open(flags));
  return handle;
}

Status Vfs::wait_for_turn(Call& call, const Dentry& file) {
  if (!file.parent->directory()->queried) return {};
  const bool busy = querying_.with(
      [&](const auto& directories) { return directories.contains(file.parent->key); });
  if (busy && call.memory<QueryTurn>().vfs == nullptr) return call.park();
  return {};
}

TextResult Vfs::show(Call& call, const Dentry& file) {
  if (auto written = overrides_of(file).setting) return std::move(*written);
  const auto& attribute = static_cast<const Attribute&>(*file.node);
  TRY(wait_for_turn(call, file));
  if (!faults_.find(file.parent->key, Access::kQuery)) return attribute.show({});

  auto& turn = call.memory<QueryTurn>();
  if (turn.vfs == nullptr) {
    TextResult cached = attribute.show({.code = kWouldQuery});
    if (cached.code() != kWouldQuery) return cached;
    if (!querying_.with(
            [&](auto& directories) { return directories.insert(file.parent->key).second; }))
      return call.park();
    turn.vfs = this;
    turn.directory = file.parent->key;
  }
  const Fault* fault = TRY(apply_fault<Access::kQuery>(call, *file.parent));
  return attribute.show(fault != nullptr ? QueryFault{fault->code, fault->partial} : QueryFault());
}

TextResult Vfs::read_stream(Call& call, Handle& handle, std::uint64_t offset, std::size_t size) {
  if (const auto hit = apply_fault<Access::kRead>(call, *handle.dentry); !hit) {
    if (hit.code() != kParked) handle.stream->inject_fault({.code = hit.code()});
    return hit.error();
  }
  if (const Fault* fault = TRY(apply_fault<Access::kQuery>(call, *handle.dentry)))
    handle.stream->inject_fault({fault->code, fault->partial});
  return handle.stream->read(call, offset, size);
}

TextResult Vfs::try_read(Call& call, Handle& handle, std::uint64_t offset, std::size_t size) {
  const Dentry& dentry = *handle.dentry;
  if (size == 0) return "";
  const bool continues = handle.snapshot && offset != 0 && offset == handle.position;
  if (dentry.is_gone() && !(continues && offset < handle.snapshot->size())) return gone();
  if (handle.stream) return read_stream(call, handle, offset, size);
  if (!continues) {
    handle.snapshot.reset();
    const Fault* fault = TRY(apply_fault<Access::kRead>(call, dentry));
    const bool has_text = fault != nullptr && fault->text;

    handle.was_read = true;
    handle.snapshot = has_text ? *fault->text : TRY(show(call, dentry));
  }
  const std::string& snapshot = handle.snapshot.value();
  std::string bytes = snapshot.substr(std::min<std::uint64_t>(offset, snapshot.size()), size);
  handle.position = offset + bytes.size();
  return bytes;
}

Result<std::size_t> Vfs::try_write(Call& call, Handle& handle, std::string_view bytes) {
  const Dentry& dentry = *handle.dentry;
  if (dentry.is_gone()) return gone();
  TRY(apply_fault<Access::kWrite>(call, dentry));
  if (handle.stream) {
    TRY(handle.stream->write(call, bytes));
    return bytes.size();
  }
  TRY(wait_for_turn(call, dentry));
  const std::string_view value = bytes.substr(0, kPageSize);
  if (value.empty()) return 0U;
  TRY(store(dentry, value));
  return value.size();
}

Status Vfs::store(const Dentry& dentry, std::string_view value) {
  if (dentry.node->kind != Kind::kAttribute) return invalid("not a file of sysfs");

  if (auto written = TRY(static_cast<const Attribute&>(*dentry.node).store(value))) {
    overrides_.with([&](auto& all) {
      all[dentry.key].owner = dentry.owner;
      all[dentry.key].setting = std::move(written);
    });
  }
  return {};
}

unsigned Vfs::poll(Call& call, Handle& handle) {
  constexpr unsigned kAlways = POLLIN | POLLRDNORM | POLLOUT | POLLWRNORM;
  if (handle.stream && !handle.dentry->is_gone()) return handle.stream->poll(call);
  return handle.was_read && !handle.dentry->is_gone() ? kAlways : kAlways | POLLPRI | POLLERR;
}

std::vector<Listing::Name> Vfs::visible_names(const DentryPtr& dentry) const {
  std::vector<std::pair<std::uint32_t, Listing::Name>> ordered;
  for (Entry& entry : dentry->directory()->list()) {
    const NodePtr node = dentry->directory()->find(entry.name);
    if (!node) continue;
    const std::uint64_t key = child_key(*dentry, entry.name, *node);
    if (faults_.hides(key)) continue;
    const std::uint32_t order = listing_order(entry.name);
    ordered.push_back({order, {std::move(entry), key}});
  }
  std::sort(ordered.begin(), ordered.end(), [](const auto& a, const auto& b) {
    return std::tie(a.first, a.second.entry.name) < std::tie(b.first, b.second.entry.name);
  });
  std::vector<Listing::Name> names = {
      {{".", Kind::kDirectory}, dentry->key},
      {{"..", Kind::kDirectory}, dentry->parent ? dentry->parent->key : dentry->key}};
  for (auto& [order, name] : ordered) names.push_back(std::move(name));
  return names;
}

Result<std::unique_ptr<Listing>> Vfs::try_open_directory(Call& call, const DentryPtr& dentry) {
  if (dentry->is_gone()) return failure(ENOENT, "the device is gone");
  TRY(apply_fault<Access::kOpen>(call, *dentry));
  auto listing = std::make_unique<Listing>();
  listing->dentry = dentry;
  if (const auto armed = faults_.find(dentry->key, Access::kReaddir);
      armed && armed->fault.waits()) {
    listing->drawn_code = apply_fault<Access::kReaddir>(call, *dentry).code();
    if (listing->drawn_code == kParked) return call.park(call.retry_at());
  }
  listing->names = visible_names(dentry);
  return listing;
}

Status Vfs::begin_listing(Call& call, Listing& listing) {
  const Dentry& dentry = *listing.dentry;
  int code = listing.drawn_code;
  if (const auto armed = faults_.find(dentry.key, Access::kReaddir);
      armed && !armed->fault.waits()) {
    code = apply_fault<Access::kReaddir>(call, dentry).code();
  }
  return traced(call, "readdir", dentry, code == 0 ? Status() : system_failure("fault", code));
}

}  // namespace hcafs::fs
