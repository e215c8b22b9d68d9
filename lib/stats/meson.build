# SPDX-License-Identifier: BSD-3-Clause

stats = declare_dependency(
	include_directories: lib_include,
	link_with: static_library('stats', 'counters.c', 'stats.c', include_directories: lib_include),
)
