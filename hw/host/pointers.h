#pragma once

#include <memory>

namespace hcafs::hw {

class Adapter;
class Device;
class Host;
class Netdev;
class PciFunction;
class Port;
class Sensors;

using AdapterPtr = std::shared_ptr<Adapter>;
using DevicePtr = std::shared_ptr<Device>;
using NetdevPtr = std::shared_ptr<Netdev>;
using PciFunctionPtr = std::shared_ptr<PciFunction>;
using SensorsPtr = std::shared_ptr<Sensors>;

}  // namespace hcafs::hw
