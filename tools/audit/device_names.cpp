#include "tools/audit/device_names.h"

#include <cctype>
#include <nlohmann/json.hpp>

#include "hw/util/text.h"

namespace hcafs::audit {

std::string with_other_hosts(const std::string& status, const std::vector<std::string>& hosts) {
  nlohmann::json host = nlohmann::json::parse(status);
  host["other_hosts"] = hosts;
  return host.dump();
}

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
  if (!host.contains("other_hosts")) return;
  const auto without_domain = [](const std::string& name) {
    return name.substr(0, name.find('.'));
  };
  const std::string own = lower_case(host.value("node", ""));
  own_host_ = {own, without_domain(own)};
  for (const std::string name : host.at("other_hosts")) {
    other_hosts_.insert(name);
    note({name, name});
    if (!own_host_.contains(lower_case(without_domain(name)))) note({without_domain(name), name});
  }
}

void DeviceNames::drop_devices_of_other_hosts(std::string_view lower,
                                              std::vector<Mention>& found) const {
  std::vector<Mention> kept;
  for (auto first = found.begin(); first != found.end();) {
    const std::size_t line_end = lower.find('\n', first->begin);
    const auto last = std::find_if(first, found.end(),
                                   [&](const Mention& each) { return each.begin > line_end; });
    const bool names_other_host =
        std::any_of(first, last, [](const Mention& each) { return each.is_other_host; });
    std::copy_if(first, last, std::back_inserter(kept), [&](const Mention& each) {
      return !names_other_host || each.is_other_host ||
             std::any_of(own_host_.begin(), own_host_.end(), [&](const std::string& own) {
               if (each.begin <= own.size()) return false;
               const std::size_t begin = each.begin - 1 - own.size();
               return lower.substr(begin, own.size()) == own &&
                      (begin == 0 ||
                       std::isalnum(static_cast<unsigned char>(lower[begin - 1])) == 0);
             });
    });
    first = last;
  }
  found = std::move(kept);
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
      Mention mention{begin,
                      end,
                      alias->second.name,
                      alias->second.device,
                      alias->second.port,
                      is_other_host(alias->second.device)};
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
  if (!other_hosts_.empty()) drop_devices_of_other_hosts(lower, found);
  return found;
}

std::map<std::string, std::string> DeviceNames::aliases() const {
  std::map<std::string, std::string> all;
  for (const auto& [key, alias] : aliases_) all.emplace(alias.name, alias.device);
  return all;
}

}  // namespace hcafs::audit
