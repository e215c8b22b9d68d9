/* SPDX-License-Identifier: BSD-3-Clause */

/* The copy routines and the ring. Built for each instruction set; each test tries both stores. */
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "unit.h"
#include "vecring/core/memory.h"
#include "vecring/core/reader.h"
#include "vecring/core/writer.h"

struct pair {
	struct vecring_ring producer, consumer;
	struct vecring_signals signals[2];
	struct vecring_memory memory;
	int bell[2];
	bool stream;
	uint32_t max_len;
	_Atomic bool done;
};

static struct pair *
pair_new(uint32_t lines, uint32_t max_len, bool stream, uint32_t start)
{
	struct pair *pair = memset(aligned_alloc(128, sizeof(*pair)), 0, sizeof(*pair));
	struct vecring_ring *ends[] = {&pair->producer, &pair->consumer};
	struct vecring_error error;

	assert_int_equal(
		close(vecring_memory_create(&pair->memory, lines * VECRING_LINE, 1, -1, &error)),
		0);
	assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, pair->bell), 0);
	for (int i = 0; i < 2; i++) {
		ends[i]->base = pair->memory.base;
		ends[i]->lines = lines;
		ends[i]->own = ends[i]->peer = (struct vecring_cursor){start, start};
		ends[i]->own_signals = &pair->signals[i];
		ends[i]->peer_signals = &pair->signals[!i];
		ends[i]->peer_sleeps = true;
		ends[i]->bell = pair->bell[i];
		ends[i]->socket = -1;
		vecring_ring_publish(ends[i]);
	}
	pair->stream = stream;
	pair->max_len = max_len;
	return pair;
}

static void
pair_free(struct pair *pair)
{
	vecring_memory_unmap(&pair->memory);
	close(pair->bell[0]);
	close(pair->bell[1]);
	free(pair);
}

/* Runs of short frames, so that whole short groups occur, between runs of any length. */
static uint32_t
frame_len(const struct pair *pair, uint32_t number)
{
	uint64_t seed = number * 0x9e3779b97f4a7c15ULL;

	return 1 + random_below(&seed, number / 23 % 2 && pair->max_len > 64 ? pair->max_len : 64);
}

static void
make_frame(uint8_t *frame, uint32_t number, uint32_t len)
{
	memset(frame, 0xee, vecring_padded(len));
	for (uint32_t i = 0; i < len; i++)
		frame[i] = frame_byte(number, i);
}

static bool
write_short_group(const struct pair *pair, struct vecring_writer *writer, uint32_t number)
{
	uint8_t data[VECRING_GROUP][VECRING_LINE];
	const uint8_t *frames[VECRING_GROUP];
	uint32_t lens[VECRING_GROUP];

	for (unsigned int i = 0; i < VECRING_GROUP; i++) {
		lens[i] = frame_len(pair, number + i);
		if (lens[i] > VECRING_LINE)
			return false;
		make_frame(data[i], number + i, lens[i]);
		frames[i] = data[i];
	}
	return vecring_write_short_group(writer, frames, lens);
}

static uint32_t
produce(struct pair *pair, uint32_t wanted)
{
	uint8_t frame[VECRING_MAX_FRAME + 1];
	struct vecring_writer writer;
	__m128i descs[VECRING_GROUP];

	vecring_write_begin(&writer, &pair->producer, descs, pair->stream);
	while (writer.frames < wanted) {
		uint32_t number = pair->producer.own.frames + writer.frames;
		uint32_t len = frame_len(pair, number);

		if (wanted - writer.frames >= VECRING_GROUP &&
		    write_short_group(pair, &writer, number))
			continue;
		if (!vecring_write_fits(&writer, len))
			break;
		make_frame(frame, number, len);
		vecring_copy_in(vecring_write_frame(&writer, (struct vecring_desc){.len = len}),
				frame, len, pair->stream);
	}
	vecring_write_end(&writer);
	return writer.frames;
}

static void
take_frame(const struct pair *pair, const struct vecring_reader *reader, const uint8_t *lines,
	   uint32_t len, uint32_t number, bool check)
{
	uint8_t frame[VECRING_MAX_FRAME + 1];

	assert_true(lines >= reader->start && lines + vecring_padded(len) <= reader->end);
	assert_true(reader->end - reader->start <= (ptrdiff_t)pair->memory.block_size);
	vecring_copy_out(frame, lines, len);
	if (!check)
		return;
	assert_int_equal(len, frame_len(pair, number));
	for (uint32_t i = 0; i < vecring_padded(len); i++)
		if (frame[i] != (i < len ? frame_byte(number, i) : 0))
			fail_msg("frame %u of %u bytes differs at %u", number, len, i);
}

static uint32_t
consume(struct pair *pair, uint32_t wanted, bool check)
{
	uint32_t ready = vecring_read_ready(&pair->consumer, wanted);
	struct vecring_reader reader;

	if (ready == 0)
		return 0;
	vecring_read_begin(&reader, &pair->consumer);
	while (reader.frames < ready) {
		uint32_t number = pair->consumer.own.frames + reader.frames, lens[VECRING_GROUP];
		const uint8_t *lines = ready - reader.frames >= VECRING_GROUP
					       ? vecring_read_short_group(&reader, lens, 1)
					       : NULL;

		for (uint32_t i = 0; lines && i < VECRING_GROUP; i++)
			take_frame(pair, &reader, lines + i * VECRING_LINE, lens[i], number + i,
				   check);
		if (lines)
			continue;
		lens[0] = vecring_read_peek(&reader);
		if (lens[0] == 0)
			break;
		take_frame(pair, &reader, reader.next, lens[0], number, check);
		vecring_read_advance(&reader, lens[0]);
	}
	vecring_read_end(&reader);
	return reader.frames;
}

static void
claimed_frames_count_as_read_and_keep_their_lines(void **state)
{
	struct pair *pair =
		pair_new(VECRING_MIN_LINES, VECRING_LINE, *state != NULL, UINT32_MAX - 5);
	const uint32_t sent = produce(pair, VECRING_MIN_LINES);

	for (uint32_t left = sent; left > 0;) {
		const uint32_t ready = vecring_read_ready(&pair->consumer, 7),
			       lines = pair->consumer.own.lines;
		struct vecring_reader reader;
		struct vecring_cursor tail;

		vecring_read_begin(&reader, &pair->consumer);
		while (reader.frames < ready)
			vecring_read_advance(&reader, vecring_read_peek(&reader));
		vecring_read_claim(&reader);
		left -= ready;
		tail = vecring_cursor_load(pair->producer.peer_signals);
		assert_true(vecring_cursors_valid(&pair->producer, pair->producer.own, tail));
		assert_int_equal(vecring_cursors_backlog(&pair->producer, pair->producer.own, tail),
				 left);
		assert_int_equal(tail.lines, lines);
		vecring_read_end_claim(&reader);
	}
	assert_int_equal(produce(pair, VECRING_MIN_LINES), sent);
	pair_free(pair);
}

static void
copies_are_exact_and_leak_nothing(void **state)
{
	static alignas(VECRING_LINE) uint8_t lines[1024], out[1024];

	for (uint32_t len = 1; len <= 700; len++) {
		for (size_t offset = 0; offset < VECRING_LINE; offset += 7) {
			size_t padded = vecring_padded(len);
			/* No more than the contract promises, so that ASan sees an overrun. */
			uint8_t *buffer = malloc(offset + padded), *frame = buffer + offset;

			make_frame(frame, len, len);
			memset(lines, 0x55, sizeof(lines));
			memset(out, 0x55, sizeof(out));
			vecring_copy_in(lines, frame, len, *state != NULL);
			_mm_sfence();
			vecring_copy_out(out + offset, lines, len);

			assert_memory_equal(out + offset, frame, len);
			for (size_t i = len; i < padded; i++)
				assert_int_equal(lines[i], 0);
			assert_int_equal(lines[padded], 0x55);
			assert_int_equal(out[offset + padded], 0x55);
			free(buffer);
		}
	}
}

static void
random_bursts_arrive_in_order_across_wraps(void **state)
{
	static const struct {
		uint32_t lines, max_len, frames;
	} cases[] = {{64, 64, 20000}, {64, 63 * 64, 2000}, {1024, 1514, 20000}, {2048, 65535, 600}};
	uint64_t seed = 1;

	for (size_t i = 0; i < LENGTH(cases); i++) {
		/* The cursors pass 2^32 on the way. */
		struct pair *pair = pair_new(cases[i].lines, cases[i].max_len, *state, -300U);
		uint32_t sent = 0, received = 0;

		while (received < cases[i].frames) {
			uint32_t wanted = 1 + random_below(&seed, 40), waiting;

			sent += produce(pair, 1 + random_below(&seed, 40));
			waiting = sent - received;
			assert_true(waiting > 0);
			pair->consumer.held_since = 0;
			assert_int_equal(consume(pair, wanted, true),
					 waiting < wanted ? waiting : wanted);
			received += waiting < wanted ? waiting : wanted;
		}
		pair_free(pair);
	}
}

static void *
produce_all(void *pair)
{
	for (uint32_t sent = 0; sent < 200000;) {
		uint32_t count = produce(pair, 200000 - sent < 32 ? 200000 - sent : 32);

		if (count == 0)
			sched_yield();
		sent += count;
	}
	return NULL;
}

static void
frames_cross_between_threads(void **state)
{
	struct pair *pair = pair_new(4096, 300, *state, 0);
	pthread_t thread;

	assert_int_equal(pthread_create(&thread, NULL, produce_all, pair), 0);
	while (pair->consumer.own.frames < 200000) {
		if (consume(pair, 29, true) == 0)
			sched_yield();
		assert_false(pair->consumer.broken);
	}
	pthread_join(thread, NULL);
	pair_free(pair);
}

static void
only_a_flood_starts_a_hold_and_it_ends(void **state)
{
	struct pair *pair = pair_new(1024, 64, *state, 0);

	for (int i = 0; i < 5000; i++) {
		produce(pair, 1);
		assert_int_equal(consume(pair, 32, true), 1);
	}
	produce(pair, 100);
	assert_int_equal(consume(pair, 200, true), 100);
	assert_int_not_equal(pair->consumer.held_since, 0);
	produce(pair, 1);
	while (__rdtsc() - pair->consumer.held_since < VECRING_HOLD_CYCLES)
		;
	assert_int_equal(consume(pair, 32, true), 1);
	assert_int_equal(pair->consumer.held_since, 0);
	pair_free(pair);
}

static bool
has_rung(int bell)
{
	char chimes[8];

	return recv(bell, chimes, sizeof(chimes), MSG_DONTWAIT) > 0;
}

static void
bells_ring_once_and_only_when_asked(void **state)
{
	struct pair *pair = pair_new(1024, 64, *state, 0);

	produce(pair, 1);
	assert_false(has_rung(pair->consumer.bell));
	vecring_ring_ask_wake(&pair->consumer);
	produce(pair, 1);
	assert_true(has_rung(pair->consumer.bell));

	uint32_t waiting = 2 + produce(pair, 2000);

	assert_false(has_rung(pair->consumer.bell));
	vecring_ring_ask_wake(&pair->producer);
	consume(pair, waiting / 4, true);
	assert_false(has_rung(pair->producer.bell));
	consume(pair, waiting / 2, true);
	assert_true(has_rung(pair->producer.bell));
	pair_free(pair);
}

static void
impossible_cursors_break_the_ring(void **state)
{
	static const uint64_t cursors[] = {65, 1ULL << 32, 5ULL << 32 | 4, UINT32_MAX, UINT64_MAX};

	for (size_t i = 0; i < LENGTH(cursors); i++) {
		struct pair *pair = pair_new(64, 64, *state, 0);

		pair->signals[0].cursor = cursors[i];
		assert_int_equal(consume(pair, 32, false), 0);
		assert_true(pair->consumer.broken);

		/* A consumer ahead of the producer would have it write over unread frames. */
		pair->signals[1].cursor = 100 + cursors[i] % 2;
		assert_in_range(produce(pair, 100), 1, 63);
		assert_true(pair->producer.broken);
		pair_free(pair);
	}
}

static void
a_scribbling_peer_cannot_lead_the_reader_astray(void **state)
{
	unsigned int broken = 0, frames = 0;
	uint64_t seed = fuzz_seed(), rounds = 1500 * fuzz_scale();

	for (uint64_t round = 0; round < rounds; round++) {
		struct pair *pair = pair_new(64, 300, *state, random_below(&seed, UINT32_MAX));

		for (int step = 0; step < 20 && !pair->consumer.broken; step++) {
			produce(pair, 1 + random_below(&seed, 12));
			for (int i = 0; i < 4; i++)
				pair->memory.base[random_below(&seed, 256) * 16 + i % 2] =
					random_below(&seed, 256);
			if (random_below(&seed, 8) == 0)
				pair->signals[0].cursor ^= 1ULL << random_below(&seed, 64);
			frames += consume(pair, 1 + random_below(&seed, 12), false);
		}
		broken += pair->consumer.broken;
		pair_free(pair);
	}
	assert_true(broken > 100 && frames > 1000);
}

/* This is a data race on purpose, so TSan has nothing to say about it. */
__attribute__((no_sanitize("thread"))) static void *
change_lengths(void *context)
{
	struct pair *pair = context;
	uint64_t seed = fuzz_seed();

	while (!pair->done)
		((volatile uint16_t *)pair->memory.base)[random_below(&seed, 256) * 8] =
			random_below(&seed, 8) ? 1 + random_below(&seed, 64) : 65535;
	return NULL;
}

static void
lengths_may_change_in_mid_read(void **state)
{
	struct pair *pair = pair_new(64, 64, *state, 0);
	uint64_t frames = 0, rounds = 30000 * fuzz_scale();
	pthread_t thread;

	assert_int_equal(pthread_create(&thread, NULL, change_lengths, pair), 0);
	for (uint64_t round = 0; round < rounds; round++) {
		produce(pair, 9);
		frames += consume(pair, 9, false);
		/* Start each round level, as a new connection would. */
		pair->consumer.broken = false;
		pair->consumer.kept_count = 0;
		pair->consumer.own = pair->consumer.peer = pair->producer.own;
		vecring_ring_publish(&pair->consumer);
	}
	pair->done = true;
	pthread_join(thread, NULL);
	assert_in_range(frames, 1, 9 * rounds);
	pair_free(pair);
}

#define BOTH_STORES(test)                                                                          \
	{#test " (cached)", test, NULL, NULL, NULL},                                               \
	{                                                                                          \
#test " (stream)", test, NULL, NULL, &yes                                          \
	}

int
run_isa_tests(void)
{
	static bool yes = true;
	const struct CMUnitTest tests[] = {
		BOTH_STORES(copies_are_exact_and_leak_nothing),
		BOTH_STORES(random_bursts_arrive_in_order_across_wraps),
		BOTH_STORES(claimed_frames_count_as_read_and_keep_their_lines),
		BOTH_STORES(frames_cross_between_threads),
		BOTH_STORES(only_a_flood_starts_a_hold_and_it_ends),
		BOTH_STORES(bells_ring_once_and_only_when_asked),
		BOTH_STORES(impossible_cursors_break_the_ring),
		BOTH_STORES(a_scribbling_peer_cannot_lead_the_reader_astray),
		BOTH_STORES(lengths_may_change_in_mid_read),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
