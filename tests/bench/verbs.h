#pragma once

namespace hcafs::test {

// Measures the verbs data path: its speed against TCP and against the simulated link, the cost of
// idle contexts, and the cost of many queue pairs.
void bench_verbs();

}  // namespace hcafs::test
