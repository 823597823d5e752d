#include "fs/verbs/verbs.h"

#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/ib_user_verbs.h>
#include <rdma/mlx5_user_ioctl_cmds.h>
#include <rdma/rdma_user_ioctl_cmds.h>
#include <unistd.h>

#include <map>
#include <utility>
#include <vector>

#include "fs/verbs/open_context.h"
#include "fs/verbs/verbs_commands.h"
#include "fs/verbs/verbs_gids.h"
#include "hw/host/world.h"
#include "hw/util/bytes.h"
#include "hw/util/log.h"

namespace hcafs::fs {
namespace {

using VerbsAttributes = std::map<std::uint16_t, ib_uverbs_attr>;

// One call of a method.
struct MethodCall {
  const VerbsFile& file;
  const hw::DevicePtr& device;
  VerbsClient& client;
  const ComponentSubject& node;
  VerbsAttributes attributes;
  // Where the attributes stand in the memory of the client.
  std::uint64_t address = 0;
  std::size_t size = 0;

  [[nodiscard]] Gate& gate() const { return device->adapter()->world().gate; }
  [[nodiscard]] Result<ib_uverbs_attr> required(std::uint16_t id) const {
    const auto found = attributes.find(id);
    if (found == attributes.end()) return invalid("attribute {} is missing", id);
    return found->second;
  }
  // Returns an empty attribute if the call has no attribute with this id.
  [[nodiscard]] ib_uverbs_attr optional(std::uint16_t id) const {
    const auto found = attributes.find(id);
    return found != attributes.end() ? found->second : ib_uverbs_attr{};
  }
};

Result<VerbsAttributes> read_attributes(VerbsClient& client, std::uint64_t address,
                                        std::size_t size) {
  const std::string bytes = TRY(client.read(address, size));
  VerbsAttributes attributes;
  for (std::size_t at = 0; at < bytes.size(); at += sizeof(ib_uverbs_attr)) {
    const auto attribute = from_bytes<ib_uverbs_attr>(std::string_view(bytes).substr(at));
    if (!attributes.emplace(attribute.attr_id, attribute).second)
      return invalid("an attribute is given twice");
  }
  return attributes;
}

Result<std::string> read_input(VerbsClient& client, const ib_uverbs_attr& attribute) {
  // A short input travels in place of its address.
  const std::uint64_t data = attribute.data;
  if (attribute.len <= sizeof(data)) return to_bytes(data).substr(0, attribute.len);
  return client.read(data, attribute.len);
}

Status write_output(VerbsClient& client, const ib_uverbs_attr& attribute, std::string bytes) {
  bytes.resize(attribute.len);
  return bytes.empty() ? Status() : client.write(attribute.data, bytes);
}

Status run_object_command(const MethodCall& call, const ObjectRow& row) {
  VerbsClient& client = call.client;
  const ib_uverbs_attr output = call.optional(UVERBS_ATTR_CORE_OUT);
  if (output.len < row.least_room) return failure(ENOSPC, "no room for the reply");
  ObjectRequest request{TRY(read_input(client, call.optional(UVERBS_ATTR_CORE_IN)))};
  request.driver_input = TRY(read_input(client, call.optional(UVERBS_ATTR_UHW_IN)));
  return call.gate().pass(
      client.call, {"verbs", call.node, row.name}, Access::kVerbs, [&](const Fault*) -> Status {
        const ObjectReply reply =
            TRY(call.file.context->run(client.call, *call.file.program, row, std::move(request)));
        TRY(write_output(client, output, reply.core));
        return write_output(client, call.optional(UVERBS_ATTR_UHW_OUT), reply.driver);
      });
}

Status invoke_write(const MethodCall& call) {
  VerbsClient& client = call.client;
  const std::uint64_t number = TRY(call.required(UVERBS_ATTR_WRITE_CMD)).data;
  if (const ObjectRow* row = call.file.context ? find_object_command(number) : nullptr)
    return run_object_command(call, *row);
  const VerbsRow* row = find_verbs_command(number);
  if (number == IB_USER_VERBS_CMD_ALLOC_PD && call.file.data_path == nullptr)
    log_warning("a program cannot allocate a protection domain, because moving data takes FUSE");
  if (row == nullptr)
    return call.gate().refuse(client.call,
                              {"verbs", call.node, fmt::format("command={:#x}", number)},
                              {EOPNOTSUPP, "not simulated"});
  const ib_uverbs_attr output = call.optional(UVERBS_ATTR_CORE_OUT);
  // Before the gate: libibverbs probes for the ioctl with such a call, which reaches no driver.
  if (output.len < row->least_room) return failure(ENOSPC, "no room for the reply");
  std::string bytes = TRY(read_input(client, call.optional(UVERBS_ATTR_CORE_IN)));
  const bool opens = row->number == IB_USER_VERBS_CMD_GET_CONTEXT;
  const std::string driver_bytes =
      opens ? TRY(read_input(client, call.optional(UVERBS_ATTR_UHW_IN))) : "";
  const auto answer = [&](const Fault*) -> Status {
    const VerbsReply reply = TRY(
        row->answer({call.file, call.device, client, std::move(bytes), driver_bytes, output.len}));
    TRY(write_output(client, output, reply.core));
    return write_output(client, call.optional(UVERBS_ATTR_UHW_OUT), reply.driver);
  };
  // The open of a stand-in does not reach us, so it passes the gate with the call that follows it.
  struct Opened {
    bool passed = false;
    bool has_begun = false;
  };
  // The provider of mlx5 first asks three times for DEVX. Those attempts count only for a fault
  // that fails them.
  if (opens && !std::exchange(client.call.memory<Opened>().has_begun, true) &&
      asks_for_devx(*call.device, driver_bytes) &&
      !call.gate().faults().will_fail_next(call.device->fault_key(), Access::kVerbs))
    return failure(EOPNOTSUPP, "DEVX is not simulated");
  if (opens && !client.call.memory<Opened>().passed) {
    TRY(call.gate().pass(client.call, {"open", call.node}, Access::kOpen,
                         [](const Fault*) { return Status(); }));
    client.call.memory<Opened>().passed = true;
  }
  return call.gate().pass(client.call, {"verbs", call.node, row->name}, Access::kVerbs, answer);
}

Status check_no_flags(const MethodCall& call, std::uint16_t id) {
  const std::string flags = TRY(read_input(call.client, call.optional(id)));
  if (flags.find_first_not_of('\0') != std::string::npos) return invalid("no flag is defined");
  return {};
}

Status answer_port(const MethodCall& call) {
  return call.gate().pass(
      call.client.call, {"verbs", call.node, "QUERY_PORT"}, Access::kVerbs,
      [&](const Fault*) -> Status {
        const std::uint64_t port = TRY(call.required(UVERBS_ATTR_QUERY_PORT_PORT_NUM)).data;
        const ib_uverbs_attr output = TRY(call.required(UVERBS_ATTR_QUERY_PORT_RESP));
        if (port > 0xff) return invalid("no such port");
        if (output.len < sizeof(ib_uverbs_query_port_resp)) return invalid("no room for the reply");
        return write_output(
            call.client, output,
            TRY(extended_port_attributes({call.device, static_cast<hw::PortNumber>(port)})));
      });
}

Status answer_gid_entry(const MethodCall& call) {
  return call.gate().pass(
      call.client.call, {"verbs", call.node, "QUERY_GID_ENTRY"}, Access::kVerbs,
      [&](const Fault*) -> Status {
        TRY(check_no_flags(call, UVERBS_ATTR_QUERY_GID_ENTRY_FLAGS));
        const std::uint64_t port = TRY(call.required(UVERBS_ATTR_QUERY_GID_ENTRY_PORT)).data;
        const std::uint64_t slot = TRY(call.required(UVERBS_ATTR_QUERY_GID_ENTRY_GID_INDEX)).data;
        const ib_uverbs_attr output = TRY(call.required(UVERBS_ATTR_QUERY_GID_ENTRY_RESP_ENTRY));
        if (output.len < sizeof(ib_uverbs_gid_entry)) return invalid("no room for the entry");
        return write_output(call.client, output,
                            to_bytes(TRY(query_gid_entry(call.device, port, slot))));
      });
}

Status answer_gid_table(const MethodCall& call) {
  return call.gate().pass(
      call.client.call, {"verbs", call.node, "QUERY_GID_TABLE"}, Access::kVerbs,
      [&](const Fault*) -> Status {
        TRY(check_no_flags(call, UVERBS_ATTR_QUERY_GID_TABLE_FLAGS));
        const std::uint64_t size = TRY(call.required(UVERBS_ATTR_QUERY_GID_TABLE_ENTRY_SIZE)).data;
        const ib_uverbs_attr output = TRY(call.required(UVERBS_ATTR_QUERY_GID_TABLE_RESP_ENTRIES));
        const ib_uverbs_attr count =
            TRY(call.required(UVERBS_ATTR_QUERY_GID_TABLE_RESP_NUM_ENTRIES));
        if (size == 0 || output.len == 0 || output.len % size != 0)
          return invalid("the room is no whole number of entries");
        const std::vector<ib_uverbs_gid_entry> entries =
            TRY(query_gid_table(call.device, output.len / size));
        // The client's entry may be longer or shorter than ours.
        std::string bytes;
        for (const ib_uverbs_gid_entry& entry : entries) {
          const std::size_t end = bytes.size() + size;
          bytes += to_bytes(entry);
          bytes.resize(end);
        }
        if (!bytes.empty()) TRY(call.client.write(output.data, bytes));
        return write_output(call.client, count, to_bytes(std::uint64_t{entries.size()}));
      });
}

// The engine does not read what is written to a doorbell page, so all of them are one page of the
// context's file, and none needs a handle of its own.
Status allocate_doorbell_page(const MethodCall& call) {
  const std::string attributes = TRY(call.client.read(call.address, call.size));
  for (std::size_t at = 0; at < attributes.size(); at += sizeof(ib_uverbs_attr)) {
    if (from_bytes<ib_uverbs_attr>(attributes.substr(at)).attr_id ==
        MLX5_IB_ATTR_UAR_OBJ_ALLOC_HANDLE)
      TRY(call.client.write(call.address + at + offsetof(ib_uverbs_attr, data),
                            to_bytes(std::uint64_t{0})));
  }
  TRY(write_output(call.client, call.optional(MLX5_IB_ATTR_UAR_OBJ_ALLOC_MMAP_OFFSET), ""));
  TRY(write_output(call.client, call.optional(MLX5_IB_ATTR_UAR_OBJ_ALLOC_PAGE_ID), ""));
  return write_output(call.client, call.optional(MLX5_IB_ATTR_UAR_OBJ_ALLOC_MMAP_LENGTH),
                      to_bytes(getpagesize()));
}

Status needs_no_work(const MethodCall& /*call*/) { return {}; }

struct Method {
  std::uint16_t object;
  std::uint16_t method;
  Status (*answer)(const MethodCall&);
  bool needs_data_path = false;
};

constexpr Method kMethods[] = {
    {UVERBS_OBJECT_DEVICE, UVERBS_METHOD_INVOKE_WRITE, invoke_write},
    {UVERBS_OBJECT_DEVICE, UVERBS_METHOD_QUERY_PORT, answer_port},
    {UVERBS_OBJECT_DEVICE, UVERBS_METHOD_QUERY_GID_ENTRY, answer_gid_entry},
    {UVERBS_OBJECT_DEVICE, UVERBS_METHOD_QUERY_GID_TABLE, answer_gid_table},
    {MLX5_IB_OBJECT_UAR, MLX5_IB_METHOD_UAR_OBJ_ALLOC, allocate_doorbell_page, true},
    {MLX5_IB_OBJECT_UAR, MLX5_IB_METHOD_UAR_OBJ_DESTROY, needs_no_work, true},
    // The engine works on virtual addresses, so it has no pages to fetch ahead.
    {UVERBS_OBJECT_MR, UVERBS_METHOD_ADVISE_MR, needs_no_work, true},
};

}  // namespace

Status answer_verbs(const VerbsFile& file, VerbsClient& client, std::uint64_t address) {
  const hw::DevicePtr& device = file.device;
  constexpr std::size_t kLongest = 4096;
  constexpr std::size_t kHeader = sizeof(ib_uverbs_ioctl_hdr);
  if (!device || device->is_gone()) return failure(EIO, "the device is gone");
  const auto header = from_bytes<ib_uverbs_ioctl_hdr>(TRY(client.read(address, kHeader)));
  if (header.length > kLongest ||
      header.length != kHeader + header.num_attrs * sizeof(ib_uverbs_attr))
    return invalid("the length does not fit the attributes");
  const ComponentSubject node(
      device, fmt::format("/dev/infiniband/uverbs{}", device->numbers().verbs.value_or(0)));
  for (const auto& [object, method, answer, needs_data_path] : kMethods) {
    if (header.object_id != object || header.method_id != method ||
        (needs_data_path && !file.context))
      continue;
    VerbsAttributes attributes =
        TRY(read_attributes(client, address + kHeader, header.length - kHeader));
    return answer({file, device, client, node, std::move(attributes), address + kHeader,
                   header.length - kHeader});
  }
  // libibverbs then falls back to the commands.
  return failure(EPROTONOSUPPORT, "no such method");
}

}  // namespace hcafs::fs
