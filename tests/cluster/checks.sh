# shellcheck shell=bash disable=SC2154,SC2016
# What the manifests must do. cluster.sh sources this.

failures=0
# expect WHAT PATTERN COMMAND...
expect() {
  local output
  output=$("${@:3}" 2>&1) || true
  # shellcheck disable=SC2053 # It is a glob.
  if [[ $output == $2 ]]; then
    echo "ok $1"
  else
    printf 'FAILED %s: wanted\n%s\nand got\n%s\n' "$1" "$2" "$output"
    failures=$((failures + 1))
  fi
}
in_pod() { kubectl exec "$1" -- sh -c "$2"; }
ctl() { kubectl -n hcafs exec daemonset/hcafs -- hcafs ctl "$@"; }
is_ready() { kubectl wait --for condition=Ready --timeout 1s "$@"; }
start_pod() { kubectl apply -f pods.json --selector "pod=$1" >/dev/null; }
metric() { curl -s 127.0.0.1:9100/metrics | grep -E "^node_infiniband_($1)\{device=\"mlx5_0" | cut -d' ' -f2 | paste -s; }
has_event() { kubectl get events | grep -F "$1"; }
daemon_pid() { pgrep -f '^/usr/bin/hcafs node'; }
has_restarted() { [[ $(daemon_pid) != "$1" ]] && ctl clock; }
is_unmounted() { ! findmnt /run/hcafs/host; }

kubectl create --dry-run=client -o json -f "$root/tests/cluster/pods.yaml" |
  jq '.metadata.labels.pod = .metadata.name' >pods.json
cp -r "$root/tools/packaging/kubernetes" manifests
kubectl apply --server-side -k manifests >/dev/null
wait_until is_ready -n hcafs pod -l app=hcafs
expect 'device nodes are opt-in' '*No such file*' ls /dev/infiniband

start_pod plain
wait_until is_ready pod/plain
expect 'an unprivileged pod asks sysfs, verbs and netlink' $'*State: Active*PORT_ACTIVE*link mlx5_0/1 *state ACTIVE*CapEff:\t0000000000000000' \
  in_pod plain 'ibstat mlx5_0 && ibv_devinfo -d mlx5_0 && rdma link && grep CapEff /proc/self/status'
expect "identities follow from the node's name" \
  "$("$root/dist/hcafs" run --node node-7 -- cat /sys/class/infiniband/mlx5_0/{node_guid,ports/1/lid})" \
  in_pod plain 'cd /sys/class/infiniband/mlx5_0; cat node_guid ports/1/lid'

# A new ConfigMap and the patch replace the daemon's pod.
old=$(daemon_pid)
sed -i 's/^# patches/patches/' manifests/kustomization.yaml
echo 'vfs mlx5_1 2' >>manifests/scenario.scn
kubectl apply --server-side -k manifests >/dev/null
wait_until has_restarted "$old"
expect 'a pod that was running loses the host' '*the daemon has died*' in_pod plain 'ls /sys/class/infiniband/'
kubectl delete pod plain >/dev/null
kubectl apply -f pods.json >/dev/null
wait_until is_ready pod --all
expect 'a pod that starts after a restart works' '*mlx5_3*' in_pod plain ibv_devinfo

wait_until curl -sf 127.0.0.1:9100/
expect 'node_exporter sees a healthy link' $'0\t4' metric 'link_downed_total|state_id'
ctl link mlx5_0/1 down
expect 'node_exporter sees it drop' $'1\t1' metric 'link_downed_total|state_id'
ctl link mlx5_0/1 up
expect 'node_exporter has counted the flap' $'1\t4' metric 'link_downed_total|state_id'
expect "the node's root shows the devices too" 'mlx5_0*' in_pod exporter 'ls /host/root/sys/class/infiniband'

expect 'an agent discovers adapters, links and VFs' 'mode shared
mlx5_0 ib0 infiniband vfs 0 0 /dev/infiniband/uverbs0 true
mlx5_1 ens0np0 ether vfs 2 2 /dev/infiniband/uverbs1 true
mlx5_2 ens0v0 ether vfs 0 0 /dev/infiniband/uverbs2 true
mlx5_3 ens0v1 ether vfs 0 0 /dev/infiniband/uverbs3 true' in_pod agent 'discover /host-sys'
expect 'a pod with one device has only that' $'uverbs0\nhca_id:\tmlx5_0' \
  in_pod one-device 'ls /dev/infiniband; ibv_devinfo | grep hca_id'
expect 'an annotation chooses the view' '*No such file*' in_pod one-device 'ls /sys/class/net/ib0'
ctl plug connectx-5 >/dev/null
expect 'the node follows a plug' 'character special file' stat -c %F /dev/infiniband/uverbs4
expect 'so does a privileged pod' '*uverbs4*mlx5_4' in_pod agent 'ls /dev/infiniband /host-sys/class/infiniband'
ctl unplug mlx5_4
expect 'and an unplug' '*No such file*' stat /dev/infiniband/uverbs4
expect 'nothing of a pod reaches the node' '*No such file*' ls /sys/class/infiniband/mlx5_0

kubectl delete pod --all >/dev/null
old=$(daemon_pid)
kill -KILL "$old"
wait_until has_restarted "$old"
expect 'a daemon that was killed leaves one live mount' 1 grep -c ' /run/hcafs/host ' /proc/self/mountinfo

kubectl -n hcafs delete daemonset hcafs >/dev/null
wait_until is_unmounted
wait_until test ! -e /dev/infiniband
echo 'ok deleting the daemon leaves no mount and no device node'
start_pod plain
wait_until has_event 'the hcafs pod of this node is not ready'
echo 'ok a pod that starts too early is told why'
kubectl apply --server-side -k manifests >/dev/null
wait_until is_ready pod/plain
expect 'and starts once the daemon is there' '*mlx5_0*' in_pod plain 'rdma dev'

((failures == 0))
