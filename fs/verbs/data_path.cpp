#include "fs/verbs/data_path.h"

#include "fs/verbs/open_context.h"
#include "hw/host/char_device.h"
#include "hw/host/protocol_errors.h"

namespace hcafs::fs {

using hw::verbs::Core;

DataPath::DataPath(hw::Fabric& fabric, std::function<void(const hw::Gid&)> build_host_with)
    : fabric_(fabric), connections_(fabric, std::move(build_host_with)) {}

DataPath::~DataPath() = default;

void DataPath::serve_in(EventLoop& loop) {
  if (mailbox_) return;
  mailbox_ = std::make_shared<Mailbox>();
  loop.watch(mailbox_->descriptor(), [this] { take_mail(); });
  removals_ = fabric_.world().subscribe([this](const hw::Event& event) {
    if (const auto* removed = event.as<hw::event::DeviceRemoved>()) remove_device(*removed->device);
  });
}

// A delivery also consumes the wake-ups that were meant for other parked calls, so those calls must
// be attempted again.
void DataPath::take_mail() {
  mailbox_->deliver();
  fabric_.world().gate.parking().request_retry();
}

DirectoryPtr DataPath::directory() {
  DirectoryPtr directory = unlisted([this](std::string_view name) -> NodePtr {
    // /dev/char leads here on a machine that has none. See CmOpenings.
    if (name == "char" && connections_.handshakes > 0)
      return directory_of({{to_string(hw::kCmStandInDev), link_to("/dev/full")}});
    return files_.find(name);
  });
  directory->changes_unannounced = true;
  return directory;
}

Status DataPath::start() {
  if (engine_) return {};
  engine_ = TRY(hw::verbs::Engine::start());
  feed_.emplace(fabric_, [this](std::function<void(hw::verbs::Network&)> change) {
    tell([change = std::move(change)](Core& core) { change(core.commons.network); });
  });
  connect_hooks();
  return {};
}

// The hooks run on the engine's thread. They use `this` only inside the jobs that they post.
void DataPath::connect_hooks() {
  tell([this, mailbox = mailbox_](Core& core) {
    core.hooks.drop_page = [this, mailbox](std::uint64_t context) {
      mailbox->post([this, context] { drop_page(context); });
    };
    core.hooks.note_counted = [this, mailbox](std::set<hw::verbs::PortId> ports) {
      mailbox->post([this, ports = std::move(ports)] {
        for (const hw::verbs::PortId& port : ports) emit_on(port, hw::event::ProgramsCounted());
      });
    };
    core.commons.network.ask_for_route = [this, mailbox](const hw::verbs::Network::Ends& ends) {
      mailbox->post([this, ends] { feed_.value().add_route(ends); });
    };
    core.commons.report = [this, mailbox](const hw::verbs::Casualty& casualty) {
      mailbox->post([this, casualty] {
        if (const auto found = feed_.value().find(casualty.port))
          found->device->note_program_failure(casualty.qpn,
                                              hw::protocol_error_of(casualty.error).failure);
        const hw::QpState state =
            casualty.still_receives ? hw::QpState::kSendError : hw::QpState::kError;
        emit_on(casualty.port, hw::event::ErrorRaised{hw::kMeterNames[casualty.error], 1,
                                                      std::pair(casualty.qpn, state)});
      });
    };
  });
}

void DataPath::emit_on(hw::verbs::PortId port, const hw::PortEvent& event) {
  // A restore refuses the change, but it removes the port anyway.
  static_cast<void>(fabric_.world().change([&] {
    if (const auto found = feed_.value().find(port)) found->port().emit(event);
    return Status();
  }));
}

void DataPath::drop_page(std::uint64_t context) {
  const auto found = contexts_.find(context);
  if (const auto open = found != contexts_.end() ? found->second.lock() : nullptr)
    open->drop_page(
        [this, context] { tell([context](Core& core) { core.note_page_dropped(context); }); });
}

void DataPath::tell(hw::verbs::Engine::Job change) {
  if (engine_) engine_->change(std::move(change));
}

Status DataPath::attach(const hw::DevicePtr& device) {
  TRY(start());
  feed_.value().add_device(device);
  hw::ProgramObjects& objects = *device->programs();
  objects.copy_ring = [this, id = device->id()](hw::RingKind kind, std::uint32_t number) {
    return begin([=](Core& core) { return core.copy_ring(id, kind, number); });
  };
  objects.inject_error = [this, id = device->id()](std::uint32_t qpn, hw::Meter error,
                                                   std::uint64_t count) {
    tell([=](Core& core) { core.inject(id, qpn, error, count); });
  };
  return {};
}

void DataPath::remove_device(const hw::Device& device) {
  tell([id = device.id()](Core& core) { core.remove_device(id); });
  if (feed_) feed_->remove_device(device);
  for (const auto& [id, each] : contexts_) {
    if (const auto context = each.lock(); context && context->device().get() == &device)
      context->disassociate();
  }
  connections_.remove_device(device);
}

void DataPath::enrol(const std::shared_ptr<OpenContext>& context) {
  contexts_[context->id()] = context;
  context_ids_[context->name()] = context->id();
}

void DataPath::forget(const OpenContext& context) {
  contexts_.erase(context.id());
  context_ids_.erase(context.name());
  // This must come after the context's last command.
  if (engine_) engine_->command([id = context.id()](Core& core) { core.close(id); });
}

std::shared_ptr<OpenContext> DataPath::context_named(std::string_view name) const {
  const auto found = context_ids_.find(name);
  return found != context_ids_.end() ? contexts_.at(found->second).lock() : nullptr;
}

}  // namespace hcafs::fs
