# shellcheck shell=bash disable=SC2154,SC2016
# The checks with Docker or podman. checks.sh sources this.

# Each of these defines `client`, and the words for the runtimes, the images and a choice.
start_docker() {
  # shellcheck source=tests/clients/containers/docker.sh
  source "$here/docker.sh"
  start_dockerd
  for name in usr busybox; do tar -C "/run/$name-image" -c . | client import - "$name" >/dev/null; done
  built=(run --runtime hcafs) portable=(run --runtime static)
  usr=(-v /usr:/usr:ro usr) busybox=(busybox)
  host=--env=HCAFS_HOST view=--env=HCAFS_VIEW node=--env=HCAFS_NODE
}

start_podman() {
  if [[ $engine == podman ]]; then
    common+=(--cgroup-parent "$cgroup")
    # podman keeps a cache there, whatever its root.
    mount -t tmpfs tmpfs /var/lib
  fi
  client() {
    owner podman --root /run/work/store --runroot /run/work/state --tmpdir /run/work/podman \
      --storage-driver vfs --cgroup-manager cgroupfs --events-backend none \
      --network-config-dir /run/work/networks --runtime /run/bin/hcafs-runtime "$@"
  }
  # Its first call warns of a user who has no subordinate ids.
  client ps &>podman.log
  built=(run) portable=(--runtime /run/static/hcafs-runtime run)
  usr=(-v /usr:/usr:ro --rootfs /run/usr-image) busybox=(--rootfs /run/busybox-image)
  host=--annotation=hcafs.dev/host view=--annotation=hcafs.dev/view node=--annotation=hcafs.dev/node
}

common=(--network none --ulimit nofile=1024:1024 --ulimit nproc=1024:1024)
if [[ $engine == docker ]]; then start_docker; else start_podman; fi
start() { client "${built[@]}" "${common[@]}" "$@"; }
start_static() { client "${portable[@]}" "${common[@]}" "$@"; }

confined=(--cap-drop all --read-only)
expect 'no capability, a read-only root' 0 "$up"$'\nCapEff:\t0000000000000000\npid 1' \
  start --rm "${confined[@]}" "${usr[@]}" sh -c "$ask"'; grep CapEff /proc/self/status; echo pid $$'
# Without subordinate ids, a rootless container has one user.
[[ $engine == rootless ]] ||
  expect 'a plain user' 0 "$up_without_mads" start --rm --user 1000 "${confined[@]}" "${usr[@]}" sh -c "$ask"
expect 'privileged' 0 "$up" start --rm --privileged "${usr[@]}" sh -c "$ask"
expect 'a terminal, and the exit status' 7 $'/dev/pts/0\n'"$up" \
  start --rm -t "${usr[@]}" sh -c "tty; $ask; exit 7"
expect 'the program is read-only' 0 'ro,*' start --rm "${usr[@]}" \
  sh -c 'grep " /dev/.hcafs-program " /proc/self/mountinfo | cut -d " " -f 6 | sort -u | tail -n 1'
expect 'another host, in the container view' 0 $'mlx5_1\nno counters' \
  start --rm "$host=other" "$view=container" "${usr[@]}" \
  sh -c 'ibstat -l; test -e /sys/class/infiniband/mlx5_1/ports/1/counters || echo no counters'

pairs=(env TMPDIR=/dev/shm bash -c "$(<"$here/../programs/verbs_pairs.sh")" pairs)
expect 'verbs programs move data' 0 $'ibv_rc_pingpong\nrping\nucx' \
  start --rm "${confined[@]}" "${usr[@]}" "${pairs[@]}" ibv_rc_pingpong rping ucx
[[ $engine == rootless ]] ||
  expect '  as a plain user too' 0 $'ibv_rc_pingpong\nrping' \
    start --rm --user 1000 "${confined[@]}" "${usr[@]}" "${pairs[@]}" ibv_rc_pingpong rping

expect 'the static program, with only busybox' 0 '4: ACTIVE' \
  start_static --rm "${confined[@]}" "${busybox[@]}" cat /sys/class/infiniband/mlx5_0/ports/1/state
expect 'a test script finds hcafs on the PATH' 0 $'1: DOWN\n4: ACTIVE' \
  start_static --rm "${confined[@]}" "${busybox[@]}" sh -ec 'port=/sys/class/infiniband/mlx5_0/ports/1
  hcafs ctl link mlx5_0/1 down; cat $port/state; hcafs ctl restore; cat $port/state'
expect 'hcafs as the command' 0 '*mlx5_0/1*ACTIVE*' start_static --rm "${busybox[@]}" hcafs status
expect 'the static program, with clients' 0 "$up" \
  start_static --rm "${confined[@]}" "${usr[@]}" sh -c "$ask"
if ldd /run/bin/hcafs | grep -q libc.so; then
  expect 'a dynamic program, with only busybox' '12[567]' '*dynamically linked, and the image lacks /*' \
    start --rm "${busybox[@]}" ls
fi

expect 'a command that is not found' 127 '*nosuch: executable file not found in $PATH*' \
  start --rm "${usr[@]}" nosuch
expect 'a path for a name' '12[567]' '*"../hcafs/host" is not the name of a mount*' \
  start --rm "$host=../hcafs/host" "${usr[@]}" true
expect 'no daemon' '12[567]' '*/run/hcafs/absent is not an hcafs mount*' \
  start --rm "$host=absent" "${usr[@]}" true
expect 'nothing is left of those' 0 '' client ps --all --quiet

# The container's first process asks again once it sees the link go down.
start -d --name live "${confined[@]}" "${usr[@]}" sh -c "$ask"'
  until grep -q DOWN /sys/class/infiniband/mlx5_0/ports/1/state; do sleep 0.1; done
  '"$ask"'; echo end; exec sleep 200' >/dev/null
has_logged() { client logs "$1" | grep -q "$2"; }
wait_until has_logged live ' state '
expect 'exec' 0 "$up" client exec live sh -c "$ask"
owner hcafs ctl link mlx5_0/1 down
wait_until has_logged live end
expect 'the first process sees a link go down' 0 "$up"$'\n'"$down"$'\nend' client logs live
expect 'exec sees it too, on a terminal' 0 "$down" client exec -t live sh -c "$ask"
expect 'exec finds hcafs too' 0 '*mlx5_0/1*DOWN*' client exec live hcafs status
expect 'exec of a command that is not found' 127 '*nosuch: No such file*' client exec live nosuch
client restart -t 0 live &>restart.log
expect 'exec after a restart' 0 "$down" client exec live sh -c "$ask"

# Two containers are two hosts on one fabric.
for name in gpu01 gpu02; do
  start -d --name $name "$host=cluster" "$node=$name" "${confined[@]}" "${usr[@]}" sh -c 'echo started; exec sleep 200' >/dev/null
  wait_until has_logged $name started
done
lid=$(client exec gpu02 cat /sys/class/infiniband/mlx5_0/ports/1/lid)
ask_peer=(client exec gpu01 smpquery -C mlx5_0 -P 1 -t 50 nodedesc "$lid")
expect 'a node reaches another with a MAD' 0 '*gpu02 mlx5_0' "${ask_peer[@]}"
# rdma_cm sends no IP packets, so the two containers need no network between them.
client exec gpu01 timeout 60 rping -s -C 3 -V &>rping.log &
server=$!
wait_until client exec gpu01 sh -c 'rdma resource show cm_id | grep -q LISTEN'
expect 'a node moves data to another' 0 '*rdma-ping-2*' \
  client exec gpu02 timeout 60 rping -c -a 192.0.2.10 -C 3 -V -v
wait "$server" || expect '  and the server succeeds' 0 '' sh -c 'cat rping.log; exit 1'
expect 'a node pulls its own cable' 0 '' client exec gpu02 hcafs ctl link mlx5_0/1 down
expect '  and sees that on every surface' 0 "$down" client exec gpu02 sh -c "$ask"
expect '  while the other node is still up' 0 "$up" client exec gpu01 sh -c "$ask"
expect '  and no longer reaches it' '[1-9]*' '*failed*' "${ask_peer[@]}"
expect 'an unknown node' '12[567]' '*unknown node "gpu09"*' \
  start --rm "$host=cluster" "$node=gpu09" "${usr[@]}" true

start_daemon dead
start -d --name orphan "$host=dead" "${usr[@]}" sh -c 'echo started; exec sleep 200' >/dev/null
wait_until has_logged orphan started
kill_daemon
expect 'exec with a dead daemon' '[1-9]*' '*the daemon of /run/hcafs/dead has died*' \
  client exec orphan true
expect 'a dead daemon' '12[567]' '*the daemon of /run/hcafs/dead has died*' \
  start --rm "$host=dead" "${usr[@]}" true
owner hcafs mount --clock manual /run/hcafs/dead
client restart -t 0 orphan &>restart.log
expect 'a restart mends it' 0 "$up" client exec orphan sh -c "$ask"
