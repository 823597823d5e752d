#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "tools/capture/keys.h"
#include "tools/capture/survey.h"

namespace hcafs::capture {

// The built-in models, against which a capture matches devices.
class KnownModels {
 public:
  static const KnownModels& built_in();

  // Whether a function with these `vendor`, `device` and `class` files could have an RDMA device.
  [[nodiscard]] bool is_adapter(const hw::Files& pci) const;
  [[nodiscard]] const hw::DeviceSpec& spec_of(const Keys& device) const;

  // Whether some model has this node_desc by default.
  [[nodiscard]] bool has_description(std::string_view text) const;

  // Returns a device's initial keys: the closest model, and the keys that set its role, its
  // protocol and its link layers.
  [[nodiscard]] Keys start_for(const SurveyedDevice& device) const;
  // Finds a counter of that name in any model, or returns null.
  [[nodiscard]] const hw::CounterSpec* counter_like(std::string name) const;

 private:
  struct Model {
    hw::DeviceSpecPtr spec;
    Keys keys;
    std::set<std::string> traits;
  };

  static Result<KnownModels> load();
  static int similarity(const Model& model, const Keys& keys, const std::set<std::string>& traits);
  [[nodiscard]] const Model& nearest_to(const SurveyedDevice& device) const;

  // The first model is the fallback for unknown drivers.
  std::vector<Model> models_;
  std::map<std::string, hw::CounterSpec> counters_;
};

}  // namespace hcafs::capture
