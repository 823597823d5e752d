#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "hw/base/result.h"
#include "tools/capture/keys.h"

namespace hcafs::capture {

// A topology that is built up key by key, and is valid after each step.
class Sketch {
 public:
  struct Change {
    // Such as /devices/0/ports/1/lid. Every device lists each of its ports.
    Keys::json_pointer where;
    Keys value;
  };
  using Refused = std::function<void(const Change&, const Error&)>;

  explicit Sketch(Keys topology) : keys_(std::move(topology)) {}

  // Makes those of the changes that leave it valid. A real host can have what a topology cannot,
  // such as two devices on one PCI function.
  void apply(std::span<const Change> changes, const Refused& refused);
  [[nodiscard]] std::string text() const { return to_yaml(keys_); }
  // The same host in fewer words: like ports and devices are counted. `usual_ports` has each
  // device's number of ports as its model would have it.
  [[nodiscard]] std::string short_text(const std::vector<std::size_t>& usual_ports) const;

 private:
  Keys keys_;
};

}  // namespace hcafs::capture
