# SPDX-License-Identifier: BSD-3-Clause
control_socket = declare_dependency(
	include_directories: lib_include,
	link_with: static_library('vecnet-control', 'socket.c'),
)
