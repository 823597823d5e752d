#include "hw/verbs/payload.h"

namespace hcafs::hw::verbs {
namespace {

// Calls `use(piece, offset in the piece, offset in the run, length)` until one call fails.
template <typename Use>
Reach each_part(const Pieces& pieces, std::uint64_t offset, std::size_t size, Use use) {
  std::size_t done = 0;
  for (const Piece& piece : pieces) {
    const std::uint64_t skipped = std::min(offset, piece.length);
    const std::size_t length = std::min<std::uint64_t>(size - done, piece.length - skipped);
    offset -= skipped;
    if (length == 0) continue;
    if (const Reach reach = use(piece, skipped, done, length); reach != Reach::kDone) return reach;
    done += length;
  }
  return Reach::kDone;
}

}  // namespace

std::optional<Pieces> translate_all(const Region::User& user, const std::vector<Buffer>& buffers,
                                    std::uint32_t access, std::string_view wqe) {
  Pieces pieces;
  for (const Buffer& buffer : buffers) {
    const std::optional<Piece> piece =
        buffer.is_inline ? Piece{.length = buffer.length, .data = wqe.substr(buffer.address).data()}
                         : Region::translate(user, buffer, access);
    if (!piece) return std::nullopt;
    pieces.push_back(*piece);
  }
  return pieces;
}

std::uint64_t length_of(const std::vector<Buffer>& buffers) {
  std::uint64_t length = 0;
  for (const Buffer& buffer : buffers) length += buffer.length;
  return length;
}

Reach gather(const Pieces& pieces, std::uint64_t offset, std::span<char> bytes) {
  return each_part(pieces, offset, bytes.size(),
                   [&](const Piece& piece, std::uint64_t from, std::size_t to, std::size_t length) {
                     if (piece.memory != nullptr)
                       return piece.memory->read(piece.address + from, bytes.subspan(to, length));
                     std::copy_n(piece.data + from, length, &bytes[to]);
                     return Reach::kDone;
                   });
}

Reach scatter(const Pieces& pieces, std::uint64_t offset, std::string_view bytes) {
  return each_part(pieces, offset, bytes.size(),
                   [&](const Piece& piece, std::uint64_t to, std::size_t from, std::size_t length) {
                     return piece.memory->write(piece.address + to, bytes.substr(from, length));
                   });
}

Burst Burst::of(const SendRequest& request, std::uint64_t payload, std::uint8_t mtu,
                const PortView& port, bool is_global) {
  // InfiniBand has LRH, BTH and two CRCs. RoCE has Ethernet, IPv4 and UDP in place of the LRH.
  const std::uint64_t headers = port.is_ethernet ? 62 : is_global ? 66 : 26;
  const std::uint64_t gap = port.is_ethernet ? 20 : 0;
  const std::uint64_t packets =
      std::max<std::uint64_t>(1, (payload + bytes_of_mtu(mtu) - 1) / bytes_of_mtu(mtu));
  const std::uint64_t bytes = (payload + 3) / 4 * 4 + packets * headers;
  return {request.is_send()     ? Operation::kSend
          : request.is_write()  ? Operation::kWrite
          : request.is_atomic() ? Operation::kAtomic
                                : Operation::kRead,
          packets, bytes, bytes + packets * gap};
}

void Burst::count_on(TrafficTally& tally) const {
  const auto first =
      static_cast<Meter>(meter("tx_write_bytes") + 2 * static_cast<unsigned>(operation));
  tally.add(meter("tx_bytes"), bytes);
  tally.add(meter("tx_packets"), packets);
  tally.add(first, bytes);
  if (is_request) tally.add(first + 1, 1);
}

bool pkeys_match(std::uint16_t one, std::uint16_t other) {
  constexpr unsigned kFullMember = 0x8000;
  return (one & ~kFullMember) != 0 && ((one ^ other) & ~kFullMember) == 0 &&
         ((one | other) & kFullMember) != 0;
}

Completion arrival_of(const SendRequest& request, const Qp& sender, const Qp& receiver,
                      const AddressVector& path) {
  using Kind = Completion::Kind;
  const PortView& source = *sender.port();
  const auto within_lmc = [](const PortView& port, unsigned bits) {
    return bits & ((1U << port.lmc) - 1);
  };
  return {.kind = request.is_write()                             ? Kind::kWriteReceived
                  : request.opcode == Opcode::kSend              ? Kind::kSendReceived
                  : request.opcode == Opcode::kSendWithImmediate ? Kind::kImmediateReceived
                                                                 : Kind::kInvalidationReceived,
          .bytes = static_cast<std::uint32_t>(request.length),
          .immediate = request.opcode == Opcode::kSend ? receiver.facts.attributes.pkey_index
                                                       : request.immediate,
          .source_qpn = sender.facts.qpn,
          .source_lid = static_cast<Lid>(
              source.is_ethernet ? 0 : source.lid | within_lmc(source, path.path_bits)),
          .service_level = path.service_level,
          .path_bits = static_cast<std::uint8_t>(within_lmc(*receiver.port(), path.lid)),
          .has_grh = source.is_ethernet || path.is_global,
          .is_solicited = request.is_solicited};
}

}  // namespace hcafs::hw::verbs
