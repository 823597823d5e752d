#!/usr/bin/env bash
# Runs the checks of hcafs-runtime with one engine, in namespaces and cgroups of their own.
# Usage: run.sh docker|podman|rootless|runc HCAFS CACHE STATIC_HCAFS
#
# Each check prints a line that starts with "ok" or "FAILED". CACHE keeps the unpacked engine.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin
here=$(dirname "$(realpath "$0")")
engine=$1 program=$(realpath "$2") cache=$(realpath -m "$3") static=$(realpath "$4")

# Installing these would start an engine for the whole machine. The package lists are private, since
# the machine's may be missing or out of date.
fetch_docker() (
  mkdir -p "$cache"
  work=$(mktemp -d "$cache/work.XXXXXX")
  trap 'rm -rf "$work"' EXIT
  cd "$work"
  mkdir -p lists/partial
  apt=(-qq -o "Dir::State::Lists=$work/lists" -o Dir::Cache::pkgcache= -o Dir::Cache::srcpkgcache=
    -o "APT::Sandbox::User=$(id -un)")
  apt-get "${apt[@]}" update >&2
  apt-get "${apt[@]}" download docker.io containerd >&2
  for package in ./*.deb; do dpkg -x "$package" docker; done
  mv -T docker "$cache/docker" || [[ -d $cache/docker ]]
)
[[ $engine != docker || -d $cache/docker ]] || fetch_docker

exec env -i PATH="$PATH" here="$here" engine="$engine" program="$program" cache="$cache" \
  static="$static" "$here/../../support/isolate" 240 bash "$here/checks.sh"
