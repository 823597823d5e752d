#pragma once

#include <algorithm>
#include <limits>
#include <memory>
#include <string>
#include <vector>

#include "hw/os/source_text.h"
#include "hw/util/text.h"

namespace hcafs::hw {

constexpr std::size_t kMaxYamlDepth = 32;
// Each alias counts as a copy of its anchor's value.
constexpr std::size_t kMaxYamlValues = 2'000'000;

struct Yaml;
using YamlPtr = std::shared_ptr<const Yaml>;

// A YAML value that knows where it was written. A scalar stays the text that it was, so 1.10 is
// never taken for 1.1.
struct Yaml : std::enable_shared_from_this<Yaml> {
  enum class Kind : std::uint8_t { kNull, kScalar, kList, kMap };
  struct Member {
    YamlPtr key;
    YamlPtr value;
  };

  Kind kind = Kind::kNull;
  std::string text;
  std::vector<YamlPtr> items;
  std::vector<Member> members;
  std::shared_ptr<const std::string> file;
  int line = 1;

  // "file:line"
  [[nodiscard]] std::string origin() const;
  [[nodiscard]] Error located(const Error& error) const { return error.at(origin()); }
  // True for null or false, which remove what a model defines.
  [[nodiscard]] bool is_off() const;
  // Looks up a key case-insensitively, and returns null if it is absent.
  [[nodiscard]] YamlPtr find(std::string_view key) const;
  // The items of a list, or else the value alone.
  [[nodiscard]] std::vector<YamlPtr> one_or_many() const;

  // Each fails with the file and line.
  [[nodiscard]] Status expect(Kind wanted) const;
  [[nodiscard]] Result<std::string> string() const;
  [[nodiscard]] Result<bool> boolean() const;
  [[nodiscard]] Result<std::uint64_t> number(std::uint64_t least, std::uint64_t most) const;

  template <typename Parse>
  [[nodiscard]] auto parsed(Parse parse) const -> decltype(parse(text)) {
    TRY(expect(Kind::kScalar));
    auto result = parse(text);
    if (!result) return located(result.error());
    return result;
  }

  template <typename T, std::size_t kCount>
  [[nodiscard]] Result<T> word(const Word<T> (&words)[kCount], std::string_view what) const {
    return parsed([&](std::string_view name) { return parse_word(words, what, name); });
  }

  template <typename T>
  Status read_number(T& into, std::uint64_t least = 0,
                     std::uint64_t most = std::numeric_limits<T>::max()) const {
    into = static_cast<T>(TRY(number(least, most)));
    return {};
  }
};

Result<YamlPtr> parse_yaml(const Source& source);

// One key of a mapping that describes a T.
template <typename T>
struct Key {
  std::string_view name;
  // Null for a key that the caller reads itself.
  Status (*read)(T&, const Yaml&);
};

template <typename T, std::size_t kCount>
Status read_keys(T& into, const Yaml& map, const Key<T> (&keys)[kCount]) {
  TRY(map.expect(Yaml::Kind::kMap));
  std::vector<const Key<T>*> seen;
  for (const auto& [key, value] : map.members) {
    const Key<T>* row =
        TRY(key->parsed([&](std::string_view name) { return row_named(keys, "key", name); }));
    for (const Key<T>* earlier : seen) {
      if (earlier == row)
        return key->located(invalid("duplicate key {}", quoted_excerpt(key->text)));
    }
    seen.push_back(row);
    if (row->read != nullptr) TRY(row->read(into, *value));
  }
  return {};
}

// A string literal as a template argument.
template <std::size_t kSize>
struct Literal {
  constexpr Literal(const char (&given)[kSize]) { std::copy_n(given, kSize, text); }
  char text[kSize]{};
};

template <typename Struct, typename Member>
Struct struct_of(Member Struct::*);
template <auto kMember>
using StructOf = decltype(struct_of(kMember));

// Each of the following templates is a Key::read function that sets the member `kMember`.

template <auto kMember>
Status flag_key(StructOf<kMember>& into, const Yaml& value) {
  return assign(into.*kMember, value.boolean());
}

template <auto kMember>
Status text_key(StructOf<kMember>& into, const Yaml& value) {
  return assign(into.*kMember, value.string());
}

// `kLimits` are the lowest and the highest number allowed. Both are optional.
template <auto kMember, std::uint64_t... kLimits>
Status number_key(StructOf<kMember>& into, const Yaml& value) {
  if constexpr (requires { (into.*kMember).emplace(); }) {
    return value.read_number((into.*kMember).emplace(), kLimits...);
  } else {
    return value.read_number(into.*kMember, kLimits...);
  }
}

template <auto kMember, const auto& kWords, Literal kWhat>
Status word_key(StructOf<kMember>& into, const Yaml& value) {
  return assign(into.*kMember, value.word(kWords, kWhat.text));
}

template <auto kMember, auto kParse>
Status parsed_key(StructOf<kMember>& into, const Yaml& value) {
  return assign(into.*kMember, value.parsed(kParse));
}

// Passes the member and the value to the function `kRead`.
template <auto kMember, auto kRead>
Status member_key(StructOf<kMember>& into, const Yaml& value) {
  return kRead(into.*kMember, value);
}

}  // namespace hcafs::hw
