/* SPDX-License-Identifier: BSD-3-Clause */

/* net_memif: a virtual device whose counts vanish with its peer. */
#include "ethdev.h"
#include "ports/types.h"

#define MAX_RSIZE 14UL

static bool
claims(const char *name)
{
	return vn_vdev_is_of(name, "memif");
}

/* With zero-copy, each slot of its two rings holds an mbuf, and rsize= says how many there are. */
static uint32_t
mbufs_of_rings(const char *arguments)
{
	const char *size = strstr(arguments, "rsize=");

	if (!size || !strstr(arguments, "zero-copy=yes"))
		return 0;
	return vn_queues_wanted() * 2
	       << RTE_MIN(strtoul(size + strlen("rsize="), NULL, 10), MAX_RSIZE);
}

static int
open_port(struct vn_port *port)
{
	const int ret = vn_vdev_open(port);

	if (ret < 0)
		return ret;
	vn_ethdev(port)->loses_counts = true;
	port->extra_mbufs = mbufs_of_rings(vn_vdev_arguments(port));
	return 0;
}

const struct vn_port_type vn_memif_type = {
	.driver = "net_memif",
	.claims = claims,
	.open = open_port,
	.start = vn_vdev_start,
	.stop = vn_ethdev_stop,
	.poll = vn_ethdev_poll,
	VN_ETHDEV_OPS,
};
