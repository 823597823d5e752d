#include "fs/root/events_file.h"

namespace hcafs::fs {
namespace {

class OpenEvents : public OpenFile {
 public:
  explicit OpenEvents(const Journal& journal) : journal_(journal) {}

  // If the journal has dropped the lines at `offset`, the read resumes at the oldest line kept.
  TextResult read(Call& /*call*/, std::uint64_t offset, std::size_t size) override {
    if (offset != next_) skipped_ = 0;
    Journal::Excerpt excerpt = journal_.read(offset + skipped_, size);
    skipped_ = excerpt.offset - offset;
    next_ = offset + excerpt.text.size();
    return std::move(excerpt.text);
  }

 private:
  const Journal& journal_;
  std::uint64_t next_ = 0;
  std::uint64_t skipped_ = 0;
};

class EventsFile : public Stream {
 public:
  explicit EventsFile(const Journal& journal) : Stream(0444), journal_(journal) {
    seekable = true;
    delivery = Delivery::kGrowing;
  }

  [[nodiscard]] std::uint64_t size() const override { return journal_.end(); }
  [[nodiscard]] Result<std::unique_ptr<OpenFile>> open(Call& /*call*/,
                                                       int /*flags*/) const override {
    return std::make_unique<OpenEvents>(journal_);
  }

 private:
  const Journal& journal_;
};

}  // namespace

NodePtr events_file(const Journal& journal) { return std::make_shared<EventsFile>(journal); }

}  // namespace hcafs::fs
