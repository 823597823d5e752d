#include "fs/log/kernel_log.h"

#include <fmt/chrono.h>
#include <fmt/compile.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <utility>

#include "hw/util/text.h"

namespace hcafs::fs {
namespace {

Duration machine_uptime() { return RealTime::clock::now().time_since_epoch(); }

const std::string& machine_name() {
  static const std::string name = [] {
    std::array<char, 256> whole{};
    gethostname(whole.data(), whole.size() - 1);
    return split(std::string(whole.data()) + ".localhost", '.').front();
  }();
  return name;
}

}  // namespace

// Readers compare a stamp with their own clock, so a line must bear the machine's time to look
// fresh.
Duration KernelLog::stamp() const {
  constexpr Duration kBootTime = std::chrono::seconds(4);
  if (!host_.spec().machine.lends_clock) return host_.world().clock.now();
  return is_booting_ ? std::min(kBootTime, machine_uptime()) : machine_uptime();
}

// As rsyslog's traditional format, which keeps each message to one line.
void KernelLog::write_to_file(Duration stamp, std::string_view program, std::string_view message) {
  const bool is_real = host_.spec().machine.lends_clock;
  const Duration since_epoch =
      is_real ? std::chrono::system_clock::now().time_since_epoch() - machine_uptime() + stamp
              : stamp;
  const std::time_t when = std::chrono::duration_cast<std::chrono::seconds>(since_epoch).count();
  if (std::exchange(heading_.second, when) != when) {
    std::tm date{};
    (is_real ? localtime_r : gmtime_r)(&when, &date);
    const std::string& own = host_.spec().name;
    heading_.text = fmt::format("{:%b %e %H:%M:%S} {} ", date,
                                !own.empty() ? own.substr(0, own.find('.'))
                                : is_real    ? machine_name()
                                             : "localhost");
  }
  std::string line = heading_.text;
  line.reserve(line.size() + program.size() + message.size() + 3);
  line.append(program).append(": ");
  while (true) {
    const auto* control = std::find_if(message.begin(), message.end(),
                                       [](unsigned char letter) { return letter < ' '; });
    line.append(message.begin(), control);
    if (control == message.end()) break;
    line += fmt::format("#{:03o}", static_cast<int>(*control));
    message = {control + 1, message.end()};
  }
  file_.append(line += '\n');
}

void KernelLog::add(Record record) {
  constexpr std::size_t kRecordOverhead = 32;
  record.text.resize(std::min(record.text.size(), kLongestText));
  record.stamp = stamp();
  write_to_file(record.stamp, "kernel", stamped_text(record));
  record.sequence = positions_.end++;
  bytes_ += kRecordOverhead + record.text.size();
  records_.push_back(std::move(record));
  for (; bytes_ > kMaxBytes; ++positions_.first) {
    bytes_ -= kRecordOverhead + records_.front().text.size();
    records_.pop_front();
  }
  positions_.cleared = std::max(positions_.cleared, positions_.first);
  positions_.unread = std::max(positions_.unread, positions_.first);
  host_.world().gate.parking().request_retry();
}

void KernelLog::begin_boot() {
  is_booting_ = true;
  file_.clear();
  records_.clear();
  bytes_ = 0;
  positions_.first = positions_.cleared = positions_.unread = positions_.end;
}

void KernelLog::add_to_file(std::string_view program, std::string_view text) {
  write_to_file(stamp(), program, text);
}

std::optional<KernelLog::Record> KernelLog::find(std::uint64_t sequence) const {
  if (sequence < positions_.first || sequence >= positions_.end) return std::nullopt;
  return records_[sequence - positions_.first];
}

std::string stamped_text(const KernelLog::Record& record) {
  return fmt::format(FMT_COMPILE("[{:>12}] {}"), format_seconds(record.stamp), record.text);
}

}  // namespace hcafs::fs
