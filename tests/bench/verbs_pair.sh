#!/usr/bin/env bash
# Runs a benchmark as a server and as its client, and prints the last line of the client's output.
# Usage: verbs_pair.sh TCP_PORT SERVER_COMMAND CLIENT_COMMAND
set -euo pipefail

timeout 60 bash -c "$2" >/dev/null &
until grep -qs ":$(printf %04X "$1") 0*:0000 0A" /proc/net/tcp{,6}; do
  kill -0 $!
  sleep 0.01
done
timeout 60 bash -c "$3 127.0.0.1" | tail -n 1
wait $!
