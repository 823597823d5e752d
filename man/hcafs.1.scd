hcafs(1)

# NAME

hcafs - simulate RDMA adapters, and show them as Linux does

# SYNOPSIS

*hcafs run* [_HOST_] *--* _COMMAND_...++
*hcafs mount* [_HOST_] _DIR_++
*hcafs exec* [*-m* _DIR_] *--* _COMMAND_...++
*hcafs ctl* [*-m* _DIR_] _WORDS_...

# DESCRIPTION

hcafs simulates InfiniBand, RoCE and iWARP hardware, and serves its
/sys/class/infiniband and /dev entries through FUSE. Programs read them
unmodified. The language of *hcafs-control*(5) makes the hardware misbehave.

# COMMANDS

*run* [_HOST_] [_SURFACES_] *--* _COMMAND_...
	Runs _COMMAND_ with the tree at the true /sys and /dev paths, in a mount
	namespace of its own. All other entries stay, but the machine's real RDMA
	devices are hidden. It needs no root. Input, the terminal, signals and the
	exit status pass through, and the tree lasts as long as _COMMAND_. A seccomp
	supervisor answers verbs queries, netlink and the rest of *hcafs-host*(7).
	Where there can be none, *run* warns. It stops when _COMMAND_ stops as a
	shell's job, and goes on when either is continued.

*exec* [*-m* _DIR_] [_SURFACES_] *--* _COMMAND_...
	As *run*, supervisor included, but on a host that is mounted already. Any
	number can run at once, as any user who can read the mount. It also works
	inside an attached container, where it needs no capability. _COMMAND_ takes
	the place of the process. The daemon must be able to see that process: it is
	the same user's or root's, in the same PID namespace or one above.

*audit* [_HOST_] [_OPTIONS_] *--* _PROGRAM_...
	Tries _PROGRAM_ against what happens to real hosts, and reports its bugs. *hcafs-audit*(1) has
	*--probe*, *--health-check*, *--only*, *--incident*, *--timeout*, *--accept*, *--update*, *--json* and *--junit*.

*mount* [_HOST_] [*-f*|*--foreground*] [*-o* _OPTIONS_] _DIR_
	Mounts on an empty folder, or over a dead mount, and returns once the tree
	is readable. _OPTIONS_ are FUSE's; root's mounts have allow_other already.
	SIGTERM, SIGINT and SIGHUP unmount.

*unmount* _DIR_
	Unmounts, even if the daemon has died.

*attach* [*-m* _DIR_] [*--view* _VIEW_] _PID_|*--hook*
	Gives the true paths to the container that _PID_ is in. With *--hook* it
	reads the state of an OCI container from standard input. It replaces an
	earlier attach from another mount, so it mends a container after the daemon
	was restarted. It brings no supervisor.

*detach* _PID_
	Undoes *attach*, even if the daemon has died. Both refuse a process under a
	supervised *run* or *exec*, whose verbs and netlink would tell of another host;
	so does *exec* of another mount there.

*cdi* [*-m* _DIR_] [*--view* _VIEW_] [*--name* _NAME_]
	Prints a CDI spec for the device hcafs.dev/rdma=_NAME_, by default all,
	which gives the true paths to new containers.

*ctl* [*-m* _DIR_] [*--json*] _WORDS_...
	Sends one control command, and prints the reply. A single word is taken as
	a whole line. The JSON has *ok*, and then *output* and *notes*, or *errno* and *reason*.
	For *plug*, *sf*, *child*, *qp create* and *clock*, *data* has the facts of the output.

*status* [*-m* _DIR_] [*--json*] [*--watch*]
	Shows devices, ports, throughput and faults. *--watch* redraws every second;
	with *--json* it prints a line each time. testing.md has its keys.

*dump* [*-m* _DIR_] [*--raw*|*--json*] [*--depth* _N_] _DEVICE_ [_KEY_...]
	Takes a resource dump, and prints its fields; see *hcafs-rsc_dump*(4).
	*--depth* also dumps what it refers to, up to _N_ steps away. In place of a
	device, *--decode* _FILE_ decodes a saved dump, and *--adb* prints the layout
	file for mstresourceparse.

*capture* [*--from* _PATH_] [*--rates* _TIME_] [*--anonymize*] [*--timeout* _TIME_]
	Prints the topology of this host, or of a folder, an archive, a ttar or pasted
	output of ibstat and the like; - is standard input. *--rates* looks twice, and replays the traffic between.
	*--anonymize* replaces GUIDs, MACs, addresses, serial numbers and host names.
	It gives up on a file after *--timeout*, by default 5s. See capturing.md.

*export* [_HOST_] _DIR_
	Writes sys and dev, less rsc_dump and kmsg, as plain files, into a new or empty folder.
	Files whose read would fail are left out.

*check* [*--topology* _FILE_|*--preset* _NAME_] _FILE_
	Checks a topology, or a scenario against a host. It warns of hosts that real
	clients refuse.

*list* [_NAME_]
	Lists the built-in models, presets, scenarios and incidents, or prints one.

*doctor*
	Tries *mount* and *run*, and says what this machine lacks and how to mend it.

*-m* or *--mount* names a mount. Its default is $HCAFS_MOUNT, which *run*, *exec*
and CDI set. *--help* and *--version* do the usual.

Messages, tables, JSON and captures show control characters and bidirectional
controls as escapes, as does all text written to a terminal.

# SURFACES

*--view* _VIEW_
	host, the default, or container: what Linux shows in another network
	namespace, as to a pod without hostNetwork. There a device has no counters,
	hw_counters or directories of its driver, and our netdevs show nowhere. After
	*rdma system set netns exclusive* it has no device at all.

*--without* interfaces,log
	Leaves one or both the machine's own. Our netdevs are then in sysfs only.

*--syslog* _PATH_
	Shows the mount's syslog file at _PATH_. If there is no such file, an empty one
	stays behind, or the command gets a read-only copy of that folder.

*--no-supervisor*
	Traps no system call, so only files are simulated.

# HOST

*--topology* _FILE_, *--preset* _NAME_
	The hardware; see *hcafs-topology*(5). With neither it is the preset default:
	mlx5_0 on InfiniBand and mlx5_1 on RoCE, each at a quarter of line rate.

*--fabric* _FILE_
	The InfiniBand fabric, as ibnetdiscover printed it; see *hcafs-fabric*(7).

*--node* _NAME_
	Which host of that fabric, or of a cluster, this is. Its GUIDs, MACs, LIDs and IP addresses
	then follow from the name, even those that the topology states; an address stays in its subnet.
	Names that differ only in a final number get different ones, for 767 such nodes with 64
	LIDs each, and as many as a subnet holds. Two other names share them by a chance of 1 in 767,
	and an address in a /24 by 1 in 254. A fabric file's GUIDs and LIDs come first.

*--scenario* _FILE_|_NAME_
	Control commands to run after the topology's own. It may be repeated. On a host
	with no mlx5_0, a built-in scenario takes the first device that it suits.

*-e* _LINE_
	A control command to run after those. It may be repeated.

*--seed* _N_
	Seeds GUIDs, MACs, jitter and chance. The default is 0.

*--clock* real|manual
	With manual, time moves only on *clock advance*. The same topology, seed and
	scenario then give the same bytes on every run and machine, but for numbers
	that must keep clear of the machine's own: interface indexes, hwmon chips, and
	buses in *pci_domain*.

*--trace* _FILE_
	Records each access as a line of JSON, before its caller gets the answer. The
	keys are time, pid, op, path, device, errno and bytes. op is open, read, write,
	readdir, ioctl, lookup (only those that fail), verbs, netlink, mad, ethtool, syslog or
	control. The last six, and an ioctl on an interface, also have text: the name
	of the request, or the command. A
	scheduled command has pid 0. A stat or a readlink that succeeds leaves no
	line, since the kernel answers it from its cache. A MAD for another device or node has a second line, whose path is like lid:17.
	If the disk fills, the file ends with a whole line, and hcafs fails
	when it ends.

*--busy-poll* _TIME_
	How long to stay awake after a request, while a core is free. The default
	is 50us, the most 10ms, and 0 turns it off.

*--log-level* debug|info|warning|error|off, *--log-file* _FILE_
	Warnings go to standard error, or to syslog from a daemon. Lines that a
	pipe or terminal has no room for are dropped and counted. A file gets info
	too.

# THE MOUNT

sys/class, sys/devices, sys/bus, sys/dev, sys/module
	The classes infiniband, infiniband_verbs, infiniband_mad, net, hwmon and pci_bus,
	linked into the PCI tree; the PCI and auxiliary buses; and the drivers' modules.

dev/kmsg, syslog, proc/net, proc/modules, debug/ethtool
	See *hcafs-host*(7).

dev/infiniband
	uverbsN, umadN, issmN and rdma_cm, as regular files. by-ibdev and by-path hold
	udev's links to each uverbsN.

dev/hfi1\_N
	One for each Omni-Path adapter. It opens, and does nothing more.

dev/rsc_dump/_DEVICE_
	The dump node.

control
	Takes commands from the mount's owner.

events
	What happened, a line each, after the simulated time. It keeps at most the
	last MiB, and *tail -f* follows it.

debug/_PCI-ADDRESS_/
	State that sysfs does not show: model, device and reset, and on an E810 that
	of ice and irdma, a value or a table to each file.

hw_counters, ib_stats and stats each have a cache, which holds for the
milliseconds of simulated time in its *lifespan* file. counters has none.
*rdma statistic* overwrites the cached values, and leaves their age alone.

These take writes as in the kernel: node_desc, lifespan, a netdev's mtu and
flags, a function's sriov_numvfs, remove, rescan and reset, and a driver's bind
and unbind. *hcafs-control*(5) has a command for each.

# EXIT STATUS

0; 1 for a failure; 2 for bad usage or input. *run* and *exec* give the command's own, or as
*env*(1) does: 125 if hcafs fails, 126 if the command cannot be run, and 127 if it
is not found.

# EXAMPLES

```
$ mkdir host; hcafs mount --preset many-ports host
$ hcafs status -m host --json | jq -c '.devices[0] | [.phys_port_cnt, .phys_port_cnt_ex]'
[255,300]
$ hcafs unmount host
$ hcafs run --scenario no-subnet-manager -- cat /sys/class/infiniband/mlx5_0/ports/1/state
2: INIT
```

# SEE ALSO

*hcafs-host*(7), *hcafs-fabric*(7), *hcafs-runtime*(1), *hcafs-topology*(5), *hcafs-control*(5), *hcafs-rsc_dump*(4),
and the pages in /usr/share/doc/hcafs/docs.
