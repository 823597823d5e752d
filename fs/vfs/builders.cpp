#include "fs/vfs/builders.h"

#include <algorithm>
#include <unordered_set>

#include "hw/util/text.h"

namespace hcafs::fs {
namespace {

class PlainAttribute : public Attribute {
 public:
  using Keep = std::function<Stored(std::string_view)>;

  PlainAttribute(mode_t file_mode, Show show, Keep keep)
      : Attribute(file_mode), show_(std::move(show)), keep_(std::move(keep)) {}

  [[nodiscard]] TextResult show(const HardwareQuery& /*query*/) const override {
    return show_ ? show_() : Error{EIO, "write-only"};
  }
  [[nodiscard]] Stored store(std::string_view text) const override {
    return keep_ ? keep_(text) : Attribute::store(text);
  }

 private:
  Show show_;
  Keep keep_;
};

class OpenReport : public OpenFile {
 public:
  explicit OpenReport(Render render) : render_(std::move(render)) {}

  TextResult read(Call& call, std::uint64_t offset, std::size_t size) override {
    if (!text_ || offset == 0) text_ = TRY(render_(call));
    return text_->substr(std::min<std::uint64_t>(offset, text_->size()), size);
  }

  [[nodiscard]] std::size_t held_bytes() const override { return text_ ? text_->size() : 0; }

 private:
  Render render_;
  std::optional<std::string> text_;
};

class FunctionStream : public Stream {
 public:
  FunctionStream(mode_t file_mode, std::function<Opened(Call&, int)> open)
      : Stream(file_mode), open_(std::move(open)) {}

  [[nodiscard]] Opened open(Call& call, int flags) const override { return open_(call, flags); }

 private:
  std::function<Opened(Call&, int)> open_;
};

class ComputedDirectory : public Directory {
 public:
  ComputedDirectory(std::function<std::vector<Entry>()> list,
                    std::function<NodePtr(std::string_view)> find)
      : list_(std::move(list)), find_(std::move(find)) {}

  [[nodiscard]] NodePtr find(std::string_view name) const override { return find_(name); }
  [[nodiscard]] std::vector<Entry> list() const override { return list_(); }

 private:
  std::function<std::vector<Entry>()> list_;
  std::function<NodePtr(std::string_view)> find_;
};

class MergedDirectory : public Directory {
 public:
  explicit MergedDirectory(std::vector<DirectoryPtr> parts) : parts_(std::move(parts)) {
    may_have_directories =
        std::any_of(parts_.begin(), parts_.end(), std::mem_fn(&Directory::may_have_directories));
  }

  [[nodiscard]] NodePtr find(std::string_view name) const override {
    for (const DirectoryPtr& part : parts_) {
      if (NodePtr node = part->find(name)) return node;
    }
    return nullptr;
  }

  [[nodiscard]] std::vector<Entry> list() const override {
    std::vector<Entry> entries;
    std::unordered_set<std::string> seen;
    for (const DirectoryPtr& part : parts_) {
      for (Entry& entry : part->list()) {
        if (seen.insert(entry.name).second) entries.push_back(std::move(entry));
      }
    }
    return entries;
  }

 private:
  std::vector<DirectoryPtr> parts_;
};

}  // namespace

NodePtr attribute(mode_t mode, Show show, Store store) {
  PlainAttribute::Keep keep;
  if (store) {
    keep = [store = std::move(store)](std::string_view text) -> Attribute::Stored {
      TRY(store(text));
      return std::nullopt;
    };
  }
  return std::make_shared<PlainAttribute>(mode, std::move(show), std::move(keep));
}

NodePtr constant(std::string text) {
  return attribute(0444, [text = std::move(text)]() -> TextResult { return text; });
}

NodePtr setting(mode_t mode, Show initial, Accept accept) {
  return std::make_shared<PlainAttribute>(
      mode, std::move(initial),
      [accept = std::move(accept)](std::string_view text) -> Attribute::Stored {
        return TRY(accept(text));
      });
}

std::shared_ptr<Stream> stream(mode_t mode, std::function<Opened(Call&, int flags)> open) {
  return std::make_shared<FunctionStream>(mode, std::move(open));
}

NodePtr report(Render render) {
  const auto file = stream(0444, [render = std::move(render)](Call&, int) -> Opened {
    return std::make_unique<OpenReport>(render);
  });
  file->seekable = true;
  file->delivery = Delivery::kWhole;
  return file;
}

NodePtr link_to(std::string target) { return std::make_shared<Symlink>(std::move(target)); }

NodePtr relative_link(std::string_view directory, std::string_view target) {
  const auto from = split(directory, '/');
  const auto to = split(target, '/');
  // The last name is always spelled out, even where the link is inside its target.
  const auto [up, down] = std::mismatch(from.begin(), from.end(), to.begin(), to.end() - 1);
  std::vector<std::string> steps(static_cast<std::size_t>(from.end() - up), "..");
  steps.insert(steps.end(), down, to.end());
  return link_to(join(steps, "/"));
}

DirectoryPtr directory_of(std::function<std::vector<Entry>()> list,
                          std::function<NodePtr(std::string_view)> find) {
  return std::make_shared<ComputedDirectory>(std::move(list), std::move(find));
}

DirectoryPtr directory_of(Kind kind, std::function<std::vector<std::string>()> names,
                          std::function<NodePtr(std::string_view)> find) {
  const auto list = [kind, names = std::move(names)] {
    std::vector<Entry> entries;
    for (std::string& name : names()) entries.push_back({std::move(name), kind});
    return entries;
  };
  DirectoryPtr directory = directory_of(list, std::move(find));
  directory->may_have_directories = kind == Kind::kDirectory;
  return directory;
}

DirectoryPtr directory_of(std::vector<std::pair<std::string, NodePtr>> children) {
  const auto kept = std::make_shared<decltype(children)>(std::move(children));
  const auto list = [kept] {
    std::vector<Entry> entries;
    for (const auto& [name, node] : *kept) entries.push_back({name, node->kind});
    return entries;
  };
  const auto find = [kept](std::string_view name) {
    const auto found = std::find_if(kept->begin(), kept->end(),
                                    [&](const auto& child) { return child.first == name; });
    return found == kept->end() ? nullptr : found->second;
  };
  return directory_of(list, find);
}

DirectoryPtr numbered(Kind kind, std::uint32_t first, std::uint32_t count,
                      std::function<NodePtr(std::uint32_t)> make) {
  const auto names = [first, count] {
    std::vector<std::string> all;
    all.reserve(count);
    for (std::uint32_t at = 0; at < count; ++at) all.push_back(std::to_string(first + at));
    return all;
  };
  return directory_of(kind, names, [first, count, make = std::move(make)](std::string_view name) {
    const auto number = parse_index(name);
    return number && *number >= first && *number - first < count ? make(*number) : nullptr;
  });
}

DirectoryPtr recomputed(const std::function<DirectoryPtr()>& make) {
  return directory_of(
      [make] {
        const DirectoryPtr now = make();
        return now ? now->list() : std::vector<Entry>();
      },
      [make](std::string_view name) {
        const DirectoryPtr now = make();
        return now ? now->find(name) : nullptr;
      });
}

DirectoryPtr merged(std::vector<DirectoryPtr> parts) {
  return std::make_shared<MergedDirectory>(std::move(parts));
}

NodePtr owned_by(ComponentPtr owner, NodePtr node) {
  node->owner = std::move(owner);
  return node;
}

DirectoryPtr fixed(DirectoryPtr directory) {
  directory->fixed = true;
  return directory;
}

DirectoryPtr unlisted(std::function<NodePtr(std::string_view)> find) {
  return directory_of([] { return std::vector<Entry>(); }, std::move(find));
}

}  // namespace hcafs::fs
