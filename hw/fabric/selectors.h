#pragma once

#include <cstdint>
#include <optional>
#include <span>

namespace hcafs::hw {

// A record of the subnet administrator has one byte each for its MTU, rate and packet lifetime.
// The top two bits are a selector, and the other six are the code of the value.

constexpr unsigned kExactly = 0x80;

// The codes of each quantity, from the least value to the greatest.
std::span<const std::uint8_t> mtu_codes();
std::span<const std::uint8_t> rate_codes();
std::span<const std::uint8_t> lifetime_codes();

// enum ib_rate: the fastest rate that is no faster than the link.
unsigned rate_code(std::uint64_t bits_per_second);

// The code that a path gets, if it allows values up to `best` and the query has the byte `asked`.
// As OpenSM does, this lowers the value where that satisfies the selector. It returns nullopt if
// nothing does.
std::optional<unsigned> select_code(std::span<const std::uint8_t> codes, unsigned best,
                                    std::uint64_t asked);

}  // namespace hcafs::hw
