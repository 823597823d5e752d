#pragma once

#include <string_view>

namespace hcafs::test {

// Each input is a series of commands. A command is a byte with its number, a byte with its length,
// and that many bytes. The commands of verbs have a second length and more bytes, for the driver.
void fuzz_verbs_objects(std::string_view bytes);
void fuzz_rdma_cm(std::string_view bytes);
// The first byte chooses the kind of queue pair. The rest is the memory that holds the rings.
void fuzz_wqes(std::string_view bytes);

}  // namespace hcafs::test
