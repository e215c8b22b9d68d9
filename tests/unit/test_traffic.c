/* SPDX-License-Identifier: BSD-3-Clause */

/* What a run of the program cannot reach: frame numbers after weeks, and hostile neighbours. */
#include "neighbour/query.h"
#include "traffic/random.h"
#include "traffic/stream.h"
#include "unit.h"

static void
the_schedule_does_not_drift_or_jump(void **state)
{
	const struct pace pace = pace_of((struct vn_rate){VN_RATE_BITS, 10e9});
	const uint64_t starts[] = {0, (1ULL << 32) - 500, 1ULL << 46}; /* the last is 55 days */

	for (size_t n = 0; n < LENGTH(starts); n++) {
		for (uint64_t frame = starts[n]; frame < starts[n] + 1000; frame++) {
			const uint64_t exact = frame * 672 / 10;

			assert_in_range(pace_due(pace, frame, (double)frame * vn_wire_bits(60)) + 2,
					exact, exact + 4);
		}
	}
}

static void
frames_stay_right_past_2_to_the_32(void **state)
{
	const char *words[] = {"test",        "--no-huge",      "--no-pci",
			       "--no-shconf", "--no-telemetry", "--log-level=error"};
	static struct vn_port port;
	static struct stream stream = {.port = &port, .stamped = true};
	static struct vn_tx_buffer buffer;

	assert_true(rte_eal_init(LENGTH(words), (char **)words) >= 0);
	stream.pool = rte_pktmbuf_pool_create("zeros", 127, 0, 0, RTE_MBUF_DEFAULT_BUF_SIZE,
					      SOCKET_ID_ANY);
	for (int sizes = 1; sizes <= 2; sizes++) {
		const struct stream_spec options = {
			.flows = 1000, .sizes = {1, .item = {{64, 63 + sizes, 1, false}}}};
		const uint64_t first = (1ULL << 32) - 30;
		struct lane lane = {&stream, first, 100, 1, first % 1000, 0, {.sequence = first}};

		stream.spec = (struct stream_spec){0};
		assert_int_equal(spec_complete(&stream.spec, &options, true), 0);
		assert_true(stream_compile(&stream, 0) && lane_build(&lane, &buffer, 60, 0));
		for (uint64_t i = 0; i < 60; i++) {
			const uint8_t *frame = rte_pktmbuf_mtod(buffer.mbufs[i], const uint8_t *);
			struct stamp stamp = {0};

			assert_true(vn_l4_checksum_is_good(&stream.headers, frame) &&
				    stamp_read(frame + 42, &stamp));
			assert_int_equal(stamp.sequence, (uint32_t)(first + i));
			assert_int_equal(frame[34] << 8 | frame[35], 49152 + (first + i) % 1000);
		}
		vn_tx_buffer_discard(&buffer);
	}
	rte_eal_cleanup();
}

static void
a_shuffle_takes_each_number_once(void **state)
{
	for (uint32_t limit = 2; limit < 600; limit++) {
		bool seen[600] = {0};

		for (uint32_t number = 0; number < limit; number++) {
			const uint32_t shuffled =
				random_shuffle(random_mix(fuzz_seed(), limit), number, limit);

			assert_true(shuffled < limit && !seen[shuffled]);
			seen[shuffled] = true;
		}
	}
}

static void
damaged_queries_are_read_within_their_frames(void **state)
{
	uint64_t seed = fuzz_seed();
	unsigned int understood = 0;

	for (uint64_t round = 0; round < 50000 * fuzz_scale(); round++) {
		struct query query = {round % 2, round % 3 ? 4 : 16, .sender = {1},
				      .tags = {0x81, [4] = 0x81}, .tags_len = round % 5 % 3 * 4};
		uint8_t whole[QUERY_MAX_LEN], *frame;
		size_t len = query_write(&query, whole);

		assert_true(query_read(&query, whole, len) && query.is_reply == round % 2);
		whole[random_below(&seed, len)] = random_below(&seed, 256);
		len = 14 + random_below(&seed, len - 13);
		frame = malloc(len);
		understood += query_read(&query, memcpy(frame, whole, len), len);
		free(frame);
	}
	assert_true(understood > 1000);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_schedule_does_not_drift_or_jump),
		cmocka_unit_test(frames_stay_right_past_2_to_the_32),
		cmocka_unit_test(a_shuffle_takes_each_number_once),
		cmocka_unit_test(damaged_queries_are_read_within_their_frames),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
