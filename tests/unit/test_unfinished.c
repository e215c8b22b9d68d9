/* SPDX-License-Identifier: BSD-3-Clause */

/* Finishing what a kernel or a guest has left, whether or not its header tells the truth. */
#include <netinet/tcp.h>

#include "eal.h"
#include "packet/bytes.h"
#include "packet/mbuf.h"
#include "packet/unfinished.h"
#include "port/port.h"
#include "unit.h"

#define ROUNDS (4000 * fuzz_scale())
#define MBUFS 1023
#define HEADERS_LEN 54

static const struct vn_headers headers = {14, 20, 20, false, IPPROTO_TCP};
static struct rte_mempool *pool;
static uint8_t large[UINT16_MAX];

static struct virtio_net_hdr
make_large(uint32_t payload, uint16_t size)
{
	static const uint8_t ip[] = {0x08, 0, 0x45, [10] = 64, IPPROTO_TCP, 0, 0, 10,
				     0,    0, 1,    10,        0,           0, 2};

	memset(large, 0, HEADERS_LEN);
	memcpy(large + 12, ip, sizeof(ip));
	large[14 + 20 + 12] = 5 << 4;
	for (uint32_t i = 0; i < payload; i++)
		large[HEADERS_LEN + i] = frame_byte(0, i);
	vn_ip_set_end(&headers, large, HEADERS_LEN + payload);
	vn_ip_checksum(&headers, large);
	vn_l4_checksum_start(&headers, large);
	return (struct virtio_net_hdr){
		VIRTIO_NET_HDR_F_NEEDS_CSUM, VIRTIO_NET_HDR_GSO_TCPV4, 0, size, 34,
		VN_TCP_CHECKSUM_OFFSET};
}

static struct rte_mbuf *
to_mbuf(uint32_t len)
{
	struct rte_mbuf *mbuf = rte_pktmbuf_alloc(pool);

	assert_true(vn_mbuf_append(mbuf, large, len));
	return mbuf;
}

/* A port that takes some of what it is offered, and checks that it gets one whole TCP stream. */
struct receiver {
	uint64_t seed;
	uint32_t next, frames;
};

static uint16_t
take_some(void *context, struct rte_mbuf **mbufs, uint16_t count)
{
	struct receiver *receiver = context;
	uint8_t flat[UINT16_MAX];

	count = random_below(&receiver->seed, count + 1);
	for (uint16_t i = 0; i < count; i++, receiver->frames++) {
		const uint8_t *frame = rte_pktmbuf_read(mbufs[i], 0, mbufs[i]->pkt_len, flat);
		const uint32_t sequence = vn_get32(frame + 34 + offsetof(struct tcphdr, seq)),
			       len = mbufs[i]->pkt_len - HEADERS_LEN;

		assert_false(vn_is_unfinished(mbufs[i]));
		assert_true(vn_ip_checksum_is_good(&headers, frame) &&
			    vn_l4_checksum_is_good(&headers, frame));
		assert_int_equal(sequence, receiver->next);
		assert_memory_equal(frame + HEADERS_LEN, large + HEADERS_LEN + sequence, len);
		receiver->next = (sequence + len) % (vn_ip_end(&headers, large) - HEADERS_LEN);
	}
	rte_pktmbuf_free_bulk(mbufs, count);
	return count;
}

static void
a_port_that_is_often_full_gets_each_segment_once(void **state)
{
	struct receiver receiver = {fuzz_seed(), 0, 0};

	for (uint64_t round = 0; round < ROUNDS / 40; round++) {
		const uint32_t payload = 1 + random_below(&receiver.seed, round % 2 ? 60000 : 3000);
		const struct virtio_net_hdr header = make_large(
			payload, 500 + random_below(&receiver.seed, round % 3 ? 1000 : 8000));
		struct vn_queue txq = {.burst = take_some, .context = &receiver};
		struct vn_tx_buffer buffer = {0};
		struct vn_finisher finisher;
		unsigned int taken = 0;

		for (unsigned int i = 0; i < 3; i++) {
			buffer.mbufs[i] = to_mbuf(HEADERS_LEN + payload);
			assert_true(vn_finisher_start(&finisher, buffer.mbufs[i], &header) &&
				    vn_finisher_defer(&finisher, buffer.mbufs[i]));
		}
		assert_int_equal(vn_wire_size(buffer.mbufs[0]).frames, finisher.count);
		receiver.frames = 0;
		for (vn_tx_buffer_filled(&buffer, 3); buffer.count > 0;)
			taken += vn_tx_buffer_finish(&buffer, &txq);
		assert_int_equal(receiver.frames, 3 * ((payload - 1) / header.gso_size + 1));
		assert_int_equal(txq.counters[VN_TX_PACKETS] - txq.segments + txq.segmented, taken);
		assert_int_equal(rte_mempool_avail_count(pool), MBUFS);
	}
}

static void
a_false_header_is_refused_or_harmless(void **state)
{
	uint64_t seed = fuzz_seed(), taken = 0;

	for (uint64_t round = 0; round < 10 * ROUNDS; round++) {
		const uint32_t len = HEADERS_LEN + random_below(&seed, 3000);
		struct virtio_net_hdr header = make_large(len - HEADERS_LEN, 300);
		struct vn_finisher finisher;
		struct rte_mbuf *mbuf;

		for (unsigned int changes = random_below(&seed, 3); changes > 0; changes--)
			large[12 + random_below(&seed, HEADERS_LEN - 12)] =
				random_below(&seed, 256);
		((uint8_t *)&header)[random_below(&seed, sizeof(header))] =
			random_below(&seed, round % 2 ? 6 : 256);
		mbuf = to_mbuf(len);
		if (vn_finisher_start(&finisher, mbuf, &header)) {
			struct rte_mbuf *last = vn_finisher_make(&finisher, finisher.count - 1);

			assert_in_range(last->pkt_len, RTE_ETHER_HDR_LEN, len);
			if (vn_finisher_defer(&finisher, mbuf))
				assert_true(vn_finisher_resume(&finisher, mbuf));
			rte_pktmbuf_free(last);
			taken++;
		}
		rte_pktmbuf_free(mbuf);
	}
	assert_in_range(taken, ROUNDS, 9 * ROUNDS);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_port_that_is_often_full_gets_each_segment_once),
		cmocka_unit_test(a_false_header_is_refused_or_harmless),
	};

	if (start_eal() < 0)
		return 1;
	pool = rte_pktmbuf_pool_create("test", MBUFS, 0, 0, RTE_MBUF_DEFAULT_BUF_SIZE,
				       SOCKET_ID_ANY);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
