#include "tests/support/in_process.h"

#include <fcntl.h>

#include <algorithm>

#include "fs/vfs/reader.h"

namespace hcafs::test {
namespace {

void collect(fs::Vfs& vfs, const fs::DentryPtr& dentry, const std::string& prefix, Snapshot& into) {
  for (const fs::DentryPtr& child : fs::children_of(vfs, dentry).take()) {
    const std::string path = prefix + child->name;
    into[path] = child->directory() != nullptr ? "/"
                 : child->link() != nullptr    ? "-> " + child->link()->target
                                               : text_or_errno(fs::read_whole(vfs, child));
    if (child->directory() != nullptr) collect(vfs, child, path + '/', into);
  }
}

}  // namespace

Result<std::unique_ptr<fs::Simulation>> simulate(const std::string& yaml,
                                                 const std::string& scenario, std::uint64_t seed) {
  hw::Topology topology = TRY(hw::parse_topology(TRY(make_source("host.yaml", yaml))));
  topology.host.seed = seed;
  return fs::Simulation::create(topology, lines_of(TRY(make_source("test.scn", scenario))));
}

std::string preset(const std::string& name) { return hw::built_in_source("presets", name)->text; }

void TreeTest::load(const std::string& yaml, const std::string& scenario, std::uint64_t seed) {
  auto made = simulate(yaml, scenario, seed);
  if (!made) throw std::runtime_error(made.error().reason);
  simulation_ = std::move(made).take();
}

Result<fs::DentryPtr> TreeTest::find(const std::string& name) const {
  fs::DentryPtr dentry = tree().controller.target().root;
  for (const std::string& step :
       split(name.starts_with('/') ? name : "sys/class/infiniband/" + name, '/')) {
    dentry = simulation_->vfs().lookup(dentry, step);
    if (!dentry) return Error{ENOENT, name};
    dentry = TRY(fs::followed(dentry));
  }
  return dentry;
}

std::string TreeTest::read(const std::string& name) const {
  const auto dentry = find(name);
  return text_or_errno(dentry ? read_whole(simulation_->vfs(), *dentry) : dentry.error());
}

std::uint64_t TreeTest::number(const std::string& name) const {
  return std::stoull(read(name), nullptr, 0);
}

std::string TreeTest::write(const std::string& name, const std::string& bytes) const {
  const auto attempt = [&]() -> Result<std::size_t> {
    Call call;
    const auto handle = TRY(simulation_->vfs().open(call, TRY(find(name)), O_WRONLY));
    return simulation_->vfs().write(call, *handle, bytes);
  };
  return errno_text(attempt().code());
}

std::vector<std::string> TreeTest::list(const std::string& name) const {
  const auto dentry = find(name);
  const auto children = dentry ? fs::children_of(simulation_->vfs(), *dentry) : dentry.error();
  if (!children) return {errno_text(children.code())};
  std::vector<std::string> names;
  for (const fs::DentryPtr& child : *children) names.push_back(child->name);
  return names;
}

std::string TreeTest::ctl(const std::string& line) const {
  const Result<fs::Reply> reply = tree().controller.execute(line);
  EXPECT_TRUE(reply) << line << ": " << reply.error().reason;
  if (!reply) return errno_text(reply.code());
  fs::Reply whole;
  whole.append(*reply);
  return whole.text;
}

std::string TreeTest::refusal(const std::string& line) const {
  const Result<fs::Reply> reply = tree().controller.execute(line);
  return reply ? "" : errno_text(reply.code()) + ' ' + reply.error().reason;
}

Snapshot TreeTest::snapshot(const std::string& name) const {
  Snapshot files;
  collect(simulation_->vfs(), *find(name), "", files);
  return files;
}

}  // namespace hcafs::test
