# SPDX-License-Identifier: BSD-3-Clause

jansson = dependency('jansson')
inih = dependency('inih')
runtime_args = libsystemd.found() ? ['-DHAVE_SYSTEMD'] : []
# Debian's inih can be told to take long lines. Others stop at 200 bytes.
if cc.has_header_symbol('ini.h', 'ini_max_line', dependencies: inih)
	runtime_args += '-DHAVE_INI_SETTINGS'
endif

runtime_needs = [
	dpdk, bus_vdev, threads, cc.find_library('m'), cc.find_library('dl'),
	control_socket, filter, kni_bridge, vecring_core, vecring_pmd,
]
runtime = declare_dependency(
	dependencies: runtime_needs,
	link_with: static_library('vecnet-runtime',
		'bridge.c',
		'bridge_counters.c',
		'bridge_port.c',
		'bridge_sender.c',
		'cmdline.c',
		'commands.c',
		'conf.c',
		'control.c',
		'display.c',
		'eal.c',
		'hotplug.c',
		'idle.c',
		'instance.c',
		'json.c',
		'kernel_port.c',
		'log.c',
		'log_writer.c',
		'mirror.c',
		'option.c',
		'origin.c',
		'output.c',
		'pcap_port.c',
		'placement.c',
		'pool.c',
		'port_find.c',
		'port_setup.c',
		'port_spec.c',
		'port_status.c',
		'queue.c',
		'runtime.c',
		'server.c',
		'server_clients.c',
		'settings.c',
		'snapshot.c',
		'telemetry.c',
		'telemetry_guard.c',
		'text_file.c',
		'worker.c',
		c_args: runtime_args,
		dependencies: [runtime_needs, inih, jansson, libsystemd, pcap],
	),
)
