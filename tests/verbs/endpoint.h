#pragma once

#include <infiniband/verbs.h>

#include <chrono>
#include <optional>
#include <span>
#include <string>

#include "tests/support/shell.h"

namespace hcafs::test {

// What the peer of a connection must know.
struct QpAddress {
  std::uint32_t qpn = 0;
  std::uint16_t lid = 0;
  ibv_gid gid{};
  std::uint64_t buffer = 0;
  std::uint32_t rkey = 0;
};

struct Tuning {
  // 4.096 us * 2^12 is 17 ms.
  std::uint8_t timeout = 12;
  std::uint8_t retries = 3;
  std::uint8_t rnr_retries = 7;
};

// One queue pair in INIT, with a context, a completion queue and a registered buffer of its own.
class Endpoint {
 public:
  static constexpr std::size_t kBytes = 4 << 20;
  static constexpr std::uint32_t kQkey = 0x1234;

  explicit Endpoint(const std::string& device, ibv_qp_type type = IBV_QPT_RC,
                    int completions = 1024);
  ~Endpoint();
  Endpoint(const Endpoint&) = delete;
  Endpoint& operator=(const Endpoint&) = delete;

  [[nodiscard]] QpAddress address() const;
  [[nodiscard]] ibv_ah_attr path_to(const QpAddress& peer) const;
  // Returns the errno of the first change of state that fails.
  int connect(const QpAddress& peer, Tuning tuning = {}) const;  // NOLINT(*-nodiscard)

  [[nodiscard]] ibv_sge piece(std::size_t offset, std::size_t length) const;
  // Posts a signalled request. A write, a read or an atomic aims at the start of `target`'s buffer.
  void post(ibv_wr_opcode opcode, std::vector<ibv_sge> pieces, const QpAddress& target = {},
            unsigned flags = 0) const;
  void post(ibv_send_wr request) const;
  void receive(std::vector<ibv_sge> pieces) const;
  // These two wait for up to 20 s.
  [[nodiscard]] ibv_wc completion() const;
  [[nodiscard]] ibv_event_type event() const;
  [[nodiscard]] ibv_qp_state state() const;

  ibv_context* context = nullptr;
  ibv_pd* pd = nullptr;
  ibv_comp_channel* channel = nullptr;
  ibv_cq* cq = nullptr;
  ibv_qp* qp = nullptr;
  ibv_mr* mr = nullptr;
  std::span<char> buffer;
};

void connect(const Endpoint& one, const Endpoint& other, Tuning tuning = {});

class VerbsTest : public testing::Test {
 protected:
  void SetUp() override { REQUIRE_FUSE(); }

  static std::string ctl(const std::string& line) {
    return output_of("hcafs ctl -m /dev/.hcafs " + line);
  }
  // Reads a number below /sys/class/infiniband.
  static std::uint64_t counter(const std::string& path);
};

}  // namespace hcafs::test
