// Prints the GIDs of each device as ibv_query_gid_table gives them, and how libibverbs answers
// requests for what is not there.

#include <arpa/inet.h>
#include <fmt/format.h>
#include <infiniband/verbs.h>

#include <array>
#include <cstring>
#include <string>

namespace {

std::string describe(const ibv_gid_entry& entry) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  inet_ntop(AF_INET6, entry.gid.raw, text.data(), text.size());
  return fmt::format("{}/{} {} type={} ifindex={}", entry.port_num, entry.gid_index, text.data(),
                     entry.gid_type, entry.ndev_ifindex);
}

std::string outcome(ssize_t code) {
  return code == 0 ? "ok" : strerrorname_np(static_cast<int>(code));
}

void print_gids(ibv_context* context) {
  std::array<ibv_gid_entry, 64> table{};
  const ssize_t count = ibv_query_gid_table(context, table.data(), table.size(), 0);
  if (count < 0) fmt::print("table {}\n", outcome(-count));
  ibv_gid_entry one{};
  for (ssize_t at = 0; at < count; ++at) {
    const ibv_gid_entry& entry = table.at(static_cast<std::size_t>(at));
    const bool agrees = ibv_query_gid_ex(context, entry.port_num, entry.gid_index, &one, 0) == 0 &&
                        describe(one) == describe(entry);
    fmt::print("{}{}\n", describe(entry), agrees ? "" : " differs");
  }
  fmt::print("slot 7 {}, ", outcome(ibv_query_gid_ex(context, 1, 7, &one, 0)));
  fmt::print("slot 9999 {}, ", outcome(ibv_query_gid_ex(context, 1, 9999, &one, 0)));
  fmt::print("port 9 {}, ", outcome(ibv_query_gid_ex(context, 9, 0, &one, 0)));
  const ssize_t cramped = ibv_query_gid_table(context, table.data(), 1, 0);
  fmt::print("room for one {}\n", outcome(cramped < 0 ? -cramped : 0));
}

}  // namespace

int main() {
  ibv_device** devices = ibv_get_device_list(nullptr);
  if (devices == nullptr) return 1;
  for (ibv_device** device = devices; *device != nullptr; ++device) {
    ibv_context* context = ibv_open_device(*device);
    if (context == nullptr) return 1;
    print_gids(context);
    ibv_close_device(context);
  }
  ibv_free_device_list(devices);
  return 0;
}
