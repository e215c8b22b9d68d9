#!/bin/busybox sh
# SPDX-License-Identifier: BSD-3-Clause
# shellcheck shell=sh

# The guest's first process. Its root is the host's, read-only, under a layer in memory.
set -e
/bin/busybox --install -s /bin
mkdir -p /proc /host /layer /root
mount -t proc none /proc
for module in /modules/*; do
	insmod "$module"
done
mount -t 9p -o trans=virtio,ro,cache=loose,msize=512000 root /host
mount -t tmpfs -o mode=755 none /layer
mkdir /layer/upper /layer/work
mount -t overlay -o lowerdir=/host,upperdir=/layer/upper,workdir=/layer/work none /root

mount -t proc none /root/proc
mount -t sysfs none /root/sys
mount -t cgroup2 none /root/sys/fs/cgroup
mount -t devtmpfs none /root/dev
mount -t tmpfs -o mode=755 none /root/run
mkdir -p /root/dev/pts /root/dev/shm /root/run/exchange "/root/usr/lib/modules/$(uname -r)"
mount -t devpts none /root/dev/pts
mount -t 9p -o trans=virtio exchange /root/run/exchange
mount --bind "/root$(cat /root/run/exchange/modules)" "/root/usr/lib/modules/$(uname -r)"
ln -s /proc/self/fd /root/dev/fd
ln -s fd/0 /root/dev/stdin
ln -s fd/1 /root/dev/stdout
ln -s fd/2 /root/dev/stderr

export PATH=/usr/sbin:/usr/bin HOME=/root LANG=C.UTF-8 TERM=dumb CI=true VECNET_PATIENCE=300
# shellcheck disable=SC2016
exec switch_root /root /bin/bash -c '
	modprobe -a tun veth e1000 e1000e
	chmod 666 /dev/net/tun
	bash /run/exchange/command </dev/null 2>&1 | cat
	echo "${PIPESTATUS[0]}" >/run/exchange/status
	echo b >/proc/sysrq-trigger'
