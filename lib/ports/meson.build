# SPDX-License-Identifier: BSD-3-Clause

jansson = dependency('jansson')
ports_needs = [port, bus_vdev, kni_bridge, vecring_bursts, vecring_pmd]
ports = declare_dependency(
	dependencies: ports_needs,
	link_with: static_library('ports',
		'discover.c',
		'ethdev/af_packet.c',
		'ethdev/ethdev.c',
		'ethdev/memif.c',
		'ethdev/pcap.c',
		'ethdev/pci.c',
		'ethdev/settings.c',
		'ethdev/status.c',
		'ethdev/vdev.c',
		'link/common.c',
		'link/driver.c',
		'link/link.c',
		'link/mirror.c',
		'link/view.c',
		'netdev/counters.c',
		'netdev/host.c',
		'netdev/netdev.c',
		'netdev/sender.c',
		'netdev/settings.c',
		'types.c',
		dependencies: [ports_needs, dpdk_driver, jansson, pcap],
	),
)
