#pragma once

namespace hcafs::test {

// Debian's tools on our fabric, and on the same one in ibsim with opensm.
void bench_fabrics();

}  // namespace hcafs::test
