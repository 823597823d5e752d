#include "tests/fuzz/targets.h"

#include <fcntl.h>

#include <algorithm>
#include <cstdlib>
#include <set>

#include "fs/abi/rdma_netlink.h"
#include "fs/log/syslog_call.h"
#include "fs/net/ethtool_netlink.h"
#include "fs/net/interface_ioctls.h"
#include "fs/net/route_netlink.h"
#include "fs/root/simulation.h"
#include "fs/vfs/reader.h"
#include "hw/dump/cursor.h"
#include "hw/dump/dump_text.h"
#include "hw/fabric/mad.h"
#include "hw/topology/fabric_host.h"
#include "hw/topology/node_identity.h"
#include "hw/util/bytes.h"
#include "tests/fuzz/data_path.h"
#include "tests/support/netlink.h"
#include "tests/support/verbs_memory.h"
#include "tools/capture/anonymize.h"
#include "tools/capture/capture.h"
#include "tools/capture/paste.h"
#include "tools/capture/stored_tree.h"

namespace hcafs::test {
namespace {

const hw::Topology& small_host() {
  static const hw::Topology topology = *hw::parse_topology(
      {"host", "devices: [connectx-7, connectx-6dx, {model: e810, pci: '3b:00.0'}]"});
  return topology;
}

std::unique_ptr<fs::Simulation> fresh_host() { return fs::Simulation::create(small_host()).take(); }

// A few files of each directory, so that a table of thousands costs little.
void sample_tree(fs::Vfs& vfs, const fs::DentryPtr& dentry, int& budget) {
  if (--budget < 0 || dentry->link() != nullptr || dentry->stream() != nullptr) return;
  if (dentry->directory() == nullptr) return static_cast<void>(fs::read_whole(vfs, dentry));
  const std::vector<fs::Entry> entries = dentry->directory()->list();
  for (std::size_t at = 0; at<entries.size(); at += entries.size()> 24 ? entries.size() / 4 : 1) {
    if (const fs::DentryPtr child = vfs.lookup(dentry, entries[at].name))
      sample_tree(vfs, child, budget);
  }
}

void look_at(fs::Simulation& simulation) {
  int budget = 150;
  for (const hw::DevicePtr& device : simulation.host().inventory().devices()) {
    const auto dentry =
        budget > 0 ? fs::resolve(simulation.vfs().root(), "sys/class/infiniband/" + device->name())
                   : Error();
    if (dentry) sample_tree(simulation.vfs(), *dentry, budget);
  }
}

// Within the limits, these can still ask for minutes of honest work.
bool asks_for_much(std::string_view text) {
  const std::string lowered = lower_case(text);
  return lowered.find("every") != std::string::npos &&
         (lowered.find("count") != std::string::npos || lowered.find('*') != std::string::npos ||
          lowered.find("advance") != std::string::npos ||
          lowered.find("plug") != std::string::npos);
}

void fuzz_control(std::string_view bytes) {
  if (asks_for_much(bytes)) return;
  const auto simulation = fresh_host();
  Call call;
  const auto control = simulation->vfs()
                           .open(call, fs::child_of(simulation->vfs().root(), "control"), O_RDWR)
                           .take();
  for (const std::string& line : split(bytes, '\n'))
    static_cast<void>(simulation->vfs().write(call, *control, line));
  look_at(*simulation);
}

void fuzz_scenario(std::string_view bytes) {
  const auto source = make_source("scenario", bytes);
  if (source && !asks_for_much(source->text))
    static_cast<void>(fs::Simulation::create(small_host(), lines_of(*source)));
}

void fuzz_topology(std::string_view bytes) {
  const auto source = make_source("topology", bytes);
  auto topology = source && !asks_for_much(source->text) ? hw::parse_topology(*source) : Error();
  if (topology && bytes.size() % 2 == 0) identify_as(*topology, "node7");
  if (const auto simulation = topology ? fs::Simulation::create(*topology) : Error())
    look_at(**simulation);
}

Status decode_all(hw::DumpDecoder& decoder, std::string_view bytes) {
  return decoder.feed(bytes, [](const hw::Segment& segment) {
    return hw::format_segment(segment).empty() ? Error() : Status();
  });
}

void fuzz_dump_key(std::string_view bytes) {
  static const auto simulation =
      fs::Simulation::create(small_host(), {{"", "traffic mlx5_0 tx=1Gb/s rx=1Gb/s"},
                                            {"", "clock advance 1s"},
                                            {"", "error mlx5_0 cq_overflow"}})
          .take();
  const auto key = hw::parse_dump_key(bytes);
  if (!key) return;
  hw::DumpCursor cursor =
      hw::DumpCursor::create(simulation->host().inventory().device("mlx5_0")->resources(), *key,
                             "1.2.3")
          .take();
  hw::DumpDecoder decoder;
  for (std::size_t taken = 0, pages = 0; taken < 4096 && pages < 64; ++pages) {
    const hw::DumpCursor::Chunk chunk = *cursor.next();
    if (!decode_all(decoder, chunk.bytes.substr(0, 4096))) std::abort();
    taken += chunk.bytes.size();
    if (!chunk.more) break;
  }
}

void fuzz_dump(std::string_view bytes) {
  hw::DumpDecoder decoder;
  if (decode_all(decoder, bytes.substr(0, bytes.size() / 2)) &&
      decode_all(decoder, bytes.substr(bytes.size() / 2)))
    static_cast<void>(decoder.finish());
}

// Whatever holds a device must give a topology that loads.
void check_capture(capture::Survey& host, std::string_view bytes) {
  if (bytes.size() % 2 == 0) capture::anonymize(host);
  const bool is_small =
      std::all_of(host.begin(), host.end(), [](const capture::SurveyedDevice& device) {
        return std::none_of(device.files.begin(), device.files.end(), [](const auto& file) {
          return parse_index(capture::last_name(file.first)) > 9U;
        });
      });
  if (is_small && !fs::Simulation::create(
                      *hw::parse_topology(*make_source("capture", *capture::topology_of(host)))))
    std::abort();
}

void fuzz_ttar(std::string_view bytes) {
  capture::StoredTree tree;
  auto host = capture::read_ttar(bytes, tree) ? capture::survey(tree) : Error();
  if (host) check_capture(*host, bytes);
}

void fuzz_paste(std::string_view bytes) {
  const auto source = make_source("paste", bytes);
  auto host = source ? capture::survey_paste(*source) : Error();
  if (host) check_capture(*host, bytes);
}

// Then asks each LID for its routes and for the tables, with the file's own bytes in the request.
void fuzz_fabric(std::string_view bytes) {
  const auto source = make_source("fabric", bytes);
  const auto file = source ? hw::parse_fabric(*source) : Error();
  if (!file) return;
  hw::Topology topology = hw::parse_topology({"host", "devices: []"}).take();
  const auto simulation =
      join_fabric(topology, *file, std::nullopt, true) ? fs::Simulation::create(topology) : Error();
  if (!simulation) return;
  hw::Fabric& fabric = (*simulation)->fabric();
  const hw::DevicePort from{(*simulation)->host().inventory().devices().front(), 1};
  for (hw::Lid lid = 1; lid < 8; ++lid) {
    for (const std::string_view kind :
         {"\x01\x01\x19", "\x01\x02\x15", "\x03\x12\x35", "\x03\x12\x20", "\x04\x01\x12"}) {
      std::string request = {1, kind[0], 1, kind[1]};
      request.resize(24);
      request[17] = kind[2];
      request += bytes.substr(std::min<std::size_t>(lid, bytes.size()));
      if (const auto arrival = route_mad(fabric, from, lid, request))
        answer_mad(fabric, *arrival, request)(RealTime::max());
    }
  }
}

void fuzz_mad(std::string_view bytes) {
  static const auto simulation = fresh_host();
  Call call;
  const auto node = simulation->vfs()
                        .open(call,
                              *fs::resolve(simulation->vfs().root(),
                                           fmt::format("dev/infiniband/umad{}", bytes.size() % 3)),
                              O_RDWR)
                        .take();
  constexpr unsigned kRegisterAgent = 0xc01c1b01;
  static_cast<void>(node->stream->ioctl(kRegisterAgent, bytes.substr(0, 28)));
  static_cast<void>(simulation->vfs().write(call, *node, bytes));
  static_cast<void>(simulation->vfs().read(call, *node, 0, bytes.size()));
}

void fuzz_verbs(std::string_view bytes) {
  static const auto simulation = fresh_host();
  VerbsMemory memory;
  memory.bytes = bytes;
  memory.bytes.resize(1024);
  static_cast<void>(
      fs::answer_verbs({simulation->host().inventory().devices().at(bytes.size() % 3)}, memory, 0));
}

void fuzz_netlink(std::string_view bytes) {
  ask_netlink(fresh_host()->host(), {1, [] { return true; }}, bytes);
}

void fuzz_route(std::string_view bytes) {
  const auto simulation = fresh_host();
  const fs::LinkFinder links{simulation->host()};
  const fs::NetlinkSender sender{1, [] { return true; }};
  while (const auto message = fs::NetlinkRequest::take(bytes)) {
    Call route;
    static_cast<void>(fs::answer_route(route, links, sender, *message));
    fs::tells_of_hidden_link(links, *message);
    Call ethtool;
    static_cast<void>(fs::answer_ethtool_netlink(ethtool, links, sender, *message));
    fs::ethtool_tells_of_hidden_link(links, *message);
  }
  look_at(*simulation);
}

// The first two bytes are the request. The struct ifreq follows, and ethtool's command at 48.
void fuzz_interface_ioctl(std::string_view bytes) {
  const auto simulation = fresh_host();
  VerbsMemory memory;
  memory.bytes = bytes;
  memory.bytes.resize(16384);
  static_cast<void>(fs::answer_interface_ioctl({simulation->host()}, memory,
                                               from_bytes<std::uint16_t>(bytes), 8,
                                               [] { return TextResult(""); }));
}

// Each line is written to /dev/kmsg and to a uevent file, and its first bytes are a syslog(2).
void fuzz_kernel_log(std::string_view bytes) {
  static const auto simulation = fresh_host();
  VerbsMemory memory;
  memory.bytes.resize(1024);
  fs::Vfs& vfs = simulation->vfs();
  const auto kmsg = vfs.open(memory.call, *fs::resolve(vfs.root(), "dev/kmsg"), O_RDWR).take();
  for (const std::string& line : split(bytes, '\n')) {
    static_cast<void>(vfs.write(memory.call, *kmsg, line));
    static_cast<void>(vfs.read(memory.call, *kmsg, 1, line.size()));
    static_cast<void>(vfs.store(**fs::resolve(vfs.root(), "sys/class/net/ib0/uevent"), line));
    static_cast<void>(fs::answer_syslog(simulation->tree().kernel_log, vfs.gate(), memory,
                                        line.front() % 12, 1, 4 * line.back()));
  }
}

constexpr FuzzTarget kFuzzTargets[] = {{"control", fuzz_control},
                                       {"scenario", fuzz_scenario},
                                       {"topology", fuzz_topology},
                                       {"dump_key", fuzz_dump_key},
                                       {"dump", fuzz_dump},
                                       {"ttar", fuzz_ttar},
                                       {"paste", fuzz_paste},
                                       {"fabric", fuzz_fabric},
                                       {"mad", fuzz_mad},
                                       {"verbs", fuzz_verbs},
                                       {"verbs_objects", fuzz_verbs_objects},
                                       {"wqes", fuzz_wqes},
                                       {"rdma_cm", fuzz_rdma_cm},
                                       {"netlink", fuzz_netlink},
                                       {"route", fuzz_route},
                                       {"interface_ioctl", fuzz_interface_ioctl},
                                       {"kernel_log", fuzz_kernel_log}};

}  // namespace

std::span<const FuzzTarget> fuzz_targets() { return kFuzzTargets; }

}  // namespace hcafs::test
