#include "fs/sysfs/sensor_files.h"

#include "fs/sysfs/formats.h"
#include "fs/vfs/builders.h"
#include "hw/drivers/kernel_module.h"
#include "hw/host/transceiver.h"

namespace hcafs::fs {
namespace {

using hw::SensorsPtr;

// The firmware reads the sensors.
TextResult millidegrees(const SensorsPtr& sensors, int celsius) {
  if (sensors->adapter->resets().has_crashed()) return failure(EIO, "the firmware has crashed");
  return line("{}", celsius * 1000);
}

TextResult show_temperature(const SensorsPtr& sensors) {
  return millidegrees(sensors, sensors->adapter->function()->card().temperature);
}

template <int kCelsius>
TextResult show_threshold(const SensorsPtr& sensors) {
  return millidegrees(sensors, kCelsius);
}

template <int kCelsius>
TextResult show_alarm(const SensorsPtr& sensors) {
  TRY(show_temperature(sensors));
  return line("{:d}", sensors->adapter->function()->card().temperature >= kCelsius);
}

bool has_alarms(const SensorsPtr& sensors) {
  return hw::kernel_module(sensors->adapter->function()->spec().driver).temperature_alarms;
}

TextResult show_module_temperature(const SensorsPtr& sensors) {
  return millidegrees(sensors, module_temperature(*sensors->adapter->ports().front()).value_or(0));
}

Status reset_history(const SensorsPtr& sensors, std::string_view /*text*/) {
  sensors->adapter->function()->reset_temperature_history();
  return {};
}

constexpr Row<SensorsPtr> kChipRows[] = {
    {.name = "name",
     .show = [](const SensorsPtr& sensors) { return line("{}", sensors->adapter->spec().hwmon); }},
    {.name = "temp1_input", .show = show_temperature},
    {.name = "temp1_crit", .show = show_threshold<hw::kCriticalTemperature>},
};

constexpr Row<SensorsPtr> kMlx5SensorRows[] = {
    {.name = "temp1_label", .text = "asic\n"},
    {.name = "temp1_highest",
     .show =
         [](const SensorsPtr& sensors) {
           return millidegrees(sensors, sensors->adapter->function()->card().highest_temperature);
         }},
    {.name = "temp1_reset_history", .mode = 0200, .store = reset_history},
    {.name = "temp2_label", .text = "Module0\n"},
    {.name = "temp2_input", .show = show_module_temperature},
    {.name = "temp2_crit", .show = show_threshold<hw::kModuleAlarmTemperature>},
    {.name = "temp2_highest",
     .show =
         [](const SensorsPtr& sensors) {
           return millidegrees(sensors,
                               sensors->adapter->ports().front()->highest_module_temperature());
         }},
    {.name = "temp2_reset_history",
     .mode = 0200,
     .store =
         [](const SensorsPtr& sensors, std::string_view) {
           sensors->adapter->ports().front()->reset_module_history();
           return Status();
         }},
};

// As ice and bnxt_en have them.
constexpr Row<SensorsPtr> kThresholdRows[] = {
    {.name = "temp1_max", .show = show_threshold<hw::kCriticalTemperature - 10>},
    {.name = "temp1_emergency", .show = show_threshold<hw::kCriticalTemperature + 10>},
    {.name = "temp1_max_alarm",
     .show = show_alarm<hw::kCriticalTemperature - 10>,
     .present = has_alarms},
    {.name = "temp1_crit_alarm",
     .show = show_alarm<hw::kCriticalTemperature>,
     .present = has_alarms},
    {.name = "temp1_emergency_alarm",
     .show = show_alarm<hw::kCriticalTemperature + 10>,
     .present = has_alarms},
};

}  // namespace

Kobject kobject_of(const hw::Sensors& sensors) {
  return class_device(sensors.adapter->host(), sensors.adapter.get(), "hwmon", sensors.name(),
                      [] { return TextResult(""); });
}

DirectoryPtr sensor_directory(const hw::SensorsPtr& sensors) {
  return fixed(merged({table(kChipRows, sensors),
                       sensors->adapter->spec().hwmon == "mlx5" ? table(kMlx5SensorRows, sensors)
                                                                : table(kThresholdRows, sensors),
                       kobject_files(kobject_of(*sensors))}));
}

}  // namespace hcafs::fs
