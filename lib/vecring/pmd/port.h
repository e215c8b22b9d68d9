/* SPDX-License-Identifier: BSD-3-Clause */

/* The state of a net_vecring port, shared by the files of the driver and by a switch's links. */
#ifndef VECRING_PORT_H
#define VECRING_PORT_H

#include <ethdev_driver.h>
#include <rte_vect.h>
#include <rte_version.h>

#include "packet/frame.h"
#include "rte_pmd_vecring.h"
#include "vecring/core/link.h"
#include "vecring/core/reader.h"
#include "vecring/core/tuner.h"
#include "vecring/core/writer.h"

#define VECRING_FRAME_OVERHEAD (RTE_ETHER_HDR_LEN + 2 * RTE_VLAN_HLEN)
#define VECRING_MAX_MACS 16
#define VECRING_MAX_MULTICAST 128
#define VECRING_PTYPE_LAYERS (RTE_PTYPE_L2_MASK | RTE_PTYPE_L3_MASK | RTE_PTYPE_L4_MASK)

/* An origin is a descriptor's flags above its port. */
#define VECRING_ORIGIN_SHIFT 16
static_assert(RTE_PMD_VECRING_ORIGIN_RX == VECRING_DESC_ORIGIN_RX << VECRING_ORIGIN_SHIFT &&
		      RTE_PMD_VECRING_ORIGIN_TX == VECRING_DESC_ORIGIN_TX << VECRING_ORIGIN_SHIFT,
	      "origins");

static inline uint32_t
vecring_origin(struct vecring_desc desc)
{
	const uint32_t direction = desc.flags & VECRING_DESC_ORIGIN;

	return direction ? direction << VECRING_ORIGIN_SHIFT | desc.origin_port : 0;
}

static inline void
vecring_set_origin(struct rte_mbuf *mbuf, uint32_t origin)
{
	mbuf->ol_flags |= RTE_MBUF_F_RX_FDIR_ID;
	mbuf->hash.fdir.hi = origin;
}

extern int vecring_logtype;

#define VECRING_LOG(level, name, format, ...)                                                      \
	rte_log(RTE_LOG_##level, vecring_logtype, "%s: " format "\n", name, ##__VA_ARGS__)

enum vecring_queue_counter {
	VECRING_PACKETS,
	VECRING_BYTES,
	VECRING_OVERSIZE,
	VECRING_MALFORMED,
	VECRING_FILTERED,  /* receive only */
	VECRING_NO_MBUF,   /* receive only; the frames wait, so these are not drops */
	VECRING_STREAMED,  /* transmit only; frames written with non-temporal stores */
	VECRING_OFFLOADED, /* transmit only; frames left for the peer to finish */
	VECRING_QUEUE_COUNTERS,
};

/* One thread adds and any may read. A reset moves "base", so that it never races with the adder. */
struct vecring_counters {
	_Atomic uint64_t value[VECRING_QUEUE_COUNTERS];
	uint64_t base[VECRING_QUEUE_COUNTERS];
};

static inline void
vecring_count(struct vecring_counters *counters, enum vecring_queue_counter which, uint64_t amount)
{
	vn_count(&counters->value[which], amount);
}

struct vecring_rxq {
	alignas(128) struct vecring_queue queue;
	struct vecring_port *port;
	struct rte_mempool *pool;
	uint64_t rearm; /* rte_mbuf.rearm_data of a fresh mbuf */
	uint32_t room;  /* bytes of a frame that one mbuf takes */
	_Atomic uint32_t max_len;
	bool node_checked;
	struct vecring_counters counters;
	struct vecring_reader reader; /* while frames are held in place */
};

struct vecring_txq {
	alignas(128) struct vecring_queue queue;
	struct vecring_port *port;
	struct vecring_tuner tuner;
	bool node_checked;
	struct vecring_counters counters;
};

/* Count a burst, and end it. */
static VECRING_INLINE void
vecring_publish(struct vecring_txq *txq, struct vecring_writer *writer, uint64_t bytes)
{
	vecring_count(&txq->counters, VECRING_PACKETS, writer->frames);
	vecring_count(&txq->counters, VECRING_BYTES, bytes);
	if (writer->stream)
		vecring_count(&txq->counters, VECRING_STREAMED, writer->frames);
	vecring_write_end(writer);
}

typedef uint16_t vecring_mirror_fn(struct vecring_txq *txq, struct rte_mbuf *const *mbufs,
				   uint16_t count, uint32_t origin);

struct vecring_port {
	struct vecring_rxq *rxq;
	struct vecring_txq *txq;
	unsigned int queue_count; /* that there is room for, each way */

	_Atomic bool promiscuous;
	_Atomic bool all_multicast;
	/* Addresses as integers, so that the data path never sees half of one. 0 is a free slot. */
	_Atomic uint64_t unicast[VECRING_MAX_MACS];
	_Atomic uint64_t multicast[VECRING_MAX_MULTICAST];
	_Atomic uint32_t multicast_count;
	_Atomic bool sets_ptypes;

	struct rte_eth_dev *dev; /* NULL for a switch's link */
	vecring_mirror_fn *mirror;
	uint64_t accepted_features; /* that the application has asked for by name */
	bool mac_from_master;       /* the port has no mac=, and is a client */
	_Atomic bool node_warned;
	pthread_mutex_t label_lock; /* zeros are an unlocked one */
	char label[80];             /* as it starts a line of the log */
	struct vecring_config config;
	struct vecring_link_owner owner;
	uint64_t link_counter_base[VECRING_LINK_COUNTERS];
	bool started;
	struct vecring_link *link; /* NULL unless the port is started and set up */
};

static inline struct vecring_port *
vecring_port(const struct rte_eth_dev *dev)
{
	return dev->data->dev_private;
}

extern const struct eth_dev_ops vecring_ops;

/* NULL for none. */
void vecring_port_set_label(struct vecring_port *port, const char *label);

/* rx.c, tx.c and in_place.c, once for each instruction set. */
uint16_t vecring_rx_sse(void *queue, struct rte_mbuf **mbufs, uint16_t wanted);
uint16_t vecring_rx_avx2(void *queue, struct rte_mbuf **mbufs, uint16_t wanted);
uint16_t vecring_rx_avx512(void *queue, struct rte_mbuf **mbufs, uint16_t wanted);
uint16_t vecring_tx_sse(void *queue, struct rte_mbuf **mbufs, uint16_t count);
uint16_t vecring_tx_avx2(void *queue, struct rte_mbuf **mbufs, uint16_t count);
uint16_t vecring_tx_avx512(void *queue, struct rte_mbuf **mbufs, uint16_t count);
vecring_mirror_fn vecring_mirror_sse, vecring_mirror_avx2, vecring_mirror_avx512;
extern const struct vn_frame_ops vecring_in_place_sse, vecring_in_place_avx2,
	vecring_in_place_avx512;

/* port.c */
extern const struct vecring_bursts {
	eth_rx_burst_t rx;
	eth_tx_burst_t tx;
	vecring_mirror_fn *mirror;
	const struct vn_frame_ops *in_place;
} vecring_bursts[VECRING_ISA_COUNT];

void vecring_log(struct vecring_link_owner *owner, enum vecring_log_level level, const char *text);
void vecring_port_status(const struct vecring_port *port, struct rte_pmd_vecring_status *status);
__attribute__((cold)) void vecring_warn_if_remote(struct vecring_port *port);

/* Only a queue's first frames tell which lcore it has. */
static inline void
vecring_check_node(struct vecring_port *port, bool *checked)
{
	if (unlikely(!*checked)) {
		*checked = true;
		vecring_warn_if_remote(port);
	}
}

/* events.c */
int vecring_events_start(struct rte_eth_dev *dev);
void vecring_events_stop(struct rte_eth_dev *dev);
int vecring_link_up(struct rte_eth_dev *dev);
int vecring_link_down(struct rte_eth_dev *dev);
int vecring_rx_intr_enable(struct rte_eth_dev *dev, uint16_t queue_id);
int vecring_rx_intr_disable(struct rte_eth_dev *dev, uint16_t queue_id);

/* filter.c */
uint16_t vecring_filter(struct vecring_rxq *rxq, struct rte_mbuf **mbufs, uint16_t count,
			uint64_t *bytes);
int vecring_promiscuous_enable(struct rte_eth_dev *dev);
int vecring_promiscuous_disable(struct rte_eth_dev *dev);
int vecring_allmulticast_enable(struct rte_eth_dev *dev);
int vecring_allmulticast_disable(struct rte_eth_dev *dev);
int vecring_mac_set(struct rte_eth_dev *dev, struct rte_ether_addr *address);
int vecring_mac_add(struct rte_eth_dev *dev, struct rte_ether_addr *address, uint32_t index,
		    uint32_t pool);
void vecring_mac_remove(struct rte_eth_dev *dev, uint32_t index);
int vecring_multicast_set(struct rte_eth_dev *dev, struct rte_ether_addr *addresses,
			  uint32_t count);

/* ptype.c */
void vecring_set_ptypes(struct rte_mbuf *const *mbufs, unsigned int count);
int vecring_ptypes_choose(struct rte_eth_dev *dev, uint32_t mask);
#if RTE_VERSION >= RTE_VERSION_NUM(24, 3, 0, 0)
const uint32_t *vecring_ptypes_list(struct rte_eth_dev *dev, size_t *count);
#else
const uint32_t *vecring_ptypes_list(struct rte_eth_dev *dev);
#endif

/* stats.c */
enum vecring_source {
	VECRING_RX_QUEUES,
	VECRING_TX_QUEUES,
	VECRING_LINK,
};

/* Since the last reset. The counter is a queue's or the link's, as the source is. */
uint64_t vecring_total(const struct vecring_port *port, enum vecring_source source,
		       unsigned int counter);

#if RTE_VERSION >= RTE_VERSION_NUM(25, 11, 0, 0)
int vecring_stats_get(struct rte_eth_dev *dev, struct rte_eth_stats *stats,
		      struct eth_queue_stats *queues);
#else
int vecring_stats_get(struct rte_eth_dev *dev, struct rte_eth_stats *stats);
#endif
int vecring_stats_reset(struct rte_eth_dev *dev);
int vecring_xstats_get(struct rte_eth_dev *dev, struct rte_eth_xstat *values, unsigned int size);
int vecring_xstats_names(struct rte_eth_dev *dev, struct rte_eth_xstat_name *names,
			 unsigned int size);

#endif
