# SPDX-License-Identifier: BSD-3-Clause

# It is preloaded into programs that have no sanitizer, and runs inside a signal handler.
shared_module('nic-model',
	'82599/cable.c',
	'82599/classify.c',
	'82599/counters.c',
	'82599/engine.c',
	'82599/interrupts.c',
	'82599/iommu.c',
	'82599/offload.c',
	'82599/pf.c',
	'82599/ring.c',
	'82599/rx.c',
	'82599/trap.c',
	'82599/tx.c',
	'82599/vf.c',
	'82599/vfio.c',
	c_args: '-mprfchw',
	dependencies: [dependency('zlib'), threads],
	override_options: ['b_sanitize=none', 'b_lto=true', 'optimization=3'],
)

executable('offender', 'offender.c', dependencies: dpdk)
shared_library('rte_net_strict', 'strict.c', dependencies: dpdk_driver)
