# SPDX-License-Identifier: BSD-3-Clause

cmocka = dependency('cmocka', required: get_option('tests'))
if not cmocka.found()
	subdir_done()
endif

subdir('nic')

# Only the TSan build links this, and the linters need a command for it.
static_library('tsan-mempool', 'tsan/mempool.c', dependencies: dpdk)

# A test builds this again by pkg-config alone.
executable('kni-program', 'compat/kni_program.c',
	include_directories: '../lib/kni-bridge/compat',
	link_with: libkni_compat,
	dependencies: dpdk,
)

# cmocka gives each test a parameter that few need.
cmocka = declare_dependency(dependencies: cmocka, compile_args: '-Wno-unused-parameter')
test_ports = declare_dependency(sources: 'unit/ports.c', dependencies: [dpdk_driver, vecring_core, vecring_pmd])
unit_env = {'UBSAN_OPTIONS': 'halt_on_error=1:print_stacktrace=1'}

foreach isa, flags : vecring_isas
	# Only the file under test gets the flags, so that main() can run anywhere and skip.
	test('ring-' + isa,
		executable('test-ring-' + isa, 'unit/isa_main.c',
			c_args: '-DISA=VECRING_ISA_' + isa.to_upper(),
			link_with: static_library('ring-' + isa, 'unit/test_ring.c',
				c_args: flags,
				dependencies: [cmocka, vecring_core],
			),
			dependencies: [cmocka, threads, vecring_core],
		),
		env: unit_env,
		timeout: 180,
	)
endforeach

unit_tests = {
	'api': [libvecring, threads],
	'capfile': [capture_file, dependency('libarchive')],
	'replay': [traffic],
	'config': [vecring_core],
	'fdb': [fdb, threads],
	'filter': [filter, pcap, dpdk],
	'lacp': [ports],
	'memory': [vecring_core, threads],
	'message': [vecring_core],
	'offload': [test_ports],
	'packet': [packet],
	'port': [ports, declare_dependency(sources: 'unit/loop_port.c')],
	'pmd': [test_ports],
	'pmd_events': [test_ports, threads],
	'ptype': [test_ports],
	'sched': [sched],
	'settings': [config],
	'stats': [stats],
	'tenant': [tenant],
	'tracker': [traffic],
	'traffic': [traffic],
	'tuner': [vecring_core],
	'unfinished': [port],
	'util': [util],
	'vxlan': [packet, declare_dependency(compile_args: '-msse4.2')],
}
foreach name, needs : unit_tests
	test(name,
		executable('test-' + name, 'unit/test_@0@.c'.format(name), dependencies: [cmocka, needs]),
		env: unit_env,
		timeout: 180,
	)
endforeach
