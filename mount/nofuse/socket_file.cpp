#include "mount/nofuse/socket_file.h"

#include <sys/socket.h>

#include <array>

namespace hcafs::mount {
namespace {

void retry_in_time_for(Call& parked, const Call& waiting) {
  if (const auto time = waiting.retry_at())
    parked.park(std::min(*time, parked.retry_at().value_or(*time)));
}

}  // namespace

// One datagram is always left unread at our end. Closing that end then gives the program
// ECONNRESET. It would otherwise see the end of a file, which no device node has.
SocketFile::SocketFile(fs::Vfs& vfs, ServedFilePtr file, Descriptor own_end,
                       const Descriptor& program_end, pid_t opener, OnRefusal on_refusal)
    : vfs_(vfs),
      file_(std::move(file)),
      end_(std::move(own_end)),
      opener_(opener),
      on_refusal_(std::move(on_refusal)) {
  if (!has_datagrams()) shutdown(end_.get(), SHUT_WR);
  if (!file_->handle) return;
  // The kernel cuts this down to net.core.wmem_max.
  const int room = 16 << 20;
  for (const int end : {end_.get(), program_end.get()})
    setsockopt(end, SOL_SOCKET, SO_SNDBUF, &room, sizeof(room));
  const int past_marker = 1;
  send(program_end.get(), "", past_marker, MSG_DONTWAIT);
  setsockopt(end_.get(), SOL_SOCKET, SO_PEEK_OFF, &past_marker, sizeof(past_marker));
}

bool SocketFile::has_datagrams() const {
  return file_->handle && file_->may_read() && file_->place.dentry->stream() != nullptr &&
         file_->place.dentry->stream()->delivery == fs::Delivery::kDatagrams;
}

bool SocketFile::serve(Call& parked) {
  return take_writes(parked) && (!has_datagrams() || read_ahead(parked));
}

bool SocketFile::receive() {
  const ssize_t size = recv(end_.get(), nullptr, 0, MSG_PEEK | MSG_TRUNC | MSG_DONTWAIT);
  // A program that closes with unread datagrams causes ECONNRESET once, ahead of what it has sent.
  if (size < 0) return errno == ECONNRESET && receive();
  pollfd state{end_.get(), 0, 0};
  if (size == 0 && poll(&state, 1, 0) > 0) {
    write_.emplace(Write{"", Call(opener_), true});
    return true;
  }
  std::string bytes(static_cast<std::size_t>(size), '\0');
  if (size > 0) recv(end_.get(), bytes.data(), bytes.size(), MSG_PEEK | MSG_DONTWAIT);
  // This drops the datagram before it.
  recv(end_.get(), nullptr, 0, MSG_DONTWAIT);
  write_.emplace(Write{std::move(bytes), Call(opener_)});
  return true;
}

bool SocketFile::take_writes(Call& parked) {
  while (write_ || receive()) {
    Write& write = write_.value();
    if (!file_->handle || !file_->may_write()) return !std::exchange(write_, std::nullopt)->is_last;
    Status outcome;
    write.call.park();
    if (write.is_last && file_->handle->stream) {
      outcome = file_->handle->stream->flush(write.call);
    } else if (!write.bytes.empty()) {
      if (const auto taken = vfs_.write(write.call, *file_->handle, write.bytes); !taken)
        outcome = taken.error();
    }
    if (outcome.is_parked()) {
      retry_in_time_for(parked, write.call);
      return true;
    }
    vfs_.gate().parking().request_retry();
    const bool is_last = write.is_last;
    write_.reset();
    if (!outcome) on_refusal_(*file_, outcome.error());
    // The program would wait for good for the answer to a datagram that was refused.
    if (is_last || (!outcome && has_datagrams())) return false;
  }
  return true;
}

bool SocketFile::read_ahead(Call& parked) {
  const std::size_t room = file_->place.dentry->stream()->datagram_bytes;
  while (true) {
    if (!unsent_.empty() &&
        send(end_.get(), unsent_.data(), unsent_.size(), MSG_DONTWAIT | MSG_NOSIGNAL) < 0)
      return true;
    unsent_.clear();
    if (!read_) {
      Call polling;
      const unsigned ready = fs::Vfs::poll(polling, *file_->handle);
      retry_in_time_for(parked, polling);
      // A stream learns of a rewind only from the next read, so its poll cannot be trusted then.
      if (!std::exchange(has_moved_, false) && (ready & (POLLIN | POLLERR)) == 0) return true;
      read_.emplace(opener_).may_block = false;
      read_->is_ahead_of_reader = true;
    }
    read_->park();
    TextResult datagram = vfs_.read(*read_, *file_->handle, file_->position, room);
    if (datagram.is_parked()) {
      retry_in_time_for(parked, *read_);
      return true;
    }
    read_.reset();
    // EPIPE reports that records were dropped, and the next read goes on after them.
    if (datagram.code() == EPIPE) continue;
    if (!datagram) return datagram.code() == EAGAIN;
    unsent_ = std::move(datagram).take();
    file_->position += unsent_.size();
  }
}

void SocketFile::discard_unread(const Descriptor& program_end) {
  has_moved_ = true;
  unsent_.clear();
  while (recv(program_end.get(), nullptr, 0, MSG_DONTWAIT | MSG_TRUNC) > 0) continue;
}

}  // namespace hcafs::mount
