#include "tools/capture/keys.h"

#include <algorithm>
#include <map>
#include <string_view>
#include <tuple>

#include "tools/capture/source_tree.h"

namespace hcafs::capture {
namespace {

constexpr std::size_t kYamlColumns = 100;

std::string yaml_scalar(const std::string& text) {
  const auto is_plain = [](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
           std::string_view("_./- :=").find(letter) != std::string_view::npos;
  };
  const bool is_safe = !text.empty() && std::all_of(text.begin(), text.end(), is_plain) &&
                       std::isalnum(static_cast<unsigned char>(text.front())) != 0 &&
                       text.back() != ' ' && text.back() != ':' &&
                       text.find(": ") == std::string::npos && !same_word(text, "null");
  return is_safe ? text : in_yaml_quotes(text);
}

std::string in_flow(const Keys& value);

std::vector<std::string> flow_items(const Keys& collection) {
  std::vector<std::string> items;
  for (const auto& item : collection.items())
    items.push_back((collection.is_object() ? yaml_scalar(item.key()) + ": " : "") +
                    in_flow(item.value()));
  return items;
}

std::string in_flow(const Keys& value) {
  if (value.is_string()) return yaml_scalar(value.get_ref<const std::string&>());
  if (!value.is_structured()) return value.dump();
  return (value.is_object() ? '{' : '[') + join(flow_items(value), ", ") +
         (value.is_object() ? '}' : ']');
}

std::string filling_lines(const Keys& collection, std::size_t column, std::size_t indent) {
  std::string text = collection.is_object() ? "{" : "[";
  for (const std::string& item : flow_items(collection)) {
    const bool is_first = text.size() == 1;
    const bool fits = is_first || column + item.size() + 3 <= kYamlColumns;
    text += (is_first ? "" : fits ? ", " : ",\n" + std::string(indent, ' ')) + item;
    column = (fits ? column + 2 : indent) + item.size();
  }
  return text + (collection.is_object() ? '}' : ']');
}

// Writes YAML block style. The caller has already written the first line up to column `indent`.
std::string in_block(const Keys& collection, std::size_t indent) {
  std::string text;
  for (const auto& item : collection.items()) {
    const Keys& value = item.value();
    const std::string head = collection.is_object() ? yaml_scalar(item.key()) + ':' : "-";
    text += std::string(text.empty() ? 0 : indent, ' ') + head;
    const std::string flow = in_flow(value);
    const bool is_table = value.is_structured() && item.key() != "files" &&
                          std::none_of(value.begin(), value.end(),
                                       [](const Keys& inner) { return inner.is_structured(); });
    if (!value.is_structured() || value.empty() ||
        (indent > 0 && indent + head.size() + flow.size() < kYamlColumns)) {
      text += ' ' + flow + '\n';
    } else if (is_table && indent > 0) {
      text += ' ' + filling_lines(value, indent + head.size(), indent + 2) + '\n';
    } else {
      text += (collection.is_object() ? '\n' + std::string(indent + 2, ' ') : " ") +
              in_block(value, indent + 2);
    }
  }
  return text;
}

std::string with_plain_braces(std::string_view path) {
  std::string escaped;
  for (const char letter : path)
    escaped += letter == '{' || letter == '\\' || letter == '<' ? std::string{'\\', letter}
                                                                : std::string(1, letter);
  return escaped;
}

// Consecutive numbers become a range.
std::vector<std::string> brace_items(std::vector<std::string> names) {
  std::stable_sort(names.begin(), names.end(), [](const std::string& a, const std::string& b) {
    return parse_index(a) < parse_index(b);
  });
  std::vector<std::string> items;
  for (std::size_t first = 0, last = 0; first < names.size(); first = ++last) {
    while (last + 1 < names.size() && parse_index(names[last]) &&
           parse_index(names[last + 1]) == *parse_index(names[last]) + 1)
      ++last;
    items.push_back(last == first ? names[first] : names[first] + ".." + names[last]);
  }
  return items;
}

}  // namespace

std::string to_yaml(const Keys& topology) { return in_block(topology, 0); }

void add_with_braces(Keys& into, const std::vector<std::pair<std::string, Keys>>& paths) {
  constexpr std::size_t kLongestBraces = 72;
  // Paths are grouped by directory and value. A name that brace expansion would split stays alone.
  std::map<std::tuple<std::string, std::string, std::string>,
           std::pair<const Keys*, std::vector<std::string>>>
      groups;
  for (const auto& [path, value] : paths) {
    const std::string name = last_name(path);
    const bool stands_alone =
        name.find_first_of("{},\\<") != std::string::npos || name.find("..") != std::string::npos;
    auto& group = groups[{above(path), stands_alone ? name : "", in_flow(value)}];
    group.first = &value;
    group.second.push_back(name);
  }
  // The keys all differ. operator[] would search the earlier keys for each new one.
  const auto add = [&](const std::string& key, const Keys& value) {
    if (into.is_null()) into = Keys::object();
    into.get_ref<Keys::object_t&>().emplace_back(key, value);
  };
  for (const auto& [key, group] : groups) {
    const std::string directory = with_plain_braces(std::get<0>(key));
    if (group.second.size() == 1) {
      add(below(directory, with_plain_braces(group.second.front())), *group.first);
      continue;
    }
    const std::vector<std::string> items = brace_items(group.second);
    for (std::size_t at = 0; at < items.size();) {
      std::string inside = items[at++];
      while (at < items.size() && inside.size() + items[at].size() < kLongestBraces)
        inside += ',' + items[at++];
      const bool is_one =
          inside.find(',') == std::string::npos && inside.find("..") == std::string::npos;
      add(below(directory, is_one ? inside : '{' + inside + '}'), *group.first);
    }
  }
}

void put_number(Keys& keys, const char* key, std::optional<std::uint64_t> number) {
  if (number) keys[key] = *number;
}

void put_hex(Keys& keys, const char* key, std::optional<std::uint64_t> number) {
  if (number) keys[key] = fmt::format("{:#x}", *number);
}

}  // namespace hcafs::capture
