#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "tools/capture/keys.h"
#include "tools/capture/survey.h"

namespace hcafs::capture {

// The built-in models, as a capture draws on them.
class KnownModels {
 public:
  static Result<KnownModels> load();

  // The keys that come before all others: the nearest model, and what it needs to take the
  // device's protocol and link layers.
  [[nodiscard]] Keys start_for(const SurveyedDevice& device) const;
  // What a counter of that name counts in some model; null if in none.
  [[nodiscard]] const hw::CounterSpec* counter_like(std::string name) const;

 private:
  struct Model {
    hw::DeviceSpecPtr spec;
    Keys keys;
    std::set<std::string> traits;
  };

  static int likeness(const Model& model, const Keys& keys, const std::set<std::string>& traits);

  // The first is for drivers that have none of their own.
  std::vector<Model> models_;
  std::map<std::string, hw::CounterSpec> counters_;
};

}  // namespace hcafs::capture
