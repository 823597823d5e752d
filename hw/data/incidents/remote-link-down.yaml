# A cable is pulled on another host
victim: remote
strike: link $PORT down
end: link $PORT up
broken: true
cause: a link of another host is down
source: iblinkinfo(8) of infiniband-diags
