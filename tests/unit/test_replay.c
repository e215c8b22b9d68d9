/* SPDX-License-Identifier: BSD-3-Clause */
/* What a replay does to frames, given damaged ones. Each lies in a buffer of its own exact size. */

#include "packet/bytes.h"
#include "replay/link_type.h"
#include "replay/rewrite.h"
#include "replay/segments.h"
#include "replay/sides.h"
#include "unit.h"

#define LONGEST 400
#define MTU 200

/* TCP over IPv4 or IPv6, perhaps tagged, perhaps in a UDP tunnel. */
static uint32_t
make_frame(uint8_t *frame, uint64_t *seed)
{
	const uint32_t len = 200 + random_below(seed, LONGEST - 200);
	const struct vlans vlans = {.count = random_below(seed, 3), .id = {1, 2}};
	uint8_t *at;

	for (uint32_t i = 0; i < len; i++)
		frame[i] = random_below(seed, 256);
	at = put_tags(frame + 12, &vlans, 0) + 2;
	for (int tunnels = (int)random_below(seed, 2); tunnels >= 0; tunnels--) {
		const bool ipv6 = random_below(seed, 2);
		const uint8_t protocol = tunnels ? IPPROTO_UDP : IPPROTO_TCP;
		const struct vn_headers headers = {at - frame, ipv6 ? 40 : 20, 0, ipv6, protocol};

		vn_put16(at - 2, ipv6 ? 0x86dd : 0x0800);
		memcpy(at,
		       ipv6 ? (uint8_t[10]){0x60, [6] = protocol}
			    : (uint8_t[10]){0x45, [9] = protocol},
		       10);
		vn_ip_set_end(&headers, frame, len);
		at += headers.l3_len;
		memset(at, tunnels ? 1 : 0x50, 30);
		at += 30;
	}
	rewrite_checksums(frame, len);
	return len;
}

static bool
has_good_checksums(const uint8_t *frame, uint32_t len)
{
	struct vn_headers headers;

	return vn_headers_parse(&headers, frame, len) && vn_ip_end(&headers, frame) == len &&
	       vn_ip_checksum_is_good(&headers, frame) && vn_l4_checksum_is_good(&headers, frame);
}

static void
edit_frame(uint8_t *frame, uint32_t len, bool whole, uint64_t *seed)
{
	static struct sides sides;
	struct rewrite rewrite = {
		.source_mac = {6, {2}},
		.source_ip = {random_below(seed, 2) ? 4 : 16,
			      {10, 0, 255, random_below(seed, 256)}},
		.ip_offset = random_below(seed, UINT32_MAX),
		.vlans = {true, random_below(seed, 3), {7, 8}},
	};
	uint8_t *segment = malloc(MTU);
	struct segments segments;
	struct link_header header;

	for (uint32_t link_type = 0; link_type < 300; link_type++)
		if (link_type_read(&(struct capfile_record){frame, len, len, link_type, false, 0},
				   &header))
			assert_true(header.len <= len);
	assert_true(side_of(&sides, frame, len) < SIDES);
	frame = rewrite_frame(&rewrite, frame, &len);
	assert_true(!whole || has_good_checksums(frame, len));
	rewrite_checksums(frame, len);
	if (segments_start(&segments, frame, len, MTU)) {
		while (segments.next < segments.count) {
			const uint32_t made = segments_make(&segments, segment);

			assert_true(made <= MTU && (!whole || has_good_checksums(segment, made)));
		}
	} else {
		assert_false(whole);
	}
	free(segment);
}

static void
edits_keep_checksums_good_and_stay_within_any_frame(void **state)
{
	uint64_t seed = fuzz_seed();

	for (uint64_t round = 0; round < 30000 * fuzz_scale(); round++) {
		const bool whole = round % 4 == 0;
		uint8_t made[LONGEST], *buffer;
		uint32_t len = make_frame(made, &seed);

		for (uint32_t hits = whole ? 0 : 1 + random_below(&seed, 3); hits > 0; hits--)
			made[12 + random_below(&seed, 100)] =
				random_below(&seed, round % 2 ? 64 : 256);
		if (!whole && round % 3 == 0)
			len = 14 + random_below(&seed, len - 14);
		buffer = malloc(REWRITE_HEADROOM + len);
		edit_frame(memcpy(buffer + REWRITE_HEADROOM, made, len), len, whole, &seed);
		free(buffer);
	}
}

/* Both ports are high, so only the table can tell who spoke first. */
static void
many_conversations_keep_their_sides(void **state)
{
	static struct sides sides;
	uint8_t frame[42] = {[12] = 0x08, 0x00, 0x45, [23] = IPPROTO_UDP, [34] = 9, 9, 9, 9};
	unsigned int wrong = 0;

	for (enum side side = CLIENT; side < SIDES; side++) {
		for (uint32_t client = 1; client <= 50000; client++) {
			vn_put32(frame + (side == CLIENT ? 26 : 30), client);
			vn_put32(frame + (side == CLIENT ? 30 : 26), 0x0a000001);
			wrong += side_of(&sides, frame, sizeof(frame)) != side;
		}
	}
	assert_int_equal(wrong, 0);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(edits_keep_checksums_good_and_stay_within_any_frame),
		cmocka_unit_test(many_conversations_keep_their_sides),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
