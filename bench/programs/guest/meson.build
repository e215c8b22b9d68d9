# SPDX-License-Identifier: BSD-3-Clause
executable('guest', 'ethdev.c', 'link.c', 'main.c', 'traffic.c',
	include_directories: lib_include,
	dependencies: [packet, dpdk, libvecring],
)
