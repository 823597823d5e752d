# shellcheck shell=bash disable=SC2154
# Process 1 of the test cluster: makes the namespaces a node, starts Kubernetes, and runs $checks.
set -euo pipefail
# The project may lie in one of the folders that the node covers.
mkdir "$work/project"
mount --bind -o ro "$root" "$work/project"
root=$work/project
cp "$checks" "$work/checks.sh"
PATH=$root/build/programs/cluster/bin:$root/build/programs/usr/bin:/usr/sbin:/usr/bin:/sbin:/bin
export PATH HOME=$work KUBECONFIG=$work/kubeconfig
cd "$work"
address=192.0.2.254

wait_until() {
  local deadline=$((SECONDS + 90))
  while ((SECONDS < deadline)); do
    if "$@" &>last.log; then return; fi
    sleep 0.2
  done
  echo "FAILED to wait for: $*"
  tail -n 8 last.log kubelet.log containerd.log /var/log/pods/*/*/*.log || true
  kubectl get events -A | tail -n 15
  exit 1
}

# Nothing that the node writes may reach the machine.
become_node() {
  hostname node-7
  ip link set lo up
  ip address add $address/32 dev lo
  for folder in /run /var/lib /var/log /opt; do
    mkdir -p "node$folder"
    mount --bind "node$folder" $folder
  done
  mount -t tmpfs -o mode=755 tmpfs /dev
  for node in null:1:3 zero:1:5 full:1:7 random:1:8 urandom:1:9 tty:5:0 fuse:10:229; do
    IFS=: read -r name major minor <<<"$node"
    mknod -m 666 "/dev/$name" c "$major" "$minor"
  done
  ln -s /proc/self/fd /dev/fd
  ln -s null /dev/kmsg
  mkdir /dev/shm
  mount -t sysfs -o ro sysfs /sys
  mount -t tmpfs tmpfs /sys/fs/cgroup
  while read -r target type options; do
    mkdir -p "$target"
    mount -t "$type" -o "$options" "$type" "$target"
  done <hierarchies
  mount --bind /proc/sys /proc/sys
  mount --bind /proc/sys/net /proc/sys/net
  mount -o remount,bind,ro /proc/sys
  # The kubelet would set these for the whole machine.
  for setting in vm/overcommit_memory:1 kernel/panic:10 kernel/panic_on_oops:1; do
    echo "${setting#*:}" >"node/${setting//\//.}"
    mount --bind "node/${setting//\//.}" "/proc/sys/${setting%:*}"
  done
  mount --make-rshared /
}

start_containerd() {
  # The machine may allow no limits, and may lack CAP_SYS_RESOURCE, which a privileged pod asks for.
  mkdir bin cni
  cat >bin/runc <<END
#!/bin/sh
case " \$* " in *" create "*)
  jq '.linux.resources |= {devices} | del(.process.rlimits, .process.oomScoreAdj)
    | del(.process.capabilities[]?[]? | select(. == "CAP_SYS_RESOURCE"))' config.json >lesser.json
  mv lesser.json config.json
esac
exec $(command -v runc) "\$@"
END
  chmod +x bin/runc
  cat >cni/pods.conflist <<END
{"cniVersion": "0.4.0", "name": "pods", "plugins": [{"type": "ptp",
 "ipam": {"type": "host-local", "subnet": "10.88.0.0/24", "routes": [{"dst": "0.0.0.0/0"}]}}]}
END
  cat - "$root/tools/packaging/kubernetes/containerd.toml" >containerd.toml <<END
version = 2
disabled_plugins = ["io.containerd.internal.v1.opt", "io.containerd.snapshotter.v1.aufs"]
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost/clients:1"
restrict_oom_score_adj = true
disable_apparmor = true
cni = {bin_dir = "/usr/lib/cni", conf_dir = "$work/cni"}
[plugins."io.containerd.grpc.v1.cri".containerd]
snapshotter = "native"
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
END
  PATH=$work/bin:$PATH containerd --config containerd.toml &>containerd.log &
}

start_control_plane() {
  etcd --data-dir etcd --listen-client-urls http://127.0.0.1:2379 --advertise-client-urls http://127.0.0.1:2379 \
    --listen-peer-urls http://127.0.0.1:2380 &>etcd.log &
  openssl genrsa -out accounts.key 2048 2>/dev/null
  token=$(openssl rand -hex 16)
  echo "$token,admin,admin,system:masters" >tokens
  kube-apiserver --etcd-servers http://127.0.0.1:2379 --cert-dir certificates --advertise-address $address \
    --bind-address 127.0.0.1 --token-auth-file tokens --service-cluster-ip-range 10.96.0.0/24 --allow-privileged \
    --service-account-{key,signing-key}-file=accounts.key --service-account-issuer https://127.0.0.1 \
    --disable-admission-plugins ServiceAccount,TaintNodesByCondition \
    --kubelet-preferred-address-types InternalIP &>apiserver.log &
  cat >kubeconfig <<END
{apiVersion: v1, kind: Config, current-context: test, users: [{name: admin, user: {token: $token}}],
 clusters: [{name: test, cluster: {server: "https://127.0.0.1:6443", insecure-skip-tls-verify: true}}],
 contexts: [{name: test, context: {cluster: test, user: admin}}]}
END
  sed -i '1i ---' kubeconfig
}

start_kubelet() {
  kube-scheduler --kubeconfig kubeconfig --leader-elect=false --secure-port 0 &>scheduler.log &
  kube-controller-manager --kubeconfig kubeconfig --leader-elect=false --secure-port 0 \
    --controllers daemonset,garbagecollector --flex-volume-plugin-dir "$work/volumes" &>controllers.log &
  cat >kubelet.yaml <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
featureGates: {KubeletInUserNamespace: true}
cgroupsPerQOS: false
enforceNodeAllocatable: []
evictionHard: {memory.available: 0%, nodefs.available: 0%, nodefs.inodesFree: 0%, imagefs.available: 0%}
imageGCHighThresholdPercent: 100
failSwapOn: false
oomScoreAdj: 0
makeIPTablesUtilChains: false
resolvConf: ""
volumePluginDir: $work/volumes
END
  kubelet --config kubelet.yaml --kubeconfig kubeconfig --node-ip $address &>kubelet.log &
}

# One image of the machine's own clients, which also serves as the pods' sandbox.
load_images() {
  local programs layer
  mkdir -p clients/{usr/bin,tmp}
  chmod 1777 clients/tmp
  mapfile -t programs < <(
    command -v ibstat ibv_devinfo rdma prometheus-node-exporter
    ls /usr/lib/*/libibverbs/libmlx5-*.so
  )
  cp -L --parents -t clients "${programs[@]}" /etc/libibverbs.d/mlx5.driver
  ldd "${programs[@]}" | grep -oE '\s/\S+' | sort -u | xargs cp -L --parents -t clients
  cp discover "$(command -v busybox)" clients/usr/bin
  for name in sh sleep cat ls grep; do ln -s busybox clients/usr/bin/$name; done
  tar -C clients -cf layer.tar .
  layer=$(sha256sum <layer.tar | cut -d' ' -f1)
  jq -n --arg layer "sha256:$layer" --arg architecture "$(dpkg --print-architecture)" '{$architecture, os: "linux",
    config: {Env: ["PATH=/usr/sbin:/usr/bin"], Cmd: ["sleep", "1d"]}, rootfs: {type: "layers", diff_ids: [$layer]}}' >image.json
  echo '[{"Config": "image.json", "RepoTags": ["localhost/clients:1"], "Layers": ["layer.tar"]}]' >manifest.json
  tar -cf clients.tar manifest.json image.json layer.tar
  wait_until ctr version
  for image in clients.tar "$root/dist/hcafs-image.tar"; do
    ctr -n k8s.io images import --snapshotter native "$image" >/dev/null
  done
}

become_node
start_containerd
start_control_plane
load_images
wait_until kubectl get --raw /readyz
start_kubelet
wait_until kubectl wait --for condition=Ready --timeout 1s node/node-7
# shellcheck source=/dev/null
source ./checks.sh
