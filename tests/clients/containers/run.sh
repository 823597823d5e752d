#!/usr/bin/env bash
# Runs a container engine for a test, in namespaces and cgroups of its own.
# Usage: run.sh docker|podman|rootless|runc HCAFS CACHE STATIC_HCAFS
#        run.sh plain-docker HCAFS CACHE FOLDER [OPTION...]
#
# The first form runs the checks of hcafs-runtime. Each check prints a line that starts with "ok" or
# "FAILED". The second form runs FOLDER/script in a container that has no FUSE, and gives each OPTION
# to docker run. CACHE keeps the unpacked engine.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin
here=$(dirname "$(realpath "$0")")
engine=$1 program=$(realpath "$2") cache=$(realpath -m "$3")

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
[[ $engine != *docker || -d $cache/docker ]] || fetch_docker

isolated=(env -i PATH="$PATH" here="$here" engine="$engine" program="$program" cache="$cache"
  "$here/../../support/isolate" 240)
if [[ $engine == plain-docker ]]; then
  exec "${isolated[@]}" bash "$here/plain_docker.sh" "$(realpath "$4")" "${@:5}"
fi
exec "${isolated[@]}" env static="$(realpath "$4")" bash "$here/checks.sh"
