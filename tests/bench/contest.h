#pragma once

#include <functional>
#include <string>
#include <vector>

#include "tests/support/shell.h"

namespace hcafs::test {

// tools/dev/bench builds the static program.
inline constexpr const char* kStaticProgram = HCAFS_SOURCE_DIR "/dist/hcafs";

// One thing to measure. Each call gives a sample.
struct Contender {
  std::string name;
  std::function<double()> measure;
};

// Measures all of them in each round, in another order each time. Prints a table of medians and
// quartiles, and of each median over the first one's.
void contest(const std::string& title, const std::string& unit,
             const std::vector<Contender>& contenders, int round_count);

double milliseconds_for(const std::function<void()>& work);
// Returns the milliseconds that a bash script takes. The shell times the script itself, so that its
// own startup is not counted.
double wall_time(const std::string& script);

}  // namespace hcafs::test
