# SPDX-License-Identifier: BSD-3-Clause

port = declare_dependency(
	dependencies: [config, offloads, sched, stats],
	link_with: static_library('port',
		'balance.c', 'finish.c',
		'in_place.c', 'names.c', 'plan.c', 'pool.c', 'queue.c', 'spec.c', 'table.c',
		dependencies: [config, offloads, sched, stats],
	),
)
