#include "mount/supervisor/filter.h"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/netlink.h>
#include <linux/seccomp.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <rdma/rdma_user_ioctl_cmds.h>
#include <seccomp.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include "hw/os/kernel_abi.h"
#include "hw/os/process.h"
#include "hw/util/text.h"

namespace hcafs::mount {
namespace {

class Filter {
 public:
  Filter() { seccomp_attr_set(context_.get(), SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ALLOW); }

  // Each of these arguments is an int, whose upper half may hold anything.
  static scmp_arg_cmp argument(unsigned index, std::uint32_t value, std::uint32_t mask = ~0U) {
    return {index, SCMP_CMP_MASKED_EQ, mask, value};
  }

  void add(std::uint32_t action, int call, const std::vector<scmp_arg_cmp>& arguments) {
    failed_ |=
        seccomp_rule_add_array(context_.get(), action, call,
                               static_cast<unsigned>(arguments.size()), arguments.data()) != 0;
  }

  void add(const ExtraTrap& trap) {
    std::vector<scmp_arg_cmp> arguments;
    arguments.reserve(trap.matches.size());
    for (const ExtraTrap::Match& match : trap.matches)
      arguments.push_back({match.argument, SCMP_CMP_MASKED_EQ, match.mask, match.value});
    add(trap.refusal != 0 ? SCMP_ACT_ERRNO(static_cast<unsigned>(trap.refusal)) : SCMP_ACT_NOTIFY,
        trap.call, arguments);
  }

  void add_netlink_socket(std::uint32_t action, std::uint32_t protocol) {
    add(action, SCMP_SYS(socket), {argument(0, AF_NETLINK), argument(2, protocol)});
  }

  // The ioctls that name an interface. The other socket ioctls, such as SIOCOUTQNSD, are on
  // programs' fast paths.
  void add_interface_ioctls() {
    for (const auto& [first, count] : {std::pair(SIOCADDRT, 1U),
                                       {SIOCDELRT, 1U},
                                       {SIOCGIFNAME, 16U},
                                       {SIOCSIFMEM, 32U},
                                       {SIOCGIFBR, 8U},
                                       {SIOCGMIIREG, 2U},
                                       {SIOCDARP, 1U},
                                       {SIOCGARP, 2U},
                                       {SIOCGIFMAP, 2U},
                                       {SIOCBONDENSLAVE, 8U},
                                       {SIOCBRADDBR, 4U},
                                       {SIOCSHWTSTAMP, 2U},
                                       {SIOCDEVPRIVATE, 16U}})
      add(SCMP_ACT_NOTIFY, SCMP_SYS(ioctl),
          {argument(1, static_cast<std::uint32_t>(first), 0U - count)});
  }

  // Seccomp sees only a call's arguments, so these also catch calls on a program's own sockets,
  // which the supervisor passes on. Each is as narrow as its arguments allow.
  void add_netlink_calls() {
    // Some programs give the size of a struct sockaddr or a struct sockaddr_storage.
    for (const std::size_t size : {sizeof(sockaddr_nl), sizeof(sockaddr), sizeof(sockaddr_storage)})
      add_with_address_size(SCMP_SYS(bind), size);
    add_with_address_size(SCMP_SYS(connect), sizeof(sockaddr_nl));
    add(SCMP_ACT_NOTIFY, SCMP_SYS(getsockname), {});
    for (const int call : {SCMP_SYS(setsockopt), SCMP_SYS(getsockopt)})
      add(SCMP_ACT_NOTIFY, call, {argument(1, SOL_NETLINK)});
    for (const int option : {SO_DOMAIN, SO_PROTOCOL})
      add_socket_option(SCMP_SYS(getsockopt), option);
    // Some clients check the family of the sender. A buffer of less than a page is too small for a
    // netlink reply, so it is for another kind of socket.
    constexpr std::uint64_t kPageBytes = 4096;
    add(SCMP_ACT_NOTIFY, SCMP_SYS(recvfrom), {{2, SCMP_CMP_GE, kPageBytes}, {4, SCMP_CMP_NE, 0}});
    // musl's getifaddrs(3) reads without waiting, since a real reply is queued by the time that the
    // send returns. The supervisor has the reply queued before it lets exactly this call go on.
    add(SCMP_ACT_NOTIFY, SCMP_SYS(recvfrom),
        {{2, SCMP_CMP_EQ, 2 * kPageBytes}, argument(3, MSG_DONTWAIT)});
  }

  void add_cm_opening_calls() {
    add(SCMP_ACT_NOTIFY, SCMP_SYS(inotify_add_watch), {argument(2, IN_CREATE)});
    add(SCMP_ACT_NOTIFY, SCMP_SYS(timerfd_create),
        {argument(0, CLOCK_MONOTONIC), argument(1, TFD_CLOEXEC)});
    add(SCMP_ACT_ERRNO(0), SCMP_SYS(timerfd_settime), {argument(0, kTimerOfCmOpening)});
    add(SCMP_ACT_NOTIFY, SCMP_SYS(close), {argument(0, kTimerOfCmOpening)});
  }

  // The calls that may name a simulated IP address or interface that the kernel does not know.
  void add_address_calls() {
    for (const std::size_t size :
         {sizeof(sockaddr_in), sizeof(sockaddr_in6), sizeof(sockaddr_storage)})
      add_with_address_size(SCMP_SYS(connect), size);
    add_with_address_size(SCMP_SYS(bind), sizeof(sockaddr_in6));
    add(SCMP_ACT_NOTIFY, SCMP_SYS(getpeername), {});
    add_socket_option(SCMP_SYS(setsockopt), SO_BINDTODEVICE);
  }

  // This calls seccomp(2) directly, since seccomp_load() in libseccomp 2.5 cannot set all these
  // flags.
  [[nodiscard]] Result<int> load(unsigned flags) const {
    const Descriptor file(memfd_create("filter", MFD_CLOEXEC));
    if (failed_ || seccomp_export_bpf(context_.get(), file.get()) != 0)
      return failure(ENOSYS, "libseccomp cannot make the filter");
    lseek(file.get(), 0, SEEK_SET);
    std::string code = TRY(file.read_all());
    const sock_fprog program{static_cast<unsigned short>(code.size() / sizeof(sock_filter)),
                             reinterpret_cast<sock_filter*>(code.data())};
    // SPEC_ALLOW: this filter is no sandbox, so skip the SSBD mitigation.
    const auto install = [&] {
      return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags | SECCOMP_FILTER_FLAG_SPEC_ALLOW,
                     &program);
    };
    long loaded = install();
    // Without CAP_SYS_ADMIN it takes no_new_privs, which disarms set-user-id programs.
    if (loaded < 0 && errno == EACCES && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0)
      loaded = install();
    if (loaded < 0) return system_failure("seccomp");
    return static_cast<int>(loaded);
  }

 private:
  void add_with_address_size(int call, std::size_t size) {
    add(SCMP_ACT_NOTIFY, call, {argument(2, static_cast<std::uint32_t>(size))});
  }

  void add_socket_option(int call, int option) {
    add(SCMP_ACT_NOTIFY, call,
        {argument(1, SOL_SOCKET), argument(2, static_cast<std::uint32_t>(option))});
  }

  std::unique_ptr<void, void (*)(void*)> context_{seccomp_init(SCMP_ACT_ALLOW), seccomp_release};
  bool failed_ = false;
};

}  // namespace

// The supervisor needs Linux 5.9, and a container's seccomp profile may refuse pidfd_getfd(2).
Status check_supervision() {
  const Descriptor self = open_process(getpid());
  if (!copy_descriptor(self, self.get())) {
    return system_failure(
        "pidfd_getfd, which a container may allow only with --cap-add SYS_PTRACE");
  }
  return {};
}

Result<Descriptor> trap_calls(const Traps& traps) {
  Filter filter;
  for (const unsigned request : {unsigned{RDMA_VERBS_IOCTL}, kGetNetworkIoctl, kGetNamesIoctl})
    filter.add(SCMP_ACT_NOTIFY, SCMP_SYS(ioctl), {Filter::argument(1, request)});
  filter.add_netlink_socket(traps.rdma_netlink ? SCMP_ACT_NOTIFY : SCMP_ACT_ERRNO(EPROTONOSUPPORT),
                            NETLINK_RDMA);
  filter.add_netlink_socket(SCMP_ACT_NOTIFY, NETLINK_KOBJECT_UEVENT);
  filter.add_netlink_calls();
  filter.add_cm_opening_calls();
  if (traps.interfaces) {
    filter.add_netlink_socket(SCMP_ACT_NOTIFY, NETLINK_ROUTE);
    filter.add_netlink_socket(SCMP_ACT_NOTIFY, NETLINK_GENERIC);
    filter.add_interface_ioctls();
    if (!traps.has_twins) filter.add_address_calls();
  }
  if (traps.log) filter.add(SCMP_ACT_NOTIFY, SCMP_SYS(syslog), {});
  for (const ExtraTrap& trap : traps.extra) filter.add(trap);
  // With WAIT_KILLABLE_RECV (Linux 5.19), only a fatal signal interrupts a call that we have
  // received. Older kernels reject the flag with EINVAL.
  Result<int> listener =
      filter.load(SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV);
  if (listener.code() == EINVAL) listener = filter.load(SECCOMP_FILTER_FLAG_NEW_LISTENER);
  if (listener.code() == EBUSY)
    return failure(EBUSY, "another seccomp supervisor, such as an outer hcafs run, is at work");
  return Descriptor(TRY(std::move(listener)));
}

Status refuse_rdma_netlink() {
  Filter filter;
  filter.add_netlink_socket(SCMP_ACT_ERRNO(EPROTONOSUPPORT), NETLINK_RDMA);
  TRY(filter.load(0));
  return {};
}

bool is_supervised() {
  // /dev/zero itself knows no ioctl. A supervisor takes it for a stand-in, and refuses otherwise.
  const auto zero = Descriptor::open("/dev/zero", O_RDWR);
  return zero && ioctl(zero->get(), RDMA_VERBS_IOCTL, nullptr) != 0 &&
         (errno == EIO || errno == EFAULT);
}

}  // namespace hcafs::mount
