#pragma once

#include "fs/verbs/data_path.h"
#include "fs/verbs/object_commands.h"
#include "fs/vfs/quota.h"

namespace hcafs::fs {

// What the data path needs from the program that has made a verbs call. Each function may park, and
// gives the same result on the call's next attempt.
class VerbsProgram {
 public:
  VerbsProgram() = default;
  virtual ~VerbsProgram() = default;
  VerbsProgram(const VerbsProgram&) = delete;
  VerbsProgram& operator=(const VerbsProgram&) = delete;

  // Puts the file in the place of the descriptor that the call was made on.
  virtual Status take_file(const std::shared_ptr<const PrivateFiles::Offer>& offer) = 0;
  virtual Result<int> add_descriptor(const hw::verbs::SharedDescriptor& file) = 0;
  // Returns one of `known` if that is the caller's address space.
  virtual Result<hw::verbs::MemoryPtr> memory(const std::vector<hw::verbs::MemoryPtr>& known) = 0;
  virtual Result<ProgramFile> file(int descriptor) = 0;
  // The sink and the source of the socket that VerbsClient::add_event_descriptor has made.
  [[nodiscard]] virtual std::pair<hw::verbs::SharedDescriptor, hw::verbs::SharedDescriptor>
  event_ends() const = 0;
  [[nodiscard]] virtual hw::Owner owner() const = 0;
  // As in Call.
  [[nodiscard]] virtual std::optional<uid_t> other_user() const = 0;
};

// The names of the files of contexts start like this.
constexpr std::string_view kContextPrefix = "uverbs-context-";

// The model's side of a context that has a data path. The program's descriptor is a file of the
// mount, which it maps as its doorbell page. The context ends when that file is released.
class OpenContext : public Component {
 public:
  // Call it after VerbsClient::add_event_descriptor. It may park.
  static Status open(Call& call, DataPath& data_path, const hw::DevicePtr& device,
                     VerbsProgram& program);

  OpenContext(DataPath& data_path, hw::DevicePtr device, const VerbsProgram& program);
  ~OpenContext() override;

  [[nodiscard]] std::string name() const override { return name_; }
  [[nodiscard]] const hw::DevicePtr& device() const { return device_; }

  // It may park.
  Result<ObjectReply> run(Call& call, VerbsProgram& program, const ObjectRow& row,
                          ObjectRequest request);
  void drop_page(std::function<void()> done) const;
  // Lets go of the program's descriptors, once the device has gone.
  void disassociate() { setting_.event_sink = setting_.event_source = nullptr; }

 private:
  class File;

  Result<hw::verbs::MemoryPtr> memory_of(VerbsProgram& program);

  DataPath& data_path_;
  hw::DevicePtr device_;
  std::string name_;
  hw::verbs::Context::Setting setting_;
  // After this object is made, only the engine's thread uses the share.
  std::shared_ptr<Quota::Share> share_ = std::make_shared<Quota::Share>();
  // A child of the process that has opened the context may use it too.
  std::vector<std::weak_ptr<const hw::verbs::Memory>> memories_;
  const OpenFile* file_ = nullptr;
  bool is_attached_ = false;
};

}  // namespace hcafs::fs
