# SPDX-License-Identifier: BSD-3-Clause
project('vecnet', 'c',
	version: '0.2.0',
	license: 'BSD-3-Clause',
	meson_version: '>= 0.61',
	default_options: ['c_std=gnu11', 'buildtype=release', 'warning_level=2'],
)

if host_machine.cpu_family() != 'x86_64' or host_machine.system() != 'linux'
	error('vecnet needs Linux on x86-64')
endif

bin_dir = get_option('prefix') / get_option('bindir')
lib_dir = get_option('prefix') / get_option('libdir')
data_dir = get_option('prefix') / get_option('datadir') / 'vecnet'
private_dir = lib_dir / 'vecnet'
# Outside /usr, the loader may not know the directory, or not yet.
library_rpath = get_option('prefix') == '/usr' ? '' : lib_dir
program_rpath = library_rpath == '' ? private_dir : private_dir + ':' + library_rpath

pkgconfig = import('pkgconfig')
cc = meson.get_compiler('c')
add_project_arguments(
	'-D_GNU_SOURCE',
	'-DVECNET_VERSION="@0@"'.format(meson.project_version()),
	'-DVECNET_BIN_DIR="@0@"'.format(bin_dir),
	'-DVECNET_DATA_DIR="@0@"'.format(data_dir),
	'-fvisibility=hidden',
	cc.get_supported_arguments(
		'-Wformat=2', '-Wmissing-prototypes', '-Wshadow', '-Wstrict-prototypes',
		'-Wwrite-strings', '-Wno-format-nonliteral', '-Wno-format-truncation',
	),
	language: 'c',
)

tsan = get_option('b_sanitize') == 'thread'
if tsan
	add_project_arguments('-include', meson.project_source_root() / 'tests/tsan/rings.h', language: 'c')
endif

threads = dependency('threads')
pcap = dependency('libpcap')
libsystemd = dependency('libsystemd', required: get_option('systemd'))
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
# pkg-config leaves the buses out.
bus_vdev = cc.find_library('rte_bus_vdev', dirs: libdpdk.get_variable('libdir'))
dpdk_driver = declare_dependency(compile_args: driver_args, dependencies: [dpdk, bus_vdev])

# Of our own libraries. It changes when a program built on the last would break.
abi_version = 0
lib_include = include_directories('lib')

subdir('lib/util')
subdir('lib/packet')
subdir('lib/filter')
subdir('lib/vecring')
subdir('lib/kni-bridge')
subdir('lib/control')
subdir('lib/config')
subdir('lib/stats')
subdir('lib/sched')
subdir('lib/port')
subdir('lib/ports')
subdir('lib/app')
subdir('apps')
subdir('man')
subdir('dist')
subdir('examples')
if get_option('benchmarks')
	subdir('bench')
endif
subdir('tests')
