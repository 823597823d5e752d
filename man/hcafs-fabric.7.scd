hcafs-fabric(7)

# NAME

hcafs-fabric - the switches, the other nodes and the subnet manager behind a simulated host

# DESCRIPTION

Each InfiniBand port is cabled to a switch, and a subnet manager has brought it up. The
tools of infiniband-diags work unmodified. Both ends of a cable agree on its state,
rate and traffic.

```
$ ibswitches
Switch  : 0xfc6a1c0300391100 ports 64 "MF0;switch1:MQM9700/U1" enhanced port 0 lid 1 lmc 0
$ hcafs ctl counter lid:1/ports/1/counters/symbol_error add 500; ibqueryerrors | grep 'port 1:'
   GUID 0xfc6a1c0300391100 port 1: [SymbolErrorCounter == 500 (500.000)]
$ hcafs ctl link lid:1/1 disabled; cat mlx5_0/ports/1/state
1: DOWN
```

# WHICH FABRIC

By default
	As few switches as will do, which keep two ports each for further switches. Our ports take
	theirs in the order of the topology, and a device that is plugged later the lowest free one.
	The first switch has the subnet manager's LID, unless one of our ports has. Other switches
	have LIDs from 49151 down, so ours stay as they would be with no fabric.

*fabric:* {leaves: _N_, spines: _N_, hosts_per_leaf: _N_}
	This key of a topology makes a fat tree, with one cable from each leaf to each spine. The
	defaults are 1 leaf, 16 hosts, and a spine if there are several leaves. Our ports count among the
	hosts, and take a leaf each in turn. The others are node001 and so on.

*fabric:* false
	No switch and no subnet manager answers. Our ports still reach each other by LID.

*--fabric* _FILE_ [*--node* _NAME_]
	Your own cluster, as *ibnetdiscover* printed it; - is standard input. It replaces the topology's
	*fabric*.

```
$ echo '{base: default, fabric: {leaves: 2, hosts_per_leaf: 2}}' > tree.yaml
$ hcafs run --topology tree.yaml -- ibnetdiscover > cluster.topo
$ hcafs run --fabric cluster.topo --node node003 -- ibtracert 7 2 | cut -d'"' -f2
node003 mlx5_0
MF0;leaf2:MQM9700/U1
MF0;spine1:MQM9700/U1
MF0;leaf1:MQM9700/U1
MT4129 ConnectX7   Mellanox Technologies
MT4129 ConnectX7   Mellanox Technologies
```

# A FABRIC FILE

_NAME_ is a host's name, with or without its domain; or one adapter's description, GUID or lid:_N_.
The default is the host that ran the tool, or if that was a switch the first adapter, with a warning.

A host's adapters are those described like "node17 mlx5_0" or "node17 HCA-1". Where that tells
nothing, they are those of one card. They become our devices, with the model that has their device id,
or else as a ConnectX-7. With a topology or a preset too, its InfiniBand ports take their cables in
order, with the file's GUIDs, LIDs, rates and descriptions. Further ports start down, and hcafs warns if
that or a card with several ports changes the fabric. Otherwise every instance with the same file shows the same one; but a change in one does not reach the others.

The file does not say where the subnet manager is. It runs at LID 1, or else on the switch with the lowest
LID; *sm lid* moves it. A link to a port with LID 0 or 65535 is in INIT. Where a cable's two lines
disagree on its rate, the lower counts, with a warning.

A terminal's log will do: other lines, colours, lost tabs and the extras of *-g* and *-f* are passed over.
The output of *-p* will not. A cable that only one end lists, a LID or GUID that stands twice, or a line that is cut
short is refused with its line number. The limits are 128 MiB, 65,536 nodes, 254 ports on each and 2,000,000 in all.

# COMMANDS

In *hcafs-control*(5), lid:_N_ names the node with that LID, ours too. Another node also goes by its whole
description, if no other has that. The names of our own devices and netdevs come first, and globs match only
those, and port numbers.

*link*, *rate* and *traffic* _NODE_[/_PORT_]
	Act on the cable, as for our own ports. disabled turns off that one port, as *ibportstate* does.
	Another node keeps its LID in init. A node alone means all its ports that have a cable.

*counter* _NODE_/ports/_PORT_/counters/_NAME_
	The names are those in sysfs. Each has 64 bits, which *perfquery -x* shows; without *-x* it stops at its usual top.

*fault* _NODE_ _EFFECT_ on=mad
	With hang the node goes silent, but still forwards. delay= and chance= make it slow or lossy.

*sm up*, *sm down* and *sm lid* _N_
	Act on every port. One that no live link joins to the subnet manager stops at INIT when it next trains.
	Where no node has the manager's LID, the first switch answers to it.

# WHAT ANSWERS

Routes are the shortest over ACTIVE links, spread by LID. Directed and combined routes work. A datagram that
finds nobody comes back after its timeout, in real time.

Subnet agents
	NodeDescription, NodeInfo, SwitchInfo, GUIDInfo, PortInfo, the tables of P_Keys, service levels,
	arbitration and forwarding, SMInfo, and Mellanox's extended PortInfo. A Set of PortInfo disables,
	enables or resets a port; any other change is refused.

Performance agents
	PortCounters, their extended form and their details, with Set to clear them. Port 255 is all of a switch.

The subnet administrator
	Node, PortInfo, SwitchInfo, SMInfo, link and path records, and IPoIB's broadcast group. A table has 32 MiB
	at most. A path's rate is that of its two ends, unless the query names both.

*ibping*
	Each node answers, as if *ibping -S* ran there.

A virtual function answers at its LID, but the walk does not show it, and *ibtracert* to it fails. Nor does the walk show ports
past 254. Debian 12's *ibqueryerrors* crashes on a port with LID 65535, as ours has in INIT.

A table of more than one datagram needs hcafs to write into its reader's memory, so the daemon must be allowed to
trace the reader. That holds under *run*, and for root in the reader's PID namespace or one above. Otherwise the table is cut
to its first records, and hcafs logs a warning, since *saquery* exits with 0.

# SEE ALSO

*hcafs*(1), *hcafs-control*(5), *hcafs-topology*(5)
