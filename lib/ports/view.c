/* SPDX-License-Identifier: BSD-3-Clause */
#include "view.h"

#include <dev_driver.h>
#include <ethdev_driver.h>
#include <rte_malloc.h>

#include "port/port.h"

/* By ethdev id. */
static struct vn_view *views[VN_MAX_DEVICES];
static struct disguise {
	struct eth_dev_ops ops;
	struct rte_driver driver;
	struct rte_device device;
} disguises[VN_MAX_DEVICES];

static int
get_info(struct rte_eth_dev *dev, struct rte_eth_dev_info *info)
{
	const struct vn_port_limits *limits = &views[dev->data->port_id]->port->limits;

	info->max_rx_queues = limits->rx_queues;
	info->max_tx_queues = limits->tx_queues;
	info->max_mtu = limits->mtu;
	info->max_mac_addrs = 1;
	return 0;
}

static int
update_link(struct rte_eth_dev *dev, int wait __rte_unused)
{
	const struct vn_port *port = views[dev->data->port_id]->port;
	const bool up = port->carrier;
	const struct rte_eth_link link = {
		.link_speed = up ? port->mbps ?: RTE_ETH_SPEED_NUM_UNKNOWN : RTE_ETH_SPEED_NUM_NONE,
		.link_duplex = RTE_ETH_LINK_FULL_DUPLEX,
		.link_status = up,
	};

	return rte_eth_linkstatus_set(dev, &link);
}

static int
get_stats(struct rte_eth_dev *dev, struct rte_eth_stats *stats)
{
	const struct vn_port *port = views[dev->data->port_id]->port;

	stats->ipackets = vn_port_counter(port, VN_RX_PACKETS);
	stats->ibytes = vn_port_counter(port, VN_RX_BYTES);
	stats->opackets = vn_port_counter(port, VN_TX_PACKETS);
	stats->obytes = vn_port_counter(port, VN_TX_BYTES);
	stats->imissed = vn_port_counter(port, vn_rx_missed);
	stats->ierrors = vn_port_counter(port, vn_rx_errors);
	stats->oerrors = vn_port_counter(port, vn_tx_errors);
	return 0;
}

static void
disguise(struct rte_eth_dev *dev, const char *driver, const struct eth_dev_ops *counters)
{
	struct disguise *own = &disguises[dev->data->port_id];

	*own = (struct disguise){
		.ops = counters ? *counters : (struct eth_dev_ops){.stats_get = get_stats},
		.driver.name = driver,
		.device = {.name = "vecnet_links", .driver = &own->driver},
	};
	own->ops.dev_infos_get = get_info;
	own->ops.link_update = update_link;
	dev->device = &own->device;
	dev->dev_ops = &own->ops;
}

void
vn_view_open(struct vn_view *view, const struct vn_port *port, const char *driver,
	     const struct eth_dev_ops *counters, void *state)
{
	struct rte_ether_addr *mac;
	char name[32];

	*view = (struct vn_view){.port = port};
	if (rte_eth_dev_count_total() == VN_MAX_DEVICES)
		return;
	snprintf(name, sizeof(name), "%s_port%u", driver, port->number);
	mac = rte_malloc("view", sizeof(*mac), 0);
	view->dev = mac ? rte_eth_dev_allocate(name) : NULL;
	if (!view->dev) {
		rte_free(mac);
		return;
	}
	*mac = port->mac;
	disguise(view->dev, driver, counters);
	view->dev->data->dev_private = state;
	view->dev->data->mac_addrs = mac;
	view->dev->data->promiscuous = 1;
	view->dev->data->numa_node = port->node;
	view->dev->data->dev_flags |= RTE_ETH_DEV_INTR_LSC | RTE_ETH_DEV_AUTOFILL_QUEUE_XSTATS;
	views[view->dev->data->port_id] = view;
	rte_eth_dev_probing_finish(view->dev);
}

void
vn_view_start(const struct vn_view *view)
{
	struct rte_eth_dev_data *data = view->dev ? view->dev->data : NULL;

	if (!data)
		return;
	data->nb_rx_queues = view->port->rx_queues;
	data->nb_tx_queues = view->port->tx_queues;
	memset(data->rx_queue_state, RTE_ETH_QUEUE_STATE_STARTED, data->nb_rx_queues);
	memset(data->tx_queue_state, RTE_ETH_QUEUE_STATE_STARTED, data->nb_tx_queues);
	data->mtu = view->port->mtu;
	data->min_rx_buf_size = rte_pktmbuf_data_room_size(view->port->pool);
	data->dev_configured = data->dev_started = 1;
}

void
vn_view_close(struct vn_view *view)
{
	if (!view->dev)
		return;
	views[view->dev->data->port_id] = NULL;
	view->dev->data->dev_private = NULL; /* or DPDK would free it */
	rte_eth_dev_release_port(view->dev);
	view->dev = NULL;
}

bool
vn_view_evict(void)
{
	for (unsigned int id = VN_MAX_DEVICES; id-- > 0;) {
		if (views[id]) {
			vn_view_close(views[id]);
			return true;
		}
	}
	return false;
}
