# Intel Omni-Path 100 (hfi1), 100 Gb/s
base: hfi1
fw_ver: 1.27.0
hw_rev: 11
board_id: Intel Omni-Path Host Fabric Interface Adapter 100 Series
pci: {device: 0x24f0, subsystem_device: 0x2628, revision: 0x11}
