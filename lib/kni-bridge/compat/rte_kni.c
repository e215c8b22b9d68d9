/* SPDX-License-Identifier: BSD-3-Clause */
#include "rte_kni.h"

#include <poll.h>
#include <pthread.h>
#include <sys/queue.h>

#include <rte_cycles.h>
#include <rte_ethdev.h>

#include "kni-bridge/kni.h"
#include "util/default_mac.h"

#define NO_PORT UINT16_MAX

RTE_LOG_REGISTER(vn_compat_logtype, kni - compat, INFO);

#define LOG_ERROR(format, ...)                                                                     \
	rte_log(RTE_LOG_ERR, vn_compat_logtype, "KNI: " format "\n", ##__VA_ARGS__)

struct rte_kni {
	LIST_ENTRY(rte_kni) entry;
	struct vn_kni *interface;
	struct rte_kni_conf conf;
	_Atomic uint64_t next_look; /* on the TSC, as is next_sync */

	/* Over what follows. A callback may set the carrier, and so take it again. */
	pthread_mutex_t lock;
	struct rte_kni_ops ops;
	uint64_t next_sync;
	bool carrier;
};

static pthread_mutex_t list_lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, rte_kni) interfaces;
static _Atomic bool initialised;

static int
set_up(void *context, bool up)
{
	const struct rte_kni_ops *ops = &((struct rte_kni *)context)->ops;

	return ops->config_network_if ? ops->config_network_if(ops->port_id, up) : 0;
}

static int
set_mtu(void *context, uint32_t mtu)
{
	const struct rte_kni *kni = context;

	if (mtu < kni->conf.min_mtu || (kni->conf.max_mtu && mtu > kni->conf.max_mtu))
		return -ERANGE;
	return kni->ops.change_mtu ? kni->ops.change_mtu(kni->ops.port_id, mtu) : 0;
}

static int
set_mac(void *context, const struct rte_ether_addr *mac)
{
	const struct rte_kni_ops *ops = &((struct rte_kni *)context)->ops;
	struct rte_ether_addr copy = *mac;

	if (ops->config_mac_address)
		return ops->config_mac_address(ops->port_id, copy.addr_bytes);
	return ops->port_id == NO_PORT ? 0 : rte_eth_dev_default_mac_addr_set(ops->port_id, &copy);
}

static int
set_promiscuous(void *context, bool on)
{
	const struct rte_kni_ops *ops = &((struct rte_kni *)context)->ops;

	if (ops->config_promiscusity)
		return ops->config_promiscusity(ops->port_id, on);
	if (ops->port_id == NO_PORT)
		return 0;
	return (on ? rte_eth_promiscuous_enable : rte_eth_promiscuous_disable)(ops->port_id);
}

static int
set_all_multicast(void *context, bool on)
{
	const struct rte_kni_ops *ops = &((struct rte_kni *)context)->ops;

	if (ops->config_allmulticast)
		return ops->config_allmulticast(ops->port_id, on);
	if (ops->port_id == NO_PORT)
		return 0;
	return (on ? rte_eth_allmulticast_enable : rte_eth_allmulticast_disable)(ops->port_id);
}

int
rte_kni_init(unsigned int max_kni_ifaces __rte_unused)
{
	initialised = true;
	return 0;
}

void
rte_kni_close(void)
{
	initialised = false;
}

static int
open_interface(struct rte_kni *kni, struct rte_mempool *pool)
{
	struct vn_kni_config config = {
		.name = kni->conf.name,
		.queues = 1,
		.mtu = kni->conf.mtu ? kni->conf.mtu : RTE_ETHER_MTU,
		.pool = pool,
		.handlers = {set_up, set_mtu, set_mac, set_promiscuous, set_all_multicast, NULL,
			     NULL},
		.context = kni,
	};
	struct vn_kni_error error;
	int ret;

	memcpy(&config.mac, kni->conf.mac_addr, sizeof(config.mac));
	if (!rte_is_valid_assigned_ether_addr(&config.mac))
		vn_default_interface_mac(config.mac.addr_bytes, kni->conf.name, NULL);
	ret = vn_kni_open(&kni->interface, &config, &error);
	if (ret < 0)
		LOG_ERROR("'%s': %s", kni->conf.name, error.text);
	return ret;
}

struct rte_kni *
rte_kni_alloc(struct rte_mempool *pktmbuf_pool, const struct rte_kni_conf *conf,
	      struct rte_kni_ops *ops)
{
	const char *carrier = getenv("VECNET_KNI_CARRIER");
	struct rte_kni *kni;

	if (!initialised || !pktmbuf_pool || !conf || rte_kni_get(conf->name)) {
		LOG_ERROR("rte_kni_alloc() needs rte_kni_init() first, a pool, and a new name");
		return NULL;
	}
	kni = malloc(sizeof(*kni));
	if (!kni)
		return NULL;
	*kni = (struct rte_kni){.conf = *conf,
				.lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP,
				.ops = ops ? *ops : (struct rte_kni_ops){.port_id = NO_PORT}};
	kni->conf.name[RTE_KNI_NAMESIZE - 1] = '\0';
	if (open_interface(kni, pktmbuf_pool) < 0) {
		free(kni);
		return NULL;
	}
	if (carrier && strcasecmp(carrier, "on") == 0)
		rte_kni_update_link(kni, 1);
	pthread_mutex_lock(&list_lock);
	LIST_INSERT_HEAD(&interfaces, kni, entry);
	pthread_mutex_unlock(&list_lock);
	return kni;
}

int
rte_kni_release(struct rte_kni *kni)
{
	struct rte_kni *known;

	/* A second release is an error, and must not touch freed memory. */
	pthread_mutex_lock(&list_lock);
	for (known = LIST_FIRST(&interfaces); known && known != kni;)
		known = LIST_NEXT(known, entry);
	if (known)
		LIST_REMOVE(known, entry);
	pthread_mutex_unlock(&list_lock);
	if (!known)
		return -1;
	vn_kni_close(kni->interface);
	free(kni);
	return 0;
}

struct rte_kni *
rte_kni_get(const char *name)
{
	struct rte_kni *kni;

	if (!name)
		return NULL;
	pthread_mutex_lock(&list_lock);
	for (kni = LIST_FIRST(&interfaces);
	     kni && strncmp(kni->conf.name, name, RTE_KNI_NAMESIZE) != 0;)
		kni = LIST_NEXT(kni, entry);
	pthread_mutex_unlock(&list_lock);
	return kni;
}

const char *
rte_kni_get_name(const struct rte_kni *kni)
{
	return kni->conf.name;
}

unsigned int
rte_kni_rx_burst(struct rte_kni *kni, struct rte_mbuf **mbufs, unsigned int num)
{
	return vn_kni_receive(kni->interface, 0, mbufs, num);
}

unsigned int
rte_kni_tx_burst(struct rte_kni *kni, struct rte_mbuf **mbufs, unsigned int num)
{
	vn_kni_send(kni->interface, 0, mbufs, num);
	return num;
}

int
rte_kni_handle_request(struct rte_kni *kni)
{
	const uint64_t now = rte_rdtsc(), millisecond = rte_get_tsc_hz() / MS_PER_S;

	if (!kni)
		return -1;
	if (now < kni->next_look)
		return 0;
	kni->next_look = now + millisecond;

	struct pollfd events = {.fd = vn_kni_event_fd(kni->interface), .events = POLLIN};

	pthread_mutex_lock(&kni->lock);
	if (now >= kni->next_sync || poll(&events, 1, 0) > 0) {
		kni->next_sync = now + VN_KNI_SYNC_MS * millisecond;
		vn_kni_sync(kni->interface);
	}
	pthread_mutex_unlock(&kni->lock);
	return 0;
}

int
rte_kni_register_handlers(struct rte_kni *kni, struct rte_kni_ops *ops)
{
	bool taken;

	if (!kni || !ops)
		return -1;
	pthread_mutex_lock(&kni->lock);
	taken = kni->ops.change_mtu || kni->ops.config_network_if || kni->ops.config_mac_address ||
		kni->ops.config_promiscusity || kni->ops.config_allmulticast;
	if (taken)
		LOG_ERROR("%s has callbacks already: unregister them first", kni->conf.name);
	else
		kni->ops = *ops;
	pthread_mutex_unlock(&kni->lock);
	return taken ? -1 : 0;
}

int
rte_kni_unregister_handlers(struct rte_kni *kni)
{
	if (!kni)
		return -1;
	pthread_mutex_lock(&kni->lock);
	kni->ops = (struct rte_kni_ops){.port_id = NO_PORT};
	pthread_mutex_unlock(&kni->lock);
	return 0;
}

int
rte_kni_update_link(struct rte_kni *kni, unsigned int linkup)
{
	int before;

	if (!kni)
		return -1;
	pthread_mutex_lock(&kni->lock);
	before = kni->carrier;
	if (vn_kni_set_link(kni->interface, linkup != 0, 0) == 0)
		kni->carrier = linkup != 0;
	else
		before = -1;
	pthread_mutex_unlock(&kni->lock);
	return before;
}
