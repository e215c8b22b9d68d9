/* SPDX-License-Identifier: BSD-3-Clause */

/* The checks of a tenant's frames, on frames that are damaged at random, and the policer. */
#include "packet/layers.h"
#include "tenant/claims.h"
#include "tenant/policer.h"
#include "unit.h"

#define ROUNDS (200000 * fuzz_scale())
#define MOST 256

struct piece {
	size_t len;
	const char *bytes;
};

#define PIECE(bytes)                                                                               \
	{                                                                                          \
		sizeof(bytes) - 1, bytes                                                           \
	}
#define ZEROS "\0\0\0\0\0\0\0\0"
#define IPV6(next) "\x86\xdd\x60\0\0\0\0\0" next "\xff\xfd\0\0\0\0\0\0\0" ZEROS ZEROS ZEROS
#define ADVERTISEMENT "\x88\0\0\0\0\0\0\0\xfd\0\0\0\0\0\0\0" ZEROS "\2\1\2\0\0\0\0\1"

static const struct piece wrappings[] = {PIECE(""), PIECE(""), PIECE("\x81\0\0\7"),
					 PIECE("\x88\xa8\0\0\x81\0\0\1"),
					 PIECE("\0\x40\xaa\xaa\3\0\0\0")};

static const struct piece packets[] = {
	PIECE("\x08\0\x45\0\0\x28\0\0\0\0\x40\6\0\0\x0a\0\0\1\x0a\0\0\2" ZEROS ZEROS ZEROS),
	PIECE("\x08\6\0\1\x08\0\6\4\0\1\2\0\0\0\0\1\x0a\0\0\1" ZEROS "\0\0"),
	PIECE(IPV6("\x11") ZEROS),
	PIECE(IPV6("\x3a") ADVERTISEMENT),
	PIECE(IPV6("\0") "\x2c\0\0\0\0\0\0\0\x3a\0\0\1\0\0\0\0" ADVERTISEMENT),
};

static struct port_keys keys = {.check_source = true, .macs = {1, {{{2, 0, 0, 0, 0, 1}, NO_VLAN}}}};

/* In memory of just its length, so that the sanitizer sees any read past it. */
static uint8_t *
random_frame(uint64_t *seed, uint32_t *len)
{
	const struct piece *wrapping = &wrappings[random_below(seed, RTE_DIM(wrappings))];
	const struct piece *packet = &packets[random_below(seed, RTE_DIM(packets))];
	uint8_t whole[MOST] = {2, 0, 0, 0, 0, 2, 2, 0, 0, 0, 0, 1};
	const uint8_t *end = mempcpy(mempcpy(whole + 12, wrapping->bytes, wrapping->len),
				     packet->bytes, packet->len);

	*len = end - whole;
	for (unsigned int changes = random_below(seed, 3); changes > 0; changes--)
		whole[random_below(seed, *len)] = random_below(seed, 256);
	if (random_below(seed, 4) == 0)
		*len = RTE_ETHER_HDR_LEN + random_below(seed, *len - RTE_ETHER_HDR_LEN);
	return memcpy(malloc(*len), whole, *len);
}

static bool
fits(const struct pattern *pattern, const uint8_t *frame, uint32_t len)
{
	bool same = len >= pattern->least_len;

	for (size_t i = 0; same && i < PATTERN_LEN; i++)
		same = !pattern->mask[i] || !((frame[i] ^ pattern->bits[i]) & pattern->mask[i]);
	return same;
}

static void
a_pattern_passes_no_frame_that_claims_too_much(void **state)
{
	struct pattern pattern = {.least_len = UINT32_MAX};
	unsigned int verdicts[CLAIM_MAC + 1] = {0}, fitted = 0;
	uint64_t seed = fuzz_seed();

	assert_true(vn_scan_prefix("10.0.0.0/29", &keys.ips.prefix[keys.ips.count++]));
	assert_true(vn_scan_prefix("fd00::/61", &keys.ips.prefix[keys.ips.count++]));
	for (unsigned int round = 0; round < ROUNDS; round++) {
		uint32_t len;
		uint8_t *frame = random_frame(&seed, &len);
		const struct claim claim = claims_check(&keys, frame, len);

		verdicts[claim.verdict]++;
		if (fits(&pattern, frame, len)) {
			assert_true(claim.verdict <= CLAIM_MALFORMED);
			fitted++;
		} else if (!claim.verdict) {
			claims_generalise(&keys, frame, len, &pattern);
		}
		free(frame);
	}
	assert_true(fitted > ROUNDS / 100 && verdicts[CLAIM_ADDRESS] && verdicts[CLAIM_MAC] &&
		    verdicts[CLAIM_MALFORMED]);
}

static void
an_expression_sees_the_protocol_that_a_receiver_would(void **state)
{
	struct allow allow = {0};
	uint64_t seed = fuzz_seed();
	unsigned int denied = 0;

	assert_true(
		allow_parse(&(struct vn_value){.text = "not tcp and not icmp6", .field = &allow}));
	for (unsigned int round = 0; round < ROUNDS; round++) {
		uint32_t len;
		uint8_t *frame = random_frame(&seed, &len);
		const enum allow_verdict verdict = allow_check(&allow, frame, len);
		struct vn_layers layers;

		if (vn_layers_find(&layers, frame, len) && layers.fragment_offset == 0 &&
		    (layers.protocol == IPPROTO_TCP ||
		     (layers.protocol == IPPROTO_ICMPV6 && layers.type == RTE_ETHER_TYPE_IPV6))) {
			assert_int_not_equal(verdict, ALLOW_PASSES);
			denied++;
		}
		free(frame);
	}
	assert_true(denied > ROUNDS / 10);
	vn_filter_free(allow.filter);
}

/* The rates are so low that the test's own time adds nothing. */
static void
a_policer_passes_its_burst_and_at_least_one_frame(void **state)
{
	const struct policer by_frames =
		policer_of((struct vn_rate){VN_RATE_FRAMES, 0.001}, 5000 * VN_SECOND);
	const struct policer by_bits =
		policer_of((struct vn_rate){VN_RATE_BITS, 1}, 2000 * VN_SECOND);
	static _Atomic uint64_t due[3];
	struct vn_frame small = {.len = 60}, large = {.len = 9000};
	union vn_packet smalls[8], larges[2] = {{.frame = &large}, {.frame = &large}};

	for (size_t i = 0; i < RTE_DIM(smalls); i++)
		smalls[i].frame = &small;
	assert_int_equal(police(&by_frames, &due[0], smalls, 8, true), 5);
	assert_int_equal(police(&by_bits, &due[1], smalls, 8, true), 3);
	assert_int_equal(police(&by_bits, &due[2], larges, 2, true), 1);
	assert_int_equal(police(&by_bits, &due[2], smalls, 8, true), 0);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_pattern_passes_no_frame_that_claims_too_much),
		cmocka_unit_test(an_expression_sees_the_protocol_that_a_receiver_would),
		cmocka_unit_test(a_policer_passes_its_burst_and_at_least_one_frame),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
