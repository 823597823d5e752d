#include "tools/audit/device_names.h"

#include <cctype>
#include <nlohmann/json.hpp>

#include "hw/util/text.h"

namespace hcafs::audit {

void DeviceNames::add(const std::string& status) {
  const auto note = [&](Alias alias) {
    longest_ = std::max(longest_, alias.name.size());
    std::string key = lower_case(alias.name);
    aliases_.emplace(std::move(key), std::move(alias));
  };
  const nlohmann::json host = nlohmann::json::parse(status);
  for (const nlohmann::json& device : host.at("devices")) {
    const std::string name = device.at("name");
    note({name, name});
    for (const nlohmann::json& port : device.at("ports")) {
      const std::uint32_t number = port.at("port");
      ports_[name].insert(number);
      if (port.at("netdev").is_string()) note({port.at("netdev"), name, number});
    }
  }
}

std::vector<DeviceNames::Mention> DeviceNames::find_in(std::string_view text) const {
  const std::string lower = lower_case(text);
  const auto is_word = [&](std::size_t at) {
    return at < lower.size() && std::isalnum(static_cast<unsigned char>(lower[at])) != 0;
  };
  std::vector<Mention> found;
  for (std::size_t begin = 0; begin < lower.size(); ++begin) {
    if (!is_word(begin) || (begin > 0 && is_word(begin - 1))) continue;
    for (std::size_t end = std::min(lower.size(), begin + longest_); end > begin; --end) {
      const auto alias = is_word(end)
                             ? aliases_.end()
                             : aliases_.find(std::string_view(lower).substr(begin, end - begin));
      if (alias == aliases_.end()) continue;
      Mention mention{begin, end, alias->second.name, alias->second.device, alias->second.port};
      std::size_t after = end + 1;
      while (is_word(after)) ++after;
      const auto port =
          end < lower.size() && std::string_view("/:-_.").find(lower[end]) != std::string_view::npos
              ? parse_index(lower.substr(end + 1, after - end - 1))
              : std::nullopt;
      if (!mention.port && port && ports_.contains(mention.device) &&
          ports_.at(mention.device).contains(*port)) {
        mention.port = port;
        mention.end = after;
      }
      begin = found.emplace_back(std::move(mention)).end - 1;
      break;
    }
  }
  return found;
}

std::map<std::string, std::string> DeviceNames::aliases() const {
  std::map<std::string, std::string> all;
  for (const auto& [key, alias] : aliases_) all.emplace(alias.name, alias.device);
  return all;
}

}  // namespace hcafs::audit
