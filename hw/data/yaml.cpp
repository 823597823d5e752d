#include "hw/data/yaml.h"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <map>
#include <set>
#include <sstream>

#include "hw/util/words.h"

namespace hcafs::hw {
namespace {

// Builds from the parser's events, so that the limits hold while it reads and not only after.
class YamlBuilder : public YAML::EventHandler {
 public:
  explicit YamlBuilder(const std::string& file) : file_(std::make_shared<std::string>(file)) {}

  [[nodiscard]] YamlPtr root() const { return root_ ? root_ : make(Yaml::Kind::kNull, 0); }

  void OnDocumentStart(const YAML::Mark& /*mark*/) override {}
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    add({make(Yaml::Kind::kNull, mark.line)}, anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) refuse(mark.line, "an alias stands inside its own anchor");
    count(mark.line, found->second.values);
    if (open_.size() + found->second.depth > kMaxYamlDepth) refuse(mark.line, too_deep());
    add(found->second, YAML::NullAnchor);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                const std::string& value) override {
    const auto scalar = make(Yaml::Kind::kScalar, mark.line);
    scalar->text = value;
    // Long text weighs more, since each use of it is a copy.
    const std::size_t weight = 1 + value.size() / 64;
    count(mark.line, weight);
    add({scalar, weight}, anchor);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(Yaml::Kind::kList, mark, anchor);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(Yaml::Kind::kMap, mark, anchor);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

  static std::string too_deep() {
    return fmt::format("nested deeper than the limit of {} levels", kMaxYamlDepth);
  }

 private:
  struct Built {
    std::shared_ptr<Yaml> value;
    std::size_t values = 1;
    std::size_t depth = 0;
  };

  [[noreturn]] static void refuse(int line, const std::string& reason) {
    YAML::Mark mark;
    mark.line = line;
    throw YAML::ParserException(mark, reason);
  }

  [[nodiscard]] std::shared_ptr<Yaml> make(Yaml::Kind kind, int line) const {
    auto value = std::make_shared<Yaml>();
    value->kind = kind;
    value->file = file_;
    value->line = line + 1;
    return value;
  }

  void count(int line, std::size_t values) {
    total_ += values;
    if (total_ > kMaxYamlValues)
      refuse(line, fmt::format("more than the limit of {} values, with aliases expanded",
                               kMaxYamlValues));
  }

  void open(Yaml::Kind kind, const YAML::Mark& mark, YAML::anchor_t anchor) {
    if (open_.size() >= kMaxYamlDepth) refuse(mark.line, too_deep());
    count(mark.line, 1);
    open_.emplace_back(Built{make(kind, mark.line), 1, 1}, anchor);
  }

  void close() {
    const auto [built, anchor] = open_.back();
    open_.pop_back();
    if (built.value->kind == Yaml::Kind::kMap) pair_up(*built.value);
    add(built, anchor);
  }

  // Turns keys and values into members, with those of any `<<` first.
  static void pair_up(Yaml& map) {
    std::set<std::string_view> keys;
    std::vector<Yaml::Member> own;
    std::vector<YamlPtr> merged;
    for (std::size_t at = 0; at + 1 < map.items.size(); at += 2) {
      const YamlPtr& key = map.items[at];
      if (key->kind != Yaml::Kind::kScalar) refuse(key->line - 1, "a key must be plain text");
      if (!keys.insert(key->text).second)
        refuse(key->line - 1, "duplicate key " + quoted_excerpt(key->text));
      if (key->text == "<<") {
        merged = map.items[at + 1]->one_or_many();
      } else {
        own.push_back({key, map.items[at + 1]});
      }
    }
    for (const YamlPtr& other : merged) {
      if (other->kind != Yaml::Kind::kMap) refuse(other->line - 1, "<< takes mappings");
      std::copy_if(
          other->members.begin(), other->members.end(), std::back_inserter(map.members),
          [&](const Yaml::Member& member) { return keys.insert(member.key->text).second; });
    }
    map.members.insert(map.members.end(), own.begin(), own.end());
    map.items.clear();
  }

  void add(const Built& built, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) anchors_[anchor] = built;
    if (open_.empty()) {
      if (built.value->kind == Yaml::Kind::kNull) return;
      if (root_) refuse(built.value->line - 1, "a second document: a file holds one");
      root_ = built.value;
      return;
    }
    Built& parent = open_.back().first;
    // The parser puts an empty value at whatever comes next, which may be lines further down.
    const bool follows_key =
        parent.value->kind == Yaml::Kind::kMap && parent.value->items.size() % 2 == 1;
    if (built.value->kind == Yaml::Kind::kNull && follows_key)
      built.value->line = parent.value->items.back()->line;
    if (built.value->kind == Yaml::Kind::kNull) count(built.value->line - 1, 1);
    parent.value->items.push_back(built.value);
    parent.values += built.values;
    parent.depth = std::max(parent.depth, built.depth + 1);
  }

  std::shared_ptr<const std::string> file_;
  YamlPtr root_;
  std::vector<std::pair<Built, YAML::anchor_t>> open_;
  std::map<YAML::anchor_t, Built> anchors_;
  std::size_t total_ = 0;
};

// The scanner reads ahead through a whole run of opening brackets before it reports the first.
Status check_brackets(const Source& source) {
  constexpr int kMaxOpenBrackets = 10'000;
  int open = 0;
  int line = 1;
  for (const char letter : source.text) {
    line += letter == '\n' ? 1 : 0;
    open = std::max(0, open + (letter == '[' || letter == '{'   ? 1
                               : letter == ']' || letter == '}' ? -1
                                                                : 0));
    if (open > kMaxOpenBrackets)
      return invalid("{}:{}: {}", source.name, line, YamlBuilder::too_deep());
  }
  return {};
}

}  // namespace

std::string Yaml::origin() const { return fmt::format("{}:{}", *file, line); }

bool Yaml::is_off() const {
  return kind == Kind::kNull || (kind == Kind::kScalar && same_word(text, "false"));
}

YamlPtr Yaml::find(std::string_view key) const {
  const auto found = std::find_if(members.begin(), members.end(), [&](const Member& member) {
    return same_word(member.key->text, key);
  });
  return found == members.end() ? nullptr : found->value;
}

std::vector<YamlPtr> Yaml::one_or_many() const {
  if (kind == Kind::kNull) return {};
  return kind == Kind::kList ? items : std::vector{shared_from_this()};
}

Status Yaml::expect(Kind wanted) const {
  constexpr Word<Kind> kKinds[] = {{"nothing", Kind::kNull},
                                   {"a single value", Kind::kScalar},
                                   {"a list", Kind::kList},
                                   {"keys and values", Kind::kMap}};
  if (kind == wanted) return {};
  const std::string found =
      kind == Kind::kScalar ? quoted_excerpt(text) : std::string(word_for(kKinds, kind));
  return located(invalid("expected {}, found {}", word_for(kKinds, wanted), found));
}

Result<std::string> Yaml::string() const {
  TRY(expect(Kind::kScalar));
  return text;
}

Result<bool> Yaml::boolean() const {
  static constexpr Word<bool> kTruths[] = {{"true", true}, {"false", false}, {"yes", true},
                                           {"no", false},  {"on", true},     {"off", false}};
  return word(kTruths, "truth value");
}

Result<std::uint64_t> Yaml::number(std::uint64_t least, std::uint64_t most) const {
  return parsed([&](std::string_view digits) { return parse_number(digits, least, most); });
}

Result<YamlPtr> parse_yaml(const Source& source) {
  TRY(check_brackets(source));
  std::istringstream stream(source.text);
  YamlBuilder builder(source.name);
  try {
    YAML::Parser parser(stream);
    // The parser can report empty documents without end on some stray characters.
    constexpr int kMostDocuments = 100;
    for (int document = 0; parser.HandleNextDocument(builder); ++document) {
      if (document == kMostDocuments)
        return invalid("{}:{}: not YAML", source.name, builder.root()->line);
    }
  } catch (const YAML::Exception& error) {
    const bool has_tab = ("\n" + source.text).find("\n\t") != std::string::npos;
    std::istringstream lines(source.text);
    std::string line;
    for (int number = 0; number <= error.mark.line && std::getline(lines, line);) ++number;
    return invalid("{}:{}: {}, at {}{}", source.name, error.mark.line + 1, error.msg,
                   quoted_excerpt(trimmed(line)),
                   has_tab ? " (YAML does not allow indenting with tabs)" : "");
  }
  return builder.root();
}

}  // namespace hcafs::hw
