# SPDX-License-Identifier: BSD-3-Clause
packet = declare_dependency(
	include_directories: lib_include,
	link_with: static_library('vecnet-packet',
		'checksum.c',
		'coalesce.c',
		'describe.c',
		'headers.c',
		'layers.c',
		'parse.c',
		'savefile.c',
		'segment.c',
		'vxlan.c',
		include_directories: lib_include,
	),
)

# The parts that need mbufs.
offloads = declare_dependency(
	dependencies: packet,
	link_with: static_library('offloads', 'unfinished.c', 'vnet.c', dependencies: [dpdk, packet]),
)
