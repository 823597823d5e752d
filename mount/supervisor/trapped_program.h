#pragma once

#include "fs/verbs/open_context.h"
#include "mount/supervisor/trapped_call.h"

namespace hcafs::mount {

// The program behind a trapped call, as the data path needs it.
class TrappedProgram : public fs::VerbsProgram {
 public:
  TrappedProgram(TrappedCall& call, const fs::DataPath& data_path)
      : call_(call), data_path_(data_path) {}

  Status take_file(const std::shared_ptr<const fs::PrivateFiles::Offer>& offer) override;
  Result<int> add_descriptor(const hw::verbs::SharedDescriptor& file) override;
  Result<hw::verbs::MemoryPtr> memory(const std::vector<hw::verbs::MemoryPtr>& known) override;
  Result<fs::ProgramFile> file(int descriptor) override;
  [[nodiscard]] std::pair<hw::verbs::SharedDescriptor, hw::verbs::SharedDescriptor> event_ends()
      const override {
    return {call_.event_sink(), call_.event_source()};
  }
  [[nodiscard]] hw::Owner owner() const override {
    return hw::verbs::owner_of_thread(call_.thread());
  }
  [[nodiscard]] std::optional<uid_t> other_user() const override { return call_.other_user(); }

 private:
  TrappedCall& call_;
  const fs::DataPath& data_path_;
};

}  // namespace hcafs::mount
