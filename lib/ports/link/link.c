/* SPDX-License-Identifier: BSD-3-Clause */

/* A link of a switch: the ring core and the driver's bursts, with no ethdev between. */
#include "link.h"

#include "packet/mbuf.h"
#include "ports/types.h"
#include "ports/view.h"
#include "sched/control.h"
#include "vecring/core/peer_mac.h"
#include "vecring/pmd/port.h"

/* Each has a ring and descriptors, so more workers than this share them unless --queues asks. */
#define WORKER_QUEUES 4

struct link {
	struct vecring_port state;
	struct vn_port *port;
	struct vn_view view;
};

static struct vecring_port *
state_of(const struct vn_port *port)
{
	return &((struct link *)port->device)->state;
}

static int
open_port(struct vn_port *port)
{
	static const struct eth_dev_ops counters = {
		.stats_get = vecring_stats_get,
		.xstats_get = vecring_xstats_get,
		.xstats_get_names = vecring_xstats_names,
	};
	struct vecring_config *config;
	struct link *link;

	if (!vn_port_policy.switching) {
		port->type = &vn_link_ethdev_type;
		return port->type->open(port);
	}
	link = port->device = calloc(1, sizeof(*link));
	if (!link)
		return vn_no_memory();
	link->port = port;
	link->state.promiscuous = true;
	config = &link->state.config;
	vecring_config_parse(config, port->spec->arguments, &(struct vecring_error){0});
	if (config->isa == VECRING_ISA_AUTO)
		config->isa = vecring_isa_best(rte_vect_get_max_simd_bitwidth());
	vecring_choose_mac(config, port->mac.addr_bytes);
	port->node = config->node;
	port->limits = (struct vn_port_limits){
		.rx_queues = VECRING_MAX_QUEUES,
		.tx_queues = VECRING_MAX_QUEUES,
		.worker_queues = RTE_MIN(WORKER_QUEUES, VECRING_MAX_TOTAL_LINES / config->lines),
		.mtu = VECRING_MAX_FRAME - RTE_ETHER_HDR_LEN,
		.rx_offloads = RTE_ETH_RX_OFFLOAD_SCATTER,
		.tx_offloads = RTE_ETH_TX_OFFLOAD_MULTI_SEGS,
		.has_speed = config->speed != 0,
	};
	vn_view_open(&link->view, port, "net_vecring", &counters, &link->state);
	return 0;
}

static void
close_port(struct vn_port *port)
{
	struct link *link = port->device;

	if (!link)
		return;
	vn_view_close(&link->view);
	free(link->state.rxq);
	free(link->state.txq);
	free(link);
}

static void
set_carrier(struct vecring_link_owner *owner, bool up)
{
	struct vn_port *port = container_of(owner, struct link, state.owner)->port;

	port->mbps = up ? owner->config->speed : 0;
	port->carrier = up;
}

static void
arm(struct vn_waker *waker)
{
	vecring_queue_arm_rx(&((struct vecring_rxq *)vn_waker_queue(waker)->context)->queue);
}

static int
add_rx_queue(struct vn_port *port, struct vecring_port *state)
{
	static const struct vn_waker_ops waker = {.arm = arm, .allows_parking = true};
	const bool chains = port->rx_offloads & RTE_ETH_RX_OFFLOAD_SCATTER;
	const uint32_t room = rte_pktmbuf_data_room_size(port->pool) - RTE_PKTMBUF_HEADROOM;
	struct vecring_link_owner *owner = &state->owner;
	struct vecring_rxq *own = &state->rxq[owner->rx_count];
	struct vn_queue *rxq = &port->rxq[owner->rx_count];

	if (vecring_queue_init(&own->queue, owner->sleeps) < 0)
		return vn_fail(VN_FULL, port->spec->section, "",
			       "%s: out of file descriptors: raise ulimit -n, or the service's "
			       "LimitNOFILE=",
			       port->name);
	owner->rx[owner->rx_count++] = &own->queue;
	own->port = state;
	own->pool = port->pool;
	own->rearm = vn_mbuf_rearm(port->id);
	own->room = room;
	own->max_len = chains ? port->max_frame : RTE_MIN(port->max_frame, room);
	rxq->burst = vecring_bursts[state->config.isa].rx;
	rxq->frame_ops = vecring_bursts[state->config.isa].in_place;
	rxq->context = rxq->frame_context = own;
	rxq->waker.ops = &waker;
	rxq->waker.fd = own->queue.poll_fd;
	return 0;
}

/* A switch tries a full output again by the clock, so these need no descriptors. */
static void
add_tx_queue(struct vn_port *port, struct vecring_port *state)
{
	struct vecring_link_owner *owner = &state->owner;
	struct vecring_txq *own = &state->txq[owner->tx_count];
	struct vn_queue *txq = &port->txq[owner->tx_count];

	vecring_queue_init(&own->queue, false);
	owner->tx[owner->tx_count++] = &own->queue;
	own->port = state;
	own->tuner = vecring_tuner_make(state->config.store);
	txq->burst = vecring_bursts[state->config.isa].tx;
	txq->frame_ops = vecring_bursts[state->config.isa].in_place;
	txq->context = txq->frame_context = own;
}

static void *
allocate_queues(unsigned int count, size_t size, size_t alignment)
{
	void *queues = aligned_alloc(alignment, count * size);

	return queues ? memset(queues, 0, count * size) : NULL;
}

static int
add_queues(struct vn_port *port, struct vecring_port *state)
{
	int ret = 0;

	state->rxq =
		allocate_queues(port->queues, sizeof(*state->rxq), alignof(struct vecring_rxq));
	state->txq =
		allocate_queues(port->queues, sizeof(*state->txq), alignof(struct vecring_txq));
	if (!state->rxq || !state->txq)
		return vn_no_memory();
	state->queue_count = port->queues;
	for (unsigned int i = 0; ret == 0 && i < port->queues; i++) {
		add_tx_queue(port, state);
		ret = add_rx_queue(port, state);
	}
	return ret;
}

static enum vn_error_code
code_of(int error)
{
	if (error == -EMFILE || error == -EAGAIN)
		return VN_FULL;
	return error == -EINVAL ? VN_INVALID : VN_FAILED;
}

static void
reconfigure(struct vn_port *port)
{
	struct vecring_port *state = state_of(port);
	struct vecring_config wanted;

	vecring_port_set_label(state, port->spec->label);
	vecring_config_parse(&wanted, port->spec->arguments, &(struct vecring_error){0});
	if (wanted.master && !wanted.has_peer_mac && !rte_is_zero_ether_addr(&port->peer_mac)) {
		memcpy(wanted.peer_mac, &port->peer_mac, sizeof(wanted.peer_mac));
		wanted.has_peer_mac = true;
	}
	vecring_config_copy_terms(&state->config, &wanted);
	if (state->link && vecring_link_set_terms(state->link, &wanted) < 0)
		vn_log("%s: cannot write the file for peer-mac=: %m", port->title);
}

static int
start(struct vn_port *port)
{
	struct link *link = port->device;
	struct vecring_port *state = &link->state;
	struct vecring_error error;
	int ret;

	reconfigure(port);
	state->owner = (struct vecring_link_owner){.config = &state->config,
						   .drain_time = VN_LINK_DRAIN_MS * VN_MS,
						   .sleeps = !vn_port_policy.busy_poll,
						   .cpus = &vn_control_cpus,
						   .changed = set_carrier,
						   .log = vecring_log};
	ret = add_queues(port, state);
	if (ret < 0)
		return ret;
	ret = port->disabled ? 0 : vecring_link_open(&state->link, &state->owner, &error);
	if (ret < 0)
		return vn_fail(code_of(ret), port->spec->section, "", "%s: %s", port->name,
			       error.text);
	vn_view_start(&link->view);
	return 0;
}

/* The queues stay, and have no rings meanwhile. */
static int
set_up(struct vn_port *port, bool up)
{
	struct vecring_port *state = state_of(port);

	if (up)
		return vecring_link_open(&state->link, &state->owner, &(struct vecring_error){0});
	if (state->link)
		vecring_link_close(state->link);
	state->link = NULL;
	return 0;
}

static void
stop(struct vn_port *port)
{
	struct vecring_port *state = state_of(port);

	set_up(port, false);
	while (state->owner.rx_count > 0)
		vecring_queue_fini(state->owner.rx[--state->owner.rx_count]);
}

static uint64_t
read_counter(const struct vn_port *port, vn_counter_t counter)
{
	const struct vecring_port *state = state_of(port);

	if (counter == vn_rx_oversize)
		return vecring_total(state, VECRING_RX_QUEUES, VECRING_OVERSIZE);
	if (counter == vn_rx_errors)
		return vecring_total(state, VECRING_RX_QUEUES, VECRING_MALFORMED);
	if (counter == vn_rx_abandoned)
		return vecring_total(state, VECRING_LINK, VECRING_RX_ABANDONED);
	if (counter == vn_tx_unread)
		return vecring_total(state, VECRING_LINK, VECRING_TX_UNREAD);
	if (counter == vn_tx_errors)
		return vecring_total(state, VECRING_TX_QUEUES, VECRING_OVERSIZE) +
		       vecring_total(state, VECRING_TX_QUEUES, VECRING_MALFORMED);
	return 0;
}

static uint32_t
backlog(void *context)
{
	return vecring_queue_backlog(&((struct vecring_rxq *)context)->queue);
}

static uint16_t
drain(struct vn_queue *rxq, struct rte_mbuf **mbufs, uint16_t wanted)
{
	return vn_queue_drain_exactly(rxq, mbufs, wanted, backlog);
}

static void
describe(const struct vn_port *port, struct json_t *object)
{
	struct rte_pmd_vecring_status status;

	vecring_port_status(state_of(port), &status);
	vn_link_describe(&status, object);
}

const struct vn_port_type vn_link_type = {
	.traits = VN_LINK_TRAITS,
	.speed_advice = VN_LINK_SPEED_ADVICE,
	.claims = vn_link_claims,
	.parse = vn_link_parse,
	.validate = vn_link_validate,
	.live_arguments =
		(const char *const[]){"peer-mac", "max-peer-queues", "max-peer-memory", NULL},
	.shares_device = vn_link_shares_device,
	.reconfigure = reconfigure,
	.open = open_port,
	.start = start,
	.stop = stop,
	.close = close_port,
	.counter = read_counter,
	.describe = describe,
	.drain = drain,
	.receive_any = vn_link_receive_any,
	.set_up = set_up,
};
