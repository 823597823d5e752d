#include "tools/hcafs/logging.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <spdlog/sinks/base_sink.h>
#include <spdlog/sinks/syslog_sink.h>
#include <spdlog/spdlog.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include <algorithm>
#include <atomic>
#include <climits>
#include <cstdio>
#include <functional>
#include <memory>
#include <mutex>

#include "hw/os/descriptor.h"
#include "hw/os/line_file.h"
#include "hw/os/standard_error.h"
#include "hw/util/text.h"

namespace hcafs::tools {
namespace {

bool has_room(int descriptor, int milliseconds) {
  pollfd wanted{descriptor, POLLOUT, 0};
  return poll(&wanted, 1, milliseconds) > 0;
}

// O_NONBLOCK cannot be set on the descriptor itself, since the command shares its flags.
ssize_t write_without_waiting(int descriptor, std::string& bytes) {
  struct stat status {};
  if (fstat(descriptor, &status) != 0 || S_ISREG(status.st_mode))
    return write(descriptor, bytes.data(), bytes.size());
  const iovec piece{bytes.data(), std::min<std::size_t>(bytes.size(), PIPE_BUF)};
  const ssize_t written = pwritev2(descriptor, &piece, 1, -1, RWF_NOWAIT);
  if (written >= 0 || errno == EAGAIN || errno == EPIPE) return written;
  // Terminals lack FMODE_NOWAIT, as do pipes on older kernels.
  const auto own = Descriptor::open(fmt::format("/proc/self/fd/{}", descriptor),
                                    O_WRONLY | O_NONBLOCK | O_NOCTTY);
  if (own) return writev(own->get(), &piece, 1);
  if (has_room(descriptor, 0)) return writev(descriptor, &piece, 1);
  errno = EAGAIN;
  return -1;
}

// Writes lines to a pipe, socket or terminal whose reader may have stopped. Lines that find no room
// are dropped, and counted in the next that does.
class LossyWriter {
 public:
  explicit LossyWriter(int descriptor) : descriptor_(descriptor) {}

  void write_line(std::string_view line) {
    // Wait this long for a slow reader. After a timeout, do not wait again until the reader has
    // made room.
    constexpr int kPatienceMilliseconds = 20;
    const std::lock_guard lock(mutex_);
    if (!send()) {
      ++dropped_;
      return;
    }
    if (dropped_ > 0)
      unsent_ =
          fmt::format("hcafs: warning: {} lines were dropped, as nobody read them\n", dropped_);
    dropped_ = 0;
    unsent_ += line;
    if (!send() && has_room(descriptor_, kPatienceMilliseconds)) send();
  }

 private:
  // Returns whether all of `unsent_` has gone.
  bool send() {
    while (!unsent_.empty()) {
      const ssize_t written = write_without_waiting(descriptor_, unsent_);
      if (written <= 0) return false;
      unsent_.erase(0, static_cast<std::size_t>(written));
    }
    return true;
  }

  int descriptor_;
  std::mutex mutex_;
  // The rest of a line that was begun.
  std::string unsent_;
  std::size_t dropped_ = 0;
};

std::atomic<bool> waits_for_reader = true;

void write_standard_error(const std::string& line) {
  static LossyWriter writer(STDERR_FILENO);
  if (waits_for_reader) {
    print_to_standard_error(line);
  } else {
    writer.write_line(line);
  }
}

// Hands on each line of the log, made printable.
class LineSink : public spdlog::sinks::base_sink<std::mutex> {
 public:
  explicit LineSink(std::function<void(const std::string&)> take) : take_(std::move(take)) {}

 private:
  void sink_it_(const spdlog::details::log_msg& message) override {
    spdlog::memory_buf_t line;
    formatter_->format(message, line);
    take_(printable({line.data(), line.size()}));
  }
  void flush_() override {}

  std::function<void(const std::string&)> take_;
};

Result<spdlog::sink_ptr> file_sink(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) == 0 && (S_ISFIFO(status.st_mode) || S_ISCHR(status.st_mode))) {
    const auto stream =
        std::make_shared<Descriptor>(TRY(Descriptor::open(path, O_WRONLY | O_NOCTTY)));
    if (S_ISFIFO(status.st_mode) || isatty(stream->get()) != 0) {
      const auto writer = std::make_shared<LossyWriter>(stream->get());
      return std::make_shared<LineSink>(
          [stream, writer](const std::string& line) { writer->write_line(line); });
    }
  }
  const auto file = std::make_shared<LineFile>(TRY(LineFile::open(path, 0)));
  return std::make_shared<LineSink>([file](const std::string& line) {
    if (file->status() && !file->append(line))
      print_error("the log ends here: " + file->status().error().reason);
  });
}

void log_through(spdlog::sink_ptr sink, const std::string& pattern,
                 spdlog::level::level_enum level) {
  auto logger = std::make_shared<spdlog::logger>("hcafs", std::move(sink));
  logger->set_pattern(pattern);
  logger->set_level(level);
  logger->flush_on(spdlog::level::trace);
  spdlog::set_default_logger(std::move(logger));
}

}  // namespace

void print_error(std::string_view reason) {
  write_standard_error("hcafs: " + printable(reason) + '\n');
}

void stop_waiting_for_standard_error() { waits_for_reader = false; }

void log_to_standard_error() {
  log_through(std::make_shared<LineSink>(write_standard_error), "hcafs: %l: %v",
              spdlog::level::warn);
}

Status set_log_level(const std::string& level) {
  static constexpr Word<spdlog::level::level_enum> kLevels[] = {
      {"debug", spdlog::level::debug},  {"info", spdlog::level::info},
      {"warning", spdlog::level::warn}, {"warn", spdlog::level::warn},
      {"error", spdlog::level::err},    {"off", spdlog::level::off}};
  spdlog::set_level(TRY(parse_word(kLevels, "log level", level)));
  return {};
}

Status log_to_file(const std::string& path) {
  log_through(TRY(file_sink(path)), "%Y-%m-%d %H:%M:%S.%e %l: %v", spdlog::level::info);
  return {};
}

void log_to_syslog() {
  log_through(std::make_shared<spdlog::sinks::syslog_sink_mt>("hcafs", LOG_PID, LOG_DAEMON, false),
              "%v", spdlog::get_level());
}

}  // namespace hcafs::tools
