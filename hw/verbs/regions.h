#pragma once

#include "hw/verbs/memory.h"
#include "hw/verbs/nic.h"
#include "hw/verbs/wqe.h"

namespace hcafs::hw::verbs {

class Pd : public Object {
 public:
  Pd(NicPtr device, const Owner& owner);
  ~Pd() override;

  const NicPtr nic;
  const std::uint32_t pdn;
};

using PdPtr = std::shared_ptr<Pd>;

// Processes that open one file get the same domain.
struct XrcDomain {};

class XrcHandle : public Object {
 public:
  explicit XrcHandle(std::shared_ptr<XrcDomain> opened) : domain(std::move(opened)) {}

  const std::shared_ptr<XrcDomain> domain;
};

// The destination stands in each WQE, so the hardware keeps nothing of an address handle.
class AddressHandle : public Object {
 public:
  explicit AddressHandle(PdPtr pd) : pd_(std::move(pd)) {}

 private:
  PdPtr pd_;
};

// Some bytes of a process, or of a WQE.
struct Piece {
  // If this is null, `data` has the bytes.
  const Memory* memory = nullptr;
  std::uint64_t address = 0;
  std::uint64_t length = 0;
  const char* data = nullptr;
};

// A memory region or a memory window.
class Region : public Object {
 public:
  enum class Kind : std::uint8_t { kMemory, kWindowOfType1, kWindowOfType2 };

  struct Range {
    MemoryPtr memory;
    std::uint64_t address = 0;
    std::uint64_t iova = 0;
    std::uint64_t length = 0;
    std::uint32_t access = 0;
  };

  Region(PdPtr pd, Kind kind, const Owner& owner);
  ~Region() override;

  [[nodiscard]] Kind kind() const { return kind_; }
  [[nodiscard]] std::uint32_t key() const { return index_ << 8 | tag_; }
  [[nodiscard]] const PdPtr& pd() const { return pd_; }
  [[nodiscard]] const Range& range() const { return range_; }
  // Registers the memory of a region, or registers it anew.
  void assign(PdPtr pd, Range range);

  // Who asks for an access.
  struct User {
    const Nic& nic;
    std::uint32_t pdn = 0;
    std::uint32_t qpn = 0;
    bool is_remote = false;
  };

  // Returns nullopt unless the buffer's key allows that access to all of the buffer.
  static std::optional<Piece> translate(const User& user, const Buffer& buffer,
                                        std::uint32_t access);
  // These two return false if the hardware would refuse.
  static bool change_window(const User& user, std::uint32_t key, const WindowChange& change);
  static bool invalidate(const User& user, std::uint32_t key);

 private:
  [[nodiscard]] bool covers(const Buffer& buffer, std::uint32_t access) const;

  PdPtr pd_;
  Kind kind_;
  Owner owner_;
  std::uint32_t index_;
  std::uint8_t tag_ = 0;
  // In a window, `address` is an iova of the region whose key is `parent_`.
  Range range_;
  // It is nullopt while a window is not bound.
  std::optional<std::uint32_t> parent_;
  // A window of type 2 serves only the queue pair that has bound it.
  std::uint32_t qpn_ = 0;
};

}  // namespace hcafs::hw::verbs
