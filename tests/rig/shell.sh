#!/bin/busybox sh
# SPDX-License-Identifier: BSD-3-Clause
# shellcheck shell=sh

# The first process of a guest of tests/e2e/support/vm.py. Each line on its console is a script in base64.
set -e
/bin/busybox --install -s /bin
mkdir -p /proc /sys /dev /tmp
mount -t proc none /proc
mount -t sysfs none /sys
mount -t devtmpfs none /dev
for module in /modules/*; do
	insmod "$module"
done
stty -echo
echo "guest is up"
while read -r line; do
	status=0
	sh -ec "$(echo "$line" | base64 -d)" </dev/null || status=$?
	echo "script ended with $status."
done
