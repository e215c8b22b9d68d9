/* SPDX-License-Identifier: BSD-3-Clause */

/* A virtual device of any DPDK driver, such as net_null0. */
#include <net/if.h>

#include <rte_devargs.h>

#include "ethdev.h"
#include "ports/interface.h"
#include "ports/types.h"

static bool
starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool
vn_vdev_is_of(const char *name, const char *driver)
{
	return (starts_with(name, "net_") || starts_with(name, "eth_")) &&
	       starts_with(name + strlen("net_"), driver) && strlen(name) < RTE_ETH_NAME_MAX_LEN;
}

static bool
claims(const char *name)
{
	return vn_vdev_is_of(name, "") ||
	       (starts_with(name, "virtio_user") && strlen(name) < RTE_ETH_NAME_MAX_LEN);
}

/* These drivers use an interface that must be there. To others, iface= is one to make. */
const char *
vn_vdev_absence(const struct vn_port_spec *spec)
{
	const char *key = strstr(spec->arguments, "iface=");
	char name[IF_NAMESIZE];

	if (!key || !(vn_vdev_is_of(spec->name, "af_") || vn_vdev_is_of(spec->name, "pcap")))
		return NULL;
	key += strlen("iface=");
	snprintf(name, sizeof(name), "%.*s", (int)strcspn(key, ","), key);
	return vn_interface_absence(name);
}

int
vn_vdev_open(struct vn_port *port)
{
	return vn_ethdev_open(port, port->name, vn_ethdev_create_vdev, port->spec->arguments);
}

const char *
vn_vdev_arguments(const struct vn_port *port)
{
	struct rte_eth_dev_info info;
	const struct rte_devargs *devargs = rte_eth_dev_info_get(vn_ethdev(port)->id, &info) == 0
						    ? rte_dev_devargs(info.device)
						    : NULL;

	return devargs && devargs->args ? devargs->args : "";
}

int
vn_vdev_start(struct vn_port *port)
{
	const int ret = vn_ethdev_start_queues(port);

	if (ret < 0)
		return vn_bad_key(port->spec->section, VN_DRIVERS_KEYS,
				  "%s: cannot start the port: %s; check its device arguments",
				  port->name, rte_strerror(-ret));
	return vn_ethdev_set_promiscuous_mode(port);
}

const struct vn_port_type vn_vdev_type = {
	.claims = claims,
	.absence = vn_vdev_absence,
	.open = vn_vdev_open,
	.start = vn_vdev_start,
	.stop = vn_ethdev_stop,
	.poll = vn_ethdev_poll,
	VN_ETHDEV_OPS,
};
