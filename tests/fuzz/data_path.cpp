#include "tests/fuzz/data_path.h"

#include <rdma/ib_user_verbs.h>

#include "fs/root/simulation.h"
#include "fs/verbs/cm_commands.h"
#include "fs/verbs/object_commands.h"
#include "hw/verbs/core.h"
#include "hw/verbs/network_feed.h"
#include "hw/verbs/transport.h"

namespace hcafs::test {
namespace {

// Its first kRegistered bytes are all that a program has registered, in `fuzz_wqes`.
class StringMemory : public hw::verbs::Memory {
 public:
  static constexpr std::size_t kBytes = 1 << 16;
  static constexpr std::size_t kRegistered = kBytes / 2;

  StringMemory() : Memory({}) {}

  [[nodiscard]] hw::verbs::Reach read(std::uint64_t address, std::span<char> into) const override {
    if (!is_mapped(address, into.size(), false)) return hw::verbs::Reach::kUnmapped;
    bytes.copy(into.data(), into.size(), address);
    return hw::verbs::Reach::kDone;
  }
  [[nodiscard]] hw::verbs::Reach write(std::uint64_t address,
                                       std::string_view from) const override {
    if (!is_mapped(address, from.size(), true)) return hw::verbs::Reach::kUnmapped;
    bytes.replace(address, from.size(), from);
    return hw::verbs::Reach::kDone;
  }
  [[nodiscard]] bool is_mapped(std::uint64_t address, std::uint64_t length,
                               bool /*for_writing*/) const override {
    return address <= kBytes && length <= kBytes - address;
  }

  mutable std::string bytes = std::string(kBytes, '\0');
};

std::unique_ptr<fs::Simulation> host_with_addresses() {
  static const hw::Topology topology = hw::parse_topology(make_source("host", R"(
devices: [connectx-7, connectx-6dx]
setup: [address ib0 add 10.0.0.1, address mlx5_1/1 add 10.1.0.1]
)")
                                                              .take())
                                           .take();
  return fs::Simulation::create(topology).take();
}

// The engine without its thread, and one context.
struct Bench {
  explicit Bench(std::size_t device_index)
      : device(simulation->host().inventory().devices().at(device_index)) {
    feed.add_device(device);
    for (const hw::verbs::PortId& far : {hw::verbs::PortId(), {device->id(), 1}})
      feed.add_route({{device->id(), 1}, far});
    auto [sink, source] = connected_pair().take();
    context = &core.open(
        1, {device->id(), device->programs(), 0, std::make_shared<Descriptor>(std::move(sink)),
            std::make_shared<Descriptor>(std::move(source))});
  }

  void work() {
    core.look_for_work();
    core.work();
  }

  std::unique_ptr<fs::Simulation> simulation = host_with_addresses();
  hw::DevicePtr device;
  std::shared_ptr<StringMemory> memory = std::make_shared<StringMemory>();
  hw::verbs::Core core;
  hw::verbs::NetworkFeed feed{simulation->fabric(),
                              [this](const auto& change) { change(core.commons.network); }};
  hw::verbs::Context* context = nullptr;
};

std::uint8_t take_byte(std::string_view& bytes) {
  const auto byte = from_bytes<std::uint8_t>(bytes);
  bytes.remove_prefix(std::min<std::size_t>(1, bytes.size()));
  return byte;
}

std::string take_counted(std::string_view& bytes) {
  const std::size_t size = take_byte(bytes);
  std::string taken(bytes.substr(0, size));
  bytes.remove_prefix(taken.size());
  return taken;
}

}  // namespace

void fuzz_verbs_objects(std::string_view bytes) {
  Bench bench(bytes.size() % 2);
  bytes.substr(0, StringMemory::kBytes).copy(bench.memory->bytes.data(), StringMemory::kBytes);
  while (!bytes.empty()) {
    const unsigned code = take_byte(bytes);
    fs::ObjectRequest request{take_counted(bytes), take_counted(bytes)};
    const fs::ObjectRow* row = fs::find_object_command(
        (code & 0x7f) | (code >= 0x80 ? IB_USER_VERBS_CMD_FLAG_EXTENDED : 0));
    if (row == nullptr) continue;
    request.input.resize(std::max(request.input.size(), row->least_input));
    request.memory = bench.memory;
    request.qpn = bench.device->take_program_qpn() % 4 + 0x100;
    static_cast<void>(row->answer(*bench.context, request));
    bench.work();
  }
}

void fuzz_wqes(std::string_view bytes) {
  using namespace hw::verbs;
  constexpr std::uint32_t kQpn = 0x100;
  constexpr std::uint64_t kRings = 0x1000;
  const unsigned choice = take_byte(bytes);
  Bench bench(choice % 2);
  Context& context = *bench.context;
  // Both doorbell records come first, and are followed by the receive ring and the send ring.
  bytes.substr(0, kRings).copy(&bench.memory->bytes[kRings], kRings);
  const auto pd = std::make_shared<Pd>(context.nic, hw::Owner());
  Region region(pd, Region::Kind::kMemory, {});
  region.assign(pd, {bench.memory, 0, 0, StringMemory::kRegistered, 0x1f});
  const Region window(pd, Region::Kind::kWindowOfType2, {});
  const auto cq =
      std::make_shared<Cq>(context.nic, *context.doorbells, context.async_events(1),
                           Cq::Setting{bench.memory, {.ring = {0x4000, kRings + 8, 16}}});
  const PortView& port = *bench.core.commons.network.port({bench.device->id(), 1});
  const hw::ProgramQp facts{.qpn = kQpn,
                            .service = hw::kServices[choice / 2 % 4].value,
                            .stage = hw::Stage::kRts,
                            .attributes = {.path = {.gid = port.gid(0)->gid,
                                                    .lid = port.lid,
                                                    .is_global = port.is_ethernet},
                                           .remote_qpn = kQpn,
                                           .access = 0xe,
                                           .port = 1,
                                           .mtu = 3,
                                           .timeout = 1,
                                           .responder_resources = 1},
                            .sends = {kRings + 16 + 128, kRings, 16},
                            .receives = {kRings + 16, kRings, 4, 32}};
  // The queue pair is its own peer.
  Qp qp(context.nic, *context.doorbells, context.async_events(2),
        {bench.memory, facts, pd, cq, cq});
  qp.source_gid = *port.gid(0);
  for (int round = 0; round < 3; ++round) bench.work();
  if (bench.memory->bytes.find_first_not_of('\0', StringMemory::kRegistered) != std::string::npos)
    throw std::logic_error("memory that is not registered has been written");
}

void fuzz_rdma_cm(std::string_view bytes) {
  const auto simulation = host_with_addresses();
  fs::ConnectionManager manager(simulation->fabric(), [](const hw::Gid&) {});
  fs::CmChannel channel{simulation->host()};
  while (!bytes.empty()) {
    const unsigned command = take_byte(bytes);
    std::string input = take_counted(bytes);
    // The parameters of a connection would not fit a byte's length, so most private data is left
    // out.
    if (command == RDMA_USER_CM_CMD_CONNECT || command == RDMA_USER_CM_CMD_ACCEPT)
      input.insert(std::min<std::size_t>(input.size(), 16), RDMA_MAX_PRIVATE_DATA - 8, 'x');
    if (command == RDMA_USER_CM_CMD_GET_EVENT) manager.take_event(channel);
    if (command == 0xff) manager.remove_device(*simulation->host().inventory().devices().front());
    static_cast<void>(
        fs::answer_cm_command(command, {manager, channel, input, input.substr(0, 1)}));
    simulation->world().gate.parking().retry();
  }
  while (!channel.ids.empty()) manager.destroy(*manager.find(*channel.ids.begin()));
}

}  // namespace hcafs::test
