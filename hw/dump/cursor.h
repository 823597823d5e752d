#pragma once

#include <unistd.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "hw/dump/engine.h"
#include "hw/sim/query_fault.h"

namespace hcafs::hw {

// The driver's side of one dump, with its life cycle: create, next until nothing more follows, and
// destroy, which is allowed at any point. Each cursor holds all of its own state.
class DumpCursor {
 public:
  struct Chunk {
    // The bytes stay valid until the next call.
    std::string_view bytes;
    bool more = false;
  };

  // `fw_ver` is as sysfs shows it.
  static Result<DumpCursor> create(ResourcesPtr resources, const DumpKey& key,
                                   std::string_view fw_ver);

  // Fills one page. After an error, every call fails the same way. It parks while the verbs engine
  // copies a program's ring.
  Result<Chunk> next();
  void hide_program_rings() { engine_.hide_program_rings(); }
  // An errno fails the next register access. `partial` drops its reply, which the cursor detects by
  // the sequence number.
  void inject_fault(const QueryFault& fault);

 private:
  DumpCursor(DumpEngine engine, std::size_t page_size)
      : engine_(std::move(engine)), page_(page_size, '\0') {}

  DumpEngine engine_;
  std::string page_;
  std::uint8_t seq_num_ = 0;
  Status health_;
};

}  // namespace hcafs::hw
