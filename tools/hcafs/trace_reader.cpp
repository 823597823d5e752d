#include "tools/hcafs/trace_reader.h"

#include <unistd.h>

#include <nlohmann/json.hpp>
#include <string_view>

#include "hw/os/descriptor.h"
#include "hw/util/text.h"
#include "tools/hcafs/progress.h"

namespace hcafs::tools {
namespace {

constexpr std::size_t kMaxTraceLineBytes = 1 << 20;

Result<TracedAccess> access_of(const nlohmann::json& entry) {
  if (!entry.is_object()) return invalid("a line of a trace must be a JSON object");
  for (const char* key : {"pid", "op", "path"}) {
    if (!entry.contains(key) || entry.at(key).is_null())
      return invalid("the key \"{}\" is missing; give a file that --trace wrote", key);
  }
  TracedAccess access;
  for (const auto& [key, into] : {std::pair("pid", &access.pid), {"bytes", &access.bytes}}) {
    const auto found = entry.find(key);
    if (found == entry.end()) continue;
    if (!found->is_number_unsigned())
      return invalid("\"{}\" must be a whole number, 0 or more", key);
    *into = found->get<std::uint64_t>();
  }
  for (const auto& [key, into] : {std::pair("program", &access.program),
                                  {"op", &access.operation},
                                  {"path", &access.path},
                                  {"device", &access.device},
                                  {"node", &access.node},
                                  {"errno", &access.error},
                                  {"text", &access.text}}) {
    const auto found = entry.find(key);
    if (found == entry.end() || found->is_null()) continue;
    if (!found->is_string()) return invalid("\"{}\" must be a string", key);
    *into = found->get<std::string>();
  }
  return access;
}

// Returns true if the line was skipped because it is incomplete.
Result<bool> take_line(std::string_view line, bool has_newline,
                       const std::function<void(const TracedAccess&)>& visit) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  if (line.starts_with("\xff\xfe") || line.starts_with("\xfe\xff"))
    return invalid("the file is UTF-16, but a trace must be UTF-8");
  if (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
  if (line.find_first_not_of(" \t\r") == std::string_view::npos) return false;
  const auto entry = nlohmann::json::parse(line, nullptr, false);
  if (entry.is_discarded()) {
    constexpr std::string_view kStart = R"({"time":)";
    if (!has_newline && (line.starts_with(kStart) || kStart.starts_with(line))) return true;
    return invalid("the line is not valid JSON: {}", quoted_excerpt(line));
  }
  visit(TRY(access_of(entry)));
  return false;
}

}  // namespace

Result<bool> read_trace(const std::string& path,
                        const std::function<void(const TracedAccess&)>& visit) {
  const Descriptor file = TRY(Descriptor::open_input(path));
  const std::string name = path == "-" ? "standard input" : path;
  std::uint64_t number = 1;
  const auto here = [&](const Error& error) {
    return error.at(fmt::format("{}:{}", name, number));
  };
  Progress progress;
  std::string buffer(1 << 16, '\0');
  std::string line;
  while (true) {
    const ssize_t count = read(file.get(), buffer.data(), buffer.size());
    if (count == 0) break;
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return system_failure(name);
    for (std::string_view rest(buffer.data(), static_cast<std::size_t>(count)); !rest.empty();) {
      const std::size_t end = rest.find('\n');
      line += rest.substr(0, end);
      if (line.size() > kMaxTraceLineBytes) return here(invalid("the line is longer than 1 MiB"));
      if (end == std::string_view::npos) break;
      if (const auto taken = take_line(line, true, visit); !taken) return here(taken.error());
      rest.remove_prefix(end + 1);
      line.clear();
      ++number;
    }
    progress.show([&] { return fmt::format("{} lines", number); });
  }
  const auto is_cut_short = take_line(line, false, visit);
  if (!is_cut_short) return here(is_cut_short.error());
  return *is_cut_short;
}

}  // namespace hcafs::tools
