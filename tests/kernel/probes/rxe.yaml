# The device that setup.sh makes, on Debian's kernel.
version: 1
kernel_hz: 250
cpus: 1
devices:
  - model: rxe
    ports:
      # A veth keeps its speed with no carrier.
      - {netdev: eth9, mac: "52:54:00:12:34:56", addresses: [192.0.2.13], down_rate: null}
