# SPDX-License-Identifier: BSD-3-Clause

util = declare_dependency(
	include_directories: lib_include,
	dependencies: [threads, cc.find_library('m')],
	link_with: static_library('util', 'error.c', 'log.c', 'log_writer.c', 'output.c',
		'replace.c', 'scan.c',
		include_directories: lib_include,
	),
)

# Apart from the rest, since the shared libraries need it too.
default_mac = static_library('default-mac', 'default_mac.c')
