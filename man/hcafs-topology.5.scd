hcafs-topology(5)

# NAME

hcafs-topology - the description of a simulated host

# DESCRIPTION

A topology is a YAML file. Each device names a model, which supplies every key
that the device leaves out. Ports are up and idle unless told otherwise. *hcafs
list* names the models, and *hcafs list* _NAME_ prints one.

```
version: 1
devices:
  - model: connectx-7
    count: 8
  - model: connectx-6dx
    name: roce0
    fw_ver: 22.39.1002
    ports:
      - rate: 2X HDR
        addresses: [192.0.2.10]
    files:
      ports/1/has_smi: "0\\n"
setup:
  - traffic mlx5_0/1 tx=200Gb/s rx=150Gb/s
```

Values are kept as written, so 1.10 is not 1.1. Numbers are decimal, or
hexadecimal after 0x. Keys and fixed words take any letter case. The file may be
UTF-8 or UTF-16, with any line ends. null or false removes what a model defines.

# THE HOST

*version*
	The format version, which is 1. A newer file is refused.

*base*
	A preset to start from. *devices* and *setup* add to its own, and other keys
	replace its values.

*devices*
	A list of devices, or of names of models.

*models*
	Models of your own, by name. Each has a device's keys, and *base* to build on
	another. The base *generic* has only what the RDMA core shows.

*setup*
	Lines of *hcafs-control*(5), applied before the first read.

*fabric*
	The switches and nodes behind the InfiniBand ports; see *hcafs-fabric*(7).

*kernel_hz*
	The kernel's CONFIG_HZ, by default 1000. At 250, as on Debian,
	hw_counters/lifespan reads 12.

*netlink*
	false simulates a kernel without NETLINK_RDMA.

*cpus*, *numa_nodes*
	By default 16, and as many as the devices need. They decide local_cpulist
	and the number of MSI-X vectors.

*pci_domain*
	The domain of cards that state no address. With 0 they get addresses like
	0000:5a:00.0, clear of the machine's own buses, until the domain is full at
	about 120 cards. By default domains start at ca00.

# A DEVICE

*model*, *count*
	The model, and the number of such devices. Each gets its own name,
	GUIDs, LIDs and PCI address.

*name*
	Up to 63 bytes. One %d stands for the lowest free number.

*ports*
	A number, or a list of ports. A switch shows only port 0.

*link_layer*
	infiniband, ethernet or unknown, for ports that do not say.

*infiniband*, *ethernet*, *unknown*
	The keys of a port, as defaults for each port of that link layer.

*fw_ver*, *hca_type*, *hw_rev*, *board_id*, *node_desc*, *node_guid*, *sys_image_guid*
	The values of the sysfs files of those names.

*node_type*
	CA, switch, router, RNIC, usNIC, usNIC UDP or unspecified.

*protocol*
	roce or iwarp, on an E810.

*numa_node*, *functions*
	The NUMA node, or -1; and how many consecutive devices are PCI functions of
	one card, up to 8.
	*functions* is also the default for *count*.

*pci*
	An address, false for a software device, or the keys under PCI below.

*bond*
	Makes the card's functions the legs of one bond, with one RDMA device, mlx5_bond_N.
	It is the master's name, or has *name* and *mode*: 802.3ad, the default,
	active-backup or balance-xor. It needs mlx5 and one Ethernet port. The first
	function's addresses, MTU, counters and files are the bond's.

*sfnum*, *shares_function*
	At the PCI address of an earlier device, these make a subfunction of it, or a
	second RDMA device on it. So does *verbs_abi: null*, as of ConnectX-8's SMI device.
	Either follows the function's link.

*rdma*
	false for a function that has its netdevs but no RDMA device.

*hwmon*, *temperature*
	The name of the driver's sensor chip, or false; and what it reads, by default 50.

*ib_stats*
	false removes ib_stats and each port's stats. It also takes counters.

*hw_counters*, *counter_directories*, *files*
	See below.

*refresh*
	full, or partial: as on real mlx5, hw_counters is then cached only after a
	read of its first counter.

*newlines*
	false for a copy of a host whose values have lost their last newline.

These are mostly for models:

*driver*, *verbs_abi*
	The RDMA driver's name, and its ABI version, or null for no verbs device.

*oui*, *guid_style*
	The vendor's IEEE OUI; and the GUID style: vendor, or mac for GUIDs derived
	from the MAC.

*node_desc_writable*, *resource_dump*
	true or false.

*driver_node*
	true gives each device a node /dev/DRIVER\_N, as hfi1 does.

*auxiliary*
	*rdma* and *ethernet*, each with the *name* and *driver* of an auxiliary device.

*variants*
	*vf*, *roce* and *iwarp*, each with the keys that differ in that role. Here
	virtual functions get the names that udev gives them, and the "SM disabled"
	bit that real ones have on InfiniBand:

```
version: 1
devices:
  - model: connectx-5
    variants:
      vf:
        ethernet: {named_after_pf: true}
        infiniband: {cap_mask: 0xa651ec48}
```

# PCI

*address*, *vendor*, *device*, *subsystem_vendor*, *subsystem_device*, *class*, *revision*
	As in sysfs.

*driver*, *vectors*, *total_vfs*, *files*
	The PCI driver, its MSI-X vectors, and how many virtual functions there can be.
	The driver ice brings the model of the E810's two drivers.

*bound*, *driver_override*, *sriov_drivers_autoprobe*
	*bound: false* is a card with no driver, until *bind*. The others are where the files
	of those names start, so *driver_override: vfio-pci* is a card held for a guest.

*configured_vfs*
	With false, virtual functions come as they do before an operator has configured
	them: on InfiniBand with no GUIDs and disabled, on Ethernet with no MAC and their
	netdev down. See *vf* in *hcafs-control*(5).

*generation*, *width*, *trained_generation*, *trained_width*
	What the card can do, and where its link has trained lower. A higher
	max_link_width or max_link_speed under *files* says the same.

*max_payload*, *max_read_request*
	In bytes, by default 512 and 4096.

*aer*
	Where the counts start: *correctable*, *nonfatal* and *fatal*, each by name.

*vpd*
	Vital product data: *name*, and keywords such as PN; or false.

*bridges*
	Those above the function, from the root down: a root port, then the upstream and
	the downstream port of each switch. Each is an address, or has these keys and
	*acs*. One that states no *generation* or *width* keeps up with the card. A card with
	no address can describe its root port, as one bridge with no address.

```
version: 1
pci_domain: 0
devices:
  - {model: connectx-7, pci: {bridges: [{generation: 4}]}}
  - {model: connectx-7, pci: {trained_width: 8, aer: {correctable: {BadTLP: 12}}}}
```

# A PORT

*count*, *link_layer*
	How many ports are like this one, and their kind.

*rate*, *link*, *module*
	The link rate, such as 4X EDR or 100Gb/s; the link state: up, down,
	disabled, init or armed; and the transceiver: in, out or hot.

*down_state*, *down_phys_state*, *down_rate*
	What the driver shows while the link is down. With *down_rate: null*
	the rate stays as it was.

*lid*, *sm_lid*, *sm_sl*, *lid_mask_count*, *cap_mask*
	The values of the sysfs files of those names. *unassigned_lid* is what lid
	reads while the port has no LID. A port that states no *lid* gets the lowest
	free range of 2^lid_mask_count, aligned to that size, or LID 0 if none is left.

*pma_cap_mask*
	Bits of perfquery's CapMask, beside those that follow from the counters.

*guid*, *subnet_prefix*, *mac*
	The values from which GID 0 is derived.

*gid_table*, *pkey_table*, *pkeys*
	The sizes of the GID and P_Key tables, and a list of the first P_Keys.

*addresses*
	IP addresses, with or without a prefix. Each is plain, or has *ip*, *slot* and
	*netdev*. On RoCE it takes a GID slot for each of *roce_versions*, a list of 1 and 2.
	*default_gid* false leaves out the GID made from the MAC.

*netdev*, *mtu*, *max_mtu*, *statistics*
	The interface's name or pattern, or false; its MTU; and where its statistics
	start, by name.

*netdev_up*, *carrier_losses*
	false starts the interface down; and how often it has lost its carrier before.

*active_mtu*, *issm*
	On InfiniBand: 256 to 4096, the default; and false for a port with no issm node.

*max_datagram_mtu*, *connected_mode*
	IPoIB's largest MTU in datagram mode, by default 4092; and false to refuse
	connected mode, as mlx5 does. A port with a larger *mtu* has connected mode
	even so, and starts in it. Writing the netdev's mode moves the MTU: up to
	*max_mtu* for connected, and down to this limit for datagram.

*named_after_pf*
	true names a virtual function's netdev as udev does: ens0v0 and ens0v1 under
	ens0np0. Where that name is taken or too long, *netdev* applies.

*counters*, *hw_counters*, *ethtool_counters*, *counter_directories*, *files*, *netdev_files*
	See below. *netdev_files* is *files* for the interface's directory.

# COUNTERS

*counter_directories* maps the names of further directories to what *counters*,
*hw_counters* and *ethtool_counters* take: the name of a built-in set, such as pma-basic; a mapping that
edits the model's set; or a list of those. In a mapping, each counter has a start
value, false, or these keys:

*start*, *bits*, *sticks*
	The initial value, the width in bits, and whether the counter saturates at
	its maximum instead of wrapping.

*counts*, *times*, *unit*
	The quantities that it sums, and the factor and the divisor of the sum. The quantities are
	tx_ or rx_ with bytes, packets, writes, reads, sends, atomics, write_bytes,
	read_bytes, send_bytes, atomic_bytes or prio0_pauses to prio7_pauses; seconds,
	link_downs, link_ups, module_unplugs, module_overheats, diagnostic_events and
	ack_timeouts; and the names in ib_stats. Braces expand, and %d stands for the first
	digit of the counter's name.

# FILES

*files* maps paths to contents, which are laid over what the model shows. A plain
value is the exact text, with no newline added. null makes the path absent. The
keys are:

*text*, *hex*, *errno*
	The bytes, as text or as hexadecimal digits, or the error of each read.

*mode*, *write_errno*
	The permissions, in octal. A writable file reads back what was last
	written, or fails each write with *write_errno*.

*link*, *directory*
	A link's target; or true for an empty directory.

*in_place_of*
	The contents show only while the simulated file would give this text, or the
	errno of this name.

A *lifespan* that is stated as a number from 0 to 10000 sets that of its cache,
and takes writes.

Names of files and counters expand braces as a shell does, without nesting. A
backslash escapes the next character.

```
version: 1
models:
  old:
    base: connectx-3
    infiniband:
      counters: [pma-basic, {"vendor_{a,b}": {bits: 8, counts: rx_packets}}]
      files:
        "sl2vl/{0..15}": "0\\n"
        rate: {errno: EINVAL, in_place_of: "10 Gb/sec (4X SDR)\\n"}
devices: [old]
```

# LIMITS

A file has at most 16 MiB, 32 levels, and 2,000,000 values with its aliases
expanded. A host has at most 8192 devices, 32768 ports, 64 NUMA nodes and 256
models of its own. A device has at most 4096 ports, a table 8192 slots, and one
key's braces 16384 names. Past a limit, a file is refused at once.

# SEE ALSO

*hcafs*(1), *hcafs-control*(5)
