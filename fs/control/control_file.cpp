#include "fs/control/control_file.h"

#include "fs/vfs/builders.h"
#include "hw/util/words.h"

namespace hcafs::fs {
namespace {

// Open files share a reply, however long it is.
using ReplyPtr = std::shared_ptr<const std::string>;

struct ControlChannel {
  ControlChannel(Controller& runner, Pacer& shared) : controller(runner), pacer(shared) {}

  Controller& controller;
  Pacer& pacer;
  ReplyPtr latest_reply = std::make_shared<std::string>();
};

// The lines of one write, which may take many turns of the loop.
struct LineBatch {
  std::string text;
  std::size_t done_bytes = 0;
  Reply reply;
};

// Whether a write of this size is likely to be a full buffer of a longer text. Programs write in
// multiples of a disk block, and the kernel cuts up what is larger than a request.
bool fills_a_buffer(std::size_t size) { return size % 512 == 0 || size >= kMaxLineBytes; }

class OpenControl : public OpenFile {
 public:
  explicit OpenControl(std::shared_ptr<ControlChannel> channel)
      : channel_(std::move(channel)), reply_(channel_->latest_reply) {}

  TextResult read(Call& call, std::uint64_t /*offset*/, std::size_t size) override {
    // Whoever reads has finished writing. The outcome is in the reply.
    if (const Status flushed = flush(call); flushed.is_parked()) return flushed.error();
    TRY(await_reads(call));
    std::string piece = reply_->substr(read_bytes_, size);
    read_bytes_ += piece.size();
    return piece;
  }

  Status write(Call& call, std::string_view bytes) override {
    if (bytes == kEncodeReplies && tail_.empty()) {
      encodes_ = true;
      return {};
    }
    auto& batch = call.memory<std::optional<LineBatch>>();
    if (!batch) {
      std::string text = std::exchange(tail_, {}) + std::string(bytes);
      const std::size_t whole = text.find_last_of("\r\n") + 1;
      if (fills_a_buffer(bytes.size()) && text.size() - whole <= kMaxLineBytes) {
        tail_ = text.substr(whole);
        text.resize(whole);
      }
      batch = LineBatch{std::move(text)};
    }
    return run(call, batch);
  }

  Status flush(Call& call) override {
    auto& batch = call.memory<std::optional<LineBatch>>();
    if (!batch && !tail_.empty()) batch = LineBatch{std::exchange(tail_, {})};
    return batch ? run(call, batch) : Status();
  }

  [[nodiscard]] std::size_t held_bytes() const override { return reply_->size(); }

 private:
  // After ETIMEDOUT the next read gives the reason.
  Status await_reads(Call& call) {
    if (!wait_) return {};
    const std::uint64_t seen = wait_->watch->reads;
    if (seen < wait_->reads && RealTime::clock::now() < wait_->deadline)
      return call.park(wait_->deadline);
    const PendingWait ended = *std::exchange(wait_, std::nullopt);
    if (seen >= ended.reads) return {};
    const Error late = failure(ETIMEDOUT, "{} had only {} of {} reads in time",
                               quoted_excerpt(ended.path), seen, ended.reads);
    show({.refusal = late});
    return late;
  }

  void show(const Reply& reply) {
    reply_ = std::make_shared<std::string>(encodes_ ? reply.encode() : reply.file_contents());
    read_bytes_ = 0;
  }

  // Runs one slice of the batch, and parks if there is more.
  Status run(Call& call, std::optional<LineBatch>& batch) {
    Pacer& pacer = channel_->pacer;
    if (call.has_effects && RealTime::clock::now() < pacer.next_slice())
      return call.park(pacer.next_slice());
    call.has_effects = true;
    Status outcome = pacer.run_slice(
        [&](RealTime deadline) { return run_lines(call, batch.value(), deadline); });
    if (outcome.is_parked()) return outcome;
    if (!outcome) tail_.clear();
    const Reply reply = std::exchange(batch, std::nullopt).value().reply;
    show(reply);
    channel_->latest_reply =
        encodes_ ? std::make_shared<std::string>(reply.file_contents()) : reply_;
    return outcome;
  }

  Status run_lines(Call& call, LineBatch& batch, RealTime deadline) {
    constexpr std::size_t kMaxReplyBytes = 16 << 20;
    while (batch.done_bytes < batch.text.size()) {
      if (RealTime::clock::now() >= deadline) return call.park(deadline);
      const std::string_view rest = std::string_view(batch.text).substr(batch.done_bytes);
      const std::string_view line = rest.substr(0, rest.find_first_of("\r\n"));
      Result<Reply> answer = channel_->controller.execute(call, line, deadline);
      if (answer.is_parked()) return answer.error();
      if (!trimmed(line).empty()) wait_ = answer ? answer->wait : std::nullopt;
      if (wait_ && !trimmed(rest.substr(line.size())).empty()) {
        wait_.reset();
        answer = invalid("wait must be the last line of its write, since only its reply waits");
      }
      batch.done_bytes += line.size() + 1;
      // The second half of a CRLF may come with the next write.
      if (!after_return_ || !rest.starts_with('\n')) ++lines_;
      after_return_ = rest.substr(line.size()).starts_with('\r');
      if (answer && !trimmed(line).empty() && batch.reply.text.size() < kMaxReplyBytes)
        batch.reply.append(*answer);
      if (answer) continue;
      const bool is_only_line = lines_ == 1 && rest.size() <= line.size() + 2;
      batch.reply.refusal =
          is_only_line ? answer.error() : answer.error().at(fmt::format("line {}", lines_));
      return answer.error();
    }
    return {};
  }

  std::shared_ptr<ControlChannel> channel_;
  ReplyPtr reply_;
  std::size_t read_bytes_ = 0;
  // The start of a line that a full buffer cut short.
  std::string tail_;
  std::optional<PendingWait> wait_;
  std::size_t lines_ = 0;
  bool after_return_ = false;
  bool encodes_ = false;
};

}  // namespace

NodePtr control_file(Controller& controller, Pacer& pacer) {
  const auto channel = std::make_shared<ControlChannel>(controller, pacer);
  const auto file = stream(
      0644, [channel](Call&, int) -> Opened { return std::make_unique<OpenControl>(channel); });
  file->wants_flush = file->immune = file->writes_may_wait = true;
  return file;
}

}  // namespace hcafs::fs
