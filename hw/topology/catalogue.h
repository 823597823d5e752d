#pragma once

#include <map>
#include <string>
#include <vector>

#include "hw/topology/draft.h"

namespace hcafs::hw {

// Holds the built-in models, each parsed on first use, and those that a topology defines. It is not
// thread-safe.
class Catalogue {
 public:
  // Its `base` must be built in or defined earlier.
  Status define(const Yaml& name, const Yaml& keys);

  [[nodiscard]] std::vector<std::string> names() const;
  // Returns a model's spec, with no overrides.
  Result<DeviceSpecPtr> model(std::string_view name);
  // Builds the spec for one entry of a topology's `devices`.
  Result<DeviceSpecPtr> device(const Yaml& keys);

 private:
  struct Model {
    Draft draft;
    YamlPtr keys;
    DeviceSpecPtr finished;
  };

  Result<Model*> find(std::string_view name);
  Result<Model*> add(std::string_view name, const Yaml& keys);

  std::map<std::string, Model> models_;
  std::vector<std::string> defined_;
};

}  // namespace hcafs::hw
