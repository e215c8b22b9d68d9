/* SPDX-License-Identifier: BSD-3-Clause */

/* net_memif: a virtual device whose counts vanish with its peer. */
#include "ethdev.h"
#include "ports/types.h"

static bool
claims(const char *name)
{
	return vn_vdev_is_of(name, "memif");
}

static int
open_port(struct vn_port *port)
{
	const int ret = vn_vdev_open(port);

	if (ret == 0)
		vn_ethdev(port)->loses_counts = true;
	return ret;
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
