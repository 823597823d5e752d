# A card has no driver, as after a failed probe
strike:
  - unbind $PCI
end:
  - bind $PCI
broken: true
cause: a device goes
source: https://github.com/scitix/sichek/pull/118
