#include "fs/log/kernel_log.h"

#include <fmt/chrono.h>
#include <fmt/compile.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <utility>

#include "hw/base/text.h"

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
  if (!world_.spec.machine.lends_clock) return world_.clock.now();
  return is_booting_ ? std::min(kBootTime, machine_uptime()) : machine_uptime();
}

// As rsyslog's traditional format, which keeps each message to one line.
void KernelLog::write_to_file(Duration stamp, std::string_view program, std::string_view message) {
  const bool is_real = world_.spec.machine.lends_clock;
  const Duration since_epoch =
      is_real ? std::chrono::system_clock::now().time_since_epoch() - machine_uptime() + stamp
              : stamp;
  const std::time_t when = std::chrono::duration_cast<std::chrono::seconds>(since_epoch).count();
  std::string line = heading_.with([&](Heading& heading) {
    if (std::exchange(heading.second, when) != when) {
      std::tm date{};
      (is_real ? localtime_r : gmtime_r)(&when, &date);
      heading.text =
          fmt::format("{:%b %e %H:%M:%S} {} ", date, is_real ? machine_name() : "localhost");
    }
    return heading.text;
  });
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
  ring_.with([&](Ring& ring) {
    record.sequence = ring.positions.end++;
    ring.bytes += kRecordOverhead + record.text.size();
    ring.records.push_back(std::move(record));
    for (; ring.bytes > kMaxBytes; ++ring.positions.first) {
      ring.bytes -= kRecordOverhead + ring.records.front().text.size();
      ring.records.pop_front();
    }
    ring.positions.cleared = std::max(ring.positions.cleared, ring.positions.first);
    ring.positions.unread = std::max(ring.positions.unread, ring.positions.first);
  });
  world_.gate.parking().request_retry();
}

void KernelLog::begin_boot() {
  is_booting_ = true;
  file_.clear();
  ring_.with([](Ring& ring) {
    const std::uint64_t end = ring.positions.end;
    ring = {.positions = {end, end, end, end}};
  });
}

void KernelLog::add_to_file(std::string_view program, std::string_view text) {
  write_to_file(stamp(), program, text);
}

std::optional<KernelLog::Record> KernelLog::find(std::uint64_t sequence) const {
  return ring_.with([&](const Ring& ring) -> std::optional<Record> {
    if (sequence < ring.positions.first || sequence >= ring.positions.end) return std::nullopt;
    return ring.records[sequence - ring.positions.first];
  });
}

KernelLog::Positions KernelLog::positions() const {
  return ring_.with([](const Ring& ring) { return ring.positions; });
}

void KernelLog::mark_cleared(std::uint64_t sequence) {
  ring_.with([&](Ring& ring) { ring.positions.cleared = sequence; });
}

void KernelLog::mark_read(std::uint64_t sequence) {
  ring_.with([&](Ring& ring) { ring.positions.unread = sequence; });
}

std::string stamped_text(const KernelLog::Record& record) {
  return fmt::format(FMT_COMPILE("[{:>12}] {}"), format_seconds(record.stamp), record.text);
}

}  // namespace hcafs::fs
