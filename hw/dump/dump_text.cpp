#include "hw/dump/dump_text.h"

#include <algorithm>
#include <span>
#include <vector>

#include "hw/os/source_text.h"
#include "hw/util/words.h"

namespace hcafs::hw {
namespace {

Result<Code> parse_dump_kind(const std::string& word) {
  if (const auto code = parse_number(word, 0, 0xffff)) return static_cast<Code>(*code);
  const auto is_plain = [](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
  };
  if (!std::all_of(word.begin(), word.end(), is_plain))
    return invalid("a key starts with its kind, such as FULL_QPC, not {}", quoted_excerpt(word));
  const auto kind = row_named(segment_kinds(), "kind", word);
  if (!kind) return Error{EOPNOTSUPP, kind.error().reason};
  return (*kind)->code;
}

Result<std::uint64_t> parse_object_count(std::string_view text) {
  if (same_word(text, "all")) return kAllObjects;
  if (same_word(text, "active")) return kActiveObjects;
  return parse_number(text, 0, kAllObjects);
}

Result<std::vector<std::string>> words_of_key(std::string_view line) {
  constexpr std::size_t kMaxKeyBytes = 4096;
  if (line.size() > kMaxKeyBytes)
    return invalid("a key is longer than the limit of {} bytes", kMaxKeyBytes);
  std::string text(trimmed(TRY(make_source("key", line)).text));
  if (text.empty() || text.find('\n') != std::string::npos)
    return invalid("a key is one line, such as FULL_QPC index1=0x48");
  std::replace(text.begin(), text.end(), '\t', ' ');
  return split(text, ' ');
}

std::string format_value(const DecodedField& field) {
  if (!field.number) return as_word(field.text);
  return field.text.empty() ? fmt::format("{:#x}", *field.number)
                            : fmt::format("{} ({:#x})", field.text, *field.number);
}

}  // namespace

Result<DumpKey> parse_dump_key(std::string_view line) {
  const std::vector<std::string> words = TRY(words_of_key(line));
  DumpKey key;
  key.kind = TRY(parse_dump_kind(words.front()));
  static constexpr Word<bool> kFormats[] = {{"binary", false}, {"text", true}};
  const Arguments given = TRY(Arguments::sort(
      std::span(words).subspan(1), "index1= index2= num_of_obj1= num_of_obj2= size= format="));
  TRY(given.finish());
  TRY(given.option("index1", key.index1, number_in(0, ~0U)));
  TRY(given.option("index2", key.index2, number_in(0, ~0U)));
  TRY(given.option("num_of_obj1", key.num_of_obj1, parse_object_count));
  TRY(given.option("num_of_obj2", key.num_of_obj2, parse_object_count));
  TRY(given.option("size", key.size, number_in(1, kMaxDumpPage)));
  TRY(given.option("format", key.as_text, one_of(kFormats)));
  TRY(check_key(key));
  const SegmentKind& kind = *find_segment_kind(key.kind);
  if ((kind.flags & kNeedsIndex1) != 0 && !given.has("index1") &&
      key.num_of_obj1 < kActiveObjects) {
    return invalid("{} needs index1=, its {}", kind.name, kind.index1_name());
  }
  if ((kind.flags & kNeedsIndex2) != 0 && !given.has("index2"))
    return invalid("{} needs index2=, its {}", kind.name, kind.index2_name);
  return key;
}

std::string format_dump_key(const DumpKey& key) {
  return fmt::format("{:#x} index1={} index2={} num_of_obj1={} num_of_obj2={} size={}\n",
                     static_cast<unsigned>(key.kind), key.index1, key.index2, key.num_of_obj1,
                     key.num_of_obj2, key.size);
}

std::string format_segment(const Segment& segment) {
  std::string text = segment.name();
  if (segment.is_resource())
    text += fmt::format(" index1={:#x} index2={:#x}", segment.index1(), segment.index2());
  text += '\n';
  for (const DecodedField& field : segment.fields())
    text += fmt::format("  {}: {}\n", field.name, format_value(field));
  for (const auto& record : segment.menu_records()) {
    text += ' ';
    for (const DecodedField& field : record)
      text += fmt::format(" {}={}", field.name, format_value(field));
    text += '\n';
  }
  return text;
}

}  // namespace hcafs::hw
