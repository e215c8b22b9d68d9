# SPDX-License-Identifier: BSD-3-Clause

app_needs = [ports, control_socket, cc.find_library('dl')]
app = declare_dependency(
	dependencies: app_needs,
	link_with: static_library('app',
		'changes.c',
		'command.c',
		'dispatch.c',
		'display.c',
		'eal.c',
		'instance.c',
		'json.c',
		'lifecycle.c',
		'main.c',
		'placement.c',
		'server.c',
		'server_clients.c',
		'telemetry.c',
		'telemetry_guard.c',
		'waiting.c',
		c_args: libsystemd.found() ? ['-DHAVE_SYSTEMD'] : [],
		dependencies: [app_needs, jansson, libsystemd],
	),
)
