#include "tools/audit/samples.h"

#include "tests/support/shell.h"
#include "tools/audit/claims.h"

namespace hcafs::test {
namespace {

// Describes each number of 100 or more as "DEVICE/PORT DIRECTION BITS_IN_ITS_UNIT VALUE".
std::string described(const std::string& output) {
  const audit::DeviceNames names(R"({"devices": [
      {"name": "mlx5_1", "ports": [{"port": 1, "netdev": "ib0"}, {"port": 2, "netdev": null}]},
      {"name": "mlx5_10", "ports": [{"port": 1, "netdev": null}]}]})");
  std::string text;
  for (const audit::Sample& sample : audit::samples_in(output, names)) {
    const audit::Claims claims(sample.label);
    constexpr const char* kDirections[] = {"-", "sent", "received"};
    if (sample.value >= 100)
      text += fmt::format("{}/{} {} {} {};", sample.device, sample.port.value_or(0),
                          kDirections[static_cast<int>(claims.direction)],
                          claims.units.empty() ? 0 : claims.units.front().bits, sample.value);
  }
  return text;
}

TEST(AuditSamples, EachFormatGivesTheSameNumbers) {
  for (
      const char* output :
      {"# HELP ib_tx_bytes 300\nib_tx_bytes{device=\"mlx5_1\",port=\"2\"} "
       "100\nib_bytes{dev=\"mlx5_10/1\",direction=\"rx\"} 2e+02\n",
       R"([{"device": "mlx5_1", "port": 2, "txBytes": 100}, {"device": "mlx5_10", "port": "1", "rx": {"bytes": "200"}}])",
       R"({"mlx5_1": {"ports": {"2": {"bytes_out": 100}}}, "mlx5_10:1": {"bytes_in": 200}})",
       "ib,device=mlx5_1,port=2 up=1i,tx_bytes=100i\r\nib,device=mlx5_10,port=1 rx_bytes=200i\r\n",
       "OK: mlx5_1 mlx5_10 2 ports | 'mlx5_1:2 tx'=100B;;;0 'mlx5_10:1 rx'=200B",
       "device,port,rx bytes,tx bytes\nmlx5_1,2,0,100\nmlx5_10,1,200,0\n",
       "| Device | RX bytes | TX bytes |\n|---|---|---|\n| mlx5_1/2 | 0 | 100 |\n| mlx5_10/1 | 200 "
       "| 0 |\n",
       "mlx5_1/2: 0 bytes received, 100 bytes sent, 5 errors\nmlx5_10/1 rx 200 bytes 7 packets, tx "
       "0 bytes 0 packets\n",
       "IB_MLX5_1_2_SENT_BYTES=100\nIB_MLX5_10_1_RECEIVED_BYTES=200\n",
       "CA 'mlx5_1'\n\tPort 2:\n\t\tBytes sent: 100\nCA 'mlx5_10'\n\tPort 1:\n\t\tBytes received: "
       "200\n",
       "DEVICE PORT TX_BYTES RX_BYTES\nmlx5_1 2 100 0\n\x1b[1mmlx5_10\x1b[0m 1 0 200\n",
       "mlx5_1/2: 100 bytes sent, 0 bytes received\nmlx5_10/1: 0 bytes sent, 200 bytes received\n"})
    EXPECT_EQ(described(output), "mlx5_1/2 sent 8 100;mlx5_10/1 received 8 200;") << output;
}

TEST(AuditSamples, WordsThatCouldMeanSomethingElseClaimNothing) {
  EXPECT_EQ(described("ib0 size in bytes 100"), "mlx5_1/1 - 8 100;");
  EXPECT_EQ(described("mlx5_1 rx+tx bytes 100"), "mlx5_1/0 - 8 100;");
  EXPECT_EQ(described("mlx5_1 tx bytes, in words 100"), "mlx5_1/0 sent 0 100;");
  EXPECT_EQ(described("mlx5_1 rx_bytes=1,234,567"), "mlx5_1/0 received 8 1234567;");
  EXPECT_EQ(described("a: 100\ndevice: mlx5_1\n\na: 200\ndevice: mlx5_10"),
            "/0 - 0 100;/0 - 0 200;");
  EXPECT_EQ(described(R"({"device": "mlx5_1", "unit": "bytes", "speed": 100, "value": 200})"),
            "mlx5_1/0 - 0 100;mlx5_1/0 - 8 200;");
  EXPECT_EQ(described("mlx5_1 to mlx5_10 100"), "/0 - 0 100;");
  EXPECT_EQ(described("mlx5_1 out_of_buffer 100"), "mlx5_1/0 - 0 100;");
}

TEST(AuditSamples, DamagedAndHugeOutputIsReadWithoutHarm) {
  EXPECT_EQ(described(std::string(200'000, '[') + std::string(200'000, ']')), "");
  EXPECT_EQ(described("{\"a\": \xff port\na{} \n-\nport"), "");
}

}  // namespace
}  // namespace hcafs::test
