# SPDX-License-Identifier: BSD-3-Clause

port = declare_dependency(
	dependencies: [config, sched, stats],
	link_with: static_library('port',
		'balance.c', 'in_place.c', 'names.c', 'plan.c', 'pool.c', 'queue.c', 'spec.c', 'table.c',
		dependencies: [config, sched, stats],
	),
)
