#include <boost/endian/arithmetic.hpp>

#include "hw/util/bytes.h"
#include "hw/verbs/transport.h"

namespace hcafs::hw::verbs {
namespace {

// Every UD receive starts with room for this header.
struct GlobalRouteHeader {
  boost::endian::big_uint32_t version_class_and_flow;
  boost::endian::big_uint16_t length;
  std::uint8_t next_header;
  std::uint8_t hop_limit;
  Gid source;
  Gid destination;
};

// With RoCE v2 over IPv4, this header fills the second half of that room.
struct Ipv4Header {
  std::uint8_t version_and_size;
  std::uint8_t type_of_service;
  boost::endian::big_uint16_t length;
  boost::endian::big_uint32_t fragment;
  std::uint8_t time_to_live;
  std::uint8_t protocol;
  std::uint16_t checksum;
  std::array<std::uint8_t, 4> source;
  std::array<std::uint8_t, 4> destination;
};

constexpr std::size_t kGrhBytes = sizeof(GlobalRouteHeader);

std::string network_header(const GidView& source, const AddressVector& path, std::size_t payload) {
  constexpr std::uint8_t kUdp = 17;
  constexpr std::uint8_t kBaseTransportHeader = 0x1b;
  // The BTH, the DETH and the ICRC, and the UDP header of RoCE v2.
  const std::size_t length = (payload + 3) / 4 * 4 + 24 + (source.is_roce_v2 ? 8 : 0);
  if (!source.is_roce_v2 || !is_ipv4(source.gid))
    return to_bytes(GlobalRouteHeader{
        6U << 28 | std::uint32_t{path.traffic_class} << 20 | path.flow_label,
        static_cast<std::uint16_t>(length), source.is_roce_v2 ? kUdp : kBaseTransportHeader,
        path.hop_limit, source.gid, path.gid});
  constexpr std::uint32_t kDoNotFragment = 0x4000;
  Ipv4Header header{0x45,
                    path.traffic_class,
                    static_cast<std::uint16_t>(length + sizeof(Ipv4Header)),
                    kDoNotFragment,
                    path.hop_limit,
                    kUdp,
                    0,
                    {},
                    {}};
  std::copy(source.gid.end() - 4, source.gid.end(), header.source.begin());
  std::copy(path.gid.end() - 4, path.gid.end(), header.destination.begin());
  std::uint32_t sum = 0;
  for (const std::uint16_t word : from_bytes<std::array<std::uint16_t, 10>>(to_bytes(header)))
    sum += word;
  sum = (sum & 0xffff) + (sum >> 16);
  header.checksum = static_cast<std::uint16_t>(~(sum + (sum >> 16)));
  return std::string(kGrhBytes - sizeof(header), '\0') + to_bytes(header);
}

// The ports that a datagram is for, each with the queue pairs that may take it.
std::map<PortId, std::vector<Qp*>> addressees_of(const Qp& qp, const Datagram& datagram) {
  const Commons& commons = qp.nic->commons;
  std::map<PortId, std::vector<Qp*>> found;
  if (datagram.qpn == kMulticastQpn) {
    const auto& members = commons.multicast_members;
    for (auto each = members.lower_bound({datagram.path.gid, nullptr});
         each != members.end() && each->first == datagram.path.gid; ++each) {
      Qp* member = each->second;
      if (member->port() != nullptr && (member != &qp || !qp.setting.blocks_multicast_loopback))
        found[member->port()->id].push_back(member);
    }
  } else if (const PortView* port = commons.network.addressee(*qp.port(), datagram.path)) {
    std::vector<Qp*>& takers = found[port->id];
    const auto nic = commons.nics.find(port->id.first);
    if (nic == commons.nics.end()) return found;
    const auto taker = nic->second->qps.find(datagram.qpn);
    if (taker != nic->second->qps.end() && taker->second->port() == port)
      takers.push_back(taker->second);
  }
  return found;
}

void deliver_datagram(const Qp& sender, const SendRequest& request, std::string_view payload,
                      Qp& receiver) {
  constexpr std::uint32_t kUsesOwnQkey = 1U << 31;
  const PortView& source = *sender.port();
  const Datagram& datagram = request.datagram;
  const std::uint32_t qkey =
      (datagram.qkey & kUsesOwnQkey) != 0 ? sender.facts.attributes.qkey : datagram.qkey;
  if (receiver.facts.service != Service::kUd || !receiver.receives() ||
      receiver.facts.attributes.qkey != qkey ||
      payload.size() > bytes_of_mtu(receiver.port()->mtu) ||
      !pkeys_match(source.pkey(sender.facts.attributes.pkey_index),
                   receiver.port()->pkey(receiver.facts.attributes.pkey_index)))
    return;
  if (!receiver.take_receive(receiver.setting.srq.get()))
    return receiver.fail(meter("rq_num_udsdprd"));
  const Receive& receive = receiver.incoming.value();
  if (length_of(receive.buffers) < kGrhBytes + payload.size())
    return receiver.fail(meter("rq_num_lle"));
  Completion completion = arrival_of(request, sender, receiver, datagram.path);
  completion.bytes += kGrhBytes;
  const GidView* gid = source.gid(datagram.path.source_gid_index);
  std::string bytes;
  if (completion.has_grh && gid != nullptr)
    bytes = network_header(*gid, datagram.path, payload.size());
  // On RoCE, the service level tells which kind of header that is.
  if (source.is_ethernet && gid != nullptr)
    completion.service_level = !gid->is_roce_v2 ? 0x8 : is_ipv4(gid->gid) ? 0xa : 0x9;
  const std::size_t offset = kGrhBytes - bytes.size();
  bytes += payload;
  const auto pieces = translate_all({*receiver.nic, receive.pdn}, receive.buffers, kLocalWrite);
  if (!pieces || scatter(*pieces, offset, bytes) != Reach::kDone)
    return receiver.fail(meter("rq_num_lpe"));
  receiver.complete_receive(completion);
}

}  // namespace

Step send_datagram(Qp& qp) {
  Commons& commons = qp.nic->commons;
  const PortView& source = *qp.port();
  const SendRequest& request = qp.transfer.request.value();
  const AddressVector& path = request.datagram.path;
  if (request.length > bytes_of_mtu(source.mtu)) return fail_send(qp, meter("sq_num_lle"));
  const auto pieces = translate_all(qp.user(), request.buffers, 0, request.wqe);
  std::string payload(request.length, '\0');
  if (!pieces || gather(*pieces, 0, payload) != Reach::kDone)
    return fail_send(qp, meter("sq_num_lpe"));

  const auto addressees = addressees_of(qp, request.datagram);
  const Route* way_out = commons.network.route({source.id, {}});
  bool are_known = way_out != nullptr;
  for (const auto& [port, takers] : addressees) {
    const Route* route = commons.network.route({source.id, port});
    are_known = are_known && route != nullptr;
    if (route != nullptr && route->exists() && addressees.size() == 1) way_out = route;
  }
  if (!are_known) return wait_for_route(qp);
  // A datagram that cannot leave the port completes all the same.
  if (!way_out->exists() ||
      ((source.is_ethernet || path.is_global) && source.gid(path.source_gid_index) == nullptr))
    return Step::kFinished;

  Burst burst = Burst::of(request, request.length, source.mtu, source, path.is_global);
  burst.is_request = true;
  if (!has_crossed(qp, *way_out, burst)) return Step::kStopped;
  burst.count_on(*way_out->sent);
  commons.counted.insert(source.id);
  // A receiver that fails may be this queue pair, which would then forget its request.
  const SendRequest sent = request;
  for (const auto& [port, takers] : addressees) {
    const Route& route = *commons.network.route({source.id, port});
    if (!route.exists()) continue;
    burst.count_on(*route.passed);
    burst.count_on(*route.received);
    commons.counted.insert(port);
    for (Qp* taker : takers) deliver_datagram(qp, sent, payload, *taker);
  }
  qp.facts.attributes.send_psn = (qp.facts.attributes.send_psn + 1) & 0xffffff;
  return qp.facts.stage == Stage::kRts ? Step::kFinished : Step::kStopped;
}

}  // namespace hcafs::hw::verbs
