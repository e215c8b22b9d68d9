/* SPDX-License-Identifier: BSD-3-Clause */

/* Opening and closing an ethdev. */
#include "ethdev.h"

#include <net/if.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <rte_bus_vdev.h>
#include <rte_dev.h>

#include "ports/interface.h"
#include "ports/view.h"
#include "sched/stop.h"

bool
vn_ethdev_find(const char *device, uint16_t *id)
{
	RTE_ETH_FOREACH_DEV (*id) {
		struct rte_eth_dev_info info;

		if (rte_eth_dev_info_get(*id, &info) == 0 &&
		    strcmp(rte_dev_name(info.device), device) == 0)
			return true;
	}
	return false;
}

/* The hotplug call takes only 128 bytes of arguments in DPDK 24.11, so this does not use it. */
int
vn_ethdev_create_vdev(struct vn_port *port, const char *device, const char *arguments)
{
	const struct vn_port_spec *spec = port->spec;

	if (rte_vdev_init(device, arguments) == 0 && vn_ethdev_find(device, &vn_ethdev(port)->id))
		return 0;
	if (vn_driver_package(device))
		return vn_bad_key(
			spec->section, "",
			"-i '%s': DPDK's driver for it is missing: install the package %s",
			spec->name, vn_driver_package(device));
	return vn_bad_key(spec->section, VN_DRIVERS_KEYS,
			  "-i '%s%s%s': DPDK refused it: check the driver's name and its "
			  "arguments, and that no other port has this name",
			  spec->name, spec->arguments[0] ? "," : "", spec->arguments);
}

/* A link that is never started touches nothing, and refuses no more than a NIC. */
static int
create_placeholder(struct vn_port *port, const char *name __rte_unused,
		   const char *arguments __rte_unused)
{
	char device[32];

	snprintf(device, sizeof(device), "net_vecring_port%u", port->number);
	return vn_ethdev_create_vdev(port, device, "domain=check,link=check");
}

/* mlx5 and AF_XDP share a port with the kernel, whose interface has the one MTU. */
static uint32_t
host_mtu(const struct vn_driver *driver, unsigned int index)
{
	struct vn_interface interface;
	char name[IF_NAMESIZE];

	if (driver->software || driver->owns_interface || !index || !if_indextoname(index, name))
		return 0;
	return vn_interface_read(NULL, name, &interface) == 0 ? interface.mtu : 0;
}

static int
read_limits(struct vn_port *port)
{
	struct vn_ethdev *ethdev = vn_ethdev(port);
	struct rte_eth_dev_info info;
	const int ret = rte_eth_dev_info_get(ethdev->id, &info);

	if (ret < 0)
		return vn_failure("%s: cannot query the port: %s", port->name, rte_strerror(-ret));
	ethdev->driver = vn_driver_find(info.driver_name);
	port->limits = (struct vn_port_limits){
		.rx_queues = info.max_rx_queues,
		.tx_queues = info.max_tx_queues,
		.mtu = RTE_MIN((uint32_t)info.max_mtu,
			       info.max_rx_pktlen - RTE_ETHER_HDR_LEN - RTE_ETHER_CRC_LEN),
		.rx_offloads = info.rx_offload_capa,
		.tx_offloads = info.tx_offload_capa,
		.segments = info.tx_desc_lim.nb_seg_max,
		.step = ethdev->driver->step,
		.host_mtu = host_mtu(ethdev->driver, info.if_index),
		.tag_room = ethdev->driver->tag_room,
		.queues_power_of_2 = ethdev->driver->queues_power_of_2,
		.has_rings = true,
		.has_speed = true,
	};
	port->node = rte_eth_dev_socket_id(ethdev->id);
	rte_eth_macaddr_get(ethdev->id, &port->mac);
	ethdev->can_spread = info.flow_type_rss_offloads & VN_RSS_FIELDS;
	ethdev->needs_tx_queue = true;
	rte_eth_dev_callback_register(ethdev->id, RTE_ETH_EVENT_INTR_RESET, vn_ethdev_note_reset,
				      ethdev);
	return 0;
}

static int
make_slot(const struct vn_port *port)
{
	if (rte_eth_dev_count_total() < VN_MAX_DEVICES || vn_view_evict())
		return 0;
	return vn_fail(VN_FULL, port->spec->section, "",
		       "%s: too many ports: DPDK here takes %d devices, and only a switch's links "
		       "need none",
		       port->name, VN_MAX_DEVICES);
}

int
vn_ethdev_open(struct vn_port *port, const char *device,
	       int (*create)(struct vn_port *port, const char *device, const char *arguments),
	       const char *arguments)
{
	struct vn_ethdev *ethdev = port->device =
		aligned_alloc(alignof(struct vn_ethdev), sizeof(*ethdev));
	int ret = 0;

	if (!ethdev)
		return vn_no_memory();
	memset(ethdev, 0, sizeof(*ethdev));
	if (vn_port_policy.dry_run && !port->type->traits.lossless)
		create = create_placeholder;
	/* The EAL's scan may have found a NIC that the user names. */
	if (port->spec->found)
		rte_eth_dev_get_port_by_name(port->name, &ethdev->id);
	else if (!port->type->traits.needs_dma || !vn_ethdev_find(device, &ethdev->id))
		ret = make_slot(port) ?: create(port, device, arguments);
	ethdev->exists = ret == 0;
	return ret ?: read_limits(port);
}

void
vn_ethdev_close(struct vn_port *port)
{
	struct vn_ethdev *ethdev = vn_ethdev(port);
	struct rte_eth_dev_info info;

	if (!ethdev)
		return;
	if (ethdev->exists && rte_eth_dev_info_get(ethdev->id, &info) == 0) {
		while (rte_eth_dev_callback_unregister(ethdev->id, RTE_ETH_EVENT_INTR_RESET,
						       vn_ethdev_note_reset, ethdev) == -EAGAIN)
			rte_pause();
		rte_eth_dev_close(ethdev->id);
		/* At the exit the EAL removes all devices. A PCI function may have more ports. */
		if (!vn_stopping() && rte_eth_find_next_of(0, info.device) == RTE_MAX_ETHPORTS)
			rte_dev_remove(info.device);
	}
	free(ethdev->own.mac);
	free(ethdev->added.mac);
	free(ethdev->groups.mac);
	free(ethdev);
}
