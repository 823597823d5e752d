#include "hw/verbs/cq.h"

#include <boost/endian/arithmetic.hpp>

#include "hw/util/bytes.h"

namespace hcafs::hw::verbs {
namespace {

constexpr std::uint32_t kCounterMask = 0xffffff;
// The first arming writes 0, so the record needs another value until then.
constexpr std::uint32_t kNeverArmed = ~0U;

struct Cqe {
  std::array<std::uint8_t, 17> unused;
  std::uint8_t path_bits;
  std::array<std::uint8_t, 4> reserved;
  boost::endian::big_uint16_t source_lid;
  std::uint8_t grh_and_level;
  boost::endian::big_uint24_t source_qpn;
  boost::endian::big_uint32_t offloads;
  boost::endian::big_uint32_t user_index;
  boost::endian::big_uint32_t immediate;
  boost::endian::big_uint32_t application;
  boost::endian::big_uint32_t bytes;
  // In an error CQE, the last two bytes are the vendor's syndrome and the syndrome.
  boost::endian::big_uint64_t timestamp;
  std::uint8_t wqe_opcode;
  boost::endian::big_uint24_t qpn;
  boost::endian::big_uint16_t wqe_counter;
  std::uint8_t signature;
  std::uint8_t kind_and_owner;
};
static_assert(sizeof(Cqe) == 64);

// Programs print this beside the status, as in "vendor err 129".
std::uint64_t vendor_syndrome(std::uint8_t syndrome) {
  constexpr std::pair<std::uint8_t, std::uint8_t> kKnown[] = {
      {0x01, 0xd7}, {0x02, 0x68}, {0x04, 0x51}, {0x05, 0xf9}, {0x06, 0x78},
      {0x12, 0x8a}, {0x13, 0x88}, {0x14, 0x89}, {0x15, 0x81}, {0x16, 0x87}};
  for (const auto& [general, vendors] : kKnown) {
    if (general == syndrome) return vendors;
  }
  return 0;
}

}  // namespace

Cq::Cq(NicPtr nic, Doorbells& doorbells, EventSource async_events, Setting setting)
    : events(std::move(async_events)),
      completion_events(std::move(setting.completion_events)),
      nic_(std::move(nic)),
      memory_(std::move(setting.memory)),
      facts_(setting.facts),
      ignores_overrun_(setting.ignores_overrun) {
  facts_.cqn = nic_->cqs.add(this);
  publish();
  if (!completion_events) return;
  static_cast<void>(
      memory_->write(facts_.ring.record + offsetof(Record, second), to_bytes(kNeverArmed)));
  watch_ = doorbells.watch(memory_, facts_.ring.record,
                           [this](Record record, RealTime) { return hear_arming(record); });
}

Cq::~Cq() {
  nic_->cqs.remove(facts_.cqn);
  nic_->published->erase<ProgramCq>(facts_.cqn);
}

std::uint32_t Cq::unpolled() {
  if (const auto record = read_record(*memory_, facts_.ring.record))
    facts_.consumed = record->first & kCounterMask;
  publish();
  return (facts_.produced - facts_.consumed) & kCounterMask;
}

bool Cq::push(const Completion& completion) {
  const std::uint32_t entries = facts_.ring.entries;
  if (!ignores_overrun_ && ((facts_.produced - facts_.consumed) & kCounterMask) >= entries &&
      unpolled() >= entries)
    overflow();
  if (facts_.has_overflowed) return false;
  write(completion);
  const bool is_solicited = completion.is_solicited || completion.syndrome != 0;
  if (is_solicited) last_solicited_ = facts_.produced;
  if (facts_.is_armed && (is_solicited || !is_armed_for_solicited_)) fire();
  return true;
}

void Cq::write(const Completion& completion) {
  const std::uint32_t index = facts_.produced++;
  publish();
  Cqe entry{};
  entry.path_bits = completion.path_bits;
  entry.source_lid = completion.source_lid;
  entry.grh_and_level =
      static_cast<std::uint8_t>((completion.has_grh ? 0x10 : 0) | (completion.service_level & 0xf));
  entry.source_qpn = completion.source_qpn;
  entry.user_index = completion.user_index;
  entry.immediate = completion.immediate;
  entry.bytes = completion.bytes;
  entry.timestamp =
      completion.syndrome != 0
          ? vendor_syndrome(completion.syndrome) << 8 | completion.syndrome
          : static_cast<std::uint64_t>(Duration(RealTime::clock::now().time_since_epoch()).count());
  entry.wqe_opcode = completion.wqe_opcode;
  entry.qpn = completion.qpn;
  entry.wqe_counter = completion.wqe_counter;
  const unsigned lap = (index & facts_.ring.entries) != 0 ? 1 : 0;
  entry.kind_and_owner =
      static_cast<std::uint8_t>(static_cast<unsigned>(completion.kind) << 4 | lap);
  // A CQE of 128 bytes has these fields in its second half. Its last byte hands it to the program,
  // so that byte must arrive last.
  const std::uint64_t address = facts_.ring.slot(index) + facts_.ring.stride - sizeof(entry);
  const std::string_view bytes(reinterpret_cast<const char*>(&entry), sizeof(entry));
  if (memory_->write(address, bytes.substr(0, sizeof(entry) - 1)) != Reach::kDone) return;
  std::atomic_thread_fence(std::memory_order_release);
  static_cast<void>(memory_->write(address + sizeof(entry) - 1, bytes.substr(sizeof(entry) - 1)));
}

void Cq::overflow() {
  if (std::exchange(facts_.has_overflowed, true)) return;
  publish();
  events.send(AsyncEvent::kCqError);
}

bool Cq::resize(std::uint64_t address, std::uint32_t entries) {
  if (unpolled() >= std::min(entries, facts_.ring.entries)) return false;
  // The provider moves the completions before this mark to the new ring.
  write({Completion::Kind::kResize});
  facts_.ring.address = address;
  facts_.ring.entries = entries;
  publish();
  return true;
}

bool Cq::hear_arming(Record record) {
  if (std::exchange(heard_arming_, record.second) == record.second) return false;
  const std::uint32_t arming = record.second >> 28 & 3;
  if (record.second == kNeverArmed || arming == fired_arming_) return false;
  const bool was_armed = std::exchange(facts_.is_armed, true);
  arming_ = arming;
  is_armed_for_solicited_ = (record.second >> 24 & 1) != 0;
  // Completions that were there before the arming bring the event at once.
  const std::uint32_t waiting =
      ((is_armed_for_solicited_ ? last_solicited_ : facts_.produced) - record.second) &
      kCounterMask;
  if (waiting != 0 && waiting <= kCounterMask / 2) fire();
  publish();
  return !was_armed;
}

void Cq::fire() {
  facts_.is_armed = false;
  fired_arming_ = arming_;
  publish();
  completion_events.value().send_completion_event();
}

}  // namespace hcafs::hw::verbs
