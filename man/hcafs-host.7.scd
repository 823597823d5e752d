hcafs-host(7)

# NAME

hcafs-host - what a program sees of a simulated host, beyond the RDMA devices

# DESCRIPTION

Health checks also read the kernel log, the interfaces, ethtool, PCI and sensors.
Under *hcafs run*, *hcafs exec* and *hcafs-runtime*, one cause shows in all of them.

```
$ hcafs ctl module mlx5_1/1 out
$ dmesg | tail -2
[    0.000000] mlx5_core ca00:02:00.0: Port module event: module 0, Cable unplugged
[    0.000000] mlx5_core ca00:02:00.0 ens0np0: Link down
$ ip -br link show ens0np0
ens0np0          DOWN           b8:59:9f:91:6f:01 <NO-CARRIER,BROADCAST,MULTICAST,UP>
$ ethtool ens0np0 | tail -1
        Link detected: no
```

Files need only the mount. Netlink, ioctls, *syslog*(2) and events need the
supervisor. To change anything through those, a client must be the mount's owner.
If that is root, it also needs the capability that Linux would ask for.

Access to firmware, as by mstlink and mstconfig, is not simulated.

# THE KERNEL LOG

It takes the place of the machine's own, which is never written. It keeps the
last 256 KiB. Drivers log their probe, links, modules, resets, crashes and failed
queries, in their own words, and PCI logs AER errors. *hcafs ctl log* adds any other
line.

/dev/kmsg
	A record for each read, with seeks, blocking and poll as in Linux. A write adds
	a line. Faults on its reads hit *syslog*(2) too.

syslog, in the mount
	The last MiB, in rsyslog's traditional format, with systemd-networkd's "Lost
	carrier" and "Gained carrier". *--syslog* /var/log/syslog shows it there.

With the real clock, a line bears the machine's uptime and date, whatever
*clock* commands do, and the lines of the first probe bear the time of its boot.
With *--clock manual* it bears the simulated time, from the start of 1970. So a check
that counts the flaps of the last hour needs the real clock.

# INTERFACES

Our netdevs come after the machine's own in route netlink, the interface ioctls,
/proc/net/dev and /proc/net/if_inet6. That covers links, addresses, statistics,
virtual functions and notifications. They have no routes, and carry no data. A
process in a network namespace of its own making does not find them in netlink.

*ip link set* changes up, down, mtu, name, address, txqueuelen, alias, group and
flags, and *ip addr* adds and deletes. GIDs follow. Any other change is EOPNOTSUPP.

```
$ ip addr add 198.51.100.7/24 dev ens0np0; cat mlx5_1/ports/1/gids/5
0000:0000:0000:0000:0000:ffff:c633:6407
```

A request about a real interface reaches the kernel unchanged, under the client's
own rights. One datagram cannot be about both kinds: the messages about real ones
then fail.

Indexes start at 1001, or a million further on where the machine's own are past
500. A netdev of ours hides a real one of the same name, and hcafs warns of it:
without the supervisor, a change would hit the real link.

# BONDS, CHILDREN AND VIRTUAL FUNCTIONS

A bond shows in *ip link*, bonding and bonding_slave in sysfs, /proc/net/bonding, ethtool
and the log. Its port is up while any leg is, and so are the legs' virtual functions. It
carries what its working legs can, and its traffic is shared among them. As in mlx5, its
*rate* is always that of the first leg, and only the master's speed is their sum. The legs
take its MAC and MTU when they join, and when those change.

IPoIB children come from create_child and *ip link add* ... *type ipoib*, and go with
delete_child and *ip link del*. They start down, and follow their parent up and down.

*ip link set* _PF_ *vf* _N_ takes mac, vlan, rate, spoofchk, trust, state, node_guid and
port_guid. In sysfs, driver_override and sriov_drivers_autoprobe decide what *bind* and
drivers_probe do. vfio-pci and pci-stub appear once an override names them.

# ETHTOOL

*ethtool* works plain and with *-i*, *-P*, *-a*, *-m* and *-S*. The counters of *-S* have the
driver's names, and follow *traffic*, *pause*, *link* and *module*. The mount has each as a
file in debug/ethtool/_NETDEV_, for *counter*:

```
$ hcafs ctl counter /debug/ethtool/ens0np0/rx_crc_errors_phy add 3
$ ethtool -S ens0np0 | grep crc
     rx_crc_errors_phy: 3
```

Flow control is on for each priority, and so off for the whole link. RDMA has
priority 3. The host has no generic netlink family for ethtool, so clients use the
ioctl, for real interfaces too.

# PCI, SENSORS AND MODULES

Each function has its link, AER counts and VPD in sysfs, and the same link and
settings in config. Both ends of a link agree. class/pci_bus lists the buses.

```
$ hcafs ctl pcie mlx5_0 width=8; lspci -vv -s ca00:01:00.0 2>&1 | grep LnkSta:
                LnkSta: Speed 32GT/s, Width x8 (downgraded)
```

mlx5, ice and bnxt_en have a chip in class/hwmon, numbered after the machine's own.
mlx5's also reads the module.

The drivers in use have their modules in /sys/module, and in /proc/modules if the
kernel has one.

# EVENTS

They reach only supervised clients, never the machine's udev. A client that does
not read loses them once its socket is full.

Verbs
	PORT_ACTIVE, PORT_ERR, GID_CHANGE, PKEY_CHANGE and LID_CHANGE; SM_CHANGE with
	CLIENT_REREGISTER; and DEVICE_FATAL when the device goes.

uevents
	add, remove, bind, unbind and move, and what is written to a uevent file. They
	come beside the machine's own, both as from the kernel and as from udev.

*rdma monitor*
	The registration and removal of devices, as in Linux 6.12.

# SEE ALSO

*hcafs*(1), *hcafs-control*(5), *hcafs-topology*(5)
