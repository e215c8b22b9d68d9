/* SPDX-License-Identifier: BSD-3-Clause */

/* A started port's link, which runs on the EAL's interrupt thread, and its wake-ups. */
#include <rte_alarm.h>
#include <rte_interrupts.h>

#include "offload.h"

static void
notify_application(void *dev)
{
	rte_eth_dev_callback_process(dev, RTE_ETH_EVENT_INTR_LSC, NULL);
}

static void
link_changed(struct vecring_link_owner *owner, bool up)
{
	struct rte_eth_dev *dev = container_of(owner, struct vecring_port, owner)->dev;
	const struct rte_eth_link link = {
		.link_speed = up ? RTE_ETH_SPEED_NUM_UNKNOWN : RTE_ETH_SPEED_NUM_NONE,
		.link_duplex = RTE_ETH_LINK_FULL_DUPLEX,
		.link_status = up,
	};

	rte_eth_linkstatus_set(dev, &link);
	/*
	 * Deferred, since the application may stop the port, and so
	 * free the link, in its callback.
	 */
	if (dev->data->dev_conf.intr_conf.lsc)
		rte_eal_alarm_set(1, notify_application, dev);
}

static void
link_log(struct vecring_link_owner *owner, enum vecring_log_level level, const char *text)
{
	const struct vecring_config *config = owner->config;

	rte_log(level == VECRING_LOG_WARNING ? RTE_LOG_WARNING : RTE_LOG_INFO, vecring_logtype,
		"vecring:%s/%s: %s\n", config->domain, config->link, text);
}

static void
process_link(void *link)
{
	vecring_link_process(link);
}

int
vecring_link_up(struct rte_eth_dev *dev)
{
	struct vecring_port *port = vecring_port(dev);
	struct vecring_error error;
	int ret;

	if (!port->link_events)
		return -EINVAL; /* not started */
	if (port->link)
		return 0;
	ret = vecring_link_open(&port->link, &port->owner, &error);
	if (ret < 0) {
		link_log(&port->owner, VECRING_LOG_WARNING, error.text);
		return ret;
	}
	rte_intr_fd_set(port->link_events, vecring_link_fd(port->link));
	ret = rte_intr_callback_register(port->link_events, process_link, port->link);
	if (ret < 0)
		vecring_link_down(dev);
	return ret;
}

int
vecring_link_down(struct rte_eth_dev *dev)
{
	struct vecring_port *port = vecring_port(dev);

	if (port->link) {
		rte_intr_callback_unregister_sync(port->link_events, process_link, port->link);
		vecring_link_close(port->link);
		port->link = NULL;
	}
	return 0;
}

/* Each queue's descriptor is an epoll set that the EAL must not read: hence a counter size of 0. */
static int
offer_rx_interrupts(struct rte_eth_dev *dev)
{
	struct vecring_port *port = vecring_port(dev);
	struct rte_intr_handle *handle = rte_intr_instance_alloc(RTE_INTR_INSTANCE_F_PRIVATE);
	int count = dev->data->nb_rx_queues;

	dev->intr_handle = handle;
	if (!handle || rte_intr_vec_list_alloc(handle, NULL, count) < 0)
		return -ENOMEM;
	rte_intr_type_set(handle, RTE_INTR_HANDLE_VDEV);
	rte_intr_fd_set(handle, -1);
	rte_intr_efd_counter_size_set(handle, 0);
	rte_intr_nb_efd_set(handle, count);
	rte_intr_max_intr_set(handle, count + 1);
	for (int i = 0; i < count; i++) {
		rte_intr_vec_list_index_set(handle, i, RTE_INTR_VEC_RXTX_OFFSET + i);
		rte_intr_efds_index_set(handle, i, port->rxq[i].queue.poll_fd);
	}
	return 0;
}

static int
add_queue(struct vecring_queue *queues[], unsigned int *count, struct vecring_queue *queue,
	  bool sleeps)
{
	int ret = vecring_queue_init(queue, sleeps);

	if (ret == 0)
		queues[(*count)++] = queue;
	return ret;
}

int
vecring_events_start(struct rte_eth_dev *dev)
{
	struct vecring_port *port = vecring_port(dev);
	struct vecring_link_owner *owner = &port->owner;
	int ret = 0;

	owner->config = &port->config;
	owner->features = vecring_rx_features(&dev->data->dev_conf) |
			  (port->accepts_origins ? VECRING_FEATURE_ORIGIN : 0);
	owner->sleeps = dev->data->dev_conf.intr_conf.rxq;
	owner->changed = link_changed;
	owner->log = link_log;

	port->link_events = rte_intr_instance_alloc(RTE_INTR_INSTANCE_F_PRIVATE);
	if (!port->link_events)
		return -ENOMEM;
	rte_intr_type_set(port->link_events, RTE_INTR_HANDLE_EXT);

	for (unsigned int i = 0; ret == 0 && i < dev->data->nb_rx_queues; i++)
		ret = add_queue(owner->rx, &owner->rx_count, &port->rxq[i].queue, owner->sleeps);
	for (unsigned int i = 0; ret == 0 && i < dev->data->nb_tx_queues; i++)
		ret = add_queue(owner->tx, &owner->tx_count, &port->txq[i].queue, owner->sleeps);
	if (ret == 0 && owner->sleeps && owner->rx_count > 0)
		ret = offer_rx_interrupts(dev);
	if (ret == 0)
		ret = vecring_link_up(dev);
	if (ret < 0)
		vecring_events_stop(dev);
	return ret;
}

void
vecring_events_stop(struct rte_eth_dev *dev)
{
	struct vecring_port *port = vecring_port(dev);
	struct vecring_link_owner *owner = &port->owner;

	vecring_link_down(dev);
	rte_eal_alarm_cancel(notify_application, dev);
	rte_intr_instance_free(port->link_events);
	port->link_events = NULL;

	if (dev->intr_handle) {
		rte_intr_free_epoll_fd(dev->intr_handle);
		rte_intr_vec_list_free(dev->intr_handle);
		rte_intr_instance_free(dev->intr_handle);
		dev->intr_handle = NULL;
	}
	while (owner->rx_count > 0)
		vecring_queue_fini(owner->rx[--owner->rx_count]);
	while (owner->tx_count > 0)
		vecring_queue_fini(owner->tx[--owner->tx_count]);
}

int
vecring_rx_intr_enable(struct rte_eth_dev *dev, uint16_t queue_id)
{
	struct vecring_link_owner *owner = &vecring_port(dev)->owner;

	if (!owner->sleeps || queue_id >= owner->rx_count)
		return -EINVAL;
	vecring_queue_arm_rx(owner->rx[queue_id]);
	return 0;
}

/* A request is good for one wake-up, so at worst one more arrives. */
int
vecring_rx_intr_disable(struct rte_eth_dev *dev __rte_unused, uint16_t queue_id __rte_unused)
{
	return 0;
}
