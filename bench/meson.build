# SPDX-License-Identifier: BSD-3-Clause
executable('cpu-distance', 'programs/cpu_distance.c', dependencies: threads)
executable('crowd', 'programs/crowd.c', dependencies: libvecring)
subdir('programs/guest')
executable('table-load', 'programs/table_load.c', include_directories: lib_include, dependencies: dpdk)
executable('fdb-lookup', 'programs/fdb_lookup.c', dependencies: [dpdk, fdb])
executable('capture-stages', 'programs/capture_stages.c', dependencies: [capture_stages, pcap])
executable('socket-forward', 'programs/socket_forward.c')

# The rest serves only to measure, and takes minutes to compile for a sanitizer.
if get_option('b_sanitize') != 'none'
	subdir_done()
endif

# The switch as it would be without prefetching.
executable('l2fwd-no-prefetch', switch_data_path,
	c_args: ['-include', meson.current_source_dir() / 'programs/no_prefetch.h'],
	dependencies: l2fwd,
)

# The driver as it would be with stream loads, to measure what leaving them out costs.
variants = []
foreach isa, flags : vecring_isas
	variants += static_library('stream-loads-' + isa, vecring_burst_sources,
		c_args: [flags, '-include', meson.current_source_dir() / 'programs/stream_loads.h'],
		dependencies: [dpdk_driver, vecring_core],
	)
endforeach
shared_library('rte_net_vecring_stream_loads', vecring_pmd_sources,
	link_with: variants,
	dependencies: [dpdk_driver, packet, vecring_core],
)
