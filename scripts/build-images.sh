#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/packages.sh
source scripts/packages.sh

usage() {
	cat <<'EOF'
Usage: build-images.sh [--testpmd]

Build the images localhost/vecnet and localhost/vecnet-agent with buildah, and save them
in build/images. With --testpmd, build the example localhost/vecnet-testpmd too.
Run it on Debian 12, with Go 1.26 or later.

  BASE   the Debian 12 image to start from (default: debian:12-slim)
EOF
}
case $* in
"" | --testpmd) ;;
-h | --help) usage && exit ;;
*) echo "build-images.sh: unknown argument '$*'; see --help" >&2 && exit 2 ;;
esac
has_go || { echo "build-images.sh: the agent needs Go 1.26 or later" >&2 && exit 1; }
install_packages buildah

# The packages take minutes, so they are kept until a source is newer.
if [[ ! -d build/packages || -n $(find apps debian dist lib meson* -path apps/k8s-agent -prune -o \
	-type f -newer build/packages -print -quit) ]]; then
	scripts/build-packages.sh
fi

context=build/images/context
rm -rf "$context/packages"
mkdir -p "$context/packages"
cp -p build/packages/*.deb "$context/packages"
in_agent go build -ldflags='-s -w' -o "$PWD/$context/agent/" ./cmd/...

# image NAME CONTAINERFILE [OPTION...]
image() {
	local log
	log=$(buildah build --layers --tag "localhost/$1" --file "deploy/kubernetes/$2" "${@:3}" "$context" 2>&1) ||
		{ tail -n 30 <<<"$log" >&2 && exit 1; }
	rm -f "build/images/$1.tar"
	buildah push --quiet "localhost/$1" "docker-archive:build/images/$1.tar:localhost/$1:latest"
	echo "build/images/$1.tar"
}
image vecnet Containerfile ${BASE:+--build-arg "BASE=$BASE"}
image vecnet-agent Containerfile.agent
(($# == 0)) || image vecnet-testpmd examples/Containerfile.testpmd
