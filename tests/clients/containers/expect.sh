# shellcheck shell=bash
# The helpers that all checks share.

failures=0
# expect WHAT STATUS PATTERN COMMAND...: the glob must match all of its output, errors included.
expect() {
  local what=$1 wanted=$2 pattern=$3 output status=0
  shift 3
  output=$("$@" 2>&1) || status=$?
  # shellcheck disable=SC2053
  if [[ $status == $wanted && ${output//$'\r'/} == $pattern ]]; then
    echo "ok $what"
  else
    printf 'FAILED %s\nwanted status %s and: %s\ngot status %s and: %s\n' \
      "$what" "$wanted" "$pattern" "$status" "$output"
    failures=$((failures + 1))
  fi
}

wait_until() {
  for _ in {1..600}; do
    if "$@" &>/dev/null; then return; fi
    sleep 0.1
  done
  echo "FAILED waiting for: $*"
  tail -n 20 ./*.log
  exit 1
}
