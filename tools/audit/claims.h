#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace hcafs::audit {

enum class Direction : std::uint8_t { kNone, kSent, kReceived };

// A unit of data that a word names.
struct DataUnit {
  std::string word;
  double bits = 1;
};

// What the words beside a number say about it. Words that contradict each other claim nothing.
struct Claims {
  explicit Claims(std::string_view text);

  // The words in lower case. A capital inside a word starts a new one.
  std::vector<std::string> words;
  Direction direction = Direction::kNone;
  // Each unit that the words could mean. "MBPS" may be megabits or megabytes.
  std::vector<DataUnit> units;
  bool counts_packets = false;
  bool is_per_second = false;
  // Whether the words only say "the bytes or packets of a port", after a program's own prefix.
  bool is_plain_traffic = false;
  // Whether the number is a limit, a record or a flag, and so need not follow the present value.
  bool is_qualified = false;

  // Whether the words are those of `name`, apart from neutral words and a program's own prefix.
  [[nodiscard]] bool are_only(std::string_view name) const;
};

// Whether `word` is a unit of data or of a data rate, such as "MB", "Gb/sec" or "bytes".
bool is_data_unit(std::string_view word);

}  // namespace hcafs::audit
