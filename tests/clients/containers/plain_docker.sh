# shellcheck shell=bash disable=SC2154
# Runs FOLDER/script with bash in a Docker container that has the default runtime, capabilities,
# devices and seccomp profile. The script starts in an empty folder, and sees FOLDER as /given.
# This is process 1 of the namespaces that isolate makes. Its variables come from run.sh.
# Usage: plain_docker.sh FOLDER [OPTION...]
set -eu
(($$ == 1)) || exit 2

mount --make-rshared /
mkdir -p /run/{bin,work} /run/image/{usr,etc,opt,given}
mkdir -m 1777 /run/image/{tmp,work}
cd /run/work
export HOME=/run/work TMPDIR=/run/work

# The image gets the machine's /usr bound, with its clients.
for folder in bin sbin lib lib64; do ln -s "usr/$folder" "/run/image/$folder"; done
cp -a /etc/alternatives /run/image/etc
install -m 755 "$program" /run/bin/hcafs
cp -r "$1" given
chmod -R a+rX given

# shellcheck source=tests/clients/containers/expect.sh
source "$here/expect.sh"
# shellcheck source=tests/clients/containers/docker.sh
source "$here/docker.sh"
start_dockerd
tar -C /run/image -c . | client import - image >/dev/null

# The private engine has no bridge, and may not raise the limits to Docker's defaults.
client run --rm --network none --ulimit nofile=1024:1024 --ulimit nproc=1024:1024 \
  -v /usr:/usr:ro -v /run/bin/hcafs:/opt/hcafs:ro -v /run/work/given:/given:ro \
  --env PATH=/opt:/usr/bin:/usr/sbin --workdir /work "${@:2}" image bash /given/script
