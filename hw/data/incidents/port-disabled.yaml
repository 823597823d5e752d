# An operator turns off a working port
strike:
  - link $PORT disabled
end:
  - link $PORT up
broken: true
cause: a link is down
source: ibportstate(8) of infiniband-diags, and ip-link(8) on Ethernet
