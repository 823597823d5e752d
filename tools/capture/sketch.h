#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "fs/root/simulation.h"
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

  // Applies the changes that keep the topology valid. A real host can have what a topology cannot,
  // such as two ports with one netdev.
  // Returns the simulation of the new topology, or null if no change was applied.
  std::unique_ptr<fs::Simulation> apply(std::span<const Change> changes, const Refused& refused);
  [[nodiscard]] const Keys& keys() const { return keys_; }
  [[nodiscard]] std::string text() const { return to_yaml(keys_); }
  // Returns the same topology with identical ports and devices folded into a `count`. `usual_ports`
  // has the default number of ports of each device's model.
  [[nodiscard]] std::string short_text(const std::vector<std::size_t>& usual_ports) const;

 private:
  Keys keys_;
};

}  // namespace hcafs::capture
