/* SPDX-License-Identifier: BSD-3-Clause */
#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "unit.h"
#include "vecring/core/message.h"

static const struct vecring_message good = {
	.magic = VECRING_MAGIC,
	.type = VECRING_MSG_HELLO,
	.hello = {1, 1, 0, 0, 2, 3, 32768, 65535, 0},
};

static struct vecring_error error;

static void
a_later_release_is_understood(void **state)
{
	struct vecring_message message = good;

	message.hello.version_max = 7;
	message.hello.features = UINT64_MAX;
	message.hello.flags = UINT32_MAX;
	assert_int_equal(vecring_message_check(&message, sizeof(message), &error), 0);
	message.hello.version_min = 2;
	assert_int_equal(vecring_message_check(&message, sizeof(message), &error),
			 -EPROTONOSUPPORT);
	assert_non_null(strstr(error.text, "versions 2 to 7"));
}

static void
whatever_is_accepted_is_within_the_limits(void **state)
{
	unsigned int accepted = 0, refused = 0;
	struct vecring_fds fds;
	uint64_t seed = fuzz_seed(), rounds = 50000 * fuzz_scale();
	int pair[2];

	assert_int_equal(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, pair), 0);
	for (uint64_t round = 0; round < rounds; round++) {
		uint8_t bytes[64] = {0};
		struct vecring_message message;
		const struct vecring_hello *hello = &message.hello;
		size_t len = round % 4 ? sizeof(good) : 1 + random_below(&seed, sizeof(bytes));

		memcpy(bytes, &good, sizeof(good));
		for (uint32_t flips = 1 + random_below(&seed, 3); flips > 0; flips--)
			bytes[random_below(&seed, sizeof(good))] ^= 1 << random_below(&seed, 8);
		assert_int_equal(write(pair[0], bytes, len), len);
		if (vecring_message_receive(pair[1], &message, &fds, 0, &error) < 0) {
			refused++;
			continue;
		}
		assert_true(len >= sizeof(good) && message.magic == VECRING_MAGIC);
		if (message.type != VECRING_MSG_HELLO)
			continue;
		accepted++;
		assert_true(hello->tx_rings <= 64 && hello->rx_queues <= 64);
		assert_true(hello->lines >= 64 && __builtin_popcount(hello->lines) == 1);
		assert_true((uint64_t)hello->lines * hello->tx_rings <= 1 << 22);
		assert_in_range(hello->max_frame, 64, 65535);
	}
	assert_true(accepted > 1000 && refused > 1000);
	close(pair[0]);
	close(pair[1]);
}

static void
a_refusal_is_read_although_the_refuser_has_gone(void **state)
{
	struct vecring_message message = {.type = VECRING_MSG_REFUSE,
					  .refusal = VECRING_REFUSE_BUSY};
	struct vecring_fds fds;
	int pair[2];

	assert_int_equal(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, pair), 0);
	assert_int_equal(vecring_message_receive(pair[1], &message, &fds, 0, &error), -EAGAIN);
	assert_int_equal(vecring_message_send(pair[1], good, NULL), 0);
	assert_int_equal(vecring_message_send(pair[0], message, NULL), 0);
	close(pair[0]);
	message.refusal = 0;
	assert_int_equal(vecring_message_receive(pair[1], &message, &fds, 0, &error), 0);
	assert_int_equal(message.refusal, VECRING_REFUSE_BUSY);
	assert_int_equal(vecring_message_receive(pair[1], &message, &fds, 0, &error), -ECONNRESET);
	close(pair[1]);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_later_release_is_understood),
		cmocka_unit_test(whatever_is_accepted_is_within_the_limits),
		cmocka_unit_test(a_refusal_is_read_although_the_refuser_has_gone),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
