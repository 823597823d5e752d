hcafs-control(5)

# NAME

hcafs-control - commands that change a simulated host

# DESCRIPTION

One language serves the mount's *control* file, *hcafs ctl*, a topology's *setup*, and
scenarios. A command is a line of words. # starts a comment. Quotes of either
kind keep a word together, and double quotes take \\n, \\t, \\r, \\0, \\\\, \\" and
\\xNN.

```
$ echo 'link mlx5_0/1 down' > $HCAFS_MOUNT/control; cat mlx5_0/ports/1/state
1: DOWN
$ echo 'link mlx5_0/2 down' > $HCAFS_MOUNT/control; cat $HCAFS_MOUNT/control
bash: echo: write error: No such file or directory
error: no port matches "mlx5_0/2"
```

A line applies whole or not at all, and when the write returns every reader sees
its effect. A write of several lines stops at the first bad one, and fails: with
EINVAL for bad syntax or an impossible value, ENOENT if a name matches nothing,
and otherwise with the errno that the kernel would give. The reply is ok; the
command's output, and any lines that start with note:; or error: and the reason.
Read it from the same descriptor; a
fresh open reads the latest one.

A write with no last newline is a whole command, unless its size is a multiple
of 512, as when a program's buffer is full. Its tail then waits for the next
write, or the close.

_DEVICE_ is a name, or a PCI address, which works while the RDMA device is gone.
_PORT_ is like mlx5_0/1; a device alone means all its ports, and a netdev's exact name
its port. On a bond, what happens to a cable happens to every leg. _PATH_ starts in
sys/class/infiniband, or at the mount if it starts with /. All three take globs. *hcafs-fabric*(7) says how
to name the other nodes of the fabric.

_TIME_ is like 500ms, 10s or 1h30m. _SHARE_ is like 0.1 or 10%. _RATE_ is like 100Gb/s
or 100Gbps in bits, 12.5GB/s in bytes, or 25% of the link. A rate that could be
either, such as 100G, is refused.

*help* [_COMMAND_]
	Describes one command, or all.

# PORTS

A port's state follows from separate causes: its cable, the port at the other end, its module, whether it is
disabled, its Ethernet netdev being down, a global reset, the subnet manager, and for a
virtual function the link of its parent. Lifting one does not mend another.

```
$ hcafs ctl link mlx5_1/1 down
$ hcafs ctl netdev ens0np0 down; hcafs ctl netdev ens0np0 up
$ cat mlx5_1/ports/1/state
1: DOWN
```

*link* _PORT_ up|down|disabled|init|armed [takes=_TIME_]
	down pulls the cable, and up mends it. disabled turns the port off, until
	another *link* command, or until its Ethernet netdev is set up. state,
	phys_state and rate change as the driver has them, and so do the netdev's
	carrier and link_downed. Traffic flows only while the link is up. On its way
	up it passes Polling, INIT and ARMED, in equal parts of takes. init is a port
	that no subnet manager reaches, so it has no LID. If another cause holds the
	port back, a note says which.

*rate* _PORT_ [1X|2X|4X|8X|12X] [SDR|DDR|QDR|FDR10|FDR|EDR|HDR|NDR|XDR]
	Changes the width, the speed, or both. Virtual functions follow, and are never
	faster. The rate and the cable outlast a reset, a rebind and a PCI rescan.

*traffic* _PORT_ off | [tx=_RATE_] [rx=_RATE_] [_OPTION_...]
	Sets the directions named. A rate is what the data counters see, headers
	included, at the top of the shape. The link's rate caps it, with a note in
	the reply. size=4096 is the bytes in a packet, and op=write, read, send or
	atomic its kind. shape=steady, bursty or periodic repeats every period=1s;
	a burst lasts duty=25% of that, and periodic is a triangle. jitter=_SHARE_
	varies each period's volume, by the seed.

*address* _PORT_ add|del|clear [_IP_] [slot=_N_] [netdev=_NAME_]
	Changes the IP addresses of a port's netdev. The prefix is /24 or /64 unless
	_IP_ has one. On RoCE, add fills the lowest free slots of the GID table, or
	those from slot on. del leaves a hole, and clear removes the default GID too.

*module* _PORT_ out|in|hot
	Pulls the transceiver, puts it back, or overheats it until it shuts off. Only
	in lets the link up.

*pause* _PORT_ [rx=_N_/s] [tx=_N_/s] [priority=_N_]
	Sets the pause frames that an Ethernet port receives and sends while it is up.
	Each holds its priority for 10us. On 3, the default and RDMA's, that caps the
	traffic in the other direction, with no drops.

*netdev* _NETDEV_ up|down | mtu _N_ | rename _NAME_
	As *ip link set* does. An Ethernet netdev that is down takes its port down. An
	IPoIB one can be down over an ACTIVE port. _NETDEV_ takes globs.

# THE SUBNET

*lid* _PORT_ _N_
	Gives one InfiniBand port another LID. A clash with another port gets a note,
	and stands. A port with the subnet manager's LID is the one that it runs on.

*pkey* _PORT_ add|del _KEY_
	Puts a key such as 0x8012 in the lowest free slot of the P_Key table, or
	empties its slot. IPoIB follows slot 0, and has no carrier while that is
	empty.

*sm up*, ++
*sm down*
	Starts or stops the subnet manager. Without it, ACTIVE ports stay so, but a
	link that comes up stays in INIT.

*sm lid* _N_
	Moves the subnet manager, as a failover does. Each port that it has brought
	up shows the new sm_lid.

# FILES AND FAULTS

*write* _PATH_ _TEXT_ [raw]
	Writes to one file of sysfs, such as node_desc or a function's remove, with a
	newline unless raw is given. No fault acts on it.

*counter* _PATH_ set _N_|max | add _N_ | rate _N_/s | reset
	Changes that counter alone, in the file's own unit, and expires its cache.
	It goes on counting from there. A rate may also be like 1/10s, or 0.

*fault* _PATH_ _EFFECT_ [on=open|read|write|readdir|query] [times=_N_] [after=_N_] [chance=_SHARE_]
	_EFFECT_ is errno=_NAME_; text=_TEXT_, with a newline unless raw is given; hang,
	until cleared; or delay=_TIME_, in real time, alone or before an errno or a
	text. A signal frees a waiting reader at once.

	It acts on reads, or on readdir for a directory, unless on= says otherwise.
	on=query is the hardware query behind a directory with a lifespan, or behind
	a dump node. It hits reads that find the cache stale, and *rdma statistic*. All
	other readers of that directory wait for it. The effect partial makes such a query
	refresh one counter, and leave the cache stale.

	after= lets that many attempts pass, and times= ends it after that many hits,
	each counted for every path by itself. A new fault replaces the one on the
	same path and operation. A fault follows a rename, and goes with its device.

*fault* _DEVICE_ errno=_NAME_|delay=_TIME_|hang on=verbs|netlink|mad|ethtool [times=_N_] [after=_N_] [chance=_SHARE_]
	Acts on each verb, each netlink request that names the device or its netdev,
	each MAD that it sends or is sent, or each ethtool query. One run of a tool makes several, and
	libibverbs tries six times to open an mlx5 device. Listing the devices and their nodes is never hit. Only a fatal signal frees a verb, a
	netlink request or ethtool. A MAD that waits does not hold up its sender's write, and
	times out as the sender asked; one that fails at the far device is lost.

	A fault that can never act, such as one on verbs where no supervisor answers
	them, gets a note.

*fault* _PATH_ missing
	Hides any name.

*fault* _PATH_ clear
	Ends the faults on it and below it. For a device, that is all of them.

```
$ hcafs ctl fault mlx5_0/ports/1/rate errno=EINVAL times=1
$ cat mlx5_0/ports/1/rate mlx5_0/ports/1/rate
cat: mlx5_0/ports/1/rate: Invalid argument
400 Gb/sec (4X NDR)
$ hcafs ctl fault /dev/infiniband/uverbs0 errno=EPERM on=open; ibv_devinfo -d mlx5_0
Failed to open device
$ hcafs ctl fault mlx5_1 errno=EIO on=netlink; rdma link show mlx5_1/1
error: Input/output error
```

# TIME

*clock*
	Shows the simulated time.

*clock advance* _TIME_
	Jumps ahead, running scheduled lines in order on the way. It expires no
	cache by itself. Reads and other commands are served meanwhile, and a second
	advance waits its turn. If its caller is killed, the clock stays where it has
	got to.

*clock pause*, ++
*clock resume*
	Pausing also expires every cache.

*clock speed* _FACTOR_
	60 is a minute each second. Each scheduled line still runs at its own time. If
	they come faster than they can run, the clock is held back, with one warning.
	Readers wait for at most one line.

\[*at* _TIME_] [*every* _TIME_ [*until* _TIME_]] _COMMAND_
	Runs _COMMAND_ later, counting from now. With no *at*, the first run is after
	one period. A line that fails when its time comes is noted in events, and
	the first time in the log.

*schedule* [clear]
	Lists the lines that wait, or drops them.

A scenario is a text file of commands. It is tried out whole, on a host that is
thrown away, before it starts. The notes of its lines go to the log, as info,
and *hcafs check* prints them. *hcafs list* describes the built-in scenarios.

# BETWEEN TESTS

Neither of these can be scheduled, or stand in a scenario.

*restore*
	Goes back to the state at the start: hardware, faults, the schedule, the clock, events
	and the kernel log. The trace goes on. Programs see every device go and come, and
	files that were open give ENODEV.

*wait* _PATH_ reads=_N_ [timeout=_TIME_]
	Replies once _PATH_, or what is below it, has been read _N_ more times. A read at the end
	of a file does not count, nor does one of a device that came later, as at a *reset* or *restore*.
	After 10s of real time, or the timeout, it fails with
	ETIMEDOUT. The write returns at once and the reply waits, so it must be the last
	line of its write, and be sent by *hcafs ctl* or another client that reads the reply.

# QUEUES AND ERRORS

*qp create* _PORT_ [qpn=_N_] [count=_N_] [type=rc|uc|ud] [srq] [peer=_PORT_]
	Creates queue pairs on an mlx5 device, each with two completion queues. With
	peer= it creates their far ends too, and connects them.

*qp destroy* _DEVICE_ _QPN_, ++
*qp list* _DEVICE_
	The list has each one's port, type, state, completion queues and peer.

*error* _PORT_ _KIND_ [qp=_N_] [count=_N_] | [rate=_N_/s]
	One event moves its counter in ib_stats, the matching hw_counters, stats/p1,
	and the far end's counters. A fatal one also ends the queue pair, writes an
	error completion, and flushes 4 sends and 16 receives. With no qp=, the
	first event hits the lowest working queue pair that suits it; further ones,
	and those of a rate, show only in counters.

_KIND_ is a name in ib_stats, or its alias. Those with a star are not fatal.

```
rq_num_lle    receive_too_long        sq_num_lle    local_length
rq_num_lqpoe  malformed_receive       sq_num_lqpoe  malformed_send
rq_num_lpe    receive_protection      sq_num_lpe    local_protection
rq_num_wrfe   receive_flushed         sq_num_wrfe   send_flushed
rq_num_rire   invalid_request         sq_num_rire   remote_invalid_request
rq_num_rae    bad_rkey                sq_num_rae    remote_access
rq_num_lae    local_access            sq_num_roe    remote_operation
sq_num_mwbe   window_bind             sq_num_bre    bad_response
sq_num_tree   retry_exceeded          sq_num_rree   rnr_retry_exceeded
rq_num_rnr    rnr_sent *              sq_num_rnr    rnr_received *
rq_num_oos    out_of_sequence *       sq_num_oos    sequence_nak *
rq_num_udsdprd  ud_dropped *          rq_num_ucsdprd  uc_dropped *
rq_num_mce    bad_multicast *         num_cqovf     cq_overflow
num_eqovf     eq_overflow *           num_baddb     bad_doorbell *
```

# THE CARD

These act on a physical function, and all but *aer* on the others of its card too.

*pcie* _DEVICE_ [width=_N_] [generation=_N_]
	Trains the PCI Express link lower, or with no option back to the full. It caps
	the traffic, and outlasts a reset and a rescan. _DEVICE_ may be a bridge's address.

*aer* _DEVICE_ _ERROR_ [fatal|nonfatal] [count=_N_]
	Counts and logs an error, named as in aer_dev_correctable or aer_dev_fatal: such
	as BadTLP or CmpltTO. A fatal one resets the card. DLP, SDES, FCP, RxOF, MalfTLP
	and UncorrIntErr are fatal by default.

*temperature* _DEVICE_ _CELSIUS_
	Sets what its sensor reads. From 105 on, mlx5 logs a warning.

*firmware* _DEVICE_ _VERSION_
	Sets the version that the whole card reports, at once. Follow it with *reset* for
	all of an upgrade.

*crash* _DEVICE_
	Kills the firmware. The driver stays bound, with no RDMA device or netdev, until
	a *reset*, or an *unbind* and a *bind*.

*log* _TEXT_ [level=emerg|alert|crit|err|warn|notice|info|debug]
	Adds a line to the kernel log, by default as err.

```
$ hcafs ctl crash mlx5_0; ls; dmesg | grep -o 'health compromised.*'
mlx5_1
health compromised - reached miss count
$ hcafs ctl reset mlx5_0; ls
mlx5_0
mlx5_1
```

# DEVICES

Names and minors take the lowest free number. A descriptor that was opened before
a removal gives ENODEV for good. While a function has no RDMA device, *unplug*,
*reset*, *bind*, *unbind* and the commands of the card take the name that it last had.

*plug* _MODEL_ [name=_NAME_] [pci=_ADDRESS_] [numa_node=_N_]
	Replies with the name and the address.

*unplug* _DEVICE_
	Removes the PCI function too, and its virtual functions.

*rename* _DEVICE_ _NAME_
	As udev does. Open files stay alive.

*reset* _DEVICE_ [pfr|corer|globr] [takes=_TIME_] [fails]
	Removes the RDMA device, and brings it back with fresh counters and queues.
	pfr hits one function, corer the whole card, and globr holds its links down too.
	Another reset meanwhile is EBUSY. After one that fails, *unbind* and *bind* the
	driver.

*vfs* _DEVICE_ _N_
	Makes _N_ virtual functions, as a write to sriov_numvfs does. Set 0 before
	another number.

*vf* _DEVICE_ _N_ [node_guid=_GUID_] [port_guid=_GUID_] [mac=_MAC_] [state=auto|enable|disable]
	Configures virtual function _N_, counted from 0, as *ip link set* does. The state
	holds at once, and the rest after its next *unbind* and *bind*.

*sf* _DEVICE_ add|del _SFNUM_
	Makes or deletes an mlx5 subfunction. It goes when its parent's driver does.

*child* _NETDEV_ add|del _KEY_ [name=_NAME_]
	Makes an IPoIB interface in that partition and sets it up, or deletes it. It has a
	carrier while the port has the key, and goes with its parent, as at a reset.

```
$ hcafs ctl child ib0 add 0x8001; cat /sys/class/net/ib0.8001/carrier
ib0.8001
note: ib0.8001 has no carrier until its port gets the P_Key, as with pkey
0
$ hcafs ctl pkey ib0 add 0x8001; cat /sys/class/net/ib0.8001/carrier
1
```

*bind* _DEVICE_, ++
*unbind* _DEVICE_
	Binds or unbinds the driver of a PCI function, or of an auxiliary device such
	as mlx5_core.rdma.0.

# INTEL E810

The ice driver publishes an auxiliary device, and irdma's probe of that makes the
RDMA device. Each of these takes one function, shows under debug, and leaves a
line in events.

*protocol* _DEVICE_ roce|iwarp
	node_type, GIDs and P_Keys follow.

*ice init* _DEVICE_, ++
*ice deinit* _DEVICE_
	init reserves an auxiliary device id and RDMA's MSI-X vectors, and adds the
	auxiliary device. deinit removes that device, and frees both, unless RDMA is
	off. init goes back to RoCE v2, and so does binding ice again.

*ice plug* _DEVICE_, ++
*ice unplug* _DEVICE_
	Adds or removes the auxiliary device alone.

*ice rdma* _DEVICE_ on|off
	As leaving or joining a bond does.

*ice event* _DEVICE_ mtu|before_tc|after_tc|critical [cause=_BITS_] [engine=_CODE_]
	Writing the netdev's mtu sends the first. A critical error makes irdma ask
	for a reset, unless cause lacks bits 26 to 28, or engine is 0x1024d.

*ice filter* _DEVICE_ on|off [vsi=_N_]
	An unknown VSI is EINVAL.

*ice fault* _DEVICE_ _STEP_ [errno=_NAME_] [times=_N_] | clear
	Fails a step, by default with ENOMEM. ice's steps are id, vectors, allocate,
	add and qset. irdma's are control, runtime and register, after which the
	auxiliary device stays, unbound; and filter, which its probe ignores.

*qset add* _DEVICE_ [tc=_N_] [handle=_N_]
	Replies with the TEID. EINVAL if RDMA is off or the class is not in use.

*qset del* _DEVICE_ teid=_N_ [tc=_N_] [vport=_N_]
	An unknown TEID is no error.

*qos* _DEVICE_ [up2tc=_LIST_] [rel_bw=_LIST_] [pfc_mode=vlan|dscp] [dscp_map=_LIST_]
	Sends the events before and after. _LIST_ is like 0,0,1 or 46:3. The shares
	of the classes in use total 100.

# LIMITS

A line has at most 65536 bytes, and a glob 250,000 matches. There can be 250,000
faults, 100,000 scheduled lines, 131,072 queue pairs on a device and 1024 qsets
on a function. One *clock advance* runs at most 200,000 lines, *every* takes 1ms or
more, and the clock stops at 100 years.

The open files of users other than the mount's owner can hold 32 MiB of the
daemon's memory for each user, and 128 MiB in all. Past that they get ENOMEM. Each
such user has 256 dump cursors, apart from the owner's.

# SEE ALSO

*hcafs*(1), *hcafs-host*(7), *hcafs-topology*(5), *hcafs-rsc_dump*(4)
