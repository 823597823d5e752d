# shellcheck shell=bash disable=SC2154,SC2016

client() { docker --host unix:///run/work/docker.sock "$@"; }

# Starts a private Docker engine in /run/work.
start_dockerd() {
  PATH=$cache/docker/usr/bin:$cache/docker/usr/sbin:$PATH
  # dockerd would raise the machine's kernel.keys limits.
  mount --bind /proc/sys /proc/sys
  mount --bind /proc/sys/net /proc/sys/net
  mount -o remount,bind,ro /proc/sys
  cat >containerd.toml <<END
version = 2
root = "/run/work/containerd"
disabled_plugins = ["io.containerd.grpc.v1.cri", "io.containerd.internal.v1.opt",
  "io.containerd.snapshotter.v1.aufs"]
grpc.address = "/run/work/containerd.sock"
END
  # Docker 20.10 gives a privileged container every capability, even one that it lacks itself.
  cat >/run/bin/lesser-runc <<'END'
#!/bin/sh
case " $* " in *" create "*)
  jq 'del(.process.capabilities[]?[]? | select(. == "CAP_SYS_RESOURCE"))' config.json >lesser.json
  mv lesser.json config.json
esac
exec runc "$@"
END
  chmod +x /run/bin/lesser-runc
  cat >daemon.json <<END
{"deprecated-key-path": "/run/work/key.json",
 "runtimes": {"hcafs": {"path": "/run/bin/hcafs-runtime", "runtimeArgs": ["--wrap", "lesser-runc"]},
              "static": {"path": "/run/static/hcafs-runtime"}}}
END
  containerd --config containerd.toml &>containerd.log &
  wait_until test -S containerd.sock
  dockerd --config-file daemon.json --containerd /run/work/containerd.sock \
    --host unix:///run/work/docker.sock --data-root /run/work/docker --storage-driver vfs \
    --iptables=false --ip6tables=false --bridge=none --ip-forward=false --ip-masq=false \
    --exec-opt native.cgroupdriver=cgroupfs --cgroup-parent "$cgroup" &>dockerd.log &
  wait_until client version
}
