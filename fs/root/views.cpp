#include "fs/root/views.h"

#include <cstdint>
#include <map>
#include <memory>
#include <utility>

#include "fs/vfs/builders.h"
#include "fs/vfs/quota.h"
#include "hw/util/text.h"

namespace hcafs::fs {
namespace {

constexpr std::size_t kMaxRequestBytes = 32 << 20;

// A letter for each of the ViewOptions comes before the entries.
constexpr std::size_t kOptionBytes = 2;

struct View {
  ViewOptions options;
  ForeignTreePtr tree;
  Quota::Share share;
  // The number of the last request for it.
  std::uint64_t last_request = 0;
};

// A view is in use while anything besides the table holds such a pointer.
using ViewPtr = std::shared_ptr<View>;

struct ViewTable {
  ViewSources sources;
  std::map<std::string, ViewPtr, std::less<>> by_name;
  // The pins that have not been unlinked yet.
  std::map<std::string, ViewPtr, std::less<>> by_pin;
  std::uint64_t requests = 0;
  std::shared_ptr<Quota> quota = std::make_shared<Quota>(8 << 20, 32 << 20);

  // Views that were asked for lately are kept, since the next graft is faster if the kernel still
  // has their names.
  void free_unused(std::uint64_t kept_requests) {
    if (std::erase_if(by_name, [&](const auto& entry) {
          return entry.second.use_count() == 1 &&
                 entry.second->last_request + kept_requests <= requests;
        }) > 0)
      sources.on_freed();
  }

  // Returns the view's name.
  TextResult add(const Call& call, std::string_view encoded) {
    // A graft asks for seven views.
    constexpr std::uint64_t kKeptRequests = 28;
    const auto view = std::make_shared<View>();
    view->tree = TRY(ForeignTree::decode(encoded.substr(kOptionBytes), call.pid()));
    view->options = {encoded[0] == 'c' ? NetworkView::kContainer : NetworkView::kHost,
                     encoded[1] == 'l'};
    // The hash is no secret, so one user must not be able to make the view that another will get.
    std::string name =
        fmt::format("{:016x}{}-{}", view->tree->hash(), in_hex(encoded.substr(0, kOptionBytes)),
                    call.other_user.value_or(geteuid()));
    if (!by_name.contains(name)) {
      view->share.open(quota, call.other_user);
      if (!view->share.set(view->tree->weight())) free_unused(0);
      if (!view->share.set(view->tree->weight())) return failure(ENOSPC, "too many views");
    }
    by_name.try_emplace(name, view).first->second->last_request = ++requests;
    free_unused(kKeptRequests);
    return name;
  }
};

using ViewTablePtr = std::shared_ptr<ViewTable>;

class OpenNewView : public OpenFile {
 public:
  explicit OpenNewView(ViewTablePtr table) : table_(std::move(table)) {}
  ~OpenNewView() override { table_->by_pin.erase(pin_); }
  OpenNewView(const OpenNewView&) = delete;
  OpenNewView& operator=(const OpenNewView&) = delete;

  Status write(Call& /*call*/, std::string_view bytes) override {
    if (written_.size() + bytes.size() > kMaxRequestBytes)
      return failure(ENOSPC, "too many entries");
    written_ += bytes;
    return {};
  }

  TextResult read(Call& call, std::uint64_t /*offset*/, std::size_t /*size*/) override {
    table_->by_pin.erase(pin_);
    if (written_.size() < kOptionBytes) return "";
    const std::string name = TRY(table_->add(call, std::exchange(written_, {})));
    pin_ = fmt::format("pin{}", table_->requests);
    table_->by_pin[pin_] = table_->by_name.at(name);
    return name + ' ' + pin_;
  }

  [[nodiscard]] std::size_t held_bytes() const override { return written_.size(); }

 private:
  ViewTablePtr table_;
  std::string written_;
  std::string pin_;
};

NodePtr new_view_file(const ViewTablePtr& table) {
  const auto file =
      stream(0666, [table](Call&, int) -> Opened { return std::make_unique<OpenNewView>(table); });
  file->immune = true;
  return file;
}

// The node holds the view. Its hook also keeps the kernel from caching the name, so the next lookup
// finds that it has been unlinked.
NodePtr pin_of(const ViewPtr& view) {
  NodePtr pin = constant("");
  pin->on_lookup = [view](pid_t) {};
  return pin;
}

NodePtr find_in_views(const ViewTablePtr& table, std::string_view name) {
  if (name == kNewViewName) return new_view_file(table);
  if (const auto pin = table->by_pin.find(name); pin != table->by_pin.end())
    return pin_of(pin->second);
  const auto found = table->by_name.find(name);
  if (found == table->by_name.end()) return nullptr;
  const ViewOptions& options = found->second->options;
  const ViewSources& sources = table->sources;
  DirectoryPtr view = union_of(options.linked_stand_ins ? sources.linked_root : sources.root,
                               found->second->tree, options.network, sources.is_reserved);
  view->root_key = sources.root->root_key;
  view->host_name = sources.root->host_name;
  view->view = options.network;
  return view;
}

}  // namespace

std::string encode_view(const ViewOptions& options, const std::vector<ForeignEntry>& entries) {
  return std::string{options.network == NetworkView::kContainer ? 'c' : 'h',
                     options.linked_stand_ins ? 'l' : 'n'} +
         encode_entries(entries);
}

DirectoryPtr with_views(const ViewSources& sources) {
  const DirectoryPtr views =
      unlisted([table = std::make_shared<ViewTable>(ViewTable{sources})](std::string_view name) {
        return find_in_views(table, name);
      });
  return merged({sources.root, unlisted([views](std::string_view name) {
                   return name == kViewsName ? views : nullptr;
                 })});
}

}  // namespace hcafs::fs
