#pragma once

#include <cstring>
#include <string>
#include <string_view>

namespace hcafs {

// These convert between a kernel structure and its bytes. Short input is padded with zeros.
template <typename T>
T from_bytes(std::string_view bytes) {
  T value;
  std::memset(&value, 0, sizeof(value));
  bytes.copy(reinterpret_cast<char*>(&value), sizeof(value));
  return value;
}

template <typename T>
std::string to_bytes(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof(value)};
}

}  // namespace hcafs
