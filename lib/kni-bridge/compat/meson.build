# SPDX-License-Identifier: BSD-3-Clause

libkni_compat = shared_library('vecnet-kni-compat', 'rte_kni.c',
	link_args: '-Wl,--version-script=' + meson.current_source_dir() / 'version.map',
	link_depends: 'version.map',
	link_with: default_mac,
	dependencies: [dpdk, kni_bridge, threads],
	soversion: abi_version,
	install: true,
	install_rpath: library_rpath,
)

# A directory of their own keeps these from hiding DPDK's, where it still has them.
install_headers('rte_kni.h', 'rte_kni_common.h', subdir: 'vecnet-kni-compat')

pkgconfig.generate(
	name: 'vecnet-kni-compat',
	description: 'The KNI API of DPDK 22.11, without its kernel module',
	libraries: libkni_compat,
	requires: 'libdpdk',
	subdirs: 'vecnet-kni-compat',
)
