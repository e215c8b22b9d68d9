# SPDX-License-Identifier: BSD-3-Clause
# shellcheck shell=bash
# Sourced by the other scripts.

# Without dpkg-dev, meson installs in a lib64 that nothing searches.
# shellcheck disable=SC2034
build_dependencies=(dpkg-dev gcc libc6-dev meson ninja-build pkg-config scdoc xz-utils
	libarchive-dev libdpdk-dev libinih-dev libjansson-dev libmnl-dev libpcap-dev libsystemd-dev
	zlib1g-dev)
# shellcheck disable=SC2034
cluster_packages=(buildah busybox-static containernetworking-plugins debootstrap iproute2 openssl
	procps python3-pytest)
# shellcheck disable=SC2034
linters=(clang-format clang-tidy flake8 mypy shellcheck)

# Installs those of the named Debian packages that are missing.
install_packages() {
	local package missing=() as_root=()
	if ! command -v dpkg-query >/dev/null; then
		echo "This is not Debian, so the equivalents of these must be installed: $*" >&2
		return
	fi
	for package; do
		[[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
			missing+=("$package")
	done
	((${#missing[@]})) || return 0

	if ((EUID != 0)); then
		if ! command -v sudo >/dev/null; then
			echo "Packages are missing. As root, run: apt-get install ${missing[*]}" >&2
			return 1
		fi
		as_root=(sudo)
	fi
	echo "Installing ${missing[*]}" >&2
	# One unreachable repository fails the update; the install says if it mattered.
	"${as_root[@]}" apt-get -qq update >&2 || true
	# No service may start: LXC's would add a bridge and firewall rules, and bird's might route.
	local policy=/usr/sbin/policy-rc.d status=0
	if [[ -e $policy || ! " ${missing[*]} " =~ \ (bird2|iperf3|keepalived|lldpd|lxc|openvswitch-switch-dpdk|podman)\  ]]; then
		policy=
	else
		printf '#!/bin/sh\nexit 101\n' | "${as_root[@]}" install /dev/stdin "$policy"
	fi
	"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -y -o Dpkg::Use-Pty=0 \
		-o DPkg::Lock::Timeout=120 install --no-install-recommends "${missing[@]}" >/dev/null ||
		status=$?
	[[ -z $policy ]] || "${as_root[@]}" rm "$policy"
	return $status
}

# apt gets private lists, made from the machine's own, so the system's configuration stays as it is.
# Leaves the installed DPDK's *.orig.tar.* in the directory, or sets $problem.
# shellcheck disable=SC2034
download_dpdk_source() {
	local work=$1 package file
	package=$(dpkg-query -W -f '${source:Package}=${source:Version}' libdpdk-dev 2>/dev/null) ||
		{ problem="DPDK is not from a Debian package here, so its source cannot be fetched" && return 1; }
	mkdir -p "$work"/{sources,lists/partial,cache}
	for file in /etc/apt/sources.list /etc/apt/sources.list.d/*.{list,sources}; do
		[[ -r $file ]] || continue
		sed -E '/^deb-src/d; s/^deb([[:space:]])/deb-src\1/; s/^Types:.*/Types: deb-src/' \
			"$file" >"$work/sources/$(basename "$file")"
	done
	local apt=(apt-get -qq -o Dir::Etc::sourcelist=/dev/null -o "Dir::Cache=$work/cache"
		-o "Dir::Etc::sourceparts=$work/sources" -o "Dir::State::lists=$work/lists"
		-o Acquire::Retries=2)
	# A third-party repository without sources fails the update, and does not matter.
	"${apt[@]}" update >"$work/log" 2>&1 || true
	# A release that is in two suites is asked of the first alone, whose mirror may lack it.
	(cd "$work" && { "${apt[@]}" source --download-only "$package" ||
		"${apt[@]}" source --download-only \
			"${package%=*}/$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)-security"; }) \
		>>"$work/log" 2>&1 ||
		{ problem="Cannot download the source package $package: $(tail -n 1 "$work/log")" && return 1; }
}

# Puts one package's files in a directory, and installs nothing.
unpack_package() (
	cd "$2" || return
	local download=(apt-get -qq -o APT::Sandbox::User=root download "$1")
	if ! "${download[@]}" 2>/dev/null; then
		apt-get -qq update >&2 || true
		"${download[@]}" || return
	fi
	dpkg -x "$1"_*.deb . && rm "$1"_*.deb
)

# Until this script ends, others wait here. Tests that run side by side may each call for a build.
lock() {
	mkdir -p "${1%/*}"
	exec 9>"$1.lock"
	flock 9
}

# skip WHAT WHY. In CI that is a failure.
skip() {
	echo "Skipped $1: $2"
	[[ -z ${CI:-} ]]
}

debian_mirror() {
	# shellcheck disable=SC2016
	apt-get indextargets --format '$(REPO_URI)' "Label: $1" | sed -n 1p
}

# bootstrap_debian RELEASE ROOT [PACKAGE,...]: a smallest system, from this machine's own mirror.
bootstrap_debian() {
	local root=$2 log security
	[[ -n $(debian_mirror Debian) ]] || apt-get -qq update >&2 || true
	[[ -n $(debian_mirror Debian) ]] || { echo "apt knows no Debian mirror: add one to its sources" >&2 && return 1; }
	log=$(debootstrap --variant=minbase ${3:+"--include=$3"} "$1" "$root" "$(debian_mirror Debian)") ||
		{ echo "debootstrap failed: $(tail -n 3 <<<"$log")" >&2 && return 1; }
	security=$(debian_mirror Debian-Security)
	[[ -z $security ]] || echo "deb $security $1-security main" >>"$root/etc/apt/sources.list"
	{ apt-config dump | grep -i '^Acquire::https\?::Proxy' || true; } >"$root/etc/apt/apt.conf.d/proxy"
	echo force-unsafe-io >"$root/etc/dpkg/dpkg.cfg.d/batch"
	printf '#!/bin/sh\nexit 101\n' | install /dev/stdin "$root/usr/sbin/policy-rc.d"
}

# conda_tools DIRECTORY PACKAGE...: puts programs from conda-forge in DIRECTORY/bin.
conda_tools() {
	[[ -e $1/complete ]] ||
		{ micromamba create --quiet --yes --prefix "$1" --channel conda-forge "${@:2}" >&2 && touch "$1/complete"; }
}

# Debian 12's own Go is too old for Kubernetes's libraries.
has_go() {
	in_agent go list -m &>/dev/null && [[ $(in_agent go env GOVERSION) > go1.26 ]]
}

# Every Go command gets the same settings, so that they share what has been compiled.
in_agent() (
	cd apps/k8s-agent && CGO_ENABLED=0 GOFLAGS='-trimpath -buildvcs=false' "$@"
)
