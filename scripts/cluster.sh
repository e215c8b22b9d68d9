#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/packages.sh
source scripts/packages.sh

usage() {
	cat <<'EOF'
Usage: cluster.sh [--check | --tools | COMMAND...]

Start a Kubernetes cluster of two nodes in namespaces of this machine, build vecnet's images,
install deploy/kubernetes, and run the tests of tests/cluster. With a command, such as
"bash", run that in their place, with kubectl ready. The cluster is gone afterwards.

It needs root, Go 1.26 and micromamba. Its tools and images are kept in build/.

  --check     only say what is missing, and exit with 1 if anything is
  --tools     only get the tools
EOF
}
[[ ${1:-} != -h && ${1:-} != --help ]] || { usage && exit; }

missing=()
((EUID == 0)) || missing+=(root)
has_go || missing+=("Go 1.26 or later")
command -v micromamba >/dev/null || missing+=(micromamba)
if ((${#missing[@]})); then
	printf -v list '%s, ' "${missing[@]}"
	echo "The cluster needs ${list%, }" >&2
	exit 1
fi
[[ ${1:-} != --check ]] || exit 0

tools=$PWD/build/cluster

get_tools() {
	install_packages "${cluster_packages[@]}"
	conda_tools "$tools/env" kubernetes-{server,node,client}=1.34 etcd runc
	# Debian's containerd ignores CDI. One test needs just that.
	if [[ ! -x $tools/debian/usr/bin/containerd ]]; then
		mkdir -p "$tools/debian"
		unpack_package containerd "$tools/debian"
	fi
	[[ -x $tools/bin/containerd-shim-runc-v2 ]] ||
		GOBIN=$tools/bin in_agent go install -ldflags='-s -w' -tags no_devmapper,no_zfs \
			github.com/containerd/containerd/v2/cmd/{containerd,containerd-shim-runc-v2}@v2.4.2
}

# No registry is needed: the base comes from this machine's Debian mirror.
build_images() (
	export CONTAINERS_STORAGE_CONF=$tools/storage.conf BUILDAH_ISOLATION=chroot BASE=localhost/debian
	printf '%s\n' '[storage]' 'driver = "overlay"' "graphroot = \"$tools/storage\"" \
		"runroot = \"$tools/storage-run\"" >"$CONTAINERS_STORAGE_CONF"
	# buildah leaves mounts of its own.
	unshare --mount tests/cluster/images.sh "$tools"
)

get_tools
[[ ${1:-} != --tools ]] || exit 0
build_images >/dev/null

work=$(mktemp -d -p "${TMPDIR:-/var/tmp}" vecnet-XXXXXX)
cgroups=()
clean_up() {
	local cgroup
	for cgroup in "${cgroups[@]}"; do
		# A cgroup is busy until its last process has finished exiting.
		for _ in {1..100}; do
			if find "$cgroup" -depth -type d -delete 2>/dev/null; then break; fi
			sleep 0.1
		done
	done
	rm -rf --one-file-system "$work"
}
trap clean_up EXIT

# In each hierarchy, the nodes get a cgroup below this process's.
while IFS=: read -r _ controllers own; do
	if [[ -n $controllers ]]; then
		top=$(findmnt -n -o TARGET -t cgroup -O "$controllers" | head -n 1)
	else
		top=$(findmnt -n -o TARGET -t cgroup2 | head -n 1)
		# There, a cgroup that has processes can pass on no controller.
		[[ $top != /sys/fs/cgroup ]] || own=
	fi
	[[ -n $top ]] || continue
	cgroups+=("$top${own%/}/${work##*/}")
	mkdir "${cgroups[-1]}"
	echo "${cgroups[-1]} $top $controllers" >>"$work/cgroups"
done </proc/self/cgroup

(($#)) || set -- /usr/bin/python3 -m pytest tests/cluster
# When the first process of these namespaces ends, so does all else in them.
CLUSTER=$work unshare --mount --net --pid --fork --kill-child --mount-proc tests/cluster/start.sh "$@"
