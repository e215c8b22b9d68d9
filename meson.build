# SPDX-License-Identifier: BSD-3-Clause
project('vecnet', 'c',
	version: '0.1.0',
	license: 'BSD-3-Clause',
	meson_version: '>= 0.61',
	default_options: ['c_std=gnu11', 'buildtype=release', 'warning_level=2'],
)

if host_machine.cpu_family() != 'x86_64' or host_machine.system() != 'linux'
	error('vecnet needs Linux on x86-64')
endif

cc = meson.get_compiler('c')
add_project_arguments(
	'-D_GNU_SOURCE',
	'-DVECNET_VERSION="@0@"'.format(meson.project_version()),
	'-fvisibility=hidden',
	cc.get_supported_arguments(
		'-Wformat=2', '-Wmissing-prototypes', '-Wshadow', '-Wstrict-prototypes',
		'-Wwrite-strings', '-Wno-format-nonliteral', '-Wno-format-truncation',
	),
	language: 'c',
)

threads = dependency('threads')
pcap = dependency('libpcap')
libdpdk = dependency('libdpdk', version: '>= 22.11', include_type: 'system')
dpdk = declare_dependency(dependencies: libdpdk, compile_args: '-DALLOW_EXPERIMENTAL_API')

# Drivers need four headers that distributions leave out of their DPDK packages.
driver_args = ['-DALLOW_INTERNAL_API']
if not cc.has_header('ethdev_vdev.h', dependencies: libdpdk)
	driver_headers = meson.project_build_root() / 'dpdk-driver-headers'
	fetch = run_command('scripts/driver-headers.sh', libdpdk.version(), driver_headers,
		get_option('dpdk_source'), check: false)
	if fetch.returncode() != 0
		error(fetch.stderr().strip())
	endif
	driver_args += ['-isystem' + driver_headers]
endif
dpdk_driver = declare_dependency(
	compile_args: driver_args,
	dependencies: [
		dpdk,
		cc.find_library('rte_bus_vdev', dirs: libdpdk.get_variable('libdir')),
	],
)

lib_include = include_directories('lib')

subdir('lib/packet')
subdir('lib/filter')
subdir('lib/vecring')
subdir('lib/kni-bridge')
subdir('lib/control')
subdir('lib/runtime')
subdir('apps')
subdir('examples')
subdir('bench')
subdir('tests')
