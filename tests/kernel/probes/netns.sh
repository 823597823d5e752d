# shellcheck shell=bash
# What another network namespace sees of rxe0.
: "${HCAFS_MOUNT:-${HCAFS_GUEST:?run this under hcafs run or tools/dev/guest}}"

# Prints a label and the words of the input, on one line.
line() {
  local words
  read -r -d '' -a words
  echo " $1:" "${words[@]}"
}

look() {
  local device=/sys/class/infiniband/rxe0 name
  for name in infiniband infiniband_verbs infiniband_mad net; do line $name < <(ls /sys/class/$name); done
  line dev < <(ls /dev/infiniband)
  line rxe0/ < <(ls $device/ 2>&1)
  readlink $device | line link
  line ports/1 < <(ls $device/ports/1 2>&1)
  for name in parent node_desc uevent \
    ports/1/{state,rate,gids/0,gids/1,gid_attrs/ndevs/1,gid_attrs/types/1,hw_counters/sent_pkts}; do
    echo " $name: $(cat "$device/$name" 2>&1)"
  done
  rdma link 2>&1 | line 'rdma link'
  rdma system 2>&1 | line 'rdma system'
  rdma statistic 2>&1 | cut -c1-40 | line statistic
  ibstat -l 2>&1 | line 'ibstat -l'
  ibv_devinfo -v 2>&1 | grep -E 'GID\[|hca_id|state:|No IB|ail' | line devinfo
  for name in uverbs0 umad0; do (exec 3<>/dev/infiniband/$name) 2>&1 && echo " $name opens"; done
}
export -f line look

look_from_outside() {
  # As a container does.
  echo "# $1: own sysfs"
  unshare -mn bash -c 'mount -t sysfs sysfs /sys; look'
  echo "# $1: inherited sysfs"
  unshare -n bash -c look
}

look_from_outside shared
# The kernel frees a namespace in the background, and keeps the mode while one exists.
sleep 2
echo "# set exclusive"
rdma system set netns exclusive
echo rc=$?
look_from_outside exclusive
ip netns add c
echo "# move rxe0 to another namespace"
rdma dev set rxe0 netns c
echo rc=$?
echo "# set shared while another namespace exists"
rdma system set netns shared
echo rc=$?
ip netns del c
sleep 3
rdma system set netns shared
echo "back to shared rc=$?"
