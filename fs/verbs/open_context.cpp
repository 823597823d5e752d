#include "fs/verbs/open_context.h"

#include <rdma/mlx5-abi.h>

#include "hw/host/host.h"

namespace hcafs::fs {
namespace {

// In the units of Context::weight.
constexpr std::size_t kMostWeightOfContext = 1 << 20;
constexpr std::size_t kMostWeightOfUser = 1 << 16;
constexpr std::size_t kMostWeightOfOtherUsers = 1 << 17;

// Tells the provider how to turn the timestamp of a completion into the time of day.
std::string clock_info() {
  const auto nanoseconds = [](auto time) {
    return static_cast<std::uint64_t>(Duration(time.time_since_epoch()).count());
  };
  return to_bytes(mlx5_ib_clock_info{.nsec = nanoseconds(std::chrono::system_clock::now()),
                                     .cycles = nanoseconds(RealTime::clock::now()),
                                     .mult = 1,
                                     .mask = ~0ULL >> 1});
}

}  // namespace

class OpenContext::File : public OpenFile {
 public:
  explicit File(std::shared_ptr<OpenContext> context) : context_(std::move(context)) {
    context_->file_ = this;
  }
  ~File() override { context_->file_ = nullptr; }

  // The kernel reads the page when the program touches it, unless the page is cached.
  TextResult read(Call& /*call*/, std::uint64_t offset, std::size_t size) override {
    // mlx5 encodes what a mapping is for in its page number.
    if (offset ==
        (std::uint64_t{MLX5_IB_MMAP_CLOCK_INFO} << 8) * static_cast<unsigned>(getpagesize()))
      return clock_info_ + std::string(size - std::min(size, clock_info_.size()), '\0');
    context_->data_path_.tell(
        [id = context_->id()](hw::verbs::Core& core) { core.hear_doorbell(id); });
    return std::string(size, '\0');
  }

  // The doorbell records say all that the page does.
  Status write(Call& /*call*/, std::string_view /*bytes*/) override { return {}; }

 private:
  std::shared_ptr<OpenContext> context_;
  std::string clock_info_ = clock_info();
};

Status OpenContext::open(Call& call, DataPath& data_path, const hw::DevicePtr& device,
                         VerbsProgram& program) {
  auto& offer = call.memory<std::shared_ptr<const PrivateFiles::Offer>>();
  if (!offer) {
    const auto context = std::make_shared<OpenContext>(data_path, device, program);
    offer = data_path.files().offer(kContextPrefix, true,
                                    [context] { return std::make_unique<File>(context); });
    context->name_ = offer->name;
    data_path.enrol(context);
  }
  return program.take_file(offer);
}

OpenContext::OpenContext(DataPath& data_path, hw::DevicePtr device, const VerbsProgram& program)
    : data_path_(data_path),
      device_(std::move(device)),
      setting_{device_->id(), device_->programs(), device_->programs()->last_context++} {
  static const auto quota = std::make_shared<Quota>(kMostWeightOfUser, kMostWeightOfOtherUsers);
  share_->open(quota, program.other_user());
  std::tie(setting_.event_sink, setting_.event_source) = program.event_ends();
  hw::Owner owner = program.owner();
  owner.context = setting_.number;
  setting_.published->put(setting_.number, hw::ProgramContext{owner});
}

OpenContext::~OpenContext() {
  setting_.published->erase<hw::ProgramContext>(setting_.number);
  data_path_.forget(*this);
}

void OpenContext::drop_page(std::function<void()> done) const {
  if (file_ != nullptr) file_->drop_pages(std::move(done));
}

Result<hw::verbs::MemoryPtr> OpenContext::memory_of(VerbsProgram& program) {
  constexpr std::size_t kMostProcesses = 16;
  std::erase_if(memories_, [](const auto& each) { return each.expired(); });
  std::vector<hw::verbs::MemoryPtr> known;
  for (const auto& each : memories_) {
    if (auto memory = each.lock()) known.push_back(std::move(memory));
  }
  hw::verbs::MemoryPtr memory = TRY(program.memory(known));
  if (is_one_of(known, memory)) return memory;
  if (known.size() >= kMostProcesses) return failure(ENOMEM, "too many processes use this context");
  memories_.push_back(memory);
  return memory;
}

Result<ObjectReply> OpenContext::run(Call& call, VerbsProgram& program, const ObjectRow& row,
                                     ObjectRequest request) {
  if (request.input.size() < row.least_input) return failure(ENOSPC, "the command is cut short");
  if (!is_attached_) TRY(data_path_.attach(device_));
  is_attached_ = true;
  request.limits = driver_abi(device_->spec()).limits;
  request.completion_vectors = device_->adapter()->host().spec().cpus;
  if (row.effect != ObjectRow::Effect::kOther) request.memory = TRY(memory_of(program));
  if (const int descriptor = row.descriptor_offset
                                 ? from_bytes<int>(request.input.substr(*row.descriptor_offset))
                                 : -1;
      descriptor >= 0)
    request.file = TRY(program.file(descriptor));
  struct TakenQpn {
    std::uint32_t number = 0;
  };
  if (std::uint32_t& qpn = call.memory<TakenQpn>().number;
      row.effect == ObjectRow::Effect::kMakesQp)
    request.qpn = qpn = qpn != 0 ? qpn : device_->take_program_qpn();

  ObjectReply reply = TRY(data_path_.ask(
      call,
      [id = id(), setting = setting_, share = share_, &row,
       request = std::move(request)](hw::verbs::Core& core) -> Result<ObjectReply> {
        // The device may have gone while this command waited.
        if (!core.commons.network.has_device(setting.device))
          return failure(EIO, "the device is gone");
        hw::verbs::Context& context = core.open(id, setting);
        if (row.number == IB_USER_VERBS_CMD_CREATE_COMP_CHANNEL) context.forget_closed_channels();
        const std::size_t weight = context.weight() + hw::verbs::Context::kChannelWeight;
        if (row.effect >= ObjectRow::Effect::kMakes &&
            (weight > kMostWeightOfContext || !share->set(weight)))
          return failure(ENOMEM, "this user has too many objects");
        Result<ObjectReply> answer = row.answer(context, request);
        static_cast<void>(share->set(context.weight()));
        return answer;
      }));
  if (reply.descriptor) reply.core = to_bytes(TRY(program.add_descriptor(reply.descriptor)));
  return reply;
}

}  // namespace hcafs::fs
