# SPDX-License-Identifier: BSD-3-Clause

inih = dependency('inih')
# Debian's inih can be told to take long lines. Others stop at 200 bytes.
inih_args = cc.has_header_symbol('ini.h', 'ini_max_line', dependencies: inih) ? ['-DHAVE_INI_SETTINGS'] : []

config_needs = [util, filter, vecring_core, dpdk]
config = declare_dependency(
	dependencies: config_needs,
	link_with: static_library('config',
		'cmdline.c',
		'edit.c',
		'file.c',
		'option.c',
		'rate.c',
		'section.c',
		'settings.c',
		'text_file.c',
		c_args: inih_args,
		dependencies: [config_needs, inih],
	),
)
