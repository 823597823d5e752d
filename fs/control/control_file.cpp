#include "fs/control/control_file.h"

#include "fs/control/words.h"
#include "hw/base/guarded.h"

namespace hcafs::fs {
namespace {

struct ControlChannel {
  Controller* controller = nullptr;
  Guarded<std::string> latest_reply;
};

// Whether a write of this size is likely to be a full buffer of a longer text. Programs write in
// multiples of a disk block, and the kernel cuts up what is larger than a request.
bool fills_a_buffer(std::size_t size) { return size % 512 == 0 || size >= kMaxLineBytes; }

class OpenControl : public OpenFile {
 public:
  explicit OpenControl(std::shared_ptr<ControlChannel> channel)
      : channel_(std::move(channel)), unread_(channel_->latest_reply.get()) {}

  TextResult read(Call& call, std::uint64_t /*offset*/, std::size_t size) override {
    // Whoever reads has finished writing. The outcome is in the reply.
    static_cast<void>(flush(call));
    std::string piece = unread_.substr(0, size);
    unread_.erase(0, piece.size());
    return piece;
  }

  Status write(Call& call, std::string_view bytes) override {
    std::string text = std::exchange(tail_, {}) + std::string(bytes);
    const std::size_t whole = text.find_last_of("\r\n") + 1;
    if (!fills_a_buffer(bytes.size()) || text.size() - whole > kMaxLineBytes)
      return run(call, text);
    TRY(run(call, std::string_view(text).substr(0, whole)));
    tail_ = text.substr(whole);
    return {};
  }

  Status flush(Call& call) override {
    return tail_.empty() ? Status() : run(call, std::exchange(tail_, {}));
  }

 private:
  Status run(Call& call, std::string_view text) {
    constexpr std::size_t kMaxReplyBytes = 16 << 20;
    std::string reply;
    Status outcome;
    while (!text.empty() && outcome) {
      const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
      text.remove_prefix(line.size());
      // The second half of a CRLF may come with the next write.
      const bool ends_crlf = line.empty() && after_return_ && text.starts_with('\n');
      after_return_ = text.starts_with('\r');
      text.remove_prefix(text.empty() ? 0 : 1);
      if (ends_crlf) continue;
      ++lines_;
      const TextResult answer = channel_->controller->execute(call, line);
      if (answer && reply.size() < kMaxReplyBytes) reply += *answer;
      if (answer) continue;
      const bool is_only_line = lines_ == 1 && text.size() <= 1;
      reply += fmt::format("error: {}{}\n", is_only_line ? "" : fmt::format("line {}: ", lines_),
                           answer.error().reason);
      outcome = answer.error();
    }
    unread_ = reply.empty() ? "ok\n" : reply;
    channel_->latest_reply.set(unread_);
    return outcome;
  }

  std::shared_ptr<ControlChannel> channel_;
  std::string unread_;
  // The start of a line that a full buffer cut short.
  std::string tail_;
  std::size_t lines_ = 0;
  bool after_return_ = false;
};

class ControlFile : public Stream {
 public:
  explicit ControlFile(Controller& controller) : Stream(0644) {
    channel_->controller = &controller;
    wants_flush = immune = true;
  }

  [[nodiscard]] Result<std::unique_ptr<OpenFile>> open(int /*flags*/) const override {
    return std::make_unique<OpenControl>(channel_);
  }

 private:
  std::shared_ptr<ControlChannel> channel_ = std::make_shared<ControlChannel>();
};

}  // namespace

NodePtr control_file(Controller& controller) { return std::make_shared<ControlFile>(controller); }

}  // namespace hcafs::fs
