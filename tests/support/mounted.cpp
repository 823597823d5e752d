#include "tests/support/mounted.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <boost/filesystem/directory.hpp>
#include <csignal>

namespace hcafs::test {

void MountTest::SetUp() {
  REQUIRE_FUSE();
  mkdir(root().c_str(), 0755);
}

void MountTest::TearDown() {
  if (daemon_) {
    const Outcome outcome = stop_daemon();
    EXPECT_EQ(outcome.status, 0) << outcome;
  }
  if (access(root().c_str(), F_OK) != 0 || rmdir(root().c_str()) != 0)
    shell("hcafs unmount " + root());
}

void MountTest::mount(const std::string& options) {
  const std::string clock = options.find("--clock") == std::string::npos ? " --clock manual " : " ";
  daemon_ = std::make_unique<Child>("exec hcafs mount -f" + clock + options + ' ' + root());
  // The kernel keeps the dentries of a dead mount, so only open(2) shows that the daemon is
  // serving.
  const auto is_up = [&] {
    return static_cast<bool>(Descriptor::open(path("/control"), O_RDONLY));
  };
  eventually([&] { return is_up() || !daemon_->is_running(); });
  if (!is_up()) throw std::runtime_error("no mount: " + stop_daemon().err);
}

void MountTest::mount_topology(const std::string& yaml, const std::string& options) {
  mount("--topology " + temp_.write("topology.yaml", yaml) + ' ' + options);
}

Outcome MountTest::stop_daemon() {
  const std::unique_ptr<Child> daemon = std::move(daemon_);
  daemon->signal(SIGTERM);
  return daemon->wait();
}

std::string MountTest::path(const std::string& name) const {
  return root() + (name.starts_with('/') ? "" : "/sys/class/infiniband/") + name;
}

std::string MountTest::read(const std::string& name) const {
  return text_or_errno(read_file(path(name)));
}

Descriptor MountTest::open(const std::string& name, int flags) const {
  return Descriptor::open(path(name), flags).take();
}

void MountTest::wait_for_hits(std::size_t hits) const {
  EXPECT_TRUE(eventually([&] {
    const std::string status = read("/debug/status.json");
    constexpr std::string_view kLabel = "\"hits\": ";
    std::size_t total = 0;
    for (std::size_t at = status.find(kLabel); at != std::string::npos;
         at = status.find(kLabel, at + 1))
      total += std::stoul(status.substr(at + kLabel.size(), 20));
    return total >= hits;
  }));
}

std::uint64_t MountTest::number(const std::string& name) const {
  return std::stoull(read(name), nullptr, 0);
}

std::string MountTest::write(const std::string& name, const std::string& bytes) const {
  const auto file = Descriptor::open(path(name), O_WRONLY);
  return errno_text(file ? file->write_all(bytes).code() : file.code());
}

std::vector<std::string> MountTest::list(const std::string& name) const {
  std::vector<std::string> names;
  boost::system::error_code error;
  for (boost::filesystem::directory_iterator entry(path(name), error), end; !error && entry != end;
       entry.increment(error)) {
    names.push_back(entry->path().filename().string());
  }
  if (error) return {errno_text(error.value())};
  std::sort(names.begin(), names.end());
  return names;
}

std::string MountTest::ctl(const std::string& line) const {
  const Descriptor control = Descriptor::open(path("/control"), O_RDWR).take();
  const int code = control.write_all(line + '\n').code();
  std::string reply = *control.read_all();
  EXPECT_EQ(code, 0) << line << ": " << reply;
  return reply;
}

std::string MountTest::inside() const {
  return "export HCAFS_MOUNT=" + root() + "; cd " + path("") + " || exit; ";
}

}  // namespace hcafs::test
