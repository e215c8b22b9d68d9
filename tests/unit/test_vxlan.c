/* SPDX-License-Identifier: BSD-3-Clause */

/* VXLAN's headers: what is wrapped is found again, and no damaged frame is read past its end. */
#include <arpa/inet.h>

#include "packet/flow.h"
#include "packet/vxlan.h"
#include "unit.h"

#define ROUNDS (300000 * fuzz_scale())
#define MOST 256

static const uint8_t inner_start[] =
	"\2\0\0\0\0\2\2\0\0\0\0\1\x08\0\x45\2\0\x1c\0\0\0\0\x40\x11\x66\xcd\x0a\0\0\1\x0a\0\0\2";

static uint32_t
wrap(uint64_t *seed, uint8_t frame[MOST], struct vn_vxlan_path *path)
{
	const bool ipv6 = random_below(seed, 2);
	const uint32_t inner_len = ETH_HLEN + random_below(seed, 100);
	struct vn_vxlan_template template;

	*path = (struct vn_vxlan_path){.port = random_below(seed, 65536),
				       .vni = random_below(seed, VN_VXLAN_VNIS)};
	inet_pton(AF_INET6, ipv6 ? "2001:db8::" : "::ffff:0.0.0.0", &path->source);
	path->destination = path->source;
	path->source.s6_addr32[3] = random_below(seed, UINT32_MAX);
	path->destination.s6_addr32[3] = random_below(seed, UINT32_MAX);
	vn_vxlan_prepare(&template, path);
	for (uint32_t i = 0; i < inner_len; i++)
		frame[template.len + i] =
			i < sizeof(inner_start) - 1 ? inner_start[i] : random_below(seed, 256);
	vn_vxlan_wrap(&template, frame, template.len + inner_len, random_below(seed, UINT32_MAX));
	return template.len + inner_len;
}

static void
what_is_wrapped_is_found_and_sound(void **state)
{
	uint64_t seed = fuzz_seed();

	for (uint64_t round = 0; round < ROUNDS; round++) {
		struct vn_vxlan_frame found;
		struct vn_vxlan_path path;
		uint8_t frame[MOST];
		const uint32_t len = wrap(&seed, frame, &path);

		assert_true(vn_vxlan_find(&found, frame, len + random_below(&seed, 20)));
		assert_true(vn_vxlan_is_sound(&found, frame, false));
		assert_int_equal(found.end, len);
		assert_int_equal(found.vni, path.vni);
		assert_int_equal(found.port, path.port);
		assert_memory_equal(&found.source, &path.source, sizeof(path.source));
		assert_memory_equal(&found.destination, &path.destination, sizeof(path.source));
		assert_memory_equal(frame + found.start, inner_start, ETH_HLEN);
	}
}

/* Each is in memory of just its length, so that the sanitizer sees any access past it. */
static void
damaged_frames_are_refused_or_lie_within_themselves(void **state)
{
	uint64_t seed = fuzz_seed(), taken = 0;

	for (uint64_t round = 0; round < ROUNDS; round++) {
		struct vn_vxlan_frame found;
		struct vn_vxlan_path path;
		uint8_t whole[MOST], *frame;
		uint32_t len = wrap(&seed, whole, &path);

		for (unsigned int changes = 1 + random_below(&seed, 3); changes > 0; changes--)
			whole[random_below(&seed, len)] = random_below(&seed, 256);
		if (random_below(&seed, 4) == 0)
			len = VN_VXLAN_IPV4_LEN - 30 + random_below(&seed, len - 20);
		frame = memcpy(malloc(len), whole, len);
		vn_flow_hash(frame, frame, len);
		if (vn_vxlan_find(&found, frame, len)) {
			assert_in_range(found.end, 0, len);
			if (vn_vxlan_is_sound(&found, frame, random_below(&seed, 2))) {
				assert_in_range(found.start + ETH_HLEN, 0, found.end);
				assert_true(vn_ip_checksum_is_good(&found.headers, frame));
				frame[found.headers.l2_len + 1] |= 0x33;
				vn_vxlan_pass_mark(&found, frame);
				taken++;
			}
		}
		free(frame);
	}
	assert_in_range(taken, ROUNDS / 10, ROUNDS - ROUNDS / 4);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(what_is_wrapped_is_found_and_sound),
		cmocka_unit_test(damaged_frames_are_refused_or_lie_within_themselves),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
