# SPDX-License-Identifier: BSD-3-Clause

capture_file = declare_dependency(
	include_directories: 'pktgen/replay',
	link_with: static_library('capture-file',
		'pktgen/replay/capfile.c',
		'pktgen/replay/capfile_pcap.c',
		'pktgen/replay/capfile_pcapng.c',
		'pktgen/replay/input.c',
		dependencies: dependency('zlib'),
	),
)

# The parts of pktgen that have unit tests.
traffic = declare_dependency(
	include_directories: 'pktgen',
	dependencies: [runtime, packet],
	link_with: static_library('traffic',
		'pktgen/measure/histogram.c',
		'pktgen/measure/tracker.c',
		'pktgen/query.c',
		'pktgen/traffic/build.c',
		'pktgen/traffic/field.c',
		'pktgen/traffic/rate.c',
		'pktgen/traffic/sizes.c',
		'pktgen/traffic/spec.c',
		'pktgen/traffic/template.c',
		include_directories: 'pktgen',
		dependencies: runtime,
	),
)

executable('vecnet-pktgen',
	'pktgen/conductor.c',
	'pktgen/generator.c',
	'pktgen/main.c',
	'pktgen/measure/collect.c',
	'pktgen/measure/report.c',
	'pktgen/neighbour.c',
	'pktgen/options.c',
	'pktgen/receiver.c',
	'pktgen/replay/link_type.c',
	'pktgen/replay/player.c',
	'pktgen/replay/replay.c',
	'pktgen/rfc2544/chart.c',
	'pktgen/rfc2544/html.c',
	'pktgen/rfc2544/report.c',
	'pktgen/rfc2544/search.c',
	'pktgen/rfc2544/settings.c',
	'pktgen/sender.c',
	'pktgen/streams.c',
	dependencies: [traffic, capture_file, jansson],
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
