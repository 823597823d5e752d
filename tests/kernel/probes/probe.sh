# shellcheck shell=bash
# probe.sh NAME: prints what tests/data/kernel/NAME.txt records, of one rxe0 on eth9. It runs in a
# guest after setup.sh, or under hcafs run with rxe.yaml.
: "${HCAFS_MOUNT:-${HCAFS_GUEST:?run this under hcafs run or tools/dev/guest}}"
export LC_ALL=C
here=$(dirname "$0")

python() { python3 -B -S -u "$here/$1" "${@:2}"; }

show() {
  echo "\$ $*"
  timeout 40 "$@"
  echo "rc=$?"
}

show_rdma() {
  local query
  for query in "$@"; do
    # shellcheck disable=SC2086  # A query is several words.
    show rdma $query
  done
}

exec 2>&1
case $1 in
  kernel) uname -r ;;
  tree)
    python walk.py /sys/class/infiniband* /sys/devices/virtual/infiniband* \
      /sys/{class,devices/virtual}/misc/rdma_cm /dev/infiniband /sys/dev/char/231:{0,64,192} \
      /sys/module/{ib_core/parameters,ib_uverbs/initstate}
    ;;
  netdev) python walk.py /sys/{class,devices/virtual}/net/eth9 ;;
  rdma)
    show_rdma '-j -d '{dev,link,system,resource,statistic} \
      '-j -d statistic '{'show link rxe0/1',mode,'mode supported','qp mode','qp show','show mr'} \
      '-j -d resource show '{qp,cq,pd,mr,cm_id,ctx,srq} \
      dev link '-d link' system resource 'resource show qp'
    ;;
  tools)
    show ibv_devices
    show ibv_devinfo -v
    show ibstat
    show ibstat -p
    show ibstatus
    show perfquery
    show ibaddr
    show smpquery -D nodeinfo 0
    ;;
  changes) python changes.py ;;
  # The named namespace that it makes stays off the machine's /run.
  netns)
    # shellcheck disable=SC2016  # For the inner shell.
    unshare -m bash -c 'mount -t tmpfs run /run && bash "$0"' "$here/netns.sh"
    ;;
  *)
    echo "there is no probe $1"
    exit 2
    ;;
esac
