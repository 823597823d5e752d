#include "fs/dev/dump_nodes.h"

#include <fcntl.h>

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "fs/vfs/builders.h"
#include "fs/vfs/quota.h"
#include "hw/dump/cursor.h"
#include "hw/dump/dump_text.h"

namespace hcafs::fs {
namespace {

// A write-only open: its key is for later opens.
class OpenDefaultKey : public OpenFile {
 public:
  explicit OpenDefaultKey(hw::DevicePtr device) : device_(std::move(device)) {}

  Status write(Call& /*call*/, std::string_view bytes) override {
    device_->dump_node().default_key.set(TRY(hw::parse_dump_key(bytes)));
    return {};
  }

 private:
  hw::DevicePtr device_;
};

class OpenDump : public OpenFile {
 public:
  explicit OpenDump(hw::DevicePtr device) : device_(std::move(device)) {}
  ~OpenDump() override { device_->dump_node().open_cursors -= is_owners_ ? 1 : 0; }

  // The owner has a device's cursors to itself. Other users draw on a quota of their own.
  Status take_cursor(const Call& call, const std::shared_ptr<Quota>& quota) {
    cursor_.open(quota, call.other_user);
    if (!cursor_.set(1)) return failure(EBUSY, "this user has too many open cursors");
    is_owners_ = !call.other_user;
    if (is_owners_ && ++device_->dump_node().open_cursors > kMaxDumpCursors)
      return failure(EBUSY, "a device has at most {} open cursors", kMaxDumpCursors);
    return {};
  }

  [[nodiscard]] std::size_t held_bytes() const override {
    return dump_ ? dump_->key.size + dump_->page.size() : 0;
  }

  Status start(const hw::DumpKey& key) {
    dump_.emplace(Dump{
        key, TRY(hw::DumpCursor::create(device_->resources(), key, device_->adapter()->fw_ver()))});
    if (!is_owners_) dump_->cursor.hide_program_rings();
    return {};
  }

  Status write(Call& /*call*/, std::string_view bytes) override {
    return start(TRY(hw::parse_dump_key(bytes)));
  }

  TextResult read(Call& /*call*/, std::uint64_t /*offset*/, std::size_t size) override {
    Dump& dump = dump_.value();
    while (dump.taken == dump.page.size() && dump.more) TRY(dump.turn_page());
    std::string piece = dump.page.substr(dump.taken, std::min<std::size_t>(size, dump.key.size));
    dump.taken += piece.size();
    return piece;
  }

  // What is left of the page goes too, so that the next read fails even on the last one.
  void inject_fault(const QueryFault& fault) override {
    if (fault.code == 0 && !fault.partial) return;
    Dump& dump = dump_.value();
    dump.cursor.inject_fault(fault);
    dump.taken = dump.page.size();
    dump.more = true;
  }

 private:
  struct Dump {
    hw::DumpKey key;
    hw::DumpCursor cursor;
    hw::DumpDecoder decoder;
    std::string page;
    std::size_t taken = 0;
    bool more = true;

    Status turn_page() {
      const hw::DumpCursor::Chunk chunk = TRY(cursor.next());
      more = chunk.more;
      taken = 0;
      page = key.as_text ? "" : chunk.bytes;
      if (!key.as_text) return {};
      return decoder.feed(chunk.bytes, [&](const hw::Segment& segment) {
        page += hw::format_segment(segment);
        return Status();
      });
    }
  };

  hw::DevicePtr device_;

  std::optional<Dump> dump_;
  Quota::Share cursor_;
  bool is_owners_ = false;
};

NodePtr dump_node(const hw::DevicePtr& device, const std::shared_ptr<Quota>& cursors) {
  const auto file = stream(0644, [device, cursors](Call& call, int flags) -> Opened {
    if ((flags & O_ACCMODE) == O_WRONLY) return std::make_unique<OpenDefaultKey>(device);
    auto dump = std::make_unique<OpenDump>(device);
    TRY(dump->take_cursor(call, cursors));
    TRY(dump->start(device->dump_node().default_key.get()));
    return dump;
  });
  file->queried = file->renamable = true;
  return owned_by(device, file);
}

}  // namespace

DirectoryPtr dump_nodes(hw::Host& host) {
  const auto names = [&host] {
    std::vector<std::string> all;
    for (const hw::DevicePtr& device : host.inventory().devices()) {
      if (device->spec().resource_dump) all.push_back(device->name());
    }
    return all;
  };
  const auto cursors = std::make_shared<Quota>(kMaxDumpCursors, 16 * kMaxDumpCursors);
  return directory_of(Kind::kStream, names, [&host, cursors](std::string_view name) -> NodePtr {
    const hw::DevicePtr device = host.inventory().device(name);
    return device && device->spec().resource_dump ? dump_node(device, cursors) : nullptr;
  });
}

}  // namespace hcafs::fs
