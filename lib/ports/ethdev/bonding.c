/* SPDX-License-Identifier: BSD-3-Clause */

/* DPDK's net_bonding, whose LACP sends only from within a transmit call. */
#include "ethdev.h"
#include "ports/types.h"
#include "quirks.h"

static bool
claims(const char *name)
{
	return vn_vdev_is_of(name, "bond");
}

bool
vn_bonding_has_member(const char *name, const char *arguments, uint16_t id)
{
	char copy[VN_MAX_PORT_ARGUMENTS], own[RTE_ETH_NAME_MAX_LEN], number[8], *rest = copy;
	bool found = false;

	if (!claims(name) || rte_eth_dev_get_name_by_port(id, own) < 0)
		return false;
	snprintf(copy, sizeof(copy), "%s", arguments ?: "");
	snprintf(number, sizeof(number), "%u", id);
	for (char *value; (value = strsep(&rest, ","));) {
		const char *key = strsep(&value, "=");

		/* A PCI address may be written without its domain. */
		if (value && (strcmp(key, "slave") == 0 || strcmp(key, "member") == 0))
			found |= strcmp(value, own) == 0 || strcmp(value, number) == 0 ||
				 (strncmp(own, "0000:", 5) == 0 && strcmp(value, own + 5) == 0);
	}
	return found;
}

static uint16_t
send_locked(void *context, struct rte_mbuf **mbufs, uint16_t count)
{
	struct vn_ethdev *ethdev = context;

	vn_queue_lock(&ethdev->first_tx);
	count = ethdev->first_tx.burst(ethdev->first_tx.context, mbufs, count);
	vn_queue_unlock(&ethdev->first_tx);
	return count;
}

/* The control thread shares the first queue, so that LACP goes on while nothing is sent. */
static int
start(struct vn_port *port)
{
	struct vn_ethdev *ethdev = vn_ethdev(port);
	const int ret = vn_vdev_start(port);

	ethdev->first_tx.burst = port->txq->burst;
	ethdev->first_tx.context = port->txq->context;
	port->txq->burst = send_locked;
	port->txq->context = ethdev;
	return ret;
}

static void
poll_port(struct vn_port *port)
{
	vn_ethdev_poll(port);
	send_locked(vn_ethdev(port), (struct rte_mbuf *[1]){NULL}, 0);
}

const struct vn_port_type vn_bonding_type = {
	.driver = "net_bonding",
	.claims = claims,
	.open = vn_vdev_open,
	.start = start,
	.stop = vn_ethdev_stop,
	.poll = poll_port,
	VN_ETHDEV_OPS,
};
