#include <fcntl.h>

#include <algorithm>
#include <boost/filesystem.hpp>
#include <cstdint>
#include <functional>
#include <future>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "hw/os/descriptor.h"
#include "hw/os/worker.h"
#include "tools/capture/source_tree.h"

namespace hcafs::capture {
namespace {

class FolderSource : public SourceTree {
 public:
  FolderSource(std::string folder, Duration timeout)
      : folder_(std::move(folder)), timeout_(timeout) {}

  hw::FileSpec inspect(const std::string& path) override {
    boost::system::error_code error;
    const auto status = boost::filesystem::symlink_status(on_host(path), error);
    const auto mode = static_cast<std::uint32_t>(status.permissions()) & 0777;
    if (boost::filesystem::is_directory(status)) return {.kind = FileKind::kDirectory};
    if (boost::filesystem::is_regular_file(status)) return {.mode = mode};
    if (!boost::filesystem::is_symlink(status)) return {.kind = FileKind::kAbsent};
    return {.kind = FileKind::kLink,
            .text = boost::filesystem::read_symlink(on_host(path), error).string()};
  }

  Result<std::vector<std::string>> list(const std::string& directory) override {
    return run_with_timeout<std::vector<std::string>>(
        [path = on_host(directory)] { return list_directory(path); });
  }

  TextResult read(const std::string& file) override {
    // When one read hangs, the others in its directory often block on the same driver lock.
    constexpr int kMostWaitsInADirectory = 2;
    const auto waits = waits_.find(above(file));
    if (waits != waits_.end() && waits->second == kMostWaitsInADirectory)
      return Error{ETIMEDOUT, {}};
    TextResult text = run_with_timeout<std::string>([path = on_host(file)]() -> TextResult {
      return TRY(Descriptor::open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY))
          .read_all(kMaxCapturedFileBytes);
    });
    if (!text && text.code() == ETIMEDOUT && text.error().reason.empty()) ++waits_[above(file)];
    return text;
  }

  [[nodiscard]] std::string own_name() const override {
    return boost::filesystem::weakly_canonical(boost::filesystem::absolute(folder_))
        .filename()
        .string();
  }

 private:
  // Runs `job` on a worker thread, and abandons that thread if the job times out. The job may
  // outlast this call, so it must own everything that it uses.
  template <typename T>
  Result<T> run_with_timeout(std::function<Result<T>()> job) {
    const auto task = std::make_shared<std::packaged_task<Result<T>()>>(std::move(job));
    auto outcome = task->get_future();
    if (!worker_) worker_ = TRY(Worker::start());
    worker_->post([task] { (*task)(); });
    if (outcome.wait_for(timeout_) == std::future_status::ready) return outcome.get();
    worker_.reset();
    return Error{ETIMEDOUT, {}};
  }

  [[nodiscard]] std::string on_host(const std::string& path) const { return folder_ + '/' + path; }

  std::string folder_;
  Duration timeout_;
  std::unique_ptr<Worker> worker_;
  std::map<std::string, int> waits_;
};

}  // namespace

SourceTreePtr folder_source(const std::string& folder, Duration timeout) {
  return std::make_unique<FolderSource>(folder, timeout);
}

}  // namespace hcafs::capture
