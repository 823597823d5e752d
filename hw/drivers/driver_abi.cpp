#include "hw/drivers/driver_abi.h"

#include <rdma/ib_user_verbs.h>

#include "hw/drivers/driver_file.h"

namespace hcafs::hw {
namespace {

constexpr Key<DeviceLimits> kLimitKeys[] = {
    {"mr_size", number_key<&DeviceLimits::mr_size>},
    {"page_sizes", number_key<&DeviceLimits::page_sizes>},
    {"qp", number_key<&DeviceLimits::qp>},
    {"qp_wr", number_key<&DeviceLimits::qp_wr>},
    {"sge", number_key<&DeviceLimits::sge>},
    {"sge_rd", number_key<&DeviceLimits::sge_rd>},
    {"cq", number_key<&DeviceLimits::cq>},
    {"cqe", number_key<&DeviceLimits::cqe>},
    {"mr", number_key<&DeviceLimits::mr>},
    {"pd", number_key<&DeviceLimits::pd>},
    {"qp_rd_atom", number_key<&DeviceLimits::qp_rd_atom>},
    {"res_rd_atom", number_key<&DeviceLimits::res_rd_atom>},
    {"qp_init_rd_atom", number_key<&DeviceLimits::qp_init_rd_atom>},
    {"atomic_cap", number_key<&DeviceLimits::atomic_cap>},
    {"mw", number_key<&DeviceLimits::mw>},
    {"mcast_grp", number_key<&DeviceLimits::mcast_grp>},
    {"mcast_qp_attach", number_key<&DeviceLimits::mcast_qp_attach>},
    {"ah", number_key<&DeviceLimits::ah>},
    {"srq", number_key<&DeviceLimits::srq>},
    {"srq_wr", number_key<&DeviceLimits::srq_wr>},
    {"srq_sge", number_key<&DeviceLimits::srq_sge>},
    {"pkeys", number_key<&DeviceLimits::pkeys>},
    {"ack_delay", number_key<&DeviceLimits::ack_delay>},
    {"message_size", number_key<&DeviceLimits::message_size>},
};

Status read_shifts(DriverAbi& abi, const Yaml& list) {
  for (std::size_t at = 0; at < list.items.size(); ++at) {
    int& shift = abi.fw_ver_shifts.at(at) = -1;
    if (list.items[at]->kind != Yaml::Kind::kNull) TRY(list.items[at]->read_number(shift, 0, 63));
  }
  return {};
}

constexpr Key<DriverAbi> kAbiKeys[] = {
    {"module", text_key<&DriverAbi::module>},
    {"pci_driver", text_key<&DriverAbi::pci_driver>},
    {"protocol", text_key<&DriverAbi::protocol>},
    {"context", text_key<&DriverAbi::context>},
    {"driver_id", number_key<&DriverAbi::driver_id>},
    {"fw_ver_bits", number_key<&DriverAbi::fw_ver_bits>},
    {"flags", number_key<&DriverAbi::flags>},
    {"infiniband_flags", number_key<&DriverAbi::infiniband_flags>},
    {"vendor_id", number_key<&DriverAbi::vendor_id>},
    {"header_bytes", number_key<&DriverAbi::header_bytes>},
    {"virtual_lanes", number_key<&DriverAbi::virtual_lanes>},
    {"has_data_path", flag_key<&DriverAbi::has_data_path>},
    {"needs_pd", flag_key<&DriverAbi::needs_pd>},
    {"hw_ver_is_subsystem", flag_key<&DriverAbi::hw_ver_is_subsystem>},
    {"reports_ip_gids", flag_key<&DriverAbi::reports_ip_gids>},
    {"ends_contexts", flag_key<&DriverAbi::ends_contexts>},
    {"adaptive_moderation", flag_key<&DriverAbi::adaptive_moderation>},
    {"fw_ver_shifts", read_shifts},
    {"limits",
     [](DriverAbi& abi, const Yaml& map) { return read_keys(abi.limits, map, kLimitKeys); }},
    {"optional_counters",
     [](DriverAbi& abi, const Yaml& map) {
       for (const auto& [name, source] : map.members)
         abi.optional_counters.push_back({name->text, source->text});
       return map.expect(Yaml::Kind::kMap);
     }},
    {"log", [](DriverAbi& abi, const Yaml& map) { return read_driver_log(abi.log, map); }},
};

constexpr std::string_view kRdmaFolder = "drivers/rdma";

}  // namespace

std::uint64_t DriverAbi::packed_fw_ver(const std::string& fw_ver) const {
  const std::vector<std::string> parts = split(fw_ver, '.');
  std::uint64_t packed = 0;
  for (std::size_t at = 0; at < std::min(parts.size(), fw_ver_shifts.size()); ++at) {
    const std::uint64_t part = parse_digits(parts[at]).value_or(0) % (1ULL << fw_ver_bits);
    if (fw_ver_shifts[at] >= 0) packed |= part << fw_ver_shifts[at];
  }
  return packed;
}

std::uint64_t DriverAbi::capabilities(const DeviceSpec& spec) const {
  constexpr std::uint64_t kCommon =
      IB_UVERBS_DEVICE_PORT_ACTIVE_EVENT | IB_UVERBS_DEVICE_SYS_IMAGE_GUID |
      IB_UVERBS_DEVICE_RC_RNR_NAK_GEN | IB_UVERBS_DEVICE_MEM_MGT_EXTENSIONS;
  constexpr std::uint64_t kOfInfiniBand =
      IB_UVERBS_DEVICE_BAD_PKEY_CNTR | IB_UVERBS_DEVICE_BAD_QKEY_CNTR |
      IB_UVERBS_DEVICE_AUTO_PATH_MIG | IB_UVERBS_DEVICE_CHANGE_PHY_PORT;
  const Transport transport = spec.transport(spec.first_port());
  if (transport == Transport::kInfiniBand)
    return infiniband_flags.value_or(flags.value_or(kCommon | kOfInfiniBand));
  return flags.value_or(transport == Transport::kOther ? 0 : kCommon);
}

const DriverAbi& driver_abi(std::string_view name) {
  return driver_file(kRdmaFolder, name, kAbiKeys);
}

const DriverAbi& driver_abi(const DeviceSpec& spec) {
  const DriverAbi& named = driver_abi(spec.driver);
  if (named.driver_id != 0 || !spec.pci) return named;
  for (const BuiltIn& file : built_ins(kRdmaFolder)) {
    if (driver_abi(file.name).pci_driver == spec.pci->driver) return driver_abi(file.name);
  }
  return named;
}

}  // namespace hcafs::hw
