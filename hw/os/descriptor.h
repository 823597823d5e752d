#pragma once

#include <unistd.h>

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "hw/util/result.h"

namespace hcafs {

// Owns a file descriptor of the real machine.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() { close(); }

  // Calls open(2), always with O_CLOEXEC.
  static Result<Descriptor> open(const std::string& path, int flags, mode_t mode = 0666);

  // Opens `path` for reading; "-" is standard input.
  static Result<Descriptor> open_input(const std::string& path);

  explicit operator bool() const { return number_ >= 0; }
  [[nodiscard]] int get() const { return number_; }
  void close() {
    if (number_ >= 0) ::close(std::exchange(number_, -1));
  }

  // Reads to the end; EFBIG past `limit` bytes.
  [[nodiscard]] Result<std::string> read_all(std::size_t limit = std::string::npos) const;
  Status write_all(std::string_view bytes) const;

 private:
  int number_ = -1;
};

// Creates a pair of connected Unix sockets of type SOCK_SEQPACKET.
Result<std::pair<Descriptor, Descriptor>> connected_pair();
Result<std::string> read_file(const std::string& path, std::size_t limit = std::string::npos);
// Returns the target of a link, or an empty string if the path is no link.
std::string real_link_at(const std::string& path);

// The names in a directory, sorted.
Result<std::vector<std::string>> list_directory(const std::string& path);
// Like list_directory, but returns no names if the directory cannot be listed.
std::vector<std::string> names_in(const std::string& directory);

}  // namespace hcafs
