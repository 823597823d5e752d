# A module overheats and shuts off
strike:
  - module $PORT hot
end:
  - module $PORT in
broken: true
cause: a link is down
source: https://github.com/intel/ethernet-linux-ice/issues/53
