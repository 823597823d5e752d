#pragma once

#include "hw/counters/flow.h"
#include "hw/verbs/qp.h"

namespace hcafs::hw::verbs {

// What both kinds of transport need to move a message's bytes and to count them.

using Pieces = std::vector<Piece>;

// Returns nullopt if a key does not allow that access. `wqe` holds the inline data.
std::optional<Pieces> translate_all(const Region::User& user, const std::vector<Buffer>& buffers,
                                    std::uint32_t access, std::string_view wqe = {});
std::uint64_t length_of(const std::vector<Buffer>& buffers);

// These treat the pieces as one run of bytes, which must be long enough.
Reach gather(const Pieces& pieces, std::uint64_t offset, std::span<char> bytes);
Reach scatter(const Pieces& pieces, std::uint64_t offset, std::string_view bytes);

// Some packets in one direction.
struct Burst {
  Operation operation = Operation::kSend;
  std::uint64_t packets = 1;
  // With the headers.
  std::uint64_t bytes = 0;
  // With the gaps between Ethernet frames too.
  std::uint64_t wire_bytes = 0;
  // Whether the burst starts a request.
  bool is_request = false;

  // `mtu` is an enum ib_mtu.
  static Burst of(const SendRequest& request, std::uint64_t payload, std::uint8_t mtu,
                  const PortView& port, bool is_global);
  void count_on(TrafficTally& tally) const;
};

constexpr std::uint32_t bytes_of_mtu(std::uint8_t mtu) { return 128U << mtu; }

// Whether ports with those P_Keys take each other's packets.
bool pkeys_match(std::uint16_t one, std::uint16_t other);

// The completion of a message's receive, without what the receiving queue adds.
Completion arrival_of(const SendRequest& request, const Qp& sender, const Qp& receiver,
                      const AddressVector& path);

}  // namespace hcafs::hw::verbs
