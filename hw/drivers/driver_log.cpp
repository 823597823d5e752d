#include "hw/drivers/driver_log.h"

namespace hcafs::hw {

Status read_driver_log(DriverLog& log, const Yaml& causes) {
  static constexpr Word<LogCause> kCauses[] = {{"probe", LogCause::kProbe},
                                               {"unbind", LogCause::kUnbind},
                                               {"device_added", LogCause::kDeviceAdded},
                                               {"device_removed", LogCause::kDeviceRemoved},
                                               {"carrier_up", LogCause::kCarrierUp},
                                               {"carrier_down", LogCause::kCarrierDown},
                                               {"port_up", LogCause::kPortUp},
                                               {"port_down", LogCause::kPortDown},
                                               {"module_in", LogCause::kModuleIn},
                                               {"module_out", LogCause::kModuleOut},
                                               {"module_hot", LogCause::kModuleHot},
                                               {"overheated", LogCause::kOverheated},
                                               {"reset_began", LogCause::kResetBegan},
                                               {"reset_done", LogCause::kResetDone},
                                               {"reset_failed", LogCause::kResetFailed},
                                               {"recovery_began", LogCause::kRecoveryBegan},
                                               {"recovery_done", LogCause::kRecoveryDone},
                                               {"crash", LogCause::kCrash},
                                               {"query_failed", LogCause::kQueryFailed},
                                               {"query_timed_out", LogCause::kQueryTimedOut},
                                               {"vfs_enabled", LogCause::kVfsEnabled},
                                               {"vfs_disabled", LogCause::kVfsDisabled}};
  for (const auto& [cause, lines] : causes.members) {
    for (const YamlPtr& line : lines->items) {
      for (const auto& [level, text] : line->members) {
        const LogCause known = TRY(cause->word(kCauses, "cause"));
        log[known].push_back({TRY(level->word(kLogLevels, "level")), text->text});
      }
    }
  }
  return {};
}

}  // namespace hcafs::hw
