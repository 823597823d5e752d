#include "tools/capture/paste.h"

#include <algorithm>

#include "tools/capture/paste_rows.h"
#include "tools/capture/paste_values.h"
#include "tools/capture/pasted_device.h"
#include "tools/capture/pasted_functions.h"

namespace hcafs::capture {
namespace {

// Takes off what terminals, mail and issue trackers add: colours, quote marks, and odd spaces.
std::string plain_line(std::string_view pasted) {
  constexpr Word<char> kLookAlikes[] = {{"\t", ' '},      {"\u00a0", ' '},  {"&nbsp;", ' '},
                                        {"\u2018", '\''}, {"\u2019", '\''}, {"`", ' '},
                                        {"&gt;", '>'},    {"\u202f", ' '}};
  const std::string uncoloured = without_terminal_codes(pasted);
  std::string plain;
  for (std::string_view line = uncoloured; !line.empty();) {
    const auto* odd =
        std::find_if(std::begin(kLookAlikes), std::end(kLookAlikes),
                     [&](const Word<char>& each) { return line.starts_with(each.name); });
    const bool is_odd = odd != std::end(kLookAlikes);
    plain += is_odd ? odd->value : line.front();
    line.remove_prefix(is_odd ? odd->name.size() : 1);
  }
  return std::string(trimmed(
      std::string_view(plain).substr(std::min(plain.find_first_not_of("> |"), plain.size()))));
}

// Takes off the marks that make a line a comment in a program, an item of a list or part of a diff.
std::string without_comment_marks(std::string_view line) {
  while (true) {
    line.remove_prefix(std::min(line.find_first_not_of("#;*+> "), line.size()));
    if (!line.starts_with("//") && !line.starts_with("- ")) return std::string(line);
    line.remove_prefix(2);
  }
}

bool is_prompt(std::string_view line) {
  const std::string_view first = line.substr(0, line.find(": "));
  return line.starts_with("$ ") || line.starts_with("# ") ||
         first.find("$ ") != std::string_view::npos || first.find("# ") != std::string_view::npos;
}

bool is_cut(std::string_view line) {
  return line.size() < 24 && line.find(':') == std::string_view::npos &&
         (line.find("...") != std::string_view::npos ||
          line.find("\u2026") != std::string_view::npos ||
          lower_case(line).find("snip") != std::string::npos);
}

// A masked digit may be any.
bool could_be_equal(std::string_view one, std::string_view other) {
  return std::equal(one.begin(), one.end(), other.begin(), other.end(),
                    [](char a, char b) { return a == b || a == 'x' || b == 'x'; });
}

std::string as_ranges(const std::vector<std::size_t>& lines) {
  constexpr std::size_t kMostRanges = 30;
  std::vector<std::string> ranges;
  for (std::size_t first = 0, last = 0; first < lines.size(); first = ++last) {
    while (last + 1 < lines.size() && lines[last + 1] == lines[last] + 1) ++last;
    if (ranges.size() == kMostRanges)
      return join(ranges, ", ") + fmt::format(" and {} more", lines.size() - first);
    ranges.push_back(first == last ? std::to_string(lines[first])
                                   : fmt::format("{}-{}", lines[first], lines[last]));
  }
  return join(ranges, ", ");
}

class PasteReader {
 public:
  explicit PasteReader(const Source& source) : source_(source) {}

  Result<Survey> read(const SurveyWatcher& watcher) {
    for (std::string_view rest = source_.text; !rest.empty();) {
      const std::size_t end = std::min(rest.find('\n'), rest.size());
      ++line_;
      TRY(read_line(plain_line(rest.substr(0, end))));
      rest.remove_prefix(std::min(end + 1, rest.size()));
    }
    if (devices_.empty() && lspci_.functions().empty())
      return failure(ENODEV,
                     "{}:{}: not a folder, a tar or zip archive, or a ttar; and no line names a "
                     "device as ibstat, ibstatus, ibv_devinfo, rdma link, ibdev2netdev, show_gids, "
                     "lspci or grep -r does",
                     source_.name, ignored_.empty() ? 1 : ignored_.front());
    if (!ignored_.empty())
      watcher.note(fmt::format("{}: ignored {} {}", source_.name,
                               ignored_.size() == 1 ? "line" : "lines", as_ranges(ignored_)));
    Survey host;
    for (const PastedDevice& device : devices_) host.push_back(device.surveyed(watcher));
    TRY(add_pasted_functions(host, lspci_.functions(), source_.name, watcher));
    for (SurveyedDevice& device : host) {
      if (!device.name.empty()) settle_pasted_device(device, watcher);
    }
    return host;
  }

 private:
  Status read_line(const std::string& marked) {
    const std::string text = without_comment_marks(marked);
    is_commented_ = text.size() != marked.size();
    if (text.empty() || frames_gid_table(text)) return {};
    if (is_cut(text)) {
      is_after_cut_ = true;
      return {};
    }
    if (TRY(read_heading(text)) || TRY(read_row(text)) || TRY(read_lspci(text)) ||
        TRY(read_grep(text)) || TRY(read_labelled(text)))
      return {};
    // Inside output that is commented out, a # at the start of a line is no prompt.
    if (is_prompt(is_in_comment_ ? text : marked)) {
      device_.reset();
      lspci_.leave();
      // `grep -r .` in a device's own directory does not name it, but the prompt may.
      const std::size_t at = text.find("infiniband/");
      if (at != std::string::npos)
        prompted_ = text.substr(at + 11, text.find_first_of("/ $#]", at + 11) - at - 11);
    }
    ignored_.push_back(line_);
    return {};
  }

  // Each of the following functions returns whether it recognised the line.
  Result<bool> enter_device(const std::string& name) {
    if (!hw::check_device_name(name) || name.find_first_of(" *") != std::string::npos) return false;
    const auto [found, is_new] = positions_.emplace(name, devices_.size());
    if (is_new && devices_.size() == hw::kMaxDevices)
      return failure(EFBIG, "{}:{}: more than the limit of {} devices", source_.name, line_,
                     hw::kMaxDevices);
    if (is_new) devices_.push_back({name});
    device_ = found->second;
    port_.reset();
    lspci_.leave();
    is_after_cut_ = false;
    is_in_comment_ = is_commented_;
    last_label_.clear();
    return true;
  }

  bool enter_port(std::string_view text) {
    const auto number = parse_index(text);
    if (!device_ || !number || *number > hw::kMaxPortsPerDevice) return false;
    devices_[*device_].ports.insert(*(port_ = number));
    unheaded_labels_.clear();
    return true;
  }

  // CA 'mlx5_0', or Infiniband device 'mlx5_0' port 1 status:
  Result<bool> read_heading(const std::string& text) {
    std::vector<std::string> words = split(text, ' ');
    const auto name = std::find_if(words.begin(), words.end(), [](const std::string& word) {
      return word.size() > 2 && word.starts_with('\'') && word.ends_with('\'');
    });
    std::string kind = lower_case(join(std::span(words.begin(), name), " "));
    std::erase(kind, ':');
    if (name == words.end() ||
        (kind != "ca" && kind != "switch" && kind != "iwarp rnic" && kind != "infiniband device") ||
        !TRY(enter_device(name->substr(1, name->size() - 2))))
      return false;
    if (kind == "iwarp rnic") TRY(state("node_type", "4: RNIC"));
    if (kind == "switch") enter_port("0");
    if (words.end() - name > 2) enter_port(name[2]);
    return true;
  }

  Result<bool> read_row(const std::string& text) {
    const auto row = read_pasted_row(text);
    if (!row || !TRY(enter_device(row->device)) || !enter_port(row->port)) return false;
    for (const auto& [path, value] : row->of_device) TRY(state(path, value));
    for (const auto& [path, value] : row->of_port) TRY(state(of_port(path), value));
    device_.reset();
    return true;
  }

  Result<bool> read_lspci(const std::string& text) {
    const Result<bool> is_heading = lspci_.read_heading(text, line_);
    if (!is_heading) return is_heading.error().at(fmt::format("{}:{}", source_.name, line_));
    if (!*is_heading) return !is_remark() && lspci_.read_detail(text);
    device_.reset();
    is_in_comment_ = is_commented_;
    return lspci_.is_at_adapter();
  }

  // A comment in the midst of a tool's output is somebody's remark.
  [[nodiscard]] bool is_remark() const { return is_commented_ && !is_in_comment_; }

  [[nodiscard]] std::string of_port(std::string_view path) const {
    return fmt::format("ports/{}/{}", port_.value_or(0), path);
  }

  // Selects the device that a path names. Returns the offset of the rest of the path, or nullopt.
  Result<std::optional<std::size_t>> enter_path(const std::string& text) {
    std::size_t start = text.starts_with("./") ? 2 : 0;
    const std::size_t after_class = text.substr(0, text.find(' ')).rfind("infiniband/");
    if (after_class != std::string::npos) start = after_class + 11;
    const std::size_t slash = text.find_first_of("/: ", start);
    if (slash == std::string::npos || text[slash] == ' ') return std::nullopt;
    const std::string first = text.substr(start, slash - start);
    if (after_class == std::string::npos &&
        (first == "ports" || (text[slash] == ':' && start > 0))) {
      return TRY(enter_device(prompted_)) ? std::optional(start) : std::nullopt;
    }
    const std::string second =
        text.substr(slash + 1, text.find_first_of("/:", slash + 1) - slash - 1);
    const bool is_device = after_class != std::string::npos || positions_.contains(first) ||
                           second == "ports" || second.starts_with("node_") ||
                           paste_file(second, false) != nullptr;
    return text[slash] == '/' && is_device && TRY(enter_device(first)) ? std::optional(slash + 1)
                                                                       : std::nullopt;
  }

  // PATH:VALUE, or grep: PATH: REASON
  Result<bool> read_grep(std::string text) {
    constexpr std::size_t kLongestPath = 256;
    const bool has_failed = text.starts_with("grep: ");
    if (has_failed) text.erase(0, 6);
    if (is_prompt(text) || text.find(':', text.rfind("infiniband/") + 1) == std::string::npos)
      return false;
    const auto start = TRY(enter_path(text));
    if (!start) return false;
    const std::size_t colon = text.find(':', *start);
    const std::vector<std::string> steps = split(text.substr(*start, colon - *start), '/');
    const auto is_odd = [](const std::string& step) {
      return step.starts_with('.') || step.find_first_of("? ") != std::string::npos;
    };
    const bool is_usable =
        colon != std::string::npos && colon - *start < kLongestPath && !steps.empty() &&
        std::none_of(steps.begin(), steps.end(), is_odd) &&
        (steps[0] == "ports" ? steps.size() > 2 && enter_port(steps[1])
         : steps[0] == "device"
             ? steps.size() == 2 && is_pci_attribute(steps[1]) && steps[1] != "uevent"
             : steps[0] != "subsystem");
    Result<bool> taken = is_usable && TRY(state_file(steps, text.substr(colon + 1), has_failed));
    device_.reset();
    return taken;
  }

  Result<bool> state_file(const std::vector<std::string>& steps, const std::string& text,
                          bool has_failed) {
    const std::string path = join(steps, "/");
    auto& facts = devices_[device_.value()].facts;
    if (has_failed) {
      const auto code = errno_ending(text);
      // These errors come from how the user ran grep, and not from the device.
      if (!code || code == EACCES || code == ENOENT || code == EISDIR) return false;
      facts.try_emplace(path, PastedDevice::Fact{"", line_, *code});
      return true;
    }
    const bool is_of_port = steps[0] == "ports";
    const PasteLabel* row =
        paste_file(is_of_port ? join(std::span(steps).subspan(2), "/") : path, is_of_port);
    const auto earlier = facts.find(path);
    // grep names a file again for each of its lines.
    if (row == nullptr && earlier != facts.end() && earlier->second.line + 1 == line_ &&
        !parse_digits(text)) {
      earlier->second = {earlier->second.value + '\n' + text, line_};
      return true;
    }
    const auto value = row != nullptr ? row->respell(trimmed(text)) : text;
    return value && TRY(state(path, *value));
  }

  Result<bool> read_labelled(const std::string& text) {
    const std::size_t colon = text.find(':');
    if (colon == std::string::npos) return false;
    std::string label = lower_case(join(split(text.substr(0, colon), ' '), " "));
    const std::string value(trimmed(std::string_view(text).substr(colon + 1)));
    if (label == "hca_id") return enter_device(value);
    if (is_remark()) return false;
    if (label == "port" || (label.starts_with("port ") && value.empty()))
      return enter_port(value.empty() ? label.substr(label.find(' ') + 1) : value);
    if (label == "rate" && value.find('/') == std::string::npos) label = "gigabits";
    if (label == "rnic type" || label == "switch type") label = "ca type";
    if (!device_ || !label.starts_with("gid[") || !label.ends_with(']'))
      return state_labelled(label, value);

    // GID[  3]: ::ffff:192.0.2.10, RoCE v2
    const auto slot = parse_index(trimmed(std::string_view(label).substr(4, label.size() - 5)));
    const auto gid = respell_gid(value.substr(0, value.find(',')));
    if (!port_ || !slot || !gid ||
        !TRY(state(fmt::format("ports/{}/gids/{}", *port_, *slot), *gid)))
      return false;
    if (value.find("RoCE v") == std::string::npos) return true;
    const hw::GidType type = value.ends_with('2') ? hw::GidType::kV2 : hw::GidType::kV1;
    return state(fmt::format("ports/{}/gid_attrs/types/{}", port_.value_or(0), *slot),
                 std::string(word_for(hw::kGidTypes, type)));
  }

  Result<bool> state_labelled(const std::string& label, const std::string& text) {
    const PasteLabel* row = paste_label(label);
    const std::string before = std::exchange(last_label_, label);
    if (!device_ || row == nullptr) return false;
    // ibv_devinfo prints board_id between these two, if the device has one.
    if (before == "hw_ver" && label == "phys_port_cnt" &&
        devices_[*device_].facts.contains("node_guid"))
      devices_[*device_].lacks.insert("board_id");
    // Where grep has taken the ports' headings, each begins when a label comes again.
    if (row->is_of_port &&
        (!port_ || (!unheaded_labels_.empty() && !unheaded_labels_.insert(label).second))) {
      if (!enter_port(std::to_string(port_.value_or(0) + 1))) return false;
      unheaded_labels_ = {label};
    }
    const auto value = row->respell(text);
    if (!value) return state_absence(label, text);
    // ibstat tells FDR10 from QDR, which has the same rate.
    if (label == "gigabits" && lower_case(text).find("fdr10") != std::string::npos)
      TRY(state(of_port("?fdr10"), "yes"));
    return state(row->is_of_port ? of_port(row->file) : std::string(row->file), *value);
  }

  // ibstat prints nothing for a file that the device lacks, and ibstatus prints "unknown".
  Result<bool> state_absence(const std::string& label, const std::string& text) {
    if (text.empty() && (label == "ca type" || label == "hardware version"))
      devices_[device_.value()].lacks.emplace(paste_label(label)->file);
    if (text.empty() && label == "firmware version") return state("?no_fw_ver", "yes");
    if (same_word(text, "unknown") && (label == "default gid" || label == "gigabits"))
      return state(of_port(label == "gigabits" ? "?no_rate" : "?no_gid"), "yes");
    // These are understood, but state nothing.
    return text.empty() || (label == "transport" && lower_case(text).starts_with("infiniband"));
  }

  // Records a value, and any derived value that another tool prints, so that they can be compared.
  Result<bool> state(const std::string& path, const std::string& value) {
    if (!device_) return false;
    if (path.ends_with("/rate") &&
        !TRY(state(above(path) + "/?gigabits", value.substr(0, value.find_first_of(". ")))))
      return false;
    if (path.ends_with("/gids/0") &&
        !TRY(state(above(above(path)) + "/?guid", value.substr(value.size() / 2 + 1))))
      return false;
    PastedDevice& device = devices_[device_.value()];
    const auto [known, is_new] = device.facts.try_emplace(path, PastedDevice::Fact{value, line_});
    if (is_new || known->second.value == value) return true;
    if (could_be_equal(known->second.value, value)) {
      if (std::count(value.begin(), value.end(), 'x') <
          std::count(known->second.value.begin(), known->second.value.end(), 'x'))
        known->second = {value, line_};
      return true;
    }
    // The cut has taken the next device's heading.
    if (is_after_cut_) {
      device_.reset();
      return false;
    }
    std::string what = path;
    std::erase(what, '?');
    return invalid("{}:{}: {} of {} is {}, but line {} says {}", source_.name, line_, what,
                   as_word(device.name), quoted_excerpt(value), known->second.line,
                   quoted_excerpt(known->second.value));
  }

  const Source& source_;
  std::vector<PastedDevice> devices_;
  std::map<std::string, std::size_t> positions_;
  std::vector<std::size_t> ignored_;
  std::size_t line_ = 0;
  // What the lines are about now.
  std::optional<std::size_t> device_;
  std::optional<hw::PortNumber> port_;
  bool is_after_cut_ = false;
  // Whether this line is behind a comment mark, and whether its device's heading was.
  bool is_commented_ = false;
  bool is_in_comment_ = false;
  std::string last_label_;
  LspciReader lspci_;
  std::set<std::string> unheaded_labels_;
  std::string prompted_ = "rdma0";
};

}  // namespace

Result<Survey> survey_paste(const Source& source, const SurveyWatcher& watcher) {
  return PasteReader(source).read(watcher);
}

}  // namespace hcafs::capture
