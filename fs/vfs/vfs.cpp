#include "fs/vfs/vfs.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>

namespace hcafs::fs {
namespace {

Error gone() { return {ENODEV, "the device is gone"}; }

// sysfs lists names in the order of kernfs_name_hash.
std::uint32_t listing_order(std::string_view name) {
  std::uint64_t hash = 0;
  for (const char letter : name) {
    const std::uint64_t byte = static_cast<unsigned char>(letter);
    hash = (hash + (byte << 4) + (byte >> 4)) * 11;
  }
  return static_cast<std::uint32_t>(hash * 0x61c8864680b583eb >> 32) & 0x7fffffff;
}

bool is_dead(const Dentry& dentry) {
  return dentry.is_gone() && (dentry.stream() == nullptr || !dentry.stream()->outlives_owner);
}

// What is left of a stream that held too much.
class Exhausted : public OpenFile {
 public:
  TextResult read(Call& /*call*/, std::uint64_t /*offset*/, std::size_t /*size*/) override {
    return Error{ENOMEM, {}};
  }
};

Error over_quota() { return {ENOMEM, "this user's open files hold too much"}; }

Status charge(Handle& handle) {
  constexpr std::size_t kOverhead = 512;
  if (handle.memory.set(kOverhead + (handle.stream     ? handle.stream->held_bytes()
                                     : handle.snapshot ? handle.snapshot->size()
                                                       : 0)))
    return {};
  handle.snapshot.reset();
  if (handle.stream) handle.stream = std::make_unique<Exhausted>();
  return over_quota();
}

timespec to_timespec(std::chrono::system_clock::time_point time) {
  const Duration::rep nanoseconds = Duration(time.time_since_epoch()).count();
  return {nanoseconds / 1'000'000'000, nanoseconds % 1'000'000'000};
}

}  // namespace

ino_t inode_number(std::uint64_t key) { return std::max<ino_t>(key & 0xffffffff, 1); }

mode_t listed_type(Kind kind) {
  if (kind == Kind::kStream) return 0;
  return kind == Kind::kDirectory ? S_IFDIR : kind == Kind::kLink ? S_IFLNK : S_IFREG;
}

Vfs::Vfs(DirectoryPtr root, Gate& gate, ChangeScope change)
    : gate_(gate), change_(std::move(change)), root_(std::make_shared<Dentry>(std::move(root))) {}

void Vfs::record_miss(Call& call, const Dentry& directory, std::string_view name) {
  if (gate_.trace() == nullptr) return;
  const ComponentSubject missing(
      directory.owner, fmt::format("{}/{}", directory.parent ? directory.path() : "", name),
      directory.host_name());
  gate_.refuse(call, {"lookup", missing}, {ENOENT, {}});
}

DentryPtr Vfs::lookup(const DentryPtr& directory, std::string_view name) const {
  DentryPtr dentry = child_of(directory, name);
  return dentry && gate_.faults().hides(dentry->key) ? nullptr : dentry;
}

Vfs::Overrides Vfs::overrides_of(const Dentry& dentry) const {
  const auto found = overrides_.find(dentry.key);
  return found == overrides_.end() ? Overrides() : found->second;
}

struct stat Vfs::stat(const Dentry& dentry) const {
  const Metadata metadata = overrides_of(dentry).metadata;
  const timespec created = to_timespec(dentry.owner ? dentry.owner->created() : created_);
  struct stat status {};
  // One root may lie below another that has the same key, and find(1) must not take that for a
  // loop.
  status.st_ino = inode_number(dentry.parent || dentry.name.empty() ? dentry.key
                                                                    : mix(dentry.key, dentry.name));
  status.st_mode =
      metadata.mode.value_or(dentry.node->mode) | (dentry.directory() != nullptr ? S_IFDIR
                                                   : dentry.link() != nullptr    ? S_IFLNK
                                                                                 : S_IFREG);
  status.st_nlink = dentry.directory() != nullptr ? 2 : 1;
  if (dentry.directory() != nullptr && dentry.directory()->may_have_directories) {
    const auto entries = dentry.directory()->list();
    status.st_nlink +=
        static_cast<nlink_t>(std::count_if(entries.begin(), entries.end(), [&](const Entry& entry) {
          return entry.kind == Kind::kDirectory && dentry.directory()->shows(entry, dentry.view);
        }));
  }
  static const uid_t owner = geteuid();
  static const gid_t group = getegid();
  // Files belong to the daemon's user and not to root, because a user namespace refuses writes to
  // the files of an unmapped user.
  status.st_uid = metadata.uid.value_or(owner);
  status.st_gid = metadata.gid.value_or(group);
  status.st_size = static_cast<off_t>(dentry.node->size());
  status.st_blksize = kPageSize;
  status.st_atim = metadata.accessed.value_or(created);
  status.st_mtim = metadata.modified.value_or(created);
  status.st_ctim = created;
  return status;
}

void Vfs::change_metadata(const Dentry& dentry, const Metadata& change) {
  Overrides& overrides = overrides_[dentry.key];
  overrides.owner = dentry.owner;
  Metadata& kept = overrides.metadata;
  kept = {change.mode ? change.mode : kept.mode, change.uid ? change.uid : kept.uid,
          change.gid ? change.gid : kept.gid, change.accessed ? change.accessed : kept.accessed,
          change.modified ? change.modified : kept.modified};
}

void Vfs::prune() {
  gate_.faults().prune();
  std::erase_if(overrides_, [](const auto& entry) {
    return entry.second.owner && entry.second.owner->is_gone();
  });
}

Status Vfs::check_open(const Dentry& dentry, int flags) const {
  if (dentry.is_gone()) return gone();
  // The VFS lets root past the mode, but kernfs_fop_open checks it again for everyone.
  const mode_t mode = overrides_of(dentry).metadata.mode.value_or(dentry.node->mode);
  const int access = flags & O_ACCMODE;
  if ((access != O_WRONLY && (mode & 0444) == 0) || (access != O_RDONLY && (mode & 0222) == 0)) {
    return failure(EACCES, "the mode forbids it");
  }
  return (flags & O_DIRECT) != 0 ? invalid("no O_DIRECT") : Status();
}

Result<std::unique_ptr<Handle>> Vfs::open(Call& call, const DentryPtr& dentry, int flags) {
  if (const Stream* file = dentry->stream(); file != nullptr && file->is_private) {
    auto handle = std::make_unique<Handle>();
    handle->dentry = dentry;
    handle->stream = TRY(file->open(call, flags));
    return handle;
  }
  const Request request{"open", *dentry};
  if (const Status allowed = check_open(*dentry, flags); !allowed)
    return gate_.refuse(call, request, allowed.error());
  return gate_.pass(call, request, Access::kOpen,
                    [&](const Fault*) -> Result<std::unique_ptr<Handle>> {
                      auto handle = std::make_unique<Handle>();
                      handle->dentry = dentry;
                      if (dentry->stream() != nullptr)
                        handle->stream = TRY(dentry->stream()->open(call, flags));
                      handle->memory.open(memory_, call.other_user);
                      TRY(charge(*handle));
                      return handle;
                    });
}

Status Vfs::wait_for_query(Call& call, const Dentry& file) {
  return file.parent->node->queried ? gate_.wait_for_query(call, file.parent->fault_key())
                                    : Status();
}

TextResult Vfs::show(Call& call, const Dentry& file) {
  if (auto written = overrides_of(file).setting) return std::move(*written);
  TRY(wait_for_query(call, file));
  return static_cast<const Attribute&>(*file.node).show({gate_, call});
}

TextResult Vfs::read_stream(Call& call, Handle& handle, std::uint64_t offset, std::size_t size) {
  const Dentry& dentry = *handle.dentry;
  if (handle.stream->is_in_read(call.pid())) {
    return gate_.pass(call, {"read", dentry}, std::nullopt,
                      [&](const Fault*) { return handle.stream->read(call, offset, size); });
  }
  bool reached = false;
  TextResult bytes =
      gate_.pass(call, {"read", dentry}, Access::kRead, [&](const Fault*) -> TextResult {
        reached = true;
        if (const Fault* fault = TRY(gate_.apply_fault(call, dentry.fault_key(), Access::kQuery)))
          handle.stream->inject_fault({fault->code, fault->partial});
        std::string piece = TRY(handle.stream->read(call, offset, size));
        TRY(charge(handle));
        return piece;
      });
  // A stream must not go on as if the read that a fault failed had never been.
  if (!reached && !bytes.is_parked()) handle.stream->inject_fault({.code = bytes.code()});
  return bytes;
}

// As seq_read_iter: a read that goes on where the last one ended drains the same snapshot.
TextResult Vfs::read(Call& call, Handle& handle, std::uint64_t offset, std::size_t size) {
  const Dentry& dentry = *handle.dentry;
  const Request request{"read", dentry};
  if (size == 0) return "";
  const bool continues = handle.snapshot && offset != 0 && offset == handle.position;
  if (is_dead(dentry) && (!continues || offset >= handle.snapshot->size()))
    return gate_.refuse(call, request, gone());
  if (handle.stream) return read_stream(call, handle, offset, size);
  if (!continues) handle.snapshot.reset();
  const auto access = continues ? std::nullopt : std::optional(Access::kRead);
  return gate_.pass(call, request, access, [&](const Fault* fault) -> TextResult {
    if (!continues) {
      handle.was_read = true;
      handle.snapshot = fault != nullptr && fault->text ? *fault->text : TRY(show(call, dentry));
      TRY(charge(handle));
    }
    const std::string& snapshot = handle.snapshot.value();
    std::string bytes = snapshot.substr(std::min<std::uint64_t>(offset, snapshot.size()), size);
    handle.position = offset + bytes.size();
    return bytes;
  });
}

Result<std::size_t> Vfs::write(Call& call, Handle& handle, std::string_view bytes) {
  const Dentry& dentry = *handle.dentry;
  const Request request{"write", dentry};
  if (is_dead(dentry)) return gate_.refuse(call, request, gone());
  return gate_.pass(call, request, Access::kWrite, [&](const Fault*) -> Result<std::size_t> {
    if (handle.stream) {
      TRY(handle.stream->write(call, bytes));
      TRY(charge(handle));
      return bytes.size();
    }
    TRY(wait_for_query(call, dentry));
    const std::string_view value = bytes.substr(0, kPageSize);
    if (!value.empty()) TRY(store(dentry, value));
    return value.size();
  });
}

Status Vfs::store(const Dentry& dentry, std::string_view value) {
  if (dentry.node->kind != Kind::kAttribute) return invalid("not a file of sysfs");
  return change_([&]() -> Status {
    if (auto written = TRY(static_cast<const Attribute&>(*dentry.node).store(value))) {
      overrides_[dentry.key].owner = dentry.owner;
      overrides_[dentry.key].setting = std::move(written);
    }
    return {};
  });
}

TextResult Vfs::ioctl(Call& call, Handle& handle, unsigned command, std::string_view input) {
  // Programs ask any file whether it is a terminal, which is no access worth a line.
  if (!handle.stream) return failure(ENOTTY, "takes no ioctl");
  const Request request{"ioctl", *handle.dentry};
  if (is_dead(*handle.dentry)) return gate_.refuse(call, request, gone());
  return gate_.pass(call, request, std::nullopt,
                    [&](const Fault*) { return handle.stream->ioctl(command, input); });
}

unsigned Vfs::poll(Call& call, Handle& handle) {
  if (handle.stream && !is_dead(*handle.dentry)) return handle.stream->poll(call);
  return handle.was_read && !handle.dentry->is_gone() ? kAlwaysReady
                                                      : kAlwaysReady | POLLPRI | POLLERR;
}

std::vector<Listing::Name> Vfs::visible_names(const DentryPtr& dentry) const {
  std::vector<std::pair<std::uint32_t, Listing::Name>> ordered;
  for (Entry& entry : dentry->is_gone() ? std::vector<Entry>() : dentry->directory()->list()) {
    const NodePtr node = dentry->directory()->find(entry.name);
    if (!node || !dentry->directory()->shows(entry, dentry->view)) continue;
    const std::uint64_t key = child_key(*dentry, entry.name, *node);
    if (gate_.faults().hides(key)) continue;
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

Result<std::unique_ptr<Listing>> Vfs::open_directory(Call& call, const DentryPtr& dentry) {
  const Request request{"open", *dentry};
  if (dentry->is_gone()) return gate_.refuse(call, request, {ENOENT, "the device is gone"});
  return gate_.pass(
      call, request, Access::kOpen, [&](const Fault*) -> Result<std::unique_ptr<Listing>> {
        auto listing = std::make_unique<Listing>();
        listing->dentry = dentry;
        if (const auto armed = gate_.faults().find(dentry->fault_key(), Access::kReaddir);
            armed && armed->fault.waits()) {
          const auto fault = gate_.apply_fault(call, dentry->fault_key(), Access::kReaddir);
          if (fault.is_parked()) return fault.error();
          listing->drawn_code = fault.code();
        }
        listing->memory.open(memory_, call.other_user);
        return listing;
      });
}

Status Vfs::begin_listing(Call& call, Listing& listing) {
  const Dentry& dentry = *listing.dentry;
  const auto armed = gate_.faults().find(dentry.fault_key(), Access::kReaddir);
  const bool is_quick = armed && !armed->fault.waits();
  return gate_.pass(call, {"readdir", dentry},
                    is_quick ? std::optional(Access::kReaddir) : std::nullopt,
                    [&](const Fault*) -> Status {
                      if (!is_quick && listing.drawn_code != 0)
                        return system_failure("fault", listing.drawn_code);
                      auto names = visible_names(listing.dentry);
                      if (!listing.memory.set(names.size() * 2 * sizeof(Listing::Name)))
                        return over_quota();
                      listing.names = std::move(names);
                      return {};
                    });
}

}  // namespace hcafs::fs
