# shellcheck shell=bash disable=SC2154,SC2016
# The checks with no engine, on a bundle of our own. checks.sh sources this.

runtime() { hcafs-runtime --root /run/work/state "$@" </dev/null; }
mkdir bundle
runtime spec --bundle bundle
jq --arg cgroup "$cgroup/bundle" --arg ask "$ask" '.root.path = "/run/usr-image"
  | .process += {terminal: false, args: ["sh", "-c", $ask]} | .linux.cgroupsPath = $cgroup
  | .mounts += [{destination: "/usr", type: "bind", source: "/usr", options: ["rbind", "ro"]}]
  | .unknown = {kept: true}' bundle/config.json >good.json
configure() { jq "$1" good.json >bundle/config.json; }

expect 'other commands pass through' 0 "$(runc --version)" runtime --version
expect 'the runtime can be chosen' 0 '--root /run/work/state kill --all x 9' \
  runtime --wrap echo kill --all x 9
expect 'a runtime that is missing' 1 '*there is no runtime nosuch' runtime --wrap=nosuch list
expect 'it does not wrap itself' 1 '*there is no runtime*/run/bin/hcafs*' runtime --wrap /run/bin/hcafs list

configure .
chmod 640 bundle/config.json
expect 'run' 0 "$up" runtime run --bundle bundle first
cp bundle/config.json once.json
expect 'a bundle that is used again' 0 "$up" runtime run second -b=bundle
expect 'is edited only once' 0 '' cmp once.json bundle/config.json
expect 'and keeps its mode' 0 640 stat -c %a bundle/config.json
expect 'and what we do not know' 0 true jq .unknown.kept bundle/config.json

configure '.annotations["hcafs.dev/host"] = "other" | .process.env += ["HCAFS_HOST=host"]
  | .process.args = ["ibstat", "-l"]'
expect 'an annotation wins over a variable' 0 mlx5_1 runtime run -b bundle chosen

# on_cluster SCRIPT [EDIT]: runs a container on the cluster's mount.
on_cluster() {
  jq --arg script "$1" '.annotations["hcafs.dev/host"] = "cluster" | .process.args[2] = $script | '"${2:-.}" \
    good.json >bundle/config.json
  runtime run -b bundle node
}
name='cat /sys/class/infiniband/mlx5_0/node_desc'
expect 'the default node is the top of the mount' 0 'mgmt mlx5_0' on_cluster "$name"
expect "a node's annotation wins over its variable" 0 'gpu02 mlx5_0' on_cluster "$name" \
  '.annotations["hcafs.dev/node"] = "GPU02.example.org" | .process.env += ["HCAFS_NODE=gpu01"]'
hop='hcafs exec --node gpu03 -- hostname'
admin='.process.capabilities[] += ["CAP_SYS_ADMIN"]'
expect 'a container cannot move to another host' 125 '*needs CAP_SYS_ADMIN*start another container*' on_cluster "$hop"
expect '  with CAP_SYS_ADMIN' 125 '*only a command that*start another container*' on_cluster "$hop" "$admin"
expect "  or from the machine's network" 125 '*only a command that*start another container*' on_cluster "$hop" \
  "$admin"' | .linux.namespaces -= [{type: "network"}]'
expect "  and the machine's PID namespace" 125 '*only a command that*start another container*' on_cluster "$hop" \
  "$admin"' | .linux.namespaces -= [{type: "network"}, {type: "pid"}]'

# As a node of kind: the runtime has namespaces of its own, and one host is bound at the default path.
configure '.process.args[2] = "rdma link show mlx5_0/1 | grep -o \" state [A-Z]*\"; '"$name"'"'
hcafs ctl -m /run/hcafs/cluster link gpu04:mlx5_0/1 down
expect 'a host that is bound into a nested engine' 0 $' state DOWN\ngpu04 mlx5_0' \
  unshare --mount --net --pid --fork --mount-proc sh -ec '
    mount --bind /run/hcafs/cluster/hosts/gpu04 /run/hcafs/host
    cp /run/bin/hcafs hcafs-runtime
    ./hcafs-runtime --root /run/work/nested run -b bundle nested </dev/null'

# This folder stands for the machine's /dev.
mkdir -p dev/{pts,shm,mqueue}
cp -a /dev/{null,zero} dev
configure '(.mounts[] | select(.destination == "/dev")) =
  {destination: "/dev", type: "bind", source: "/run/work/dev", options: ["rbind"]}'
expect 'a bound /dev' 0 "$up" runtime run -b bundle bound
jq '.process.args = ["hcafs", "version"]' bundle/config.json >version.json
mv version.json bundle/config.json
expect 'has hcafs on the PATH' 0 'hcafs [0-9]*' runtime run -b bundle bound-path
expect 'gains no file of ours' 0 '' find dev -name '*hcafs*'

# As a kubelet passes on what a device plugin has allocated.
given='.process.args = ["sh", "-c", "ls /dev/infiniband | head -3; ibv_devinfo -l | tail -n +2"]
  | .linux.devices = [("uverbs1", "rdma_cm") | {path: "/dev/infiniband/\(.)", type: "c", major: 1, minor: 5}]'
configure "$given"
expect 'the devices of a plugin' 0 $'rdma_cm\nuverbs1\n\tmlx5_1' runtime run -b bundle given
configure "$given"' | .linux.resources.devices = [{allow: true, access: "rwm"}]'
expect 'a privileged container has all' 0 '*mlx5_0*mlx5_1*' runtime run -b bundle all
configure '.mounts += [{destination: "/dev/host sys", type: "bind", source: "/sys", options: ["rbind", "ro"]}]
  | .process.args = ["cat", "/dev/host sys/class/infiniband/mlx5_0/ports/1/state"]'
expect "a bind of the machine's sysfs" 0 '4: ACTIVE' runtime run -b bundle sysfs

configure '.process.args = ["sleep", "200"]'
runtime create -b bundle live &>create.log
runtime start live
expect 'exec with arguments' 0 "$up_without_mads"$'\n-p' \
  runtime exec --env A=-p -u 1000 live sh -c "$ask"'; echo $A' --process x
jq .process good.json | tee process.json >process.before
expect 'exec with a file' 0 "$up" runtime exec --process=process.json live
expect 'which stays as it was' 0 '' cmp process.json process.before
echo '{"args": []}' >process.json
expect 'exec with a bad file' 1 '*process.json: the process has no args' runtime exec -p process.json live
expect 'exec in no container' 1 '*knows no container nosuch' runtime exec nosuch true
runtime delete --force live

# refused WHAT REASON: the bundle's edit fails, says why in the log too, and changes nothing.
refused() {
  cp bundle/config.json before.json
  rm -f log.json
  expect "$1" 1 "hcafs-runtime: *$2*" runtime --log log.json --log-format json create -b bundle bad
  expect '  in the log' 0 "error hcafs-runtime: *$2*" jq -r '.level + " " + .msg' log.json
  expect '  and the bundle is unchanged' 0 '' cmp before.json bundle/config.json
}
while IFS='|' read -r edit reason; do
  configure "$edit"
  refused "$edit" "$reason"
done <<'END'
[]|config.json: expected a JSON object
del(.process)|config.json: the process has no args
.process.args = [1]|config.json: args must hold only strings
.mounts = {}|config.json: mounts must be of type array, not object
.hooks = 1|config.json: hooks must be of type object, not number
.annotations["hcafs.dev/host"] = "/run/hcafs/host"|hcafs.dev/host: "/run/hcafs/host" is not the name
.annotations["hcafs.dev/host"] = ".."|hcafs.dev/host: ".." is not the name
.annotations["hcafs.dev/host"] = ""|hcafs.dev/host: "" is not the name
.annotations["hcafs.dev/host"] = "host\u0000"|is not the name
.process.env += ["HCAFS_HOST=host/sys"]|HCAFS_HOST: "host/sys" is not the name
.annotations["hcafs.dev/host"] = "dead"|/run/hcafs/dead is not an hcafs mount
.annotations["hcafs.dev/node"] = "gpu01"|hcafs.dev/node: /run/hcafs/host is a single host
.process.env += ["HCAFS_HOST=cluster", "HCAFS_NODE=gpu09"]|HCAFS_NODE: unknown node "gpu09"
.process.env += ["HCAFS_HOST=cluster", "HCAFS_NODE=.."]|HCAFS_NODE: unknown node ".."
.process.env += ["HCAFS_HOST=cluster", "HCAFS_NODE=gpu01/sys"]|HCAFS_NODE: unknown node "gpu01/sys"
.annotations["hcafs.dev/view"] = "pod"|hcafs.dev/view: unknown view "pod"
.hooks.createRuntime = [{args: ["hcafs", "attach", "--hook"]}]|also has a CDI device of hcafs
END
configure '.annotations = {"io.kubernetes.cri.container-type": "sandbox", "hcafs.dev/host": "cluster", "hcafs.dev/node": "gpu09"}'
expect 'a pod that asks for an unknown node' 1 'hcafs-runtime: the annotation hcafs.dev/node: unknown node*' \
  runtime create -b bundle bad
printf '{\n"a":' >bundle/config.json
refused 'a bundle that is cut short' 'config.json: parse error at line 2'
printf '[%.0s' {1..1000} >bundle/config.json
refused 'a deep bundle' 'config.json: it is nested too deeply'
expect 'no bundle' 1 '*/nosuch/config.json: No such file or directory' runtime --log log.txt run -b nosuch bad
expect '  in a text log' 0 'time="*Z" level=error msg="hcafs-runtime: *No such file*"' cat log.txt

while IFS='|' read -r edit reason; do
  configure "$edit"
  rm -f log.json
  expect "$edit" 1 '*' runtime --log log.json --log-format json create -b bundle bad
  expect '  in the log' 0 "*$reason*" jq -rs 'last.msg' log.json
done <<'END'
.process.args = ["nosuch"]|nosuch: executable file not found in $PATH
.process.args = ["./nosuch"]|./nosuch: no such file or directory
.process.args = ["/etc"]|/etc: permission denied
.mounts -= [.mounts[5, 6]]|there is no sysfs at /sys
END
# crun drops what a hook prints, so the hook writes to the log itself.
configure '.process.args = ["nosuch"]'
runtime --log hook.json --log-format json create -b bundle bad 2>/dev/null || true
expect 'the hook logs too' 0 'hcafs-runtime: nosuch: executable file*' jq -rs 'first.msg' hook.json
runtime --wrap true --log file:prefixed.json create -b bundle bad
expect "crun's prefix before a log file" 0 /run/work/prefixed.json \
  jq -r '.hooks.createRuntime[0].args[2]' bundle/config.json
runtime --wrap true --log journald:box create -b bundle bad
expect 'a log that is no file' 0 journald:box jq -r '.hooks.createRuntime[0].args[2]' bundle/config.json
expect 'no container is left' 0 '' runtime list --quiet
