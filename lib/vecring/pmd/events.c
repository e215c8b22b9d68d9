/* SPDX-License-Identifier: BSD-3-Clause */

/* A started port's link, and its wake-ups. */
#include <rte_alarm.h>
#include <rte_interrupts.h>

#include "offload.h"
#include "util/text.h"
#include "vecring/core/peer_mac.h"

static cpu_set_t control_cpus;

#if RTE_VERSION >= RTE_VERSION_NUM(23, 11, 0, 0)
static uint32_t
note_control_cpus(void *unused __rte_unused)
{
	return sched_getaffinity(0, sizeof(control_cpus), &control_cpus);
}

static void
find_control_cpus(void)
{
	rte_thread_t thread;

	if (rte_thread_create_control(&thread, "vecring", note_control_cpus, NULL) == 0)
		rte_thread_join(thread, NULL);
}
#else
static void *
note_control_cpus(void *unused __rte_unused)
{
	sched_getaffinity(0, sizeof(control_cpus), &control_cpus);
	return NULL;
}

static void
find_control_cpus(void)
{
	pthread_t thread;

	if (rte_ctrl_thread_create(&thread, "vecring", NULL, note_control_cpus, NULL) == 0)
		pthread_join(thread, NULL);
}
#endif

/* A link's thread belongs with the EAL's control threads. Only one of those can tell their CPUs. */
static const cpu_set_t *
link_cpus(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, find_control_cpus);
	return CPU_COUNT(&control_cpus) > 0 ? &control_cpus : NULL;
}

static void
notify_application(void *dev)
{
	rte_eth_dev_callback_process(dev, RTE_ETH_EVENT_INTR_LSC, NULL);
}

/* The application has read its address by now, so one that the master gave later comes too late. */
static void
warn_of_late_mac(struct vecring_port *port)
{
	struct vecring_error line;
	uint8_t mac[RTE_ETHER_ADDR_LEN];

	if (!port->mac_from_master ||
	    vecring_peer_mac_read(&port->config, mac) != VECRING_GIVEN_PEER_MAC ||
	    memcmp(mac, port->dev->data->mac_addrs, sizeof(mac)) == 0)
		return;
	port->mac_from_master = false;
	snprintf(line.text, sizeof(line.text),
		 "the master expects this end to use " VN_MAC_FORMAT ", and the port has "
		 "another address: restart this program, or give it that mac=",
		 VN_MAC_BYTES(mac));
	vecring_log(&port->owner, VECRING_LOG_WARNING, line.text);
}

static void
link_changed(struct vecring_link_owner *owner, bool up)
{
	struct vecring_port *port = container_of(owner, struct vecring_port, owner);
	const uint32_t speed = port->config.speed ?: RTE_ETH_SPEED_NUM_UNKNOWN;
	const struct rte_eth_link link = {
		.link_speed = up ? speed : RTE_ETH_SPEED_NUM_NONE,
		.link_duplex = RTE_ETH_LINK_FULL_DUPLEX,
		.link_status = up,
	};

	if (up)
		warn_of_late_mac(port);
	rte_eth_linkstatus_set(port->dev, &link);
	/* Deferred, since the callback may stop the port, which waits for the link's thread. */
	if (port->dev->data->dev_conf.intr_conf.lsc)
		rte_eal_alarm_set(1, notify_application, port->dev);
}

int
vecring_link_up(struct rte_eth_dev *dev)
{
	struct vecring_port *port = vecring_port(dev);
	struct vecring_error error;
	int ret;

	if (!port->started)
		return -EINVAL;
	if (port->link)
		return 0;
	ret = vecring_link_open(&port->link, &port->owner, &error);
	if (ret < 0)
		vecring_log(&port->owner, VECRING_LOG_WARNING, error.text);
	return ret;
}

int
vecring_link_down(struct rte_eth_dev *dev)
{
	struct vecring_port *port = vecring_port(dev);

	if (port->link)
		vecring_link_close(port->link);
	port->link = NULL;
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
	owner->features = vecring_rx_features(port);
	owner->cpus = link_cpus();
	owner->sleeps = dev->data->dev_conf.intr_conf.rxq;
	owner->changed = link_changed;
	owner->log = vecring_log;
	port->started = true;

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
	port->started = false;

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
