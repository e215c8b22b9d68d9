# SPDX-License-Identifier: BSD-3-Clause

kni_bridge = declare_dependency(
	include_directories: lib_include,
	link_with: shared_library('vecnet-kni',
		'classify.c',
		'inbound.c',
		'interface.c',
		'netlink.c',
		'outbound.c',
		'punt.c',
		'relay.c',
		'rules.c',
		'state.c',
		'sync.c',
		'tap.c',
		dependencies: [dpdk, filter, packet, dependency('libmnl')],
		soversion: 0,
		install: true,
	),
)

subdir('compat')
