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
	link_with: static_library('vecring-core',
		'core/config.c',
		'core/connection.c',
		'core/endpoint.c',
		'core/isa.c',
		'core/link.c',
		'core/loans.c',
		'core/memory.c',
		'core/message.c',
		'core/queue.c',
		'core/ring.c',
		'core/tuner.c',
		include_directories: lib_include,
	),
)

vecring_burst_sources = files('pmd/rx.c', 'pmd/tx.c')
vecring_pmd_sources = files(
	'pmd/ethdev.c',
	'pmd/events.c',
	'pmd/extensions.c',
	'pmd/filter.c',
	'pmd/offload.c',
	'pmd/stats.c',
)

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

libvecring = declare_dependency(
	include_directories: 'api',
	link_with: shared_library('vecring', 'api/frames.c', 'api/open.c',
		link_with: senders,
		dependencies: [threads, vecring_core],
		soversion: 0,
	),
)

shared_library('vecnet-pcap', 'pcap/devices.c', 'pcap/handle.c', 'pcap/settings.c', 'pcap/traffic.c',
	dependencies: [filter, libvecring, pcap, cc.find_library('dl')],
)

vecring_pmd = declare_dependency(
	include_directories: lib_include,
	link_with: shared_library('rte_net_vecring', vecring_pmd_sources,
		link_with: bursts,
		dependencies: [dpdk_driver, packet, vecring_core],
	),
)
