/* SPDX-License-Identifier: BSD-3-Clause */

/* The port that is a switch's own kernel interface. What it is sent is punted, by class. */
#include "netdev.h"

#include "util/default_mac.h"
#include "vecring/core/config.h"

/* Any worker may punt, and so needs no lock. Only one may collect. */
#define ANY_NUMBER_OF_QUEUES VN_MAX_QUEUES

static_assert(VN_MAX_PORTS <= 1024, "each input has its own share of a class");

/* Returns false if the spec has none, or a bad one. */
static bool
read_mac(const struct vn_port_spec *spec, struct rte_ether_addr *mac)
{
	bool found = false;

	VN_FOREACH_ENTRY (entry, spec->section)
		if (!entry->option && strcmp(entry->key, "mac") == 0)
			found = vecring_parse_unicast_mac(entry->value ?: "", mac->addr_bytes);
	return found;
}

static int
parse(struct vn_port_spec *spec)
{
	if (!vn_section_rest_entry(spec->section, 0) || read_mac(spec, &(struct rte_ether_addr){0}))
		return 0;
	return vn_section_reject(spec->section, vn_section_rest_entry(spec->section, 0),
				 "bad mac: use a unicast address such as 02:00:00:00:00:01");
}

static bool
shares_device(const struct vn_port_spec *a __rte_unused, const struct vn_port_spec *b __rte_unused)
{
	return true;
}

static void
reconfigure(struct vn_port *port)
{
	const struct vn_netdev *netdev = vn_netdevs[port->id];
	const struct rte_ether_addr before = port->mac;
	int ret = 0;

	if (!read_mac(port->spec, &port->mac))
		vn_default_interface_mac(port->mac.addr_bytes, port->name, netdev->options->owner);
	if (netdev->kni && !rte_is_same_ether_addr(&before, &port->mac))
		ret = vn_kni_set_mac(netdev->kni, &port->mac);
	if (ret < 0)
		vn_log("%s: cannot change its MAC until a restart: %s", port->title,
		       strerror(-ret));
}

static int
open_port(struct vn_port *port)
{
	port->limits.rx_queues = port->limits.tx_queues = ANY_NUMBER_OF_QUEUES;
	port->limits.one_rx_queue = true;
	port->mtu = vn_port_policy.mtu ?: RTE_ETHER_MTU;
	port->max_frame = RTE_MIN(port->mtu + VN_FRAME_OVERHEAD, (uint32_t)UINT16_MAX);
	port->room = vn_room_for(port->mtu);
	port->made_by = "--kni";
	return 0;
}

static uint16_t
receive(void *punt, struct rte_mbuf **mbufs, uint16_t wanted)
{
	return vn_punt_collect(punt, mbufs, wanted);
}

/* These are counted where no worker sees it, and so cannot go by vn_drop(). */
static __rte_noinline void
send_watched(const struct vn_queue *txq, struct vn_punt *punt, struct rte_mbuf *mbuf)
{
	rte_pktmbuf_refcnt_update(mbuf, 1);

	const enum vn_punt_verdict verdict = vn_punt_give_one(punt, mbuf);

	if (verdict != VN_PUNT_GIVEN)
		vn_drop_watcher(txq, verdict == VN_PUNT_FULL ? vn_punt_full : vn_punt_limited,
				&mbuf, 1);
	else if (!txq->port->carrier)
		vn_drop_watcher(txq, vn_kni_down, &mbuf, 1);
	rte_pktmbuf_free(mbuf);
}

static uint16_t
send_all(void *context, struct rte_mbuf **mbufs, uint16_t count)
{
	const struct vn_netdev *netdev = context;

	for (uint16_t i = 0; unlikely(vn_drop_watcher) && i < count; i++)
		send_watched(netdev->port->txq, netdev->punt, mbufs[i]);
	if (likely(!vn_drop_watcher))
		vn_punt_give(netdev->punt, mbufs, count);
	return count;
}

static int
start(struct vn_port *port)
{
	const int ret = vn_netdev_open(port);
	struct vn_punt *punt = vn_netdevs[port->id]->punt;

	if (ret < 0)
		return ret;
	port->rxq->burst = receive;
	port->rxq->context = punt;
	port->rxq->waker.fd = vn_punt_fd(punt);
	for (unsigned int i = 0; i < port->tx_queues; i++) {
		port->txq[i].burst = send_all;
		port->txq[i].context = vn_netdevs[port->id];
	}
	return 0;
}

/* The relay says when it has brought the last frame, so the task can sleep until then. */
static uint16_t
drain(struct vn_queue *rxq, struct rte_mbuf **mbufs, uint16_t wanted)
{
	uint16_t count;

	if (rxq->empty_bursts++ == 0)
		vn_punt_drain(rxq->context);
	count = receive(rxq->context, mbufs, wanted);
	if (count == 0 && vn_punt_state(rxq->context) == VN_KNI_ENDED)
		rxq->state = VN_DRAINED;
	return count;
}

static const struct vn_port_type host_type = {
	.traits = {.local = true, .logs_carrier = true},
	.parse = parse,
	.live_arguments = (const char *const[]){"mac", NULL},
	.shares_device = shares_device,
	.reconfigure = reconfigure,
	.open = open_port,
	.start = start,
	.drain = drain,
};

int
vn_host_port_open(const struct vn_netdev_options *options, const struct vn_schema *schema)
{
	struct vn_port_spec *spec = vn_port_spec_implied(
		&host_type, options->names.count ? options->names.name[0] : "vEth0", schema);
	struct vn_port *port;
	int ret;

	if (!spec)
		return vn_no_memory();
	if (vn_port_of_identity(spec->identity)) {
		ret = vn_bad_key(vn_port_of_identity(spec->identity)->spec->section, "",
				 VN_IS_HOST_PORT, spec->name, spec->name);
		vn_port_spec_free(spec);
		return ret;
	}
	ret = vn_port_open(&port, spec, VN_ANY_NUMBER) ?: vn_port_plan(port);
	if (ret < 0)
		return ret;
	port->takes_unfinished = vn_kni_backend_has_offloads(options->backend);
	return vn_netdev_add(port, options, -1);
}
