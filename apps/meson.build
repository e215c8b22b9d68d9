# SPDX-License-Identifier: BSD-3-Clause

capture_file = declare_dependency(
	include_directories: 'pktgen',
	link_with: static_library('capture-file',
		'pktgen/capfile.c',
		'pktgen/capfile_pcap.c',
		'pktgen/capfile_pcapng.c',
		dependencies: dependency('zlib'),
	),
)

executable('vecnet-pktgen',
	'pktgen/main.c',
	'pktgen/rate.c',
	'pktgen/receiver.c',
	'pktgen/replay.c',
	'pktgen/sender.c',
	'pktgen/udp.c',
	dependencies: [runtime, capture_file],
)

executable('vecnet-l2fwd',
	'l2fwd/kernel.c',
	'l2fwd/main.c',
	'l2fwd/pair.c',
	'l2fwd/portmap.c',
	dependencies: runtime,
)

executable('vecnet-capture',
	'capture/format.c',
	'capture/main.c',
	'capture/recorder.c',
	'capture/writer.c',
	dependencies: [runtime, filter],
)

executable('vecnet-kni',
	'kni/main.c',
	'kni/placement.c',
	'kni/receiver.c',
	dependencies: runtime,
)
