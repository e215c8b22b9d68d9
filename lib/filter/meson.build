# SPDX-License-Identifier: BSD-3-Clause
filter = declare_dependency(
	include_directories: lib_include,
	link_with: static_library('vecnet-filter', 'filter.c', 'jit.c', dependencies: pcap),
)
