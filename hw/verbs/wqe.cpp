#include "hw/verbs/wqe.h"

#include <boost/endian/arithmetic.hpp>

#include "hw/util/bytes.h"

namespace hcafs::hw::verbs {
namespace {

using boost::endian::big_uint16_t;
using boost::endian::big_uint24_t;
using boost::endian::big_uint32_t;
using boost::endian::big_uint64_t;

// Sizes inside a WQE count in units of 16 bytes.
constexpr std::size_t kUnit = 16;

struct ControlSegment {
  std::uint8_t modifier;
  big_uint16_t index;
  std::uint8_t opcode;
  big_uint24_t qpn;
  std::uint8_t units;
  std::array<std::uint8_t, 3> unused;
  std::uint8_t flags;
  big_uint32_t immediate;
};

struct DataSegment {
  big_uint32_t length;
  big_uint32_t key;
  big_uint64_t address;
};

struct RemoteSegment {
  big_uint64_t address;
  big_uint32_t key;
  big_uint32_t unused;
};

struct AtomicSegment {
  big_uint64_t swap_or_add;
  big_uint64_t compare;
};

struct ShortAddress {
  big_uint32_t qkey;
  big_uint32_t unused;
  std::uint8_t extension;
  big_uint24_t qpn;
  std::uint8_t rate_and_level;
  std::uint8_t path_bits;
  big_uint16_t lid;
};

struct GlobalAddress {
  std::array<std::uint8_t, 10> ethernet;
  std::uint8_t traffic_class;
  std::uint8_t hop_limit;
  big_uint32_t index_and_flow;
  Gid gid;
};

struct UmrSegment {
  std::uint8_t flags;
  std::array<std::uint8_t, 47> unused;
};

struct KeySegment {
  std::uint8_t is_free;
  std::uint8_t unused;
  std::uint8_t access;
  std::array<std::uint8_t, 4> qpn;
  std::uint8_t tag;
  big_uint64_t domain;
  big_uint64_t iova;
  big_uint64_t length;
  std::array<std::uint8_t, 32> rest;
};

class SegmentReader {
 public:
  explicit SegmentReader(std::string_view wqe) : wqe_(wqe) {}

  // Past the end of the WQE it gives zeros, and the WQE is then cut short.
  template <typename Segment>
  Segment next() {
    const auto segment = from_bytes<Segment>(wqe_.substr(std::min(offset_, wqe_.size())));
    offset_ += sizeof(Segment);
    return segment;
  }
  void move_to(std::size_t offset) { offset_ = (offset + kUnit - 1) / kUnit * kUnit; }
  [[nodiscard]] std::size_t offset() const { return offset_; }
  [[nodiscard]] bool has_more() const { return offset_ < wqe_.size(); }
  [[nodiscard]] bool is_cut_short() const { return offset_ > wqe_.size(); }

 private:
  std::string_view wqe_;
  std::size_t offset_ = 0;
};

Datagram parse_datagram(SegmentReader& reader) {
  const auto address = reader.next<ShortAddress>();
  Datagram datagram{{.lid = address.lid,
                     .service_level = static_cast<std::uint8_t>(address.rate_and_level & 0xf),
                     .path_bits = static_cast<std::uint8_t>(address.path_bits & 0x7f)},
                    address.qpn,
                    address.qkey};
  if ((address.extension & 0x80) == 0) return datagram;
  const auto global = reader.next<GlobalAddress>();
  const std::uint32_t word = global.index_and_flow;
  datagram.path.gid = global.gid;
  datagram.path.flow_label = word & 0xfffff;
  datagram.path.source_gid_index = static_cast<std::uint8_t>(word >> 20);
  datagram.path.hop_limit = global.hop_limit;
  datagram.path.traffic_class = global.traffic_class;
  datagram.path.is_global = (word >> 30 & 1) != 0;
  return datagram;
}

WindowChange parse_window_change(SegmentReader& reader) {
  constexpr std::uint8_t kChecksFree = 0x20;
  constexpr std::uint8_t kFree = 0x40;
  const auto control = reader.next<UmrSegment>();
  const auto key = reader.next<KeySegment>();
  WindowChange change{.tag = key.tag, .must_be_free = (control.flags & kChecksFree) != 0};
  if ((key.is_free & kFree) != 0) return change;
  const auto data = reader.next<DataSegment>();
  change.target = Buffer{data.key, data.address, data.length};
  change.iova = key.iova;
  for (const auto& [bit, right] :
       {std::pair(0x10, kRemoteRead), {0x20, kRemoteWrite}, {0x40, kRemoteAtomic}})
    change.access |= (key.access & bit) != 0 ? right : 0;
  return change;
}

void parse_buffers(SegmentReader& reader, SendRequest& request) {
  constexpr std::uint32_t kInline = 1U << 31;
  while (reader.has_more()) {
    const std::size_t data = reader.offset() + sizeof(big_uint32_t);
    const auto segment = reader.next<DataSegment>();
    Buffer buffer{segment.key, segment.address, segment.length};
    if ((segment.length & kInline) != 0) {
      buffer = {0, data, segment.length & 0x3ffU, true};
      reader.move_to(data + buffer.length);
    }
    request.length += buffer.length;
    request.buffers.push_back(buffer);
  }
}

bool can_carry(Service service, const SendRequest& request) {
  const bool has_inline = std::any_of(request.buffers.begin(), request.buffers.end(),
                                      [](const Buffer& each) { return each.is_inline; });
  if (request.fetches()) return service != Service::kUd && service != Service::kUc && !has_inline;
  if (service != Service::kUd) return request.is_send() || request.is_write();
  return request.opcode == Opcode::kSend || request.opcode == Opcode::kSendWithImmediate;
}

std::size_t bytes_of_send(std::string_view wqe) {
  return (from_bytes<ControlSegment>(wqe).units & 0x3fU) * kUnit;
}

}  // namespace

std::size_t blocks_of_send(std::string_view wqe) {
  return std::max<std::size_t>(1, (bytes_of_send(wqe) + kBlockBytes - 1) / kBlockBytes);
}

std::uint8_t opcode_of_send(std::string_view wqe) { return from_bytes<ControlSegment>(wqe).opcode; }

std::optional<SendRequest> parse_send(std::string_view wqe, const ProgramQp& qp) {
  constexpr std::uint8_t kSolicited = 0x02;
  constexpr std::uint8_t kSignalled = 0x08;
  if (wqe.size() < bytes_of_send(wqe)) return std::nullopt;
  wqe = wqe.substr(0, bytes_of_send(wqe));
  SegmentReader reader(wqe);
  const auto control = reader.next<ControlSegment>();
  SendRequest request{.opcode = static_cast<Opcode>(control.opcode),
                      .is_signalled = (control.flags & kSignalled) != 0,
                      .is_solicited = (control.flags & kSolicited) != 0,
                      .immediate = control.immediate,
                      .wqe = std::string(wqe)};
  if (reader.is_cut_short() || control.qpn != qp.qpn) return std::nullopt;
  if (request.opcode == Opcode::kNop) return request;
  if (request.opcode == Opcode::kUmr) {
    request.window = parse_window_change(reader);
    return reader.is_cut_short() || qp.service == Service::kUd ? std::nullopt
                                                               : std::optional(request);
  }
  if (qp.service == Service::kUd) request.datagram = parse_datagram(reader);
  if (qp.service == Service::kXrcSend) request.srqn = reader.next<DataSegment>().length & 0xffffffU;
  if (!request.is_send()) {
    const auto remote = reader.next<RemoteSegment>();
    request.remote = {remote.key, remote.address};
  }
  if (request.is_atomic()) {
    const auto operands = reader.next<AtomicSegment>();
    request.swap_or_add = operands.swap_or_add;
    request.compare = operands.compare;
  }
  parse_buffers(reader, request);
  request.remote.length = request.length;
  if (reader.is_cut_short() || !can_carry(qp.service, request)) return std::nullopt;
  return request;
}

std::vector<Buffer> parse_receive(std::string_view scatter_list) {
  constexpr std::uint32_t kEndOfList = 0x100;
  std::vector<Buffer> buffers;
  for (SegmentReader reader(scatter_list); reader.has_more();) {
    const auto segment = reader.next<DataSegment>();
    if (segment.key == kEndOfList) break;
    buffers.push_back({segment.key, segment.address, segment.length});
  }
  return buffers;
}

}  // namespace hcafs::hw::verbs
