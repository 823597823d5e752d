#include "fs/root/name_clash.h"

#include "hw/base/log.h"
#include "hw/base/text.h"

namespace hcafs::fs {

void warn_of_name_clash(std::string_view name) {
  log_warning(
      "the simulated interface {0} has the name of a REAL one. Wherever no supervisor answers, a "
      "command such as `ip link set {0} down` hits the real link: give ours another name with the "
      "topology's netdev key",
      as_word(name));
}

}  // namespace hcafs::fs
