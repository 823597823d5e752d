#include "fs/root/name_clash.h"

#include "hw/util/log.h"
#include "hw/util/text.h"

namespace hcafs::fs {

void warn_of_name_clash(std::string_view name) {
  log_warning(
      "the simulated interface {} has the name of a REAL one, which is hidden. Only a supervisor "
      "keeps commands for that name away from the real link. To avoid the clash, use --network own "
      "or the topology's netdev key",
      as_word(name));
}

}  // namespace hcafs::fs
