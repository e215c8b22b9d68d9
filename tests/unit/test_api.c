/* SPDX-License-Identifier: BSD-3-Clause */

/* libvecring, through its public header alone. */
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include <vecring.h>

#include "unit.h"

#define PATIENCE_MS 20000
#define TOTAL 30000

static char directory[] = "/tmp/vecnet-XXXXXX";

static struct vecring *
open_end(const char *arguments)
{
	char name[256], error[512];
	struct vecring *link;

	snprintf(name, sizeof(name), "vecring:unit/link,dir=%s,%s", directory, arguments);
	link = vecring_open(name, error, sizeof(error));
	if (!link)
		fail_msg("%s", error);
	return link;
}

static bool
is_readable(struct vecring *link, enum vecring_direction direction, int milliseconds)
{
	return poll(&(struct pollfd){vecring_fd(link, direction), POLLIN, 0}, 1, milliseconds) > 0;
}

/* A lost wake-up fails here. */
static void
sleep_on(struct vecring *link, enum vecring_direction direction)
{
	assert_true(is_readable(link, direction, PATIENCE_MS));
}

static void
send_one(struct vecring *link, const char *text)
{
	const struct vecring_frame frame = {text, strlen(text) + 1};

	while (vecring_send(link, &frame, 1) == 0)
		sleep_on(link, VECRING_SEND);
}

static const char *
receive_one(struct vecring *link)
{
	struct vecring_frame frame;

	while (vecring_receive(link, &frame, 1) == 0)
		sleep_on(link, VECRING_RECEIVE);
	return frame.data;
}

static uint32_t
frame_len(uint32_t number)
{
	/* Every other hundred is all short, for whole groups of those. */
	return number % 1000 == 0 ? 65535 : 14 + number * 7 % (number / 100 % 2 ? 51 : 300);
}

static void *
send_all(void *link)
{
	for (uint32_t number = 0; number < TOTAL; number += 5) {
		struct vecring_frame frames[5];

		/* Buffers end with their frames, so that ASan sees any reading past them. */
		for (uint32_t i = 0; i < 5; i++) {
			uint8_t *data = malloc(frame_len(number + i));

			for (uint32_t at = 0; at < frame_len(number + i); at++)
				data[at] = frame_byte(number + i, at);
			frames[i] = (struct vecring_frame){data, frame_len(number + i)};
		}
		for (uint32_t sent = 0; (sent += vecring_send(link, frames + sent, 5 - sent)) < 5;)
			sleep_on(link, VECRING_SEND);
		for (uint32_t i = 0; i < 5; i++)
			free((void *)frames[i].data);
	}
	return NULL;
}

/* Some buffers are longer than their frames, and some are left unused. */
static void *
build_all(void *link)
{
	uint64_t seed = fuzz_seed();

	for (uint32_t number = 0; number < TOTAL;) {
		struct vecring_buffer buffers[9];
		const bool exact = random_below(&seed, 2);
		const uint32_t wanted =
			TOTAL - number < LENGTH(buffers) ? TOTAL - number : LENGTH(buffers);
		uint32_t count, built = 0;

		for (uint32_t i = 0; i < wanted; i++)
			buffers[i].len =
				exact || frame_len(number + i) > 400 ? frame_len(number + i) : 400;
		count = vecring_reserve(link, buffers, wanted);
		if (count == 0)
			sleep_on(link, VECRING_SEND);
		count -= count > 1 && random_below(&seed, 4) == 0;
		for (uint32_t i = 0; i < count; i++) {
			const uint32_t len = frame_len(number + built);

			assert_int_equal((uintptr_t)buffers[i].data % 64, 0);
			memset(buffers[i].data, 0xee, buffers[i].len);
			buffers[i].len =
				len > buffers[i].len || (!exact && random_below(&seed, 8) == 0)
					? 0
					: len;
			for (uint32_t at = 0; at < buffers[i].len; at++)
				((uint8_t *)buffers[i].data)[at] = frame_byte(number + built, at);
			built += buffers[i].len > 0;
		}
		assert_int_equal(vecring_commit(link, buffers, count), built);
		number += built;
	}
	return NULL;
}

/* What follows it in its last line must be zeros. */
static void
check_frame(struct vecring_frame frame, uint32_t number)
{
	assert_int_equal(frame.len, frame_len(number));
	for (uint32_t at = 0; at < frame.len || at % 64 != 0; at++)
		if (((const uint8_t *)frame.data)[at] !=
		    (at < frame.len ? frame_byte(number, at) : 0))
			fail_msg("frame %u differs at %u", number, at);
}

static void
frames_cross_with_both_ends_sleeping(void **state)
{
	static const char *const settings[] = {"lines=2048,store=stream", "lines=2048,isa=sse",
					       "lines=2048,store=cached"};

	for (size_t i = 0; i < 2 * LENGTH(settings); i++) {
		struct vecring *sender = open_end(settings[i / 2]), *receiver = open_end("master");
		pthread_t thread;

		assert_int_equal(
			pthread_create(&thread, NULL, i % 2 ? build_all : send_all, sender), 0);
		for (uint32_t number = 0; number < TOTAL;) {
			struct vecring_frame frames[7];
			unsigned int count;

			/* One call for each wake-up: the descriptor must stay readable. */
			sleep_on(receiver, VECRING_RECEIVE);
			count = vecring_receive(receiver, frames, LENGTH(frames));
			for (unsigned int j = 0; j < count; j++)
				check_frame(frames[j], number++);
		}
		pthread_join(thread, NULL);
		assert_int_equal(vecring_counter(sender, VECRING_SENT), TOTAL);
		assert_int_equal(vecring_counter(receiver, VECRING_RECEIVED), TOTAL);
		vecring_close(sender);
		vecring_close(receiver);
	}
}

static void
held_frames_outlive_their_sender_and_the_link_heals(void **state)
{
	struct vecring *master = open_end("master"), *client = open_end("");
	const struct vecring_frame frame = {"for nobody at all", 17};
	const char *held;

	send_one(client, "from the first peer");
	held = receive_one(master);
	vecring_close(client);
	client = open_end("");
	/* Long enough for the link to give up on its reader, and to want the memory back. */
	while (vecring_send(client, &frame, 1) == 0 && is_readable(client, VECRING_SEND, 1000))
		;
	assert_int_equal(vecring_counter(client, VECRING_SENT), 0);
	assert_false(vecring_can_send(master));
	assert_string_equal(held, "from the first peer");

	vecring_release(master);
	send_one(client, "from the second peer");
	assert_string_equal(receive_one(master), "from the second peer");
	assert_int_equal(vecring_counter(master, VECRING_RECEIVE_ABANDONED), 0);
	vecring_close(client);
	vecring_close(master);
}

static void
reserved_buffers_outlive_their_reader(void **state)
{
	struct vecring *master = open_end("master,lines=64,store=cached"), *client = open_end("");
	struct vecring_buffer buffers[] = {{.len = 4096}, {.len = 20}, {.len = 20}, {.len = 4000}};

	send_one(master, "to start the link");
	receive_one(client);
	assert_int_equal(vecring_reserve(master, buffers, LENGTH(buffers)), 3);
	assert_null(buffers[0].data);
	vecring_close(client);
	while (vecring_can_send(master))
		usleep(1000);
	memcpy(buffers[1].data, "never to be read at", 20);
	buffers[2].len = 13;
	assert_int_equal(vecring_commit(master, buffers, 3), 1);
	assert_int_equal(vecring_commit(master, buffers, 3), 0);

	client = open_end("");
	send_one(master, "to the second peer");
	assert_string_equal(receive_one(client), "to the second peer");
	assert_int_equal(vecring_counter(master, VECRING_SEND_BAD_LENGTH), 2);
	assert_int_equal(vecring_counter(master, VECRING_SEND_UNREAD), 1);

	/* Closing must not wait for buffers that are still held. */
	assert_int_equal(vecring_reserve(master, buffers + 1, 1), 1);
	vecring_close(master);
	vecring_close(client);
}

static void
a_commit_keeps_to_what_was_reserved(void **state)
{
	struct vecring *master = open_end("master,store=cached"), *client = open_end("");
	struct vecring_buffer buffers[8] = {[6] = {&buffers, 60}, [7] = {&buffers, 60}}, swapped;

	send_one(master, "to start the link");
	receive_one(client);
	for (int i = 0; i < 6; i++)
		buffers[i].len = 60;
	assert_int_equal(vecring_reserve(master, buffers, 6), 6);
	for (int i = 0; i < 6; i++)
		snprintf(buffers[i].data, 60, "%d", i);
	buffers[5].len = 65;
	swapped = buffers[1];
	buffers[1] = buffers[2];
	buffers[2] = swapped;
	buffers[0].len = 200;
	assert_int_equal(vecring_commit(master, buffers, LENGTH(buffers)), 3);
	assert_int_equal(vecring_counter(master, VECRING_SEND_BAD_LENGTH), 3);
	assert_string_equal(receive_one(client), "1");
	assert_string_equal(receive_one(client), "3");
	assert_string_equal(receive_one(client), "4");
	vecring_close(master);
	vecring_close(client);
}

static void
an_idle_descriptor_is_quiet_and_bad_lengths_are_counted(void **state)
{
	struct vecring *master = open_end("master,lines=64"), *client = open_end("");
	static const char zeros[4096];
	const struct vecring_frame bad[] = {{zeros, 13}, {zeros, 4096}, {zeros, SIZE_MAX}};
	struct vecring_frame frame;
	char status[64];

	send_one(master, "to start the link");
	receive_one(client);
	assert_int_equal(vecring_send(master, bad, LENGTH(bad)), LENGTH(bad));
	assert_int_equal(vecring_counter(master, VECRING_SEND_BAD_LENGTH), LENGTH(bad));
	for (int wakes = 0; is_readable(client, VECRING_RECEIVE, 100); wakes++) {
		assert_int_equal(vecring_receive(client, &frame, 1), 0);
		assert_true(wakes < 3);
	}
	vecring_close(master);
	while (vecring_receive(client, &frame, 1) == 0 && vecring_is_up(client))
		sleep_on(client, VECRING_RECEIVE);
	vecring_status(client, status, sizeof(status));
	assert_true(strstr(status, "has left") || strstr(status, "waiting for a master"));
	vecring_close(client);
}

static void
opening_fails_with_a_reason(void **state)
{
	char error[512];

	assert_null(vecring_open("eth0", error, sizeof(error)));
	assert_int_equal(errno, EINVAL);
	assert_non_null(strstr(error, "use vecring:DOMAIN/LINK"));
	assert_null(vecring_open("vecring:a/b,master,dir=/dev/null", error, sizeof(error)));
	assert_int_equal(errno, ENOTDIR);
	assert_null(vecring_open("vecring:a/..", NULL, 0));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(frames_cross_with_both_ends_sleeping),
		cmocka_unit_test(held_frames_outlive_their_sender_and_the_link_heals),
		cmocka_unit_test(reserved_buffers_outlive_their_reader),
		cmocka_unit_test(a_commit_keeps_to_what_was_reserved),
		cmocka_unit_test(an_idle_descriptor_is_quiet_and_bad_lengths_are_counted),
		cmocka_unit_test(opening_fails_with_a_reason),
	};
	char domain[64];
	int failed;

	if (!mkdtemp(directory))
		return 1;
	failed = cmocka_run_group_tests(tests, NULL, NULL);
	snprintf(domain, sizeof(domain), "%s/unit", directory);
	return failed || rmdir(domain) < 0 || rmdir(directory) < 0;
}
