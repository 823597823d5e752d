#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "hw/util/text.h"

namespace hcafs {

// A big-endian bit field. Offset 0 is the top bit of the first byte.
struct Field {
  std::string_view name;
  std::uint16_t offset = 0;
  // A field wider than 64 bits must consist of whole bytes.
  std::uint16_t width = 0;
  std::span<const Word<std::uint32_t>> meanings;
  bool is_text = false;

  [[nodiscard]] std::uint64_t read(std::string_view bytes) const;
  [[nodiscard]] std::string_view bytes_in(std::string_view bytes) const {
    return bytes.substr(offset / 8, width / 8);
  }
  // The field's bits must be zero beforehand. A value that does not fit loses its high bits.
  void write(char* bytes, std::uint64_t value) const;
};

// Looks up a field of `kFields` at compile time, so a wrong name does not compile.
template <const auto& kFields>
struct FieldOf {
  consteval FieldOf(const char* name) {
    while (kFields[index].name != name) ++index;
  }
  const Field* operator->() const { return &kFields[index]; }

  std::size_t index = 0;
};

// Writes one table's fields into zeroed memory, which must outlive the encoder.
template <const auto& kFields>
class Encoder {
 public:
  explicit Encoder(char* bytes) : bytes_(bytes) {}

  template <typename T>
  Encoder& set(FieldOf<kFields> field, T value) {
    field->write(bytes_, static_cast<std::uint64_t>(value));
    return *this;
  }
  Encoder& set_bytes(FieldOf<kFields> field, std::string_view bytes) {
    bytes.copy(bytes_ + field->offset / 8, field->width / 8);
    return *this;
  }

 private:
  char* bytes_;
};

}  // namespace hcafs
