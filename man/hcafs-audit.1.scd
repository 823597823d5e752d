hcafs-audit(1)

# NAME

hcafs-audit - try a program against what happens to real RDMA hosts

# SYNOPSIS

*hcafs audit* [_HOST_] [_OPTIONS_] *--* _PROGRAM_...

# DESCRIPTION

The audit runs _PROGRAM_ twice on the healthy host, to learn what it prints and what it
reads. Then it tries each incident on a fresh host, with a victim of each link layer: a
look at the program's output, the strike, a look, the end, and a last look. A simulated
minute passes before the first look, and ten seconds after the strike and after the end. *hcafs list* names the incidents.

An incident that suits no device, or that lies where the program never looked, is not
applicable. It does not count as passed.

_HOST_ is *--topology*, *--preset*, *--fabric*, *--node*, *--scenario*, *-e* and *--seed*, as in *hcafs*(1).

# OPTIONS

*--probe* _COMMAND_
	_PROGRAM_ is a daemon that stays in the foreground, and this shell command prints its
	output. The daemon is started anew for each case. If it reads the host by a timer of
	its own, each look waits for two rounds. Without this, _PROGRAM_ is run for each look.

*--health-check*
	_PROGRAM_, or the probe, must exit with 0 on a healthy host and otherwise on a broken
	one. It gets every incident that breaks the host, whether or not it looks there.

*--only* _INCIDENT_, *--incident* _FILE_
	Chooses incidents, by name or glob; and adds one of your own, named after its file.
	Each may be repeated.

*--timeout* _TIME_
	A look that takes longer is a hang. The default is 5s, or ten times the slowest
	healthy look if that is more. Raise it for a program that gives up later than that,
	or a daemon whose rounds are further apart.

*--accept* _FILE_, *--update*
	Findings that are known, and do not fail the audit. Each line is an incident and a
	verdict, and # starts a comment. *--update* rewrites the file with what is found.

*--json*, *--junit* _FILE_
	Prints JSON in place of the table; and also writes a JUnit report. The JSON has
	*cases*, *passed*, *not_applicable* and *findings*, each with *incident*, *verdict*, *device*,
	*devices*, *cause*, *evidence*, *source*, *reproduce* and *accepted*. The table shows
	findings with the same *cause* and *verdict* as one.

# VERDICTS

*hang*
	No answer came in time, or it was longer than 16 MiB.

*died*
	A daemon ended, or the program crashed. Neither an exit status nor a watchdog's
	signal is a crash.

*collateral*
	More than half the lines about a healthy device vanished, not counting those that also
	name the victim. A health check may stop at
	the first fault, so it is spared this.

*impossible*
	A line about a device had a number from 1e17 up, or one below -1 after a failed read or a
	counter that went back, where the same line on the healthy host has none.

*stuck*
	After the end a device's lines stayed away, or a value that moves with the traffic
	stood still. A health check is stuck if it goes on failing after a fault that
	left no trace.

*missed*
	A health check passed on a broken host.

Only standard output is judged, and only lines that name a device or its netdev.
*impossible* and *stuck* must show twice, and for *stuck* a daemon gets three more
seconds. Each finding has a command line that takes the same steps and ends with the look
that showed it.

# INCIDENTS

An incident is a YAML file, whose first comment describes it.

```
# The cable of a port is pulled
strike: module $PORT out
end: module $PORT in
broken: true
```

*strike*, *end*, *repeat*
	A line of *hcafs-control*(5), or a list of them; and how often *strike* runs. They may hold
	$DEVICE, $PORT (mlx5_0/1), $NUMBER (the port's), $PCI, $NETDEV, $LEG (of a bond),
	$UVERBS, $RATE, $LID, $SWITCH (lid:1), $SOCKET (the port there) and $TRUNK (one of that switch's ports to another). A device suits if its link is up and the lines work on it.

*victim*, *link_layer*, *driver*
	each, the default; none, as when a device joins; or all. The other two narrow the choice.

*sees*
	Globs for "OP DEVICE PATH" in the trace of the healthy run, one of which must match.
	By default any access to the victim does, and any to netlink or the log.

*broken*
	true if a health check ought to notice.

*view*
	With container, the whole case runs in that view, and is judged for *hang* and *died* alone.

*cause*, *source*
	What groups its findings; and the report or the kernel's behaviour behind it.

# EXIT STATUS

0 if there is no new finding, 1 if there is one, and 2 for bad usage or a program that
fails on the healthy host. However the audit ends, short of SIGKILL, it first ends
all that the program has started.

# SEE ALSO

*hcafs*(1), *hcafs-control*(5)
