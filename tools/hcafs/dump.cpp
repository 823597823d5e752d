#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cstdint>
#include <functional>
#include <nlohmann/json.hpp>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "hw/dump/adb.h"
#include "hw/dump/dump_text.h"
#include "hw/os/descriptor.h"
#include "hw/topology/quantities.h"
#include "hw/util/json_text.h"
#include "hw/util/text.h"
#include "tools/hcafs/mount_option.h"
#include "tools/hcafs/output.h"
#include "tools/hcafs/progress.h"
#include "tools/hcafs/qp_summary.h"
#include "tools/hcafs/subcommand.h"

namespace hcafs::tools {
namespace {

constexpr std::uint32_t kDumpReadBytes = 1 << 17;

// A field with a meaning has its number under NAME_code.
nlohmann::ordered_json fields_as_json(const std::vector<hw::DecodedField>& fields) {
  auto object = nlohmann::ordered_json::object();
  for (const hw::DecodedField& field : fields) {
    if (!field.number || !field.text.empty()) object[field.name] = field.text;
    if (field.number)
      object[field.text.empty() ? field.name : field.name + "_code"] = *field.number;
  }
  return object;
}

std::string segment_as_json(const hw::Segment& segment) {
  nlohmann::ordered_json object = {
      {"segment", segment.name()}, {"segment_type", segment.code}, {"offset", segment.offset}};
  if (segment.is_resource())
    object.update({{"index1", segment.index1()}, {"index2", segment.index2()}});
  object["fields"] = fields_as_json(segment.fields());
  for (const auto& record : segment.menu_records())
    object["records"].push_back(fields_as_json(record));
  return json_text(object);
}

std::string summary_as_json(const QpSummary& summary) {
  nlohmann::ordered_json object = {{"cause", nullptr}};
  if (!summary.cause.empty()) object["cause"] = summary.cause;
  for (const auto& [label, text] : summary.lines) object["summary"][lower_case(label)] = text;
  object["qpc"] = fields_as_json(summary.qpc);
  object["cqe"] = summary.cqe.empty() ? nlohmann::ordered_json() : fields_as_json(summary.cqe);
  object["wqe"] = summary.wqe.empty() ? nlohmann::ordered_json() : fields_as_json(summary.wqe);
  return json_text(object, 2) + '\n';
}

std::string summary_as_text(const QpSummary& summary) {
  std::string text;
  for (const auto& [label, line] : summary.lines) text += fmt::format("{:10}{}\n", label, line);
  return text;
}

class DumpCommand : public Subcommand {
 public:
  DumpCommand() : Subcommand("dump", "Take a resource dump of a device, or decode a saved one") {}

  std::vector<Option> options() override {
    return mount_.with(
        {{"--raw", "", "Print the bytes", &raw_},
         {"--json", "", "Print JSON", &json_},
         {"--depth", "N", "Also dump what it refers to, N steps away at most", &depth_},
         {"--decode", "FILE", "Decode a saved dump; - is standard input", &decode_},
         {"--adb", "", "Print the layout file for mstresourceparse", &adb_},
         {"WORDS", "",
          "DEVICE, then qp N to explain a queue pair, or a key such as FULL_QPC index1=0x48; the "
          "default is MENU",
          &words_}});
  }

  Result<int> run() override {
    TRY(bad_input(check_usage()));
    if (adb_) {
      TRY(print(hw::adb_file()));
      return 0;
    }
    if (words_.size() > 1 && same_word(words_[1], "qp")) {
      TRY(explain_qp());
      return 0;
    }
    TRY(decode_ ? decode_file(*decode_) : dump_device());
    if (json_) TRY(print("\n]}\n"));
    if (error_text_ && !decode_) return failure(ENOENT, "{}: {}", words_.front(), *error_text_);
    return 0;
  }

 private:
  [[nodiscard]] Status check_usage() const {
    if (raw_ && json_) return invalid("--raw and --json do not go together");
    if ((adb_ ? 1 : 0) + (decode_ ? 1 : 0) + (words_.empty() ? 0 : 1) != 1)
      return invalid("give one of DEVICE KEY..., --decode FILE and --adb");
    return depth_ && words_.empty() ? invalid("--depth goes with a device") : Status();
  }

  Status decode_file(const std::string& path) {
    const Descriptor file = TRY(bad_input(Descriptor::open_input(path)));
    const Status decoded = copy(file, path, printer());
    return decoded.code() == EINVAL || decoded.code() == EISDIR ? bad_input(decoded) : decoded;
  }

  Status open_node() {
    const std::string& device = words_.front();
    node_path_ = TRY(mount_.directory()) + "/dev/rsc_dump/" + device;
    auto node = Descriptor::open(node_path_, O_RDWR);
    if (node.code() == ENOENT || node.code() == EISDIR || device.find('/') != std::string::npos) {
      return bad_input(
          invalid("there is no device {} with a resource dump", quoted_excerpt(device)));
    }
    return assign(node_, std::move(node));
  }

  Status dump(hw::DumpKey key, const hw::DumpDecoder::Visit& visit) {
    key.size = kDumpReadBytes;
    TRY(node_.write_all(hw::format_dump_key(key)).at(node_path_));
    return copy(node_, node_path_, visit);
  }

  Status explain_qp() {
    constexpr std::uint64_t kMaxQpn = 0xffffff;
    if (words_.size() != 3)
      return bad_input(invalid("qp takes one queue pair number, such as qp 72 or qp 0x48"));
    if (raw_ || depth_)
      return bad_input(invalid("--raw and --depth need a key, such as FULL_QPC index1=0x48"));
    const auto qpn = static_cast<std::uint32_t>(
        TRY(bad_input(parse_number(words_[2], 0, kMaxQpn).at("the queue pair number"))));
    TRY(open_node());
    const QpSummary qp =
        TRY(summarize_qp(std::bind_front(&DumpCommand::dump, this), words_.front(), qpn));
    progress_.clear();
    return print(json_ ? summary_as_json(qp) : summary_as_text(qp));
  }

  // Follows references breadth first, and dumps each object once.
  Status dump_device() {
    const std::uint64_t depth = TRY(bad_input(parse_number(depth_.value_or("0")).at("--depth")));
    std::vector<hw::DumpKey> keys = {TRY(bad_input(
        hw::parse_dump_key(words_.size() > 1 ? join(std::span(words_).subspan(1), " ") : "MENU")))};
    TRY(open_node());
    for (std::uint64_t step = 0; !keys.empty(); ++step) {
      follows_references_ = step < depth;
      for (const hw::DumpKey& key : keys) TRY(dump(key, printer()));
      keys = std::exchange(referred_, {});
    }
    return {};
  }

  Status copy(const Descriptor& from, const std::string& path,
              const hw::DumpDecoder::Visit& visit) {
    for (ssize_t count = 1; count != 0;) {
      count = read(from.get(), buffer_.data(), buffer_.size());
      if (count < 0)
        return system_failure(fmt::format("{}: the dump is cut short at offset {}", path, copied_));
      const std::string_view bytes(buffer_.data(), static_cast<std::size_t>(count));
      const Status fed = decoder_.feed(bytes, visit);
      const std::string output = std::exchange(output_, {});
      TRY(raw_ ? print_raw(output) : print(output));
      TRY(Status(fed).at(path));
      copied_ += bytes.size();
      if (isatty(STDOUT_FILENO) == 0)
        progress_.show([&] { return fmt::format("{} MiB", copied_ >> 20); });
    }
    return decoder_.finish().at(path);
  }

  hw::DumpDecoder::Visit printer() { return std::bind_front(&DumpCommand::take, this); }

  Status take(const hw::Segment& segment) {
    if (raw_) {
      output_ += segment.bytes;
    } else if (json_) {
      output_ += (segment.offset == 0 ? "{\"segments\": [\n" : ",\n") + segment_as_json(segment);
    } else {
      output_ += hw::format_segment(segment);
    }
    if (segment.code == hw::Code::kError && !error_text_)
      error_text_ = segment.fields().back().text;
    if (segment.code == hw::Code::kReference && follows_references_) {
      const hw::DumpKey target = segment.target();
      if (seen_.emplace(target.kind, target.index1).second) referred_.push_back(target);
    }
    return {};
  }

  MountOption mount_;
  bool raw_ = false;
  bool json_ = false;
  bool adb_ = false;
  std::optional<std::string> depth_;
  std::optional<std::string> decode_;
  std::vector<std::string> words_;

  std::string node_path_;
  Descriptor node_;
  hw::DumpDecoder decoder_;
  Progress progress_;
  std::array<char, kDumpReadBytes> buffer_;
  std::string output_;
  std::uint64_t copied_ = 0;
  std::optional<std::string> error_text_;
  bool follows_references_ = false;
  std::set<std::pair<hw::Code, std::uint32_t>> seen_;
  std::vector<hw::DumpKey> referred_;
};

const Registered<DumpCommand> kDumpCommand;

}  // namespace
}  // namespace hcafs::tools
