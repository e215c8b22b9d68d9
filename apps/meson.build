# SPDX-License-Identifier: BSD-3-Clause

programs = []
installed = {'install': true, 'install_rpath': program_rpath}
if tsan
	installed += {'link_whole': static_library('tsan', '../tests/tsan/mempool.c', dependencies: dpdk)}
endif

capture_file = declare_dependency(
	include_directories: 'pktgen/replay',
	link_with: static_library('capture-file',
		'pktgen/replay/capfile.c',
		'pktgen/replay/capfile_buffer.c',
		'pktgen/replay/capfile_pcap.c',
		'pktgen/replay/capfile_pcapng.c',
		'pktgen/replay/input.c',
		dependencies: [dependency('libarchive'), threads],
	),
)

# The parts of pktgen that have unit tests.
traffic = declare_dependency(
	include_directories: 'pktgen',
	dependencies: [app, packet],
	link_with: static_library('traffic',
		'pktgen/measure/histogram.c',
		'pktgen/measure/tracker.c',
		'pktgen/neighbour/query.c',
		'pktgen/replay/link_type.c',
		'pktgen/replay/rewrite.c',
		'pktgen/replay/segments.c',
		'pktgen/replay/sides.c',
		'pktgen/traffic/build.c',
		'pktgen/traffic/field.c',
		'pktgen/traffic/marks.c',
		'pktgen/traffic/payload.c',
		'pktgen/traffic/sizes.c',
		'pktgen/traffic/spec.c',
		'pktgen/traffic/template.c',
		include_directories: 'pktgen',
		dependencies: app,
	),
)

programs += executable('vecnet-pktgen',
	'pktgen/conductor.c',
	'pktgen/main.c',
	'pktgen/measure/collect.c',
	'pktgen/min_rate.c',
	'pktgen/neighbour/learning.c',
	'pktgen/neighbour/neighbour.c',
	'pktgen/options.c',
	'pktgen/receiver.c',
	'pktgen/replay/player.c',
	'pktgen/replay/playlist.c',
	'pktgen/replay/replay.c',
	'pktgen/replay/skipped.c',
	'pktgen/rfc2544/chart.c',
	'pktgen/rfc2544/departures.c',
	'pktgen/rfc2544/html.c',
	'pktgen/rfc2544/report.c',
	'pktgen/rfc2544/results.c',
	'pktgen/rfc2544/search.c',
	'pktgen/rfc2544/settings.c',
	'pktgen/send/generator.c',
	'pktgen/send/sender.c',
	'pktgen/traffic/streams.c',
	'pktgen/trial.c',
	'pktgen/verdict/junit.c',
	'pktgen/verdict/limit.c',
	'pktgen/verdict/markup.c',
	'pktgen/verdict/measurement.c',
	'pktgen/verdict/verdict.c',
	dependencies: [traffic, capture_file, jansson, pcap],
	kwargs: installed,
)

fdb = declare_dependency(
	include_directories: 'l2fwd/switch',
	compile_args: '-msse4.2',
	link_with: static_library('fdb', 'l2fwd/switch/fdb.c', c_args: '-msse4.2'),
)
tenant = declare_dependency(
	include_directories: 'l2fwd',
	dependencies: [app, fdb, packet],
	link_with: static_library('tenant',
		'l2fwd/tenant/allow.c',
		'l2fwd/tenant/claims.c',
		'l2fwd/tenant/pattern.c',
		include_directories: 'l2fwd',
		dependencies: [app, fdb],
	),
)

l2fwd = declare_dependency(
	include_directories: 'l2fwd',
	dependencies: [jansson, tenant],
	link_with: static_library('l2fwd',
		'l2fwd/config/commands.c',
		'l2fwd/config/delta.c',
		'l2fwd/config/kernel.c',
		'l2fwd/config/model.c',
		'l2fwd/config/reload.c',
		'l2fwd/config/running.c',
		'l2fwd/config/show.c',
		'l2fwd/config/state.c',
		'l2fwd/main.c',
		'l2fwd/mirroring.c',
		'l2fwd/options.c',
		'l2fwd/pair.c',
		'l2fwd/port_keys.c',
		'l2fwd/port_options.c',
		'l2fwd/portmap.c',
		'l2fwd/punt.c',
		'l2fwd/spill.c',
		'l2fwd/switch/bond.c',
		'l2fwd/switch/decapsulate.c',
		'l2fwd/switch/deliver.c',
		'l2fwd/switch/encapsulate.c',
		'l2fwd/switch/ingress.c',
		'l2fwd/switch/learn.c',
		'l2fwd/switch/listing.c',
		'l2fwd/switch/member.c',
		'l2fwd/switch/move.c',
		'l2fwd/switch/output.c',
		'l2fwd/switch/rules.c',
		'l2fwd/switch/switch.c',
		'l2fwd/switch/table.c',
		'l2fwd/switch/update.c',
		'l2fwd/trace/explain.c',
		'l2fwd/trace/observe.c',
		'l2fwd/trace/render.c',
		'l2fwd/trace/stream.c',
		'l2fwd/trace/tap.c',
		include_directories: 'l2fwd',
		dependencies: [app, fdb, jansson],
	),
)
# Apart from the rest, so that a benchmark can build it another way.
switch_data_path = files('l2fwd/switch/forward.c')
programs += executable('vecnet-l2fwd', switch_data_path, dependencies: l2fwd, kwargs: installed)

ctl_client = declare_dependency(
	dependencies: [control_socket, jansson],
	link_with: static_library('ctl-client', 'ctl/client.c', 'ctl/errors.c', 'ctl/stream.c',
		dependencies: [control_socket, jansson],
	),
)

executable('vecnet-extcap', 'ctl/extcap.c',
	dependencies: ctl_client,
	install: true,
	install_dir: get_option('extcap_dir') != '' ? get_option('extcap_dir') : get_option('libdir') / 'wireshark/extcap',
)

programs += executable('vecnet-ctl',
	'ctl/doctor/check_cpus.c',
	'ctl/doctor/check_iommu.c',
	'ctl/doctor/check_isolation.c',
	'ctl/doctor/check_memory.c',
	'ctl/doctor/check_ports.c',
	'ctl/doctor/cpus.c',
	'ctl/doctor/doctor.c',
	'ctl/doctor/files.c',
	'ctl/doctor/host.c',
	'ctl/doctor/report.c',
	'ctl/fdb.c',
	'ctl/links.c',
	'ctl/main.c',
	'ctl/metrics.c',
	'ctl/screen.c',
	'ctl/show.c',
	'ctl/table.c',
	'ctl/top.c',
	dependencies: [ctl_client, vecring_core],
	install: true,
)

# The parts of capture that a benchmark times.
capture_stages = declare_dependency(
	include_directories: 'capture',
	dependencies: app,
	link_with: static_library('capture-stages', 'capture/chunk.c', 'capture/stamp.c',
		dependencies: app,
	),
)
programs += executable('vecnet-capture',
	'capture/files.c',
	'capture/finished.c',
	'capture/interfaces.c',
	'capture/main.c',
	'capture/recorder.c',
	'capture/rotation.c',
	'capture/sink.c',
	'capture/summary.c',
	'capture/writer.c',
	dependencies: [capture_stages, packet, jansson],
	kwargs: installed,
)

programs += executable('vecnet-kni',
	'kni/main.c',
	'kni/placement.c',
	'kni/receiver.c',
	dependencies: app,
	kwargs: installed,
)
