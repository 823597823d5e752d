#include "mount/supervisor/filter.h"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/netlink.h>
#include <linux/seccomp.h>
#include <linux/sockios.h>
#include <rdma/rdma_user_ioctl_cmds.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include "hw/base/kernel_abi.h"
#include "hw/base/process.h"
#include "hw/base/text.h"
#include "mount/supervisor/windows.h"

namespace hcafs::mount {
namespace {

class Filter {
 public:
  Filter() { seccomp_attr_set(context_.get(), SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ALLOW); }

  // Each of these arguments is an int, whose upper half may hold anything.
  static scmp_arg_cmp argument(unsigned index, std::uint32_t value, std::uint32_t mask = ~0U) {
    return {index, SCMP_CMP_MASKED_EQ, mask, value};
  }

  void add(std::uint32_t action, int call, std::initializer_list<scmp_arg_cmp> arguments) {
    failed_ |=
        seccomp_rule_add_array(context_.get(), action, call,
                               static_cast<unsigned>(arguments.size()), arguments.begin()) != 0;
  }

  void add_netlink_socket(std::uint32_t action, std::uint32_t protocol) {
    add(action, SCMP_SYS(socket), {argument(0, AF_NETLINK), argument(2, protocol)});
  }

  // Those that take a struct ifreq. The other socket ioctls, such as SIOCOUTQNSD, are on programs'
  // fast paths.
  void add_interface_ioctls() {
    for (const auto& [first, count] : {std::pair(SIOCGIFNAME, 16U),
                                       {SIOCSIFMEM, 32U},
                                       {SIOCGIFBR, 8U},
                                       {SIOCGIFMAP, 2U},
                                       {SIOCSHWTSTAMP, 2U}})
      add(SCMP_ACT_NOTIFY, SCMP_SYS(ioctl),
          {argument(1, static_cast<std::uint32_t>(first), 0U - count)});
  }

  // Sends, receives, and the two ways to join a multicast group.
  void add_windows() {
    for (const Window& window : kWindows) {
      const scmp_arg_cmp inside = argument(0, static_cast<std::uint32_t>(window.first),
                                           0U - static_cast<std::uint32_t>(window.size));
      for (const int call :
           {SCMP_SYS(write), SCMP_SYS(writev), SCMP_SYS(sendto), SCMP_SYS(sendmsg), SCMP_SYS(read),
            SCMP_SYS(readv), SCMP_SYS(recvfrom), SCMP_SYS(recvmsg), SCMP_SYS(recvmmsg)})
        add(SCMP_ACT_NOTIFY, call, {inside});
      add(SCMP_ACT_NOTIFY, SCMP_SYS(sendmmsg), {inside, argument(3, 0, kUntrappedSend)});
      add(SCMP_ACT_NOTIFY, SCMP_SYS(bind), {inside, argument(2, sizeof(sockaddr_nl))});
      add(SCMP_ACT_NOTIFY, SCMP_SYS(setsockopt),
          {inside, argument(1, SOL_NETLINK), argument(2, NETLINK_ADD_MEMBERSHIP)});
    }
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
  filter.add(SCMP_ACT_NOTIFY, SCMP_SYS(ioctl), {Filter::argument(1, RDMA_VERBS_IOCTL)});
  filter.add_netlink_socket(traps.rdma_netlink ? SCMP_ACT_NOTIFY : SCMP_ACT_ERRNO(EPROTONOSUPPORT),
                            NETLINK_RDMA);
  filter.add_netlink_socket(SCMP_ACT_NOTIFY, NETLINK_KOBJECT_UEVENT);
  filter.add_windows();
  if (traps.interfaces) {
    filter.add_netlink_socket(SCMP_ACT_NOTIFY, NETLINK_ROUTE);
    filter.add_netlink_socket(SCMP_ACT_NOTIFY, NETLINK_GENERIC);
    filter.add_interface_ioctls();
  }
  if (traps.log) filter.add(SCMP_ACT_NOTIFY, SCMP_SYS(syslog), {});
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
