#include "hw/verbs/regions.h"

namespace hcafs::hw::verbs {

Pd::Pd(NicPtr device, const Owner& owner) : nic(std::move(device)), pdn(nic->pds.add(this)) {
  nic->published->put(pdn, ProgramPd{owner});
}

Pd::~Pd() {
  nic->pds.remove(pdn);
  nic->published->erase<ProgramPd>(pdn);
}

Region::Region(PdPtr pd, Kind kind, const Owner& owner)
    : pd_(std::move(pd)), kind_(kind), owner_(owner), index_(pd_->nic->regions.add(this)) {
  // The tag keeps a key that is one too high or too low from naming another region.
  if (kind == Kind::kMemory) tag_ = static_cast<std::uint8_t>(mix(0, index_));
}

Region::~Region() {
  pd_->nic->regions.remove(index_);
  pd_->nic->published->erase<ProgramMr>(index_);
}

void Region::assign(PdPtr pd, Range range) {
  pd_ = std::move(pd);
  range_ = std::move(range);
  pd_->nic->published->put(index_, ProgramMr{owner_, pd_->pdn, key(), range_.iova, range_.length});
}

bool Region::covers(const Buffer& buffer, std::uint32_t access) const {
  return key() == buffer.key && (range_.access & access) == access &&
         buffer.address >= range_.iova && buffer.length <= range_.length &&
         buffer.address - range_.iova <= range_.length - buffer.length;
}

std::optional<Piece> Region::translate(const User& user, const Buffer& buffer,
                                       std::uint32_t access) {
  // The key of an empty buffer is not checked.
  if (buffer.length == 0) return Piece();
  const Region* region = user.nic.regions.find(buffer.key >> 8);
  if (region == nullptr || region->pd_->pdn != user.pdn || !region->covers(buffer, access))
    return std::nullopt;
  const bool writes = (access & (kLocalWrite | kRemoteWrite | kRemoteAtomic)) != 0;
  std::uint64_t address = region->range_.address + (buffer.address - region->range_.iova);
  if (region->kind_ != Kind::kMemory) {
    if (!user.is_remote || !region->parent_ ||
        (region->kind_ == Kind::kWindowOfType2 && region->qpn_ != user.qpn))
      return std::nullopt;
    const Buffer inner{*region->parent_, address, buffer.length};
    region = user.nic.regions.find(inner.key >> 8);
    if (region == nullptr || region->kind_ != Kind::kMemory || region->pd_->pdn != user.pdn ||
        !region->covers(inner, writes ? kLocalWrite : 0))
      return std::nullopt;
    address = region->range_.address + (inner.address - region->range_.iova);
  }
  const Range& range = region->range_;
  // The pages of any other region were checked when it was registered.
  if ((range.access & kOnDemand) != 0 && !range.memory->is_mapped(address, buffer.length, writes) &&
      !range.memory->is_gone())
    return std::nullopt;
  return Piece{range.memory.get(), address, buffer.length};
}

bool Region::change_window(const User& user, std::uint32_t key, const WindowChange& change) {
  Region* window = user.nic.regions.find(key >> 8);
  if (window == nullptr || window->kind_ == Kind::kMemory || window->pd_->pdn != user.pdn)
    return false;
  if (!change.target) {
    if (window->kind_ == Kind::kWindowOfType2 && window->parent_ && window->qpn_ != user.qpn)
      return false;
    window->parent_.reset();
    window->tag_ = change.tag;
    return true;
  }
  const Region* parent = user.nic.regions.find(change.target->key >> 8);
  const bool writes = (change.access & (kRemoteWrite | kRemoteAtomic)) != 0;
  if ((change.must_be_free && window->parent_) || parent == nullptr ||
      parent->kind_ != Kind::kMemory || parent->pd_->pdn != user.pdn ||
      !parent->covers(*change.target, kWindowBind | (writes ? kLocalWrite : 0)))
    return false;
  window->parent_ = change.target->key;
  window->tag_ = change.tag;
  window->qpn_ = user.qpn;
  window->range_ = {nullptr, change.target->address, change.iova, change.target->length,
                    change.access};
  return true;
}

bool Region::invalidate(const User& user, std::uint32_t key) {
  Region* window = user.nic.regions.find(key >> 8);
  if (window == nullptr || window->kind_ != Kind::kWindowOfType2 || window->key() != key ||
      window->pd_->pdn != user.pdn || (window->parent_ && window->qpn_ != user.qpn))
    return false;
  window->parent_.reset();
  return true;
}

}  // namespace hcafs::hw::verbs
