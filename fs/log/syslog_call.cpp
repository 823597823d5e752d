#include "fs/log/syslog_call.h"

#include <fmt/format.h>
#include <linux/capability.h>

#include <deque>

#include "hw/util/text.h"

namespace hcafs::fs {
namespace {

// The SYSLOG_ACTION_ numbers.
enum class SyslogAction : std::uint8_t {
  kClose,
  kOpen,
  kRead,
  kReadAll,
  kReadClear,
  kClear,
  kConsoleOff,
  kConsoleOn,
  kConsoleLevel,
  kSizeUnread,
  kSizeBuffer
};
constexpr std::string_view kSyslogActions[] = {
    "CLOSE",       "OPEN",       "READ",          "READ_ALL",    "READ_CLEAR", "CLEAR",
    "CONSOLE_OFF", "CONSOLE_ON", "CONSOLE_LEVEL", "SIZE_UNREAD", "SIZE_BUFFER"};

// As record_print_text, which gives each line of a record the prefix.
std::string syslog_lines(const KernelLog& log, std::uint64_t sequence) {
  KernelLog::Record record = log.find(sequence).value_or(KernelLog::Record());
  std::string text;
  for (std::string& line :
       record.text.empty() ? std::vector<std::string>(1) : split(record.text, '\n')) {
    record.text = std::move(line);
    text += fmt::format("<{}>{}\n", record.priority, stamped_text(record));
  }
  return text;
}

// The newest records since the last clear that fit.
std::string newest_lines(const KernelLog& log, std::size_t room) {
  const KernelLog::Positions positions = log.positions();
  std::deque<std::string> records;
  for (std::uint64_t sequence = positions.end; sequence > positions.cleared; --sequence) {
    std::string lines = syslog_lines(log, sequence - 1);
    if (lines.size() > room) break;
    room -= lines.size();
    records.push_front(std::move(lines));
  }
  std::string text;
  for (const std::string& lines : records) text += lines;
  return text;
}

// The oldest unread records that fit, and the next after them. The first is cut if it must be.
std::pair<std::string, std::uint64_t> unread_lines(const KernelLog& log, std::size_t room) {
  std::string text;
  std::uint64_t sequence = log.positions().unread;
  for (; sequence < log.positions().end; ++sequence) {
    const std::string lines = syslog_lines(log, sequence);
    if (!text.empty() && text.size() + lines.size() > room) break;
    text += lines.substr(0, room);
  }
  return {text, sequence};
}

Result<std::int64_t> read_syslog(KernelLog& log, Client& client, SyslogAction action,
                                 std::uint64_t address, int size) {
  if (address == 0 || size < 0) return invalid("no buffer");
  if (size == 0) return 0;
  const auto room = static_cast<std::size_t>(size);
  const auto [text, next] = action == SyslogAction::kRead
                                ? unread_lines(log, room)
                                : std::pair(newest_lines(log, room), log.positions().end);
  if (action == SyslogAction::kRead && text.empty()) return client.call.park();
  TRY(client.write(address, text));
  if (action == SyslogAction::kRead) log.mark_read(next);
  if (action == SyslogAction::kReadClear) log.mark_cleared(next);
  return static_cast<std::int64_t>(text.size());
}

}  // namespace

Result<std::int64_t> answer_syslog(KernelLog& log, Gate& gate, Client& client, int action,
                                   std::uint64_t address, int size) {
  if (action < 0 || action >= std::ssize(kSyslogActions)) return invalid("no such action");
  const auto asked = static_cast<SyslogAction>(action);
  const ComponentSubject node(nullptr, "/dev/kmsg", log.host_name());
  const Request request{"syslog", node, kSyslogActions[action]};
  if (asked != SyslogAction::kReadAll && asked != SyslogAction::kSizeBuffer &&
      !client.is_capable(CAP_SYSLOG))
    return gate.refuse(client.call, request, {EPERM, "it takes CAP_SYSLOG"});
  return gate.pass(client.call, request, std::nullopt, [&](const Fault*) -> Result<std::int64_t> {
    switch (asked) {
      case SyslogAction::kRead:
      case SyslogAction::kReadAll:
      case SyslogAction::kReadClear:
        TRY(gate.apply_fault(client.call, log.fault_key(), Access::kRead));
        return read_syslog(log, client, asked, address, size);
      case SyslogAction::kClear:
        log.mark_cleared(log.positions().end);
        return 0;
      case SyslogAction::kConsoleLevel:
        if (size < 1 || size > 8) return invalid("no such level");
        return 0;
      case SyslogAction::kSizeUnread:
        return static_cast<std::int64_t>(unread_lines(log, ~0U).first.size());
      case SyslogAction::kSizeBuffer:
        return static_cast<std::int64_t>(KernelLog::kMaxBytes);
      default:
        return 0;
    }
  });
}

}  // namespace hcafs::fs
