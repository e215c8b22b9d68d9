/* SPDX-License-Identifier: BSD-3-Clause */
#include "receiver.h"

#include <rte_ip.h>

#include "packet/bytes.h"
#include "packet/mbuf.h"
#include "sched/stop.h"

#define PLAIN_UDP_LEN (RTE_ETHER_HDR_LEN + 20 + 8)
#define ICMP_LEN 8

struct receiver {
	struct vn_task task;
	const struct measure *measure;
	const struct neighbours *neighbours;
	struct neighbour *neighbour;
	struct tracker *tracker;
	uint64_t expected; /* on all ports together, or NO_COUNT */
};

/* Where a stamp would be, or 0. A frame that was cut short on its way is not one that we sent. */
static size_t
find_payload(const uint8_t *frame, size_t len, size_t whole_len)
{
	const uint8_t *ip = frame + RTE_ETHER_HDR_LEN;
	struct vn_headers headers;

	if (likely(vn_get16(ip - 2) == RTE_ETHER_TYPE_IPV4 && ip[0] == RTE_IPV4_VHL_DEF &&
		   (vn_get32(ip + 6) & 0x3fff00ff) == IPPROTO_UDP))
		return RTE_ETHER_HDR_LEN + (size_t)vn_get16(ip + 2) <= whole_len ? PLAIN_UDP_LEN
										 : 0;
	if (!vn_headers_parse(&headers, frame, len) || vn_ip_end(&headers, frame) > whole_len)
		return 0;
	if (headers.protocol == IPPROTO_ICMP || headers.protocol == IPPROTO_ICMPV6)
		headers.l4_len = ICMP_LEN;
	return headers.l4_len ? vn_headers_len(&headers) : 0;
}

static void
read_stamps(struct receiver *receiver, struct rte_mbuf *const *mbufs, unsigned int count)
{
	const uint64_t now = vn_now();
	struct stamp stamps[VN_MAX_BURST];
	unsigned int found = 0;

	/* A NIC's frames are not in the cache yet. */
	for (unsigned int i = 0; receiver->task.urgent && i < count; i++)
		rte_prefetch0(rte_pktmbuf_mtod(mbufs[i], const void *));
	for (unsigned int i = 0; i < count; i++) {
		const uint8_t *frame = rte_pktmbuf_mtod(mbufs[i], const uint8_t *);
		const size_t len = mbufs[i]->data_len,
			     payload = find_payload(frame, len, mbufs[i]->pkt_len);

		if (likely(payload && payload + STAMP_SIZE <= len &&
			   stamp_read(frame + payload, &stamps[found])))
			found++;
		else if (neighbour_may_want(frame))
			neighbour_receive(receiver->neighbour, frame, len);
	}
	vn_count(&receiver->tracker->stray, count - found);
	tracker_add(receiver->tracker, receiver->measure->accepting, stamps, found, now);
}

static void
look_for_neighbours(struct receiver *receiver, struct rte_mbuf *const *mbufs, unsigned int count)
{
	for (unsigned int i = 0; i < count; i++) {
		const uint8_t *frame = rte_pktmbuf_mtod(mbufs[i], const uint8_t *);

		if (unlikely(neighbour_may_want(frame)))
			neighbour_receive(receiver->neighbour, frame, mbufs[i]->data_len);
	}
}

static enum vn_task_state
receive(struct vn_task *task)
{
	struct receiver *receiver = container_of(task, struct receiver, task);
	struct vn_queue *rxq = vn_task_rxq(task);
	struct rte_mbuf *mbufs[VN_MAX_BURST];
	uint64_t wanted = vn_port_policy.burst;
	uint16_t count;

	if (receiver->expected != NO_COUNT) {
		uint64_t received =
			vn_ports_total(VN_RX_PACKETS) - neighbours_heard(receiver->neighbours);

		if (received >= receiver->expected) {
			vn_stop();
			return VN_DONE;
		}
		wanted = RTE_MIN(wanted, receiver->expected - received);
	}
	count = vn_receive(rxq, mbufs, wanted);
	if (count == 0)
		return vn_nothing_received(rxq);
	if (receiver->tracker)
		read_stamps(receiver, mbufs, count);
	else if (receiver->neighbour)
		look_for_neighbours(receiver, mbufs, count);
	vn_mbufs_free(mbufs, count);
	return VN_BUSY;
}

/* Receivers keep to the workers that have no sender, if there are any. */
static unsigned int
slot_of(unsigned int receiver, unsigned int senders)
{
	return senders +
	       (rte_lcore_count() > senders ? receiver % (rte_lcore_count() - senders) : receiver);
}

static int
add_tracker(struct receiver *receiver, struct measure *measure)
{
	receiver->tracker = calloc(1, sizeof(struct tracker));
	if (!receiver->tracker)
		return vn_no_memory();
	receiver->tracker->run = NO_RUN;
	receiver->tracker->arrivals = measure->arrivals;
	measure->trackers[measure->tracker_count++] = receiver->tracker;
	return 0;
}

int
receivers_plan(const struct senders *senders, struct measure *measure,
	       const struct neighbours *neighbours, uint64_t expected)
{
	const unsigned int queues = vn_port_policy.queues;
	int ret = 0;

	for (unsigned int i = 0; ret == 0 && i < vn_port_count * queues; i++) {
		struct receiver *receiver =
			vn_task_new(sizeof(*receiver), slot_of(i, senders->count), receive);
		struct vn_queue *rxq = &vn_ports[i / queues]->rxq[i % queues];

		if (!receiver)
			return -VN_FAILED;
		vn_task_bind(&receiver->task, rxq, NULL);
		/* After a signal, frames that are on their way must not count as lost. */
		rxq->stopping = &senders->over;
		receiver->measure = measure;
		receiver->neighbours = neighbours;
		receiver->neighbour = neighbours->of_port[i / queues];
		receiver->expected = expected;
		if (measure->on)
			ret = add_tracker(receiver, measure);
	}
	return ret;
}
