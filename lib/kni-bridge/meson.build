# SPDX-License-Identifier: BSD-3-Clause

libmnl = dependency('libmnl')

# The programs use these too, and the shared library hides its own copy.
netlink = declare_dependency(
	dependencies: libmnl,
	link_with: static_library('netlink', 'netlink.c', 'state.c', dependencies: [dpdk, libmnl]),
)

libkni = shared_library('vecnet-kni',
	'classify.c',
	'inbound.c',
	'interface.c',
	'module.c',
	'outbound.c',
	'punt.c',
	'relay.c',
	'rules.c',
	'staging.c',
	'sync.c',
	'tap.c',
	'vhost.c',
	include_directories: 'compat',
	dependencies: [dpdk, filter, offloads, threads, netlink, cc.find_library('dl')],
	soversion: abi_version,
	install: true,
)
kni_bridge = declare_dependency(include_directories: lib_include, link_with: libkni)

install_headers('kni.h', 'punt.h', subdir: 'vecnet')
pkgconfig.generate(name: 'vecnet-kni', description: 'Kernel interfaces for DPDK ports',
	libraries: ['-L${libdir}', '-lvecnet-kni'],
	requires: 'libdpdk',
)

subdir('compat')
