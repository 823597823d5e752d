#include "hw/base/source_text.h"

#include <algorithm>

#include "hw/base/descriptor.h"

namespace hcafs {
namespace {

void append_utf8(std::string& text, std::uint32_t point) {
  const unsigned trailing = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
  text += static_cast<char>(trailing == 0 ? point : 0xff80U >> trailing | point >> (6 * trailing));
  for (unsigned left = trailing; left-- > 0;)
    text += static_cast<char>(0x80 | (point >> (6 * left) & 0x3f));
}

std::string from_utf16(std::string_view bytes, bool big_endian) {
  const auto unit = [&](std::size_t at) {
    const auto byte = [&](std::size_t index) -> std::uint32_t {
      return static_cast<unsigned char>(bytes[index]);
    };
    return big_endian ? byte(at) << 8 | byte(at + 1) : byte(at + 1) << 8 | byte(at);
  };
  std::string text;
  for (std::size_t at = 0; at + 1 < bytes.size(); at += 2) {
    std::uint32_t point = unit(at);
    if ((point & 0xfc00) == 0xd800 && at + 3 < bytes.size()) {
      at += 2;
      point = 0x10000 + ((point & 0x3ff) << 10 | (unit(at) & 0x3ff));
    }
    append_utf8(text, point);
  }
  return text;
}

}  // namespace

Result<Source> make_source(std::string name, std::string_view bytes) {
  const bool is_utf16 = bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff");
  const std::string converted = is_utf16 ? from_utf16(bytes, bytes.front() == '\xfe') : "";
  if (is_utf16) bytes = converted;
  if (bytes.starts_with("\xef\xbb\xbf")) bytes.remove_prefix(3);

  Source source{std::move(name), {}};
  source.text.reserve(bytes.size());
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    if (bytes[at] == '\0') {
      return invalid("{}:{}: a NUL byte: this is not a text file", source.name,
                     1 + std::count(source.text.begin(), source.text.end(), '\n'));
    }
    if (!bytes.substr(at).starts_with("\r\n")) source.text += bytes[at] == '\r' ? '\n' : bytes[at];
  }
  return source;
}

Result<Source> read_source(const std::string& path, std::size_t most_bytes) {
  const std::string name = path == "-" ? "standard input" : path;
  const Descriptor file = TRY(Descriptor::open_input(path));
  const std::string bytes = TRY(file.read_all(most_bytes).at(name));
  return make_source(name, bytes);
}

std::vector<SourceLine> lines_of(const Source& source) {
  std::vector<SourceLine> lines;
  std::string_view rest = source.text;
  for (std::size_t number = 1; !rest.empty(); ++number) {
    const std::string_view text = rest.substr(0, rest.find('\n'));
    if (!text.empty())
      lines.push_back({fmt::format("{}:{}", source.name, number), std::string(text)});
    rest.remove_prefix(std::min(text.size() + 1, rest.size()));
  }
  return lines;
}

}  // namespace hcafs
