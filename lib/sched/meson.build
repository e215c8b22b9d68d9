# SPDX-License-Identifier: BSD-3-Clause

sched = declare_dependency(
	dependencies: [util, dpdk],
	link_with: static_library('sched',
		'call.c', 'control.c', 'idle.c', 'stop.c', 'timer.c', 'worker.c',
		dependencies: [util, dpdk],
	),
)
