#pragma once

#include <cstdint>

#include "hw/util/text.h"

namespace hcafs::fs {

// Which network namespace a program seems to be in. Outside the initial one, Linux shows an RDMA
// device through a compat device with no counters (add_one_compat_dev), and none of its netdevs.
enum class NetworkView : std::uint8_t { kHost, kContainer };

inline constexpr Word<NetworkView> kNetworkViews[] = {{"host", NetworkView::kHost},
                                                      {"container", NetworkView::kContainer}};

}  // namespace hcafs::fs
