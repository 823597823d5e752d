# shellcheck shell=bash
# Makes the real device that rxe.yaml describes.
set -eu
: "${HCAFS_GUEST:?this changes the machine, so run it with tools/dev/guest}"

modprobe -a crc32_generic ib_uverbs ib_umad rdma_ucm rdma_rxe veth dummy 8021q
ip link add eth9 address 52:54:00:12:34:56 type veth peer name peer9 address 52:54:00:12:34:57
ip link set peer9 up
ip link set eth9 up
ip addr add 192.0.2.13/24 dev eth9
# Duplicate address detection, and then the GID table, finish in the background.
sleep 3
rdma link add rxe0 type rxe netdev eth9
sleep 1
