#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
#
# Format and static checks. Any warning is an error. Needs the release build with its tests.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/packages.sh
source scripts/packages.sh
install_packages "${linters[@]}"

sources() {
	find apps bench examples lib scripts tests -name "$1" -print0
}

echo "clang-format"
sources '*.[ch]' | xargs -0 clang-format --dry-run --Werror
echo "shellcheck"
shellcheck -x scripts/*.sh man/*.sh dist/*.bash tests/*/*.sh .ci/run
echo "flake8"
/usr/bin/python3 -m flake8 bench scripts tests
echo "mypy"
/usr/bin/python3 -m mypy --strict --cache-dir build/mypy bench scripts
if has_go && command -v micromamba >/dev/null; then
	echo "gofmt, go vet and staticcheck"
	conda_tools build/tools/go staticcheck
	if gofmt -l apps/k8s-agent | sed "s/$/: run gofmt/" | grep .; then exit 1; fi
	in_agent go vet ./...
	in_agent "$PWD/build/tools/go/bin/staticcheck" ./...
else
	skip "the Go linters" "they need Go 1.26 and micromamba"
fi
echo "clang-tidy"
sources '*.c' | xargs -0 -n 4 -P "$(nproc)" clang-tidy --quiet -p build/release \
	--extra-arg=-Wno-unknown-warning-option 2>&1 |
	{ grep -v 'warnings\? generated' || true; }
