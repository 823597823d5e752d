#pragma once

#include <optional>
#include <string>
#include <vector>

#include "hw/queues/program_objects.h"

namespace hcafs::hw::verbs {

// The work queue entries that the mlx5 provider writes. Their bytes cannot be trusted.

constexpr std::size_t kBlockBytes = 64;
constexpr std::size_t kLongestSendWqe = 1024;
constexpr std::size_t kLongestReceiveWqe = 512;
constexpr std::uint32_t kMulticastQpn = 0xffffff;

enum class Opcode : std::uint8_t {
  kNop = 0x00,
  kSendAndInvalidate = 0x01,
  kWrite = 0x08,
  kWriteWithImmediate = 0x09,
  kSend = 0x0a,
  kSendWithImmediate = 0x0b,
  kRead = 0x10,
  kCompareSwap = 0x11,
  kFetchAdd = 0x12,
  kUmr = 0x25
};

// enum ib_uverbs_access_flags.
constexpr std::uint32_t kLocalWrite = 1;
constexpr std::uint32_t kRemoteWrite = 2;
constexpr std::uint32_t kRemoteRead = 4;
constexpr std::uint32_t kRemoteAtomic = 8;
constexpr std::uint32_t kWindowBind = 16;
constexpr std::uint32_t kOnDemand = 64;

struct Buffer {
  std::uint32_t key = 0;
  std::uint64_t address = 0;
  std::uint64_t length = 0;
  // The data stands in the WQE itself, and `address` is its offset there.
  bool is_inline = false;
};

struct Datagram {
  AddressVector path;
  std::uint32_t qpn = 0;
  std::uint32_t qkey = 0;
};

// A UMR that binds a memory window, or that invalidates a key.
struct WindowChange {
  std::uint8_t tag = 0;
  // It is nullopt for an invalidation.
  std::optional<Buffer> target;
  std::uint64_t iova = 0;
  std::uint32_t access = 0;
  bool must_be_free = false;
};

struct SendRequest {
  Opcode opcode = Opcode::kNop;
  bool is_signalled = false;
  bool is_solicited = false;
  // The immediate data, or the key that the request invalidates or binds.
  std::uint32_t immediate = 0;
  Datagram datagram;
  std::uint32_t srqn = 0;
  Buffer remote;
  std::uint64_t swap_or_add = 0;
  std::uint64_t compare = 0;
  WindowChange window;
  std::vector<Buffer> buffers;
  std::uint64_t length = 0;
  std::string wqe;

  [[nodiscard]] bool is_send() const {
    return opcode == Opcode::kSend || opcode == Opcode::kSendWithImmediate ||
           opcode == Opcode::kSendAndInvalidate;
  }
  [[nodiscard]] bool is_write() const {
    return opcode == Opcode::kWrite || opcode == Opcode::kWriteWithImmediate;
  }
  [[nodiscard]] bool is_atomic() const {
    return opcode == Opcode::kCompareSwap || opcode == Opcode::kFetchAdd;
  }
  // Whether data comes back.
  [[nodiscard]] bool fetches() const { return opcode == Opcode::kRead || is_atomic(); }
  [[nodiscard]] bool needs_receive() const {
    return is_send() || opcode == Opcode::kWriteWithImmediate;
  }
};

// These two need at least one block.
std::size_t blocks_of_send(std::string_view wqe);
std::uint8_t opcode_of_send(std::string_view wqe);

// Returns nullopt if the WQE is malformed, or if that kind of queue pair cannot carry it out.
std::optional<SendRequest> parse_send(std::string_view wqe, const ProgramQp& qp);
std::vector<Buffer> parse_receive(std::string_view scatter_list);

}  // namespace hcafs::hw::verbs
