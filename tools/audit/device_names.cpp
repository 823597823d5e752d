#include "tools/audit/device_names.h"

#include <cctype>
#include <nlohmann/json.hpp>

#include "hw/util/text.h"

namespace hcafs::audit {
namespace {

bool is_word_at(std::string_view text, std::size_t at) {
  return at < text.size() && std::isalnum(static_cast<unsigned char>(text[at])) != 0;
}

// Reads the label of the value that starts at `at`: key=value, key="value" or "key": "value".
HostLabel label_before(std::string_view lower, std::size_t at) {
  const auto skip = [&](std::string_view letters) {
    while (at > 0 && letters.find(lower[at - 1]) != std::string_view::npos) --at;
  };
  skip("\"' ");
  if (at == 0 || (lower[at - 1] != '=' && lower[at - 1] != ':')) return HostLabel::kUnknown;
  --at;
  skip("\"' ");
  const std::size_t end = at;
  skip("abcdefghijklmnopqrstuvwxyz0123456789_");
  return kind_of_label(lower.substr(at, end - at));
}

}  // namespace

HostLabel kind_of_label(std::string_view key) {
  constexpr std::string_view kPlaces[] = {"host",     "hostname",  "host_name", "node",
                                          "nodename", "node_name", "instance"};
  constexpr std::string_view kReferences[] = {"sm",       "manager",   "master",  "peer",
                                              "neighbor", "neighbour", "gateway", "via"};
  const std::string lower = lower_case(key);
  if (is_one_of(kPlaces, lower)) return HostLabel::kPlace;
  for (const std::string& word : split(lower, '_')) {
    if (is_one_of(kReferences, word)) return HostLabel::kReference;
  }
  return HostLabel::kUnknown;
}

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

std::vector<std::size_t> DeviceNames::find_own_host(std::string_view lower, std::size_t begin,
                                                    std::size_t end) const {
  lower = lower.substr(0, end);
  std::vector<std::size_t> found;
  for (const std::string& own : own_host_) {
    if (own.empty()) continue;
    for (std::size_t at = lower.find(own, begin); at != std::string_view::npos;
         at = lower.find(own, at + 1)) {
      if ((at == 0 || !is_word_at(lower, at - 1)) && !is_word_at(lower, at + own.size()))
        found.push_back(at);
    }
  }
  return found;
}

bool DeviceNames::names_own_host(std::string_view line) const {
  const std::string lower = lower_case(line);
  const std::vector<std::size_t> found = find_own_host(lower, 0, lower.size());
  return std::any_of(found.begin(), found.end(), [&](std::size_t at) {
    return label_before(lower, at) != HostLabel::kReference;
  });
}

bool DeviceNames::follows_own_host(std::string_view lower, const Mention& device) const {
  return std::any_of(own_host_.begin(), own_host_.end(), [&](const std::string& own) {
    if (device.begin <= own.size()) return false;
    const std::size_t begin = device.begin - 1 - own.size();
    return lower.substr(begin, own.size()) == own && (begin == 0 || !is_word_at(lower, begin - 1));
  });
}

void DeviceNames::drop_devices_of_other_hosts(std::string_view lower,
                                              std::vector<Mention>& line) const {
  std::set<HostLabel> labels;
  std::set<std::size_t> host_ends;
  for (const Mention& each : line) {
    if (!each.is_other_host) continue;
    labels.insert(label_before(lower, each.begin));
    host_ends.insert(each.end);
  }
  if (labels.empty()) return;
  const std::vector<std::size_t> own = find_own_host(
      lower, lower.rfind('\n', line.front().begin) + 1, lower.find('\n', line.front().begin));
  const bool is_labelled_own = std::any_of(own.begin(), own.end(), [&](std::size_t at) {
    return label_before(lower, at) == HostLabel::kPlace;
  });
  // In instance="mgmt",node="gpu01", the own host is only where the program runs.
  const bool is_own_line = !labels.contains(HostLabel::kPlace) &&
                           (is_labelled_own || !labels.contains(HostLabel::kUnknown));
  std::erase_if(line, [&](const Mention& each) {
    if (each.is_other_host || follows_own_host(lower, each)) return false;
    // Even such a line may name the peer's device, as in peer="gpu01 mlx5_0" or peer_device=mlx5_0.
    return !is_own_line || host_ends.contains(each.begin - 1) ||
           label_before(lower, each.begin) == HostLabel::kReference;
  });
  const bool has_own_device = std::any_of(line.begin(), line.end(),
                                          [](const Mention& each) { return !each.is_other_host; });
  for (Mention& each : line) each.is_aside = each.is_other_host && is_own_line && has_own_device;
}

std::vector<DeviceNames::Mention> DeviceNames::find_in(std::string_view text) const {
  const std::string lower = lower_case(text);
  std::vector<Mention> found = find_on_any_host(lower);
  if (other_hosts_.empty()) return found;
  std::vector<Mention> kept;
  for (auto first = found.begin(); first != found.end();) {
    const std::size_t line_end = lower.find('\n', first->begin);
    const auto last = std::find_if(first, found.end(),
                                   [&](const Mention& each) { return each.begin > line_end; });
    std::vector<Mention> line(first, last);
    drop_devices_of_other_hosts(lower, line);
    kept.insert(kept.end(), line.begin(), line.end());
    first = last;
  }
  return kept;
}

bool DeviceNames::drops_device_in(std::string_view text) const {
  return !other_hosts_.empty() && find_in(text).size() < find_on_any_host(lower_case(text)).size();
}

std::vector<DeviceNames::Mention> DeviceNames::find_on_any_host(const std::string& lower) const {
  const auto is_word = [&](std::size_t at) { return is_word_at(lower, at); };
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
  return found;
}

std::map<std::string, std::string> DeviceNames::aliases() const {
  std::map<std::string, std::string> all;
  for (const auto& [key, alias] : aliases_) all.emplace(alias.name, alias.device);
  return all;
}

}  // namespace hcafs::audit
