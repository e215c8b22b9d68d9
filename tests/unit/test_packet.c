/* SPDX-License-Identifier: BSD-3-Clause */

/* Segmenting and coalescing, judged by each other and by a checksum written the slow way. */
#include <string.h>

#include "packet/bytes.h"
#include "packet/packet.h"
#include "unit.h"

#define MAX_SEGMENTS 64
#define MAX_SEGMENT 1600
#define ACK 0x10

struct flow {
	struct vn_headers headers;
	size_t len, segment_size;
	uint8_t large[UINT16_MAX];
	unsigned int count;
	size_t lens[MAX_SEGMENTS];
	uint8_t segments[MAX_SEGMENTS][MAX_SEGMENT];
};

static struct flow flow;

static uint32_t
slow_sum(uint32_t sum, const uint8_t *data, size_t len)
{
	for (size_t i = 0; i < len; i++)
		sum += data[i] << (i % 2 ? 0 : 8);
	return sum % 0xffff;
}

static bool
checksums_hold(const uint8_t *frame, size_t len)
{
	const struct vn_headers *headers = &flow.headers;
	const uint8_t *ip = frame + headers->l2_len, *tcp = ip + headers->l3_len;
	const size_t tcp_len = frame + len - tcp;
	const uint32_t pseudo = headers->ipv6 ? slow_sum(6 + tcp_len, ip + 8, 32)
					      : slow_sum(6 + tcp_len, ip + 12, 8);

	return slow_sum(pseudo, tcp, tcp_len) == 0 && (headers->ipv6 || slow_sum(0, ip, 20) == 0);
}

/* Every field is random that may be: ECN, ID, sequence number, window and options among them. */
static void
make_large(uint64_t *seed)
{
	const bool ipv6 = random_below(seed, 2);
	const struct vn_headers headers = {14 + 4 * random_below(seed, 3), ipv6 ? 40 : 20,
					   20 + 4 * random_below(seed, 11), ipv6, IPPROTO_TCP};
	uint8_t *ip = flow.large + headers.l2_len, *tcp = ip + headers.l3_len;
	size_t most;

	flow.headers = headers;
	flow.segment_size = 1 + random_below(seed, 1460);
	most = flow.segment_size * MAX_SEGMENTS;
	if (most > UINT16_MAX - vn_headers_len(&headers))
		most = UINT16_MAX - vn_headers_len(&headers);
	flow.len = vn_headers_len(&headers) + most - random_below(seed, most - flow.segment_size);
	for (size_t i = 0; i < flow.len; i++)
		flow.large[i] = random_below(seed, 256);
	for (uint8_t *tag = flow.large + 12; tag < ip - 2; tag += 4)
		vn_put16(tag, 0x8100);
	vn_put16(ip - 2, ipv6 ? 0x86dd : 0x0800);
	ip[0] = ipv6 ? 0x60 | (ip[0] & 0xf) : 0x45;
	ip[6] &= 0x40;
	ip[ipv6 ? 6 : 7] = 0;
	ip[ipv6 ? 6 : 9] = IPPROTO_TCP;
	tcp[12] = headers.l4_len << 2;
	tcp[13] = (tcp[13] & 0xc9) | ACK;
	vn_ip_set_end(&headers, flow.large, flow.len);
	vn_ip_checksum(&headers, flow.large);
	vn_l4_checksum_start(&headers, flow.large);
}

static size_t
cut(uint8_t *segment, const uint8_t *headers, const uint8_t *payload, size_t total,
    unsigned int index)
{
	const size_t header_len = vn_headers_len(&flow.headers),
		     left = total - index * flow.segment_size;
	const size_t len = left < flow.segment_size ? left : flow.segment_size;

	memcpy(mempcpy(segment, headers, header_len), payload, len);
	vn_tcp_segment(&flow.headers, segment, len, index, flow.segment_size, len == left);
	return header_len + len;
}

static void
make_flow(uint64_t *seed)
{
	make_large(seed);

	const size_t header_len = vn_headers_len(&flow.headers), payload = flow.len - header_len;

	flow.count = (payload - 1) / flow.segment_size + 1;
	for (unsigned int i = 0; i < flow.count; i++)
		flow.lens[i] = cut(flow.segments[i], flow.large,
				   flow.large + header_len + i * flow.segment_size, payload, i);
}

/* Returns how many segments merged, from the first on. */
static unsigned int
coalesce(struct vn_tcp_run *run)
{
	if (!vn_tcp_run_start(run, (struct vn_segment){flow.segments[0], flow.lens[0], false}))
		return 1;
	while (run->segments < flow.count &&
	       vn_tcp_run_add(run, (struct vn_segment){flow.segments[run->segments],
						       flow.lens[run->segments], false}))
		;
	return run->segments;
}

static void
test_coalescing_undoes_segmenting(void **state)
{
	uint64_t seed = fuzz_seed();

	for (uint64_t round = 0; round < 500 * fuzz_scale(); round++) {
		struct vn_tcp_run run;
		uint8_t headers[128];

		make_flow(&seed);
		for (unsigned int i = 0; i < flow.count; i++)
			assert_true(checksums_hold(flow.segments[i], flow.lens[i]));
		assert_int_equal(coalesce(&run), flow.count);
		assert_int_equal(run.segment_size, flow.segment_size);
		assert_int_equal(vn_headers_len(&run.headers) + run.payload, flow.len);
		vn_tcp_run_finish(&run, headers);
		assert_memory_equal(headers, flow.large, vn_headers_len(&flow.headers));
	}
}

/* Whatever header bit differs in one segment, such as an ECN mark, it is still there afterwards. */
static void
test_segmenting_undoes_coalescing(void **state)
{
	uint64_t seed = fuzz_seed();
	unsigned int split = 0;

	for (uint64_t round = 0; round < 2000 * fuzz_scale(); round++) {
		uint8_t headers[128], again[MAX_SEGMENT];
		struct vn_headers parsed;
		struct vn_tcp_run run;

		make_flow(&seed);

		const size_t header_len = vn_headers_len(&flow.headers);
		const unsigned int odd = random_below(&seed, flow.count);
		uint8_t *frame = flow.segments[odd];

		frame[random_below(&seed, header_len)] ^= 1 << random_below(&seed, 8);
		if (vn_headers_parse(&parsed, frame, flow.lens[odd]) && parsed.l4_len > 0 &&
		    vn_ip_end(&parsed, frame) == flow.lens[odd]) {
			vn_ip_checksum(&parsed, frame);
			vn_l4_checksum(&parsed, frame);
		}

		const unsigned int merged = coalesce(&run);

		split += merged < flow.count;
		assert_true(merged >= odd);
		if (merged < 2)
			continue;
		vn_tcp_run_finish(&run, headers);
		for (unsigned int i = 0; i < merged; i++) {
			assert_int_equal(
				cut(again, headers, flow.segments[i] + header_len, run.payload, i),
				flow.lens[i]);
			assert_memory_equal(again, flow.segments[i], flow.lens[i]);
		}
	}
	assert_true(split > 1500);
}

static void
test_a_damaged_segment_is_never_merged(void **state)
{
	uint64_t seed = fuzz_seed();

	for (uint64_t round = 0; round < 1000 * fuzz_scale(); round++) {
		struct vn_tcp_run run;

		make_flow(&seed);

		const unsigned int bad = random_below(&seed, flow.count);
		const size_t span = round % 2 ? flow.lens[bad] : vn_headers_len(&flow.headers);

		flow.segments[bad][random_below(&seed, span)] ^= 1 << random_below(&seed, 8);
		assert_int_equal(coalesce(&run), bad ? bad : 1);
	}
}

static void
test_segments_out_of_order_stay_apart(void **state)
{
	uint64_t seed = fuzz_seed();
	struct vn_tcp_run run;

	do
		make_flow(&seed);
	while (flow.count < 5);
	memcpy(flow.segments[2], flow.segments[3], MAX_SEGMENT);
	assert_int_equal(coalesce(&run), 2);
}

static void
test_parsing_walks_extensions_and_stops_at_a_fragment(void **state)
{
	uint8_t frame[128] = {
		[12] = 0x86,        0xdd, 0x60, [20] = IPPROTO_HOPOPTS, [54] = IPPROTO_AH,
		[62] = IPPROTO_UDP, 4};
	struct vn_headers headers;

	assert_true(vn_headers_parse(&headers, frame, sizeof(frame)));
	assert_true(headers.protocol == IPPROTO_UDP && headers.l3_len == 72 && headers.l4_len == 8);
	frame[20] = IPPROTO_FRAGMENT;
	frame[54] = IPPROTO_UDP;
	assert_true(vn_headers_parse(&headers, frame, sizeof(frame)));
	assert_true(headers.protocol == IPPROTO_UDP && headers.l4_len == 0);
}

static void
test_parsing_stays_within_the_frame(void **state)
{
	static const uint8_t likely[] = {0, 1, 6, 17, 43, 44, 51, 60, 0x45, 0x4f, 0x50, 0x60, 0xff};
	uint64_t seed = fuzz_seed();
	unsigned int whole = 0;

	for (uint64_t round = 0; round < 200000 * fuzz_scale(); round++) {
		const size_t len = 1 + random_below(&seed, 120);
		uint8_t *frame = malloc(len);
		struct vn_headers headers;

		for (size_t i = 0; i < len; i++)
			frame[i] = likely[random_below(&seed, LENGTH(likely))];
		if (len >= 14)
			vn_put16(frame + 12, round % 2 ? 0x0800 : 0x86dd);
		if (vn_headers_parse(&headers, frame, len)) {
			assert_true(vn_headers_len(&headers) <= len);
			whole += headers.l4_len > 0;
		}
		free(frame);
	}
	assert_true(whole > 100);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_coalescing_undoes_segmenting),
		cmocka_unit_test(test_segmenting_undoes_coalescing),
		cmocka_unit_test(test_a_damaged_segment_is_never_merged),
		cmocka_unit_test(test_segments_out_of_order_stay_apart),
		cmocka_unit_test(test_parsing_walks_extensions_and_stops_at_a_fragment),
		cmocka_unit_test(test_parsing_stays_within_the_frame),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
