/* SPDX-License-Identifier: BSD-3-Clause */

/* The calls of rte_pmd_vecring.h. */
#include "port.h"

static struct vecring_link_owner *
find_owner(uint16_t port_id)
{
	if (!rte_eth_dev_is_valid_port(port_id) || rte_eth_devices[port_id].dev_ops != &vecring_ops)
		return NULL;
	return &vecring_port(&rte_eth_devices[port_id])->owner;
}

/* For the settings that a link reads as it opens. */
static int
find_stopped_port(uint16_t port_id, struct vecring_port **port)
{
	if (!find_owner(port_id))
		return -ENOTSUP;
	*port = vecring_port(&rte_eth_devices[port_id]);
	return (*port)->started ? -EBUSY : 0;
}

int
rte_pmd_vecring_set_drain_time(uint16_t port_id, uint32_t milliseconds)
{
	struct vecring_port *port;
	const int ret = find_stopped_port(port_id, &port);

	if (ret == 0)
		port->owner.drain_time = milliseconds * VN_MS;
	return ret;
}

int
rte_pmd_vecring_default_peer_mac(uint16_t port_id, const struct rte_ether_addr *mac)
{
	struct vecring_port *port;
	const int ret = find_stopped_port(port_id, &port);

	if (ret < 0)
		return ret;
	if (!rte_is_valid_assigned_ether_addr(mac))
		return -EINVAL;
	if (port->config.master && !port->config.has_peer_mac) {
		memcpy(port->config.peer_mac, mac, sizeof(*mac));
		port->config.has_peer_mac = true;
	}
	return 0;
}

int
rte_pmd_vecring_set_label(uint16_t port_id, const char *label)
{
	if (!find_owner(port_id))
		return -ENOTSUP;
	vecring_port_set_label(vecring_port(&rte_eth_devices[port_id]), label);
	return 0;
}

int
rte_pmd_vecring_tx_fd(uint16_t port_id, uint16_t queue_id)
{
	const struct vecring_link_owner *owner = find_owner(port_id);

	if (!owner)
		return -ENOTSUP;
	return owner->sleeps && queue_id < owner->tx_count ? owner->tx[queue_id]->poll_fd : -EINVAL;
}

int
rte_pmd_vecring_tx_arm(uint16_t port_id, uint16_t queue_id)
{
	int fd = rte_pmd_vecring_tx_fd(port_id, queue_id);

	if (fd < 0)
		return fd;
	vecring_queue_arm(find_owner(port_id)->tx[queue_id]);
	return 0;
}

int
rte_pmd_vecring_status(uint16_t port_id, struct rte_pmd_vecring_status *status)
{
	if (!find_owner(port_id))
		return -ENOTSUP;
	vecring_port_status(vecring_port(&rte_eth_devices[port_id]), status);
	return 0;
}

static int
accept_features(uint16_t port_id, uint64_t features)
{
	struct vecring_port *port;
	const int ret = find_stopped_port(port_id, &port);

	if (ret == 0)
		port->accepted_features |= features;
	return ret;
}

int
rte_pmd_vecring_accept_origins(uint16_t port_id)
{
	return accept_features(port_id, VECRING_FEATURE_ORIGIN);
}

int
rte_pmd_vecring_accept_unfinished(uint16_t port_id)
{
	return accept_features(port_id, VECRING_FEATURE_CSUM | VECRING_FEATURE_TSO);
}

const struct vn_frame_ops *
rte_pmd_vecring_frame_ops(uint16_t port_id)
{
	const struct vecring_port *port;

	if (!find_owner(port_id))
		return NULL;
	port = vecring_port(&rte_eth_devices[port_id]);
	/* Only an mbuf can say that a frame is unfinished. */
	return port->accepted_features & VECRING_FEATURE_CSUM
		       ? NULL
		       : vecring_bursts[port->config.isa].in_place;
}

int
rte_pmd_vecring_tx_room(uint16_t port_id, uint16_t queue_id)
{
	struct vecring_txq *txq = rte_eth_fp_ops[port_id].txq.data[queue_id];
	struct vecring_ring *ring = vecring_queue_enter(&txq->queue);
	struct vecring_writer writer;
	int room = -ENOTCONN;

	if (ring) {
		vecring_write_begin(&writer, ring, NULL, false);
		/* This reads the peer's cursor again if little is known to be free. */
		vecring_write_has_room(&writer,
				       (size_t)RTE_MAX(ring->lines / 8, VECRING_MIN_LINES) *
					       VECRING_LINE);
		room = (int)(writer.end - writer.next);
	}
	vecring_queue_leave(&txq->queue);
	return room;
}

uint16_t
rte_pmd_vecring_tx_mirror(uint16_t port_id, uint16_t queue_id, struct rte_mbuf *const *mbufs,
			  uint16_t count, uint32_t origin)
{
	struct vecring_txq *txq = rte_eth_fp_ops[port_id].txq.data[queue_id];

	return txq->port->mirror(txq, mbufs, count, origin);
}
