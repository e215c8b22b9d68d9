# SPDX-License-Identifier: BSD-3-Clause

# Files that copy frames are built once for each of these; see core/copy.h.
# DPDK's -march would tune for CPUs on which unaligned wide loads were best split in two.
# PREFETCHW is a no-op on the x86-64 CPUs that predate it.
vecring_isas = {
	'sse': ['-mtune=generic', '-mprfchw'],
	'avx2': ['-mtune=generic', '-mprfchw', '-mavx2', '-DVECRING_BUILD_AVX2'],
	'avx512': ['-mtune=generic', '-mprfchw', '-mavx512f', '-DVECRING_BUILD_AVX512'],
}

vecring_core = declare_dependency(
	include_directories: lib_include,
	dependencies: threads,
	link_with: static_library('vecring-core',
		'core/access.c',
		'core/config.c',
		'core/connection.c',
		'core/descriptors.c',
		'core/endpoint.c',
		'core/isa.c',
		'core/link.c',
		'core/link_peer.c',
		'core/link_wait.c',
		'core/loans.c',
		'core/memory.c',
		'core/message.c',
		'core/peer_mac.c',
		'core/queue.c',
		'core/ring.c',
		'core/session.c',
		'core/tuner.c',
		link_whole: default_mac,
		include_directories: lib_include,
	),
)

# A link's thread can outlast its link, so its code must not be unloaded.
stay_loaded = '-Wl,-z,nodelete'

vecring_burst_sources = files('pmd/in_place.c', 'pmd/rx.c', 'pmd/tx.c')
# What the bursts need beside themselves, and then the ethdev.
vecring_port_sources = files('pmd/filter.c', 'pmd/offload.c', 'pmd/port.c', 'pmd/ptype.c', 'pmd/stats.c')
vecring_pmd_sources = vecring_port_sources + files('pmd/ethdev.c', 'pmd/events.c', 'pmd/extensions.c')

bursts = []
senders = []
foreach isa, flags : vecring_isas
	bursts += static_library('vecring-burst-' + isa, vecring_burst_sources,
		c_args: flags,
		dependencies: [dpdk_driver, vecring_core],
	)
	senders += static_library('vecring-send-' + isa, 'api/send.c',
		c_args: flags,
		dependencies: vecring_core,
	)
endforeach

# For a switch, whose links are not ethdevs.
vecring_bursts = declare_dependency(
	dependencies: [packet, vecring_core],
	link_with: static_library('vecring-port', vecring_port_sources,
		link_with: bursts,
		dependencies: [dpdk_driver, packet, vecring_core],
	),
)

libvecring_so = shared_library('vecring', 'api/fork.c', 'api/frames.c', 'api/open.c',
	link_with: senders,
	link_args: stay_loaded,
	dependencies: vecring_core,
	soversion: abi_version,
	install: true,
)
libvecring = declare_dependency(include_directories: 'api', link_with: libvecring_so)
install_headers('api/vecring.h')
pkgconfig.generate(name: 'vecring', description: 'One end of a vecring link, without DPDK',
	libraries: ['-L${libdir}', '-lvecring'],
)

shared_library('vecnet-pcap',
	'pcap/devices.c',
	'pcap/fork.c',
	'pcap/handle.c',
	'pcap/loader.c',
	'pcap/settings.c',
	'pcap/traffic.c',
	c_args: '-O2', # whatever the build's type, for the tail call in loader.c
	dependencies: [filter, libvecring, vecring_core, pcap, cc.find_library('dl')],
	install_rpath: library_rpath,
	soversion: abi_version,
	install: true,
)

# The plug-in directory's name carries DPDK's ABI, so the driver's own needs no version.
plugin_dir = get_option('plugin_dir')
if plugin_dir == ''
	plugin_dir = cc.get_define('RTE_EAL_PMD_PATH', dependencies: libdpdk).strip('"')
endif
if plugin_dir == ''
	plugin_dir = lib_dir
endif
vecring_pmd = declare_dependency(
	include_directories: lib_include,
	link_with: shared_library('rte_net_vecring', vecring_pmd_sources,
		link_with: bursts,
		link_args: stay_loaded,
		dependencies: [dpdk_driver, packet, vecring_core],
		install: true,
		install_dir: plugin_dir,
	),
)

# Programs that call the driver are linked to it. They must get the file that the EAL loads.
install_symlink('librte_net_vecring.so', install_dir: private_dir,
	pointing_to: run_command('realpath', '-m', '--relative-to', private_dir,
		get_option('prefix') / plugin_dir, check: true).stdout().strip() / 'librte_net_vecring.so',
)
install_headers('pmd/rte_pmd_vecring.h', subdir: 'vecnet')

# For programs that link DPDK statically. Loading the shared driver would give them a second DPDK.
static_library('rte_net_vecring', vecring_pmd_sources,
	link_with: bursts,
	dependencies: [dpdk_driver, packet, vecring_core],
	install: true,
	install_dir: private_dir,
)

# Two files, as for DPDK itself: with --static the archive must come before the shared library.
pkgconfig.generate(name: 'vecring-pmd-libs', description: 'Part of vecring-pmd, not for direct use',
	libraries: ['-L${libdir}/vecnet', '-Wl,-rpath,${libdir}/vecnet', '-Wl,--as-needed',
		'-lrte_net_vecring'],
)
pkgconfig.generate(name: 'vecring-pmd', description: 'The vecring driver for DPDK',
	libraries_private: ['-L${libdir}/vecnet',
		'-Wl,--whole-archive,-l:librte_net_vecring.a,--no-whole-archive'],
	requires: ['vecring-pmd-libs', 'libdpdk'],
	subdirs: 'vecnet',
)
