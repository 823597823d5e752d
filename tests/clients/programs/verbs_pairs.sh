#!/usr/bin/env bash
# Runs stock verbs programs as server and client on the default host, and prints each one's name if
# both sides succeed. Usage: verbs_pairs.sh PROGRAM...
set -u
log=$(mktemp)
trap 'rm "$log"' EXIT

# `pair PORT SERVER... -- CLIENT...` starts the client once the server listens, by TCP or by rdma_cm.
pair() {
  local port=$1 server=()
  shift
  while [[ $1 != -- ]]; do server+=("$1") && shift; done
  timeout 60 "${server[@]}" >>"$log" 2>&1 &
  until grep -qs ":$(printf %04X "$port") 0*:0000 0A" /proc/net/tcp{,6} ||
    rdma resource show cm_id 2>/dev/null | grep -q "LISTEN.*:$port"; do
    kill -0 $! 2>/dev/null || break
  done
  timeout 60 "${@:2}" >>"$log" 2>&1 && wait $!
}

# The same for a client whose only further argument is the server's address.
alike() { pair "$1" "${@:2}" -- "${@:2}" 192.0.2.10; }

pingpongs() {
  alike 18515 "$1" -d mlx5_0 -n 100 -s 1000 && alike 18515 "$1" -d mlx5_1 -g 3 -n 100 -s 1000 -e
}

perftest() {
  local test
  for test in ib_{write,read,send,atomic}_{bw,lat}; do
    alike 18515 "$test" -F -d mlx5_0 -n 200 || return
  done
  alike 18515 ib_send_bw -F -d mlx5_1 -x 3 -c UD -n 200 && alike 18515 ib_write_bw -F -R -n 200
}

libfabric() {
  local kind
  # The provider behind rdm loses its last completions if it learns of the peer's exit just after it
  # has found its queue empty. With this interval it does not look for that news during a run.
  local -x FI_OFI_RXM_CM_PROGRESS_INTERVAL=2000000
  for kind in msg rdm dgram; do alike 47592 fi_pingpong -p verbs -e $kind -I 20 -S 512 -c || return; done
}

ucx() {
  local transports
  for transports in rc_verbs,ud_verbs rc_mlx5,ud_mlx5; do
    alike 13337 env UCX_TLS=$transports UCX_NET_DEVICES=mlx5_0:1 ucx_perftest -t tag_bw -s 100000 -n 50 -w 5 || return
  done
  alike 13337 env UCX_TLS=rc UCX_NET_DEVICES=mlx5_1:1 ucx_perftest -t ucp_put_bw -n 50 -w 5
}

for program in "$@"; do
  : >"$log"
  case $program in
    ibv_xsrq_pingpong) alike 18515 "$program" -d mlx5_0 -n 100 ;;
    ibv_*) pingpongs "$program" ;;
    rping) pair 7174 rping -s -a 192.0.2.10 -C 5 -V -- rping -c -a 192.0.2.10 -C 5 -V ;;
    *) "$program" ;;
  esac && echo "$program" && continue
  cat "$log"
done
