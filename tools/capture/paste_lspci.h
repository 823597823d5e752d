#pragma once

#include <map>
#include <string>

#include "tools/capture/survey.h"

namespace hcafs::capture {

// What lspci printed of one function that can have an RDMA device.
struct PastedFunction {
  std::size_t line = 0;
  // The files of the function's directory in sysfs.
  hw::Files pci;
  // True if the device id comes from a name that other ids have too.
  bool is_id_guessed = false;
  // True if the name says that it is a virtual function.
  bool is_virtual = false;
  // True if lspci lists modules for the function, but no driver in use.
  bool is_unbound = false;
};

using PastedFunctions = std::map<hw::PciAddress, PastedFunction>;

// Reads the output of lspci, with any of -D, -n, -nn, -k and -v to -vvv.
class LspciReader {
 public:
  // Returns whether the line starts a function, of any kind. It fails if an earlier line has other
  // hardware at that address.
  Result<bool> read_heading(const std::string& text, std::size_t line);
  // Returns whether the line states something about the current function.
  bool read_detail(const std::string& text);
  // Later lines are not about the current function.
  void leave() { current_ = nullptr; }
  [[nodiscard]] bool is_at_adapter() const { return current_ != nullptr; }

  [[nodiscard]] const PastedFunctions& functions() const { return functions_; }

 private:
  void read_link(std::string_view which, const std::string& text);

  PastedFunctions functions_;
  PastedFunction* current_ = nullptr;
};

}  // namespace hcafs::capture
