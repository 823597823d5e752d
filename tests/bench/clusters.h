#pragma once

namespace hcafs::test {

// Measures the start of a large cluster, and the memory of hosts that share one daemon.
void bench_clusters();

}  // namespace hcafs::test
