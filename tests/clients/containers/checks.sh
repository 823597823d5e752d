# shellcheck shell=bash disable=SC2154,SC2016
# Process 1 of the namespaces that isolate makes. Its variables come from there and from run.sh.
set -eu
(($$ == 1)) || exit 2

mount --make-rshared /
mkdir -p /run/{bin,static,work,hcafs/{host,other,dead,cluster}} /run/usr-image/usr /run/busybox-image/bin
cd /run/work
cp "$program" /run/bin/hcafs
ln -s hcafs /run/bin/hcafs-runtime
cp "$static" /run/static/hcafs
ln -s hcafs /run/static/hcafs-runtime
export PATH=/run/bin:$PATH HCAFS_MOUNT=/run/hcafs/host HOME=/run/work TMPDIR=/run/work

# One image gets the machine's /usr bound, with its clients. The other holds only busybox.
for folder in bin sbin lib lib64; do ln -s "usr/$folder" "/run/usr-image/$folder"; done
mkdir /run/usr-image/etc
cp -r /etc/libibverbs.d /run/usr-image/etc
cp "$(command -v busybox)" /run/busybox-image/bin
for applet in sh ls cat sleep; do ln -s busybox "/run/busybox-image/bin/$applet"; done

# The words that run a command as the user who owns the mounts and the engine.
as=()
if [[ $engine == rootless ]]; then
  # Debian's udev opens /dev/fuse to everyone, but a build machine may have no udev.
  mknod -m 666 /run/fuse c 10 229
  mount --bind /run/fuse /dev/fuse
  chown -R nobody /run/work /run/*-image /run/hcafs
  as=(setpriv --reuid nobody --regid nogroup --clear-groups env XDG_RUNTIME_DIR=/run/work)
fi
owner() { "${as[@]}" "$@"; }

owner hcafs mount --clock manual /run/hcafs/host
owner hcafs mount --clock manual /run/hcafs/other
owner hcafs ctl -m /run/hcafs/other unplug mlx5_0
owner hcafs mount --clock manual --preset gpu-cluster --node mgmt /run/hcafs/cluster

# shellcheck source=tests/clients/containers/expect.sh
source "$here/expect.sh"

# start_daemon NAME and kill_daemon, for a mount that is to die.
start_daemon() {
  "${as[@]}" hcafs mount --foreground --clock manual "/run/hcafs/$1" &
  daemon=$!
  wait_until owner test -e "/run/hcafs/$1/control"
}
kill_daemon() {
  kill -KILL "$daemon"
  wait "$daemon" 2>/dev/null || true
}

# What four clients say of one port. They ask sysfs, MADs, verbs and netlink.
ask='ibstat mlx5_0 1 | grep -o "State: .*"
perfquery -C mlx5_0 -P 1 2>&1 | grep -e LinkDowned -e UMAD | tr -d .
ibv_devinfo -d mlx5_0 | grep -o "PORT_[A-Z]*"
rdma link show mlx5_0/1 | grep -o " state [A-Z]*"'
up=$'State: Active\nLinkDownedCounter:0\nPORT_ACTIVE\n state ACTIVE'
down=$'State: Down\nLinkDownedCounter:1\nPORT_DOWN\n state DOWN'
# As on Linux, only root can open a umad node.
up_without_mads=$'State: Active\n*open UMAD port (mlx5_0:1)\nPORT_ACTIVE\n state ACTIVE'

if [[ $engine == runc ]]; then
  # shellcheck source=tests/clients/containers/runc.sh
  source "$here/runc.sh"
else
  # shellcheck source=tests/clients/containers/engine.sh
  source "$here/engine.sh"
fi
echo "$failures failures"
((failures == 0))
