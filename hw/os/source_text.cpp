#include "hw/os/source_text.h"

#include <algorithm>
#include <bit>
#include <boost/locale/encoding_utf.hpp>
#include <cstring>

#include "hw/os/descriptor.h"

namespace hcafs {
namespace {

std::string from_utf16(std::string_view bytes, std::endian order) {
  std::u16string units(bytes.size() / 2, 0);
  std::memcpy(units.data(), bytes.data(), 2 * units.size());
  if (order != std::endian::native) {
    for (char16_t& unit : units) unit = static_cast<char16_t>(unit << 8 | unit >> 8);
  }
  return boost::locale::conv::utf_to_utf<char>(units);
}

}  // namespace

Result<Source> make_source(std::string name, std::string_view bytes) {
  const bool is_utf16 = bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff");
  const std::string converted =
      is_utf16 ? from_utf16(bytes, bytes.front() == '\xfe' ? std::endian::big : std::endian::little)
               : "";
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
