#pragma once

#include <map>
#include <string>
#include <vector>

#include "hw/topology/draft.h"

namespace hcafs::hw {

// The models: those built in, each parsed when first used, and those that a topology defines.
// For one thread at a time.
class Catalogue {
 public:
  // Its `base` must be built in or defined earlier.
  Status define(const Yaml& name, const Yaml& keys);

  [[nodiscard]] std::vector<std::string> names() const;
  // A model as it comes.
  Result<DeviceSpecPtr> model(std::string_view name);
  // An entry of `devices`.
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
