# A member leaves a bond, so the functions' own RDMA devices replace the bond's
strike: bond $LEG leave
end: bond $LEG join
broken: true
cause: a device goes
source: https://github.com/spdk/spdk/issues/2786
