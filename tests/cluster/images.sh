#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
#
# Usage: images.sh DIRECTORY
#
# For scripts/cluster.sh: build vecnet's images on a base from debootstrap, and one for sandboxes.
set -euo pipefail
# shellcheck source=scripts/packages.sh
source scripts/packages.sh

# image NAME ROOT [OPTION OF buildah config...]
image() {
	local container
	container=$(buildah from scratch)
	buildah add --quiet "$container" "$2" /
	buildah config "${@:3}" "$container"
	buildah commit --quiet --rm "$container" "localhost/$1"
	rm -r "$2"
}

# buildah keeps a cache here whatever its settings.
mkdir -p /var/lib/containers
mount -t tmpfs none /var/lib/containers

root=$1/root
rm -rf "$root"
if ! buildah inspect localhost/debian &>/dev/null; then
	bootstrap_debian bookworm "$root"
	rm -r "$root"/var/cache/apt/* "$root"/usr/share/{doc,locale}/*
	image debian "$root" --env PATH=/usr/sbin:/usr/bin
fi
if [[ ! -e build/images/pause.tar ]]; then
	install -D /bin/busybox "$root/sleep"
	image pause "$root" --entrypoint '["/sleep", "2000000000"]'
	mkdir -p build/images
	buildah push --quiet localhost/pause docker-archive:build/images/pause.tar:localhost/pause:latest
fi
scripts/build-images.sh --testpmd
buildah rmi --prune
