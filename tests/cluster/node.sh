#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
#
# Usage: node.sh boot nodeN [debian] | halt nodeN | run nodeN COMMAND... | root nodeN
#
# A node of scripts/cluster.sh. Its disk outlasts "halt", which is like pulling its plug.
# With "debian" it has Debian's containerd.
set -euo pipefail
verb=$1 name=$2
shift 2
number=${name#node} disk=$CLUSTER/$name

await() {
	local deadline=$((SECONDS + 120))
	until "$@"; do
		((SECONDS < deadline)) || { echo "node.sh: gave up on: $*" >&2 && exit 1; }
		sleep 0.05
	done
}

first_process() {
	local parent
	parent=$(<"$disk/pid")
	tr -d ' ' <"/proc/$parent/task/$parent/children"
}

root() {
	echo "/proc/$(first_process)/root"
}

make_cgroup() {
	mkdir -p "$1"
	# A new cpuset of version 1 is empty, and takes no process.
	if [[ -e $1/tasks && -e $1/cpuset.cpus ]]; then
		cp "$1"/../cpuset.{cpus,mems} "$1"
	fi
}

# The kubelet makes cgroups for pods beside "system", which has all else.
join_cgroups() {
	local cgroup
	while read -r cgroup _; do
		echo $BASHPID >"$cgroup/$name/$1/cgroup.procs"
	done <"$CLUSTER/cgroups"
}

run() (
	join_cgroups system
	exec nsenter --target "$(first_process)" --mount --uts --ipc --net --pid --cgroup "$@"
)

# These are the machine's, and the kubelet would change them. It is shown what it wants to see.
hide_sysctls() {
	local setting
	mkdir /run/sysctls
	for setting in kernel/panic=10 kernel/panic_on_oops=1 kernel/keys/root_maxkeys=1000000 \
		kernel/keys/root_maxbytes=25000000 vm/overcommit_memory=1 vm/panic_on_oom=0; do
		echo "${setting#*=}" >"/run/sysctls/${setting//\//.}"
		mount --bind "/run/sysctls/${setting//\//.}" "/proc/sys/${setting%=*}"
	done
}

mount_cgroups() {
	local top controllers
	mount -t sysfs none /sys
	mount -t tmpfs none /sys/fs/cgroup
	while read -r _ top controllers; do
		mkdir -p "$top"
		case $controllers in
		"") mount -t cgroup2 none "$top" ;;
		name=*) mount -t cgroup -o "none,$controllers" none "$top" ;;
		*) mount -t cgroup -o "$controllers" none "$top" ;;
		esac
		echo $$ >"$top/system/cgroup.procs"
	done <"$CLUSTER/cgroups"
}

init() {
	local top
	hostname "$name"
	mount -t tmpfs -o mode=755 none /run
	mount_cgroups
	hide_sysctls
	for top in /opt /var/lib /var/log; do
		mount --bind "$disk/${top##*/}" $top
	done
	# runc looks for its libraries where it was installed.
	mkdir -p "$CLUSTER_PREFIX"
	mount --bind "$CLUSTER_TOOLS" "$CLUSTER_PREFIX"
	mount -t overlay -o "lowerdir=/etc,upperdir=$disk/etc,workdir=$disk/work" none /etc
	mount --make-rshared /
	ip link set lo up
	touch "$disk/up"
	# A shell that waits collects the orphans.
	sleep infinity &
	wait
}

make_disk() {
	mkdir -p "$disk"/{cni,etc,lib,log,opt,work}
	printf '%032d\n' "$number" >"$disk/etc/machine-id"
	cat >"$disk/cni/pods.conflist" <<-EOF
		{"cniVersion": "1.0.0", "name": "pods", "plugins": [
			{"type": "ptp", "ipam": {"type": "host-local", "subnet": "198.18.$number.0/24"}}]}
	EOF
	# Here root may lack CAP_SYS_RESOURCE, and so cannot lower an OOM score or raise a limit.
	cat >"$disk/containerd.toml" <<-EOF
		version = 2
		[plugins."io.containerd.grpc.v1.cri"]
		sandbox_image = "localhost/pause:latest"
		restrict_oom_score_adj = true
		cni.bin_dir = "/usr/lib/cni"
		cni.conf_dir = "$disk/cni"
	EOF
	cat >"$disk/kubelet.yaml" <<-EOF
		apiVersion: kubelet.config.k8s.io/v1beta1
		kind: KubeletConfiguration
		containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
		authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
		authorization: {mode: AlwaysAllow}
		oomScoreAdj: 0
		maxOpenFiles: $(ulimit -H -n)
		failCgroupV1: false
		failSwapOn: false
		makeIPTablesUtilChains: false
		resolvConf: ""
		volumePluginDir: /var/lib/kubelet/volume-plugins
		# The machine's disk may be nearly full, and no image can be pulled again.
		imageGCHighThresholdPercent: 100
		evictionHard: {memory.available: 100Mi}
		# So that tests need not wait for the kubelet's next try.
		syncFrequency: 2s
		featureGates: {KubeletCrashLoopBackOffMax: true}
		crashLoopBackOff: {maxContainerRestartPeriod: 1s}
	EOF
}

boot() {
	local runtime=$CLUSTER_TOOLS/bin cgroup image is_new=
	[[ ${1:-} != debian ]] || runtime=$CLUSTER_TOOLS/debian/usr/bin
	[[ -d $disk ]] || { is_new=yes && make_disk; }
	while read -r cgroup _; do
		make_cgroup "$cgroup"
		[[ ! -e $cgroup/cpu.max ]] || echo +cpu +cpuset +memory +pids >"$cgroup/cgroup.subtree_control"
		make_cgroup "$cgroup/$name"
		make_cgroup "$cgroup/$name/system"
	done <"$CLUSTER/cgroups"
	(
		join_cgroups .
		echo $BASHPID >"$disk/pid"
		exec setsid unshare --mount --uts --ipc --net --pid --cgroup --fork --kill-child \
			--mount-proc "$0" init "$name"
	) &>>"$CLUSTER/$name.log" </dev/null &
	await test -e "$disk/up"

	ip link add "manage$number" up master manage type veth peer name eth0 netns "$(first_process)"
	ip link add "wire$number" up master wire type veth peer name data0 netns "$(first_process)"
	run sh -ec "ip address add 192.0.2.10$number/24 dev eth0; ip link set eth0 up; ip link set data0 up"

	PATH=$runtime:$PATH run containerd --config "$disk/containerd.toml" &>>"$CLUSTER/$name-containerd.log" </dev/null &
	await run test -S /run/containerd/containerd.sock
	for image in ${is_new:+"$CLUSTER"/images/*.tar}; do
		[[ ${1:-} != debian || $image != *testpmd* ]] || continue
		run "$CLUSTER_TOOLS/debian/usr/bin/ctr" --namespace k8s.io images import "$image" >/dev/null
	done
	run kubelet --config "$disk/kubelet.yaml" --kubeconfig "$KUBECONFIG" --node-ip "192.0.2.10$number" \
		&>>"$CLUSTER/$name-kubelet.log" </dev/null &
}

remove_cgroups() {
	local cgroup
	while read -r cgroup _; do
		[[ ! -d $cgroup/$name ]] || find "$cgroup/$name" -depth -type d -delete 2>/dev/null || return
	done <"$CLUSTER/cgroups"
}

halt() {
	ip link delete "manage$number"
	ip link delete "wire$number"
	kill -KILL "$(first_process)"
	await remove_cgroups
	rm "$disk/up"
}

"$verb" "$@"
