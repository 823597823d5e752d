# The firmware of an adapter of another host dies, and the adapter leaves the fabric
victim: remote
strike: crash $PCI
end: reset $PCI
broken: true
cause: an adapter of another host goes
source: https://github.com/scitix/sichek/pull/115
