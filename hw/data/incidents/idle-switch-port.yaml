# A switch port that has no cable shows 4X QDR, where most show 4X SDR
strike: rate $SPARE 4X QDR
sees: ["mad - lid:*"]
link_layer: infiniband
healthy: true
cause: a switch port is unused
source: https://github.com/treydock/infiniband_exporter/issues/17
