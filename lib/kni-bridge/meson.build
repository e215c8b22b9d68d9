# SPDX-License-Identifier: BSD-3-Clause

kni_bridge = declare_dependency(
	include_directories: lib_include,
	link_with: shared_library('vecnet-kni',
		'classify.c',
		'inbound.c',
		'interface.c',
		'module.c',
		'netlink.c',
		'outbound.c',
		'punt.c',
		'relay.c',
		'rules.c',
		'staging.c',
		'state.c',
		'sync.c',
		'tap.c',
		'vhost.c',
		include_directories: 'compat',
		dependencies: [dpdk, filter, packet, threads, dependency('libmnl'), cc.find_library('dl')],
		soversion: 0,
		install: true,
	),
)

subdir('compat')
