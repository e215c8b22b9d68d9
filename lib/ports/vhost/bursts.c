/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A guest chooses how many pairs of rings it has. Each receive queue reads every Nth pair, and each
 * transmit queue writes to one, so a flow keeps its order.
 */
#include <sys/epoll.h>
#include <sys/eventfd.h>

#include <rte_vhost.h>

#include "guest.h"

#define TO_GUEST(pair) (2 * (pair))
#define FROM_GUEST(pair) (2 * (pair) + 1)

/* Returns the guest's id, or -1. Leave in either case. */
static inline int
enter(struct vn_guest_queue *own)
{
	own->in_burst = true;
	return own->guest->id;
}

static inline void
leave(struct vn_guest_queue *own)
{
	atomic_store_explicit(&own->in_burst, false, memory_order_release);
}

/* A kick costs the guest an exit, so it is asked for only while the worker is not polling. */
static void
ask_for_kicks(struct vn_guest_queue *own, bool on)
{
	const struct vn_guest *guest = own->guest;
	const uint32_t changes = guest->changes; /* before the id, or a guest's start is missed */
	const int id = enter(own);
	struct rte_vhost_vring ring;

	for (unsigned int pair = own->id; id >= 0 && pair < guest->pairs;
	     pair += guest->port->rx_queues) {
		rte_vhost_enable_guest_notification(id, FROM_GUEST(pair), on);
		/* No kick comes for frames that a burst left: behind a bad one, or for want of
		 * mbufs. */
		if (on && rte_vhost_rx_queue_count(id, FROM_GUEST(pair)) > 0)
			eventfd_write(own->bell, 1);
		if (changes == own->changes)
			continue;
		rte_vhost_enable_guest_notification(id, TO_GUEST(pair), false);
		if (rte_vhost_get_vhost_vring(id, FROM_GUEST(pair), &ring) == 0 && ring.kickfd >= 0)
			epoll_ctl(own->epoll, EPOLL_CTL_ADD, ring.kickfd,
				  &(struct epoll_event){.events = EPOLLIN | EPOLLET});
	}
	leave(own);
	own->changes = changes;
	own->armed = on;
}

static void
arm(struct vn_waker *waker)
{
	struct vn_guest_queue *own = vn_waker_queue(waker)->context;
	struct epoll_event events[VN_GUEST_RINGS];

	epoll_wait(own->epoll, events, RTE_DIM(events), 0);
	ask_for_kicks(own, true);
}

const struct vn_waker_ops vn_guest_waker = {.arm = arm, .allows_parking = true};

/* A burst from the next of its rings that has any, if the guest is still of the kind expected. */
static uint16_t
take(struct vn_guest_queue *own, bool unfinished, struct rte_mbuf **mbufs, uint16_t wanted)
{
	const struct vn_guest *guest = own->guest;
	const unsigned int step = guest->port->rx_queues;
	const int id = enter(own);
	const unsigned int pairs =
		id < 0 || guest->gives_unfinished != unfinished ? 0 : guest->pairs;
	uint16_t count = 0;

	for (unsigned int tried = own->id; count == 0 && tried < pairs; tried += step) {
		own->pair = own->pair >= own->id && own->pair + step < pairs ? own->pair + step
									     : own->id;
		if (guest->enabled[FROM_GUEST(own->pair)])
			count = rte_vhost_dequeue_burst(id, FROM_GUEST(own->pair),
							guest->port->pool, mbufs, wanted);
	}
	leave(own);
	if (unlikely((count > 0 && own->armed) || own->changes != guest->changes))
		ask_for_kicks(own, own->armed && count == 0);
	return count;
}

/* The library has put the guest's header into the mbuf's flags, and has checked none of it. */
struct rte_mbuf *
vn_guest_read(struct vn_intake *intake, struct virtio_net_hdr *header)
{
	struct vn_guest_queue *own = container_of(intake, struct vn_guest_queue, intake);
	struct vn_headers headers = {0};
	struct rte_mbuf *mbuf;

	/* A burst of large frames from each guest would empty the pool, and the library would drop.
	 */
	if (take(own, true, &mbuf, 1) == 0)
		return NULL;
	if (vn_is_unfinished(mbuf)) {
		vn_headers_parse(&headers, rte_pktmbuf_mtod(mbuf, const uint8_t *), mbuf->data_len);
		*header = (struct virtio_net_hdr){
			.flags = VIRTIO_NET_HDR_F_NEEDS_CSUM,
			.gso_type = vn_is_large(mbuf) ? VIRTIO_NET_HDR_GSO_TCPV4
						      : VIRTIO_NET_HDR_GSO_NONE,
			.gso_size = mbuf->tso_segsz,
			.csum_start = headers.l2_len + headers.l3_len,
			.csum_offset = vn_checksum_offset(&headers),
		};
	}
	mbuf->ol_flags &= ~VN_UNFINISHED_FLAGS;
	return mbuf;
}

uint16_t
vn_guest_receive(void *context, struct rte_mbuf **mbufs, uint16_t wanted)
{
	struct vn_guest_queue *own = context;
	uint16_t count = 0, more = VN_GUEST_BURST;

	if (own->guest->gives_unfinished || own->intake.held)
		return vn_intake_burst(&own->intake, mbufs, wanted);
	while (count < wanted && more == VN_GUEST_BURST)
		count += more =
			take(own, false, mbufs + count, RTE_MIN(wanted - count, VN_GUEST_BURST));
	return count;
}

/*
 * Other ports may share the mbuf, so the library gets its flags from a copy. That is cut after the
 * Ethernet header, which keeps the library from rewriting the checksum as an Intel NIC wants it.
 */
static struct rte_mbuf *
describe_unfinished(struct rte_mbuf copy[2], const struct rte_mbuf *mbuf)
{
	struct vn_headers headers = {0};

	vn_headers_parse(&headers, rte_pktmbuf_mtod(mbuf, const uint8_t *), mbuf->data_len);
	for (int i = 0; i < 2; i++)
		copy[i] = (struct rte_mbuf){
			.buf_addr = mbuf->buf_addr,
			.data_off = mbuf->data_off + i * RTE_ETHER_HDR_LEN,
			.data_len = i ? mbuf->data_len - RTE_ETHER_HDR_LEN : RTE_ETHER_HDR_LEN,
			.pkt_len = mbuf->pkt_len,
			.nb_segs = mbuf->nb_segs + 1,
			.next = i ? mbuf->next : &copy[1],
		};
	copy->ol_flags = (headers.ipv6 ? RTE_MBUF_F_TX_IPV6 : RTE_MBUF_F_TX_IPV4) |
			 (headers.protocol == IPPROTO_TCP ? RTE_MBUF_F_TX_TCP_CKSUM
							  : RTE_MBUF_F_TX_UDP_CKSUM) |
			 (vn_is_large(mbuf) ? RTE_MBUF_F_TX_TCP_SEG : 0);
	copy->tx_offload = rte_mbuf_tx_offload(headers.l2_len, headers.l3_len, headers.l4_len,
					       mbuf->tso_segsz, 0, 0, 0);
	return copy;
}

/* Enter, and return the ring that this queue writes to, or -1. */
static int
enter_to_send(struct vn_guest_queue *own, int *id)
{
	const struct vn_guest *guest = own->guest;
	unsigned int pairs = (*id = enter(own)) < 0 ? 0 : guest->pairs;

	/* A guest enables its pairs from the first on. */
	while (pairs > 0 && !guest->enabled[TO_GUEST(pairs - 1)])
		pairs--;
	return pairs > 0 ? (int)TO_GUEST(own->id % pairs) : -1;
}

static uint16_t
give_mbufs(int id, uint16_t ring, struct rte_mbuf **mbufs, uint16_t count)
{
	struct rte_mbuf copies[VN_GUEST_BURST][2], *described[VN_GUEST_BURST];

	for (uint16_t i = 0; i < count; i++)
		described[i] = unlikely(vn_is_unfinished(mbufs[i]))
				       ? describe_unfinished(copies[i], mbufs[i])
				       : mbufs[i];
	return rte_vhost_enqueue_burst(id, ring, described, count);
}

uint16_t
vn_guest_send(void *context, struct rte_mbuf **mbufs, uint16_t count)
{
	uint16_t sent = 0, more = VN_GUEST_BURST;
	int id, ring = enter_to_send(context, &id);

	while (ring >= 0 && sent < count && more == VN_GUEST_BURST)
		sent += more =
			give_mbufs(id, ring, mbufs + sent, RTE_MIN(count - sent, VN_GUEST_BURST));
	leave(context);
	rte_pktmbuf_free_bulk(mbufs, sent);
	return sent;
}

/* What the library needs to see a frame in place as a chain: its first bytes, and the rest. */
struct view {
	struct rte_mbuf first, rest;
	uint8_t bytes[2 * RTE_CACHE_LINE_SIZE];
};

static void
point_at(struct rte_mbuf *mbuf, const uint8_t *bytes, uint32_t len, struct rte_mbuf *next)
{
	mbuf->buf_addr = (void *)bytes;
	mbuf->data_off = 0;
	mbuf->ol_flags = 0;
	mbuf->data_len = len;
	mbuf->next = next;
}

/* The guest gets the head that was judged, and not the sender's. */
static struct rte_mbuf *
make_view(struct view *view, const struct vn_frame *frame)
{
	const uint32_t len = frame->len, copied = RTE_MIN(len, sizeof(view->bytes));

	memcpy(view->bytes + VN_HEAD_LEN, frame->data + VN_HEAD_LEN,
	       RTE_CACHE_LINE_SIZE - VN_HEAD_LEN);
	if (len > RTE_CACHE_LINE_SIZE)
		memcpy(view->bytes + RTE_CACHE_LINE_SIZE, frame->data + RTE_CACHE_LINE_SIZE,
		       RTE_CACHE_LINE_SIZE);
	memcpy(view->bytes, frame->head, VN_HEAD_LEN);
	point_at(&view->first, view->bytes, copied, len > copied ? &view->rest : NULL);
	if (len > copied)
		point_at(&view->rest, frame->data + copied, len - copied, NULL);
	view->first.pkt_len = len;
	view->first.nb_segs = 1 + (len > copied);
	return &view->first;
}

static uint16_t
write_frames(void *context, struct vn_frame *const *frames, uint16_t count, uint64_t *bytes)
{
	struct rte_mbuf *mbufs[VN_GUEST_BURST];
	struct view views[VN_GUEST_BURST];
	uint16_t sent = 0, more = VN_GUEST_BURST;
	int id, ring = enter_to_send(context, &id);

	*bytes = 0;
	for (; ring >= 0 && sent < count && more == VN_GUEST_BURST; sent += more) {
		more = RTE_MIN(count - sent, VN_GUEST_BURST);
		for (uint16_t i = 0; i < more; i++)
			mbufs[i] = make_view(&views[i], frames[sent + i]);
		more = rte_vhost_enqueue_burst(id, ring, mbufs, more);
		*bytes += vn_bytes(mbufs, more);
	}
	leave(context);
	return sent;
}

const struct vn_frame_ops vn_guest_frame_ops = {.write = write_frames};
