# shellcheck shell=bash
# shellcheck disable=SC2317  # The functions are called by name.
# The checks of tools/dev/test-in-guest. Each function named check_* runs in a shell of its own, in the
# order of the names, and stops at its first failure. Emulation is slow, so keep them short.
: "${HCAFS_GUEST:?this changes the machine, so run it with tools/dev/test-in-guest}"
export LC_ALL=C

# gives STATUS PATTERN COMMAND...: the command ends with STATUS, and its output matches the glob.
gives() {
  local status=0 output
  output=$("${@:3}" 2>&1) || status=$?
  # shellcheck disable=SC2053  # The pattern is a glob.
  [[ $status == "$1" && $output == $2 ]] && return
  printf '%s\nwanted status %s and: %s\ngot status %s and: %s\n' "${*:3}" "$1" "$2" "$status" "$output"
  return 1
}

# Calls a function of this file under hcafs run.
under_run() { hcafs run --clock manual -- bash -euc "$(declare -f); $1"; }

clients() {
  local state=/sys/class/infiniband/mlx5_0/ports/1/state
  gives 0 "CA 'mlx5_0'*State: Active*" ibstat mlx5_0
  gives 0 '*mlx5_0*PORT_ACTIVE*' ibv_devinfo -d mlx5_0
  gives 0 'link mlx5_0/1 *state ACTIVE*' rdma link show mlx5_0/1
  gives 0 '*PortXmitData*' perfquery -C mlx5_0

  hcafs ctl link mlx5_0/1 down
  gives 0 '*State: Down*' ibstat mlx5_0
  gives 0 '*PORT_DOWN*' ibv_devinfo -d mlx5_0
  gives 0 '*state DOWN*' rdma link show mlx5_0/1

  hcafs ctl fault mlx5_0/ports/1/state errno=EIO
  gives 1 '*Input/output error' cat "$state"

  gives 0 rxe7 hcafs ctl plug rxe name=rxe7
  gives 0 '*rxe7*PORT_ACTIVE*' ibv_devinfo -d rxe7
  gives 0 'link rxe7/1 state ACTIVE*' rdma link show rxe7/1
  hcafs ctl unplug rxe7
  gives 2 '*No such file or directory' ls /sys/class/infiniband/rxe7
  gives 255 "*rxe7' wasn't found" ibv_devinfo -d rxe7
}

check_1_mount() {
  HCAFS_MOUNT=$(mktemp -d)
  export HCAFS_MOUNT
  local devices=$HCAFS_MOUNT/sys/class/infiniband
  hcafs mount --clock manual "$HCAFS_MOUNT"
  gives 0 '4: ACTIVE' cat "$devices/mlx5_0/ports/1/state"
  # The kernel caches this miss, and later the name, so each change must invalidate it.
  gives 1 '*No such file or directory' cat "$devices/rxe7/node_desc"
  gives 0 rxe7 hcafs ctl plug rxe name=rxe7
  gives 0 rxe cat "$devices/rxe7/node_desc"
  hcafs ctl unplug rxe7
  gives 1 '*No such file or directory' cat "$devices/rxe7/node_desc"
  hcafs unmount "$HCAFS_MOUNT"
  gives 0 '' ls "$HCAFS_MOUNT"
}

check_2_run() { under_run clients; }

only_our_devices() {
  gives 0 '*mlx5_0*' ibv_devices
  gives 1 0 grep -c real0 <(ibv_devices && rdma link && ls /sys/class/infiniband)
}

check_3_run_beside_a_real_device() {
  ip link add real type dummy
  modprobe -a crc32_generic ib_uverbs
  rdma link add real0 type rxe netdev real
  gives 0 '*real0*' ibv_devices
  under_run only_our_devices
  rdma link delete real0
}

# Here a socket of RDMA netlink loads ib_core, whose empty list libibverbs would believe.
check_4_exec() {
  HCAFS_MOUNT=$(mktemp -d)
  export HCAFS_MOUNT
  hcafs mount "$HCAFS_MOUNT"
  gives 0 '*mlx5_0*mlx5_1*' hcafs exec -- ibv_devices
  gives 0 '*PORT_ACTIVE*' hcafs exec -- ibv_devinfo -d mlx5_0
  gives 0 "*own RDMA netlink will answer*" hcafs cdi
  hcafs unmount "$HCAFS_MOUNT"
}

# Without root, Yama decides whose memory the daemon may open. Before Linux 6.2, rdma_cm also has to
# do without parallel writes to a FUSE file.
check_5_data_path() {
  local folder
  folder=$(mktemp -d)
  cp "$(command -v hcafs)" "$(dirname "${BASH_SOURCE[0]}")/../clients/programs/verbs_pairs.sh" "$folder"
  chmod -R a+rX "$folder"
  cd "$folder" || return
  echo 1 >/proc/sys/kernel/yama/ptrace_scope
  gives 0 $'ibv_rc_pingpong\nrping' setpriv --reuid nobody --regid nogroup --clear-groups \
    ./hcafs run -- bash verbs_pairs.sh ibv_rc_pingpong rping
}

echo "Linux $(uname -r)"
failed=0
for check in $(compgen -A function check_); do
  SECONDS=0 verdict=ok
  # Not part of a condition, where bash would ignore set -e.
  (
    set -eu
    "$check"
  )
  status=$?
  ((status == 0)) || verdict=FAILED failed=1
  echo "$verdict $check ($SECONDS s)"
done
exit "$failed"
