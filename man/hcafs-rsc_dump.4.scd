hcafs-rsc_dump(4)

# NAME

hcafs-rsc_dump - the resource dump node of a simulated mlx5 device

# DESCRIPTION

dev/rsc_dump/_DEVICE_ gives the device's queues, in the format of the mlx5
firmware's resource dump. Write a key, and read the dump.

```
$ echo 'HW_CQPC index1=0x4b format=text' > /dev/rsc_dump/mlx5_0
$ grep -A 2 ^HW_CQPC /dev/rsc_dump/mlx5_0
HW_CQPC index1=0x4b index2=0x0
  state: rts (0x3)
  st: ud (0x2)
$ cd "$OLDPWD"; hcafs dump --adb > hcafs.adb
$ hcafs dump --raw mlx5_0 FULL_QPC index1=0x48 > qp.bin
$ mstresourceparse --dump-file qp.bin --adb-file hcafs.adb | grep -w cqn_snd
cqn_snd = 0x400
```

Each open for reading has a cursor of its own. A key written on a read-write
descriptor restarts that cursor alone. One written on a write-only descriptor
becomes the default for later opens; the first default is MENU. A malformed key
fails its write with EINVAL, and a kind that is not in the menu with EOPNOTSUPP;
the previous key stays in effect.

The bytes are the same whatever the size of the reads. Each object is dumped from
one snapshot. The node has size 0 and cannot seek. Past 256 cursors on a device,
open gives EBUSY. After a fault on a read or a query, every read fails until a new
key, so a dump that is cut short never ends cleanly.

# KEYS

_KIND_ [index1=_N_] [index2=_N_] [num_of_obj1=_N_|all|active] [num_of_obj2=...]
\[size=4096] [format=binary|text]

_KIND_ is a name or a code. index1 is the first object and index2 the first entry of
a ring; the counts say how many. active means the queues that have not failed,
and the entries between consumer and producer. A read gives at most size bytes,
up to 1 MiB.

```
KIND          CODE    INDEX1  INDEX2  PAYLOAD
HW_CQPC       0x0002  QPN             ours
HW_SQPC       0x0003  QPN             ours
HW_RQPC       0x0004  QPN             ours
RDB           0x0005  QPN     RDB_IX  ours
FULL_QPC      0x1000  QPN             QP context
SND_BUFF      0x1001  QPN     WQEBB   send request
RCV_BUFF      0x1002  QPN     DS      data segment
FULL_SRQC     0x1100  SRQN            SRQ context
SRQ_BUFF      0x1101  SRQN    DS      data segment
FULL_CQC      0x1200  CQN             CQ context
CQ_BUFF       0x1201  CQN     CQE     completion
FULL_EQC      0x1300  EQN             EQ context
EQ_BUFF       0x1301  EQN     EQE     event
RX_SLICE_ALL  0x2001                  ours
SX_SLICE      0x3000  SLICE           ours
SX_SLICE_ALL  0x3001                  ours
PRM_QUERY_QP  0x4000  QPN             QP context, from byte 24
PRM_QUERY_CQ  0x4020  CQN             CQ context, from byte 16
MENU          0xffff                  the list of these
```

The real payloads are not public. Contexts and ring entries have the layouts of
the adapter's command interface; those marked ours are our own. *hcafs dump --adb*
prints every field. Beyond the real menu, the HW, FULL and BUFF kinds take
num_of_obj1, and the BUFF kinds take active.

# FORMAT

All fields are big-endian. A segment starts with its length in 4-byte words, and its code,
16 bits each. A dump is an info segment (0xfffe), the command (0xfffa), the body,
and a terminate segment (0xfffb). A resource has its two indexes at bytes 8 and
12, and its payload from byte 16; each ring entry is a segment. A FULL context is
followed by references (0xfffd) to its ring and its queues. An object that does
not exist gives an error segment (0xfffc).

*hcafs dump --json* prints an object whose *segments* each have segment,
segment_type, offset and fields, and a resource's indexes or a menu's records. A
field that has a meaning gives it as text, and its number under _NAME_\_code.

# QUEUES

A device starts with the queue pairs 0x48 (RC), 0x49 (RC, on the SRQ 0x100), 0x4a
(UC) and 0x4b (UD), and one more for each further port. Each has a send and a
receive completion queue, numbered from 0x400. EQ 1 takes asynchronous events, and
0x10 to 0x13 completions. Rings have 256 entries. A slice is a port.

A port's traffic is distributed evenly among its working queue pairs. The simulated
software polls successful completions at once, and leaves errors for you to find.
*hcafs-control*(5) has the commands *qp* and *error*.

# SEE ALSO

*hcafs*(1), *hcafs-control*(5), *mstresourceparse*(1)
