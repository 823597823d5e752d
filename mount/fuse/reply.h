#pragma once

#define FUSE_USE_VERSION 312
#include <fuse_lowlevel.h>

#include <cerrno>
#include <utility>

namespace hcafs::mount {

// A FUSE request that has not been answered yet. It is answered exactly once: the destructor
// replies EIO if nothing else has replied, so that no caller is left waiting.
class Reply {
 public:
  explicit Reply(fuse_req_t request) : request_(request) {}
  Reply(Reply&& other) noexcept : request_(other.take()) {}
  Reply& operator=(Reply&&) = delete;
  ~Reply() { fail(EIO); }

  [[nodiscard]] fuse_req_t peek() const { return request_; }
  // Releases the request, which the caller must pass to a fuse_reply_*() function.
  [[nodiscard]] fuse_req_t take() { return std::exchange(request_, nullptr); }
  // Does nothing once it is answered.
  void fail(int code) {
    if (request_ != nullptr) fuse_reply_err(take(), code);
  }

 private:
  fuse_req_t request_;
};

}  // namespace hcafs::mount
