#include "hw/topology/catalogue.h"

#include "hw/data/built_in.h"

namespace hcafs::hw {
namespace {

Status refuse_keys(const Yaml& keys, std::initializer_list<std::string_view> barred,
                   std::string_view hint) {
  TRY(keys.expect(Yaml::Kind::kMap));
  for (const std::string_view key : barred) {
    if (const YamlPtr value = keys.find(key))
      return value->located(invalid("{} does not belong here: {}", key, hint));
  }
  return {};
}

}  // namespace

Result<Catalogue::Model*> Catalogue::add(std::string_view name, const Yaml& keys) {
  TRY(refuse_keys(keys, {"model", "count"},
                  "use base to extend another model, and put count in an entry of devices"));
  Draft draft;
  if (const YamlPtr base = keys.find("base"))
    draft = TRY(base->parsed([&](std::string_view other) { return find(other); }))->draft;
  draft.spec.model = name;
  TRY(draft.read(keys));
  return &(models_[lower_case(name)] = {std::move(draft), keys.shared_from_this(), nullptr});
}

Result<Catalogue::Model*> Catalogue::find(std::string_view name) {
  if (const auto found = models_.find(lower_case(name)); found != models_.end())
    return &found->second;
  const BuiltIn* file = find_built_in("models", name);
  if (file == nullptr) file = find_built_in("drivers", name);
  if (file == nullptr) return unknown("model", name, names(), ENOENT);
  const YamlPtr keys =
      TRY(parse_yaml({fmt::format("model {}", file->name), std::string(file->text)}));
  return add(file->name, *keys);
}

Status Catalogue::define(const Yaml& name, const Yaml& keys) {
  constexpr std::size_t kMaxModels = 256;
  TRY(check_device_name(name.text).at(name.origin()));
  if (models_.contains(lower_case(name.text)) && find_built_in("models", name.text) == nullptr &&
      find_built_in("drivers", name.text) == nullptr) {
    return name.located(invalid("duplicate model {}", quoted_excerpt(name.text)));
  }
  if (defined_.size() == kMaxModels)
    return name.located(invalid("more than the limit of {} models", kMaxModels));
  // It may take a built-in model's name, so that a model added in a later release breaks no file.
  TRY(add(name.text, keys));
  defined_.push_back(name.text);
  TRY(model(name.text));
  return {};
}

std::vector<std::string> Catalogue::names() const {
  std::vector<std::string> all = built_in_names("models");
  all.insert(all.end(), defined_.begin(), defined_.end());
  return all;
}

Result<DeviceSpecPtr> Catalogue::model(std::string_view name) {
  Model* found = TRY(find(name));
  if (!found->finished) found->finished = TRY(found->draft.finish(*found->keys));
  return found->finished;
}

Result<DeviceSpecPtr> Catalogue::device(const Yaml& keys) {
  if (keys.kind == Yaml::Kind::kScalar)
    return keys.parsed([&](std::string_view name) { return model(name); });
  TRY(refuse_keys(keys, {"base"}, "use the key model to name a device's model"));
  const YamlPtr name = keys.find("model");
  Draft draft = name ? TRY(name->parsed([&](std::string_view given) { return find(given); }))->draft
                     : Draft();
  TRY(draft.read(keys));
  draft.spec.has_own_node_desc = keys.find("node_desc") != nullptr;
  if (!name) return keys.located(invalid("a device needs a model: hcafs list names them"));
  return draft.finish(keys);
}

}  // namespace hcafs::hw
