/* SPDX-License-Identifier: BSD-3-Clause */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "unit.h"
#include "vecring/core/loans.h"
#include "vecring/core/memory.h"

#define SIZE (2 << 20) /* in hugepages, on a machine that has some */

static struct vecring_memory own, peer;
static struct vecring_error error;

static void
the_peer_sees_writes_and_each_block_wraps(void **state)
{
	int fd = vecring_memory_create(&own, SIZE, 2, 0, &error);

	assert_int_equal(vecring_memory_import(&peer, fd, SIZE, 2, &error), 0);
	assert_int_equal(own.huge, peer.huge);
	memcpy((char *)vecring_memory_block(&own, 1) + SIZE - 2, "wrap", 5);
	assert_string_equal((char *)vecring_memory_block(&peer, 1) + SIZE - 2, "wrap");
	assert_string_equal(vecring_memory_block(&peer, 1), "ap");
	assert_string_equal(vecring_memory_block(&peer, 0), "");
	vecring_memory_unmap(&own);
	vecring_memory_unmap(&peer);
	close(fd);
}

static void
a_holder_of_the_descriptor_can_change_nothing(void **state)
{
	int fd = vecring_memory_create(&own, SIZE, 1, -1, &error);

	assert_ptr_equal(mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0), MAP_FAILED);
	assert_int_equal(write(fd, "x", 1), -1);
	assert_int_equal(ftruncate(fd, 0), -1);
	assert_int_equal(ftruncate(fd, 2 * SIZE), -1);
	assert_int_equal(fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, SIZE), -1);
	assert_int_equal(vecring_memory_import(&peer, fd, SIZE, 1, &error), 0);
	assert_int_equal(mprotect(peer.base, SIZE, PROT_READ | PROT_WRITE), -1);
	vecring_memory_unmap(&own);
	vecring_memory_unmap(&peer);
	close(fd);
}

/* Returns non-NULL if one of its own mappings was taken away. */
static void *
map_and_check(void *stop)
{
	void *held[8] = {0};
	bool robbed = false;

	for (size_t i = 0; !*(_Atomic bool *)stop && !robbed; i = (i + 1) % LENGTH(held)) {
		/* Only a private mapping takes this advice. */
		robbed = held[i] && madvise(held[i], SIZE, MADV_WIPEONFORK) < 0;
		if (held[i] && !robbed)
			munmap(held[i], SIZE);
		held[i] = mmap(NULL, SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	}
	return robbed ? stop : NULL;
}

/* With no hugepages free, each of these fails once before it falls back. */
static void
a_failed_mapping_takes_no_other_threads_memory(void **state)
{
	_Atomic bool stop = false;
	pthread_t thread;
	void *robbed;

	pthread_create(&thread, NULL, map_and_check, &stop);
	for (int i = 0; i < 500; i++) {
		close(vecring_memory_create(&own, SIZE, 1, -1, &error));
		vecring_memory_unmap(&own);
	}
	stop = true;
	pthread_join(thread, &robbed);
	assert_null(robbed);
}

static void
unsealed_or_missized_memory_is_refused(void **state)
{
	static const int all = F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_FUTURE_WRITE;
	static const int cases[][2] = {
		{0, SIZE},
		{all & ~F_SEAL_SHRINK, SIZE},
		{all & ~F_SEAL_FUTURE_WRITE, SIZE},
		{all, SIZE - 4096},
		{all, SIZE + 4096},
	};

	for (size_t i = 0; i < LENGTH(cases); i++) {
		int fd = memfd_create("test", MFD_ALLOW_SEALING);

		assert_int_equal(fallocate(fd, 0, 0, cases[i][1]), 0);
		assert_int_equal(fcntl(fd, F_ADD_SEALS, cases[i][0]), 0);
		assert_int_equal(vecring_memory_import(&peer, fd, SIZE, 1, &error), -EPROTO);
		close(fd);
	}
	assert_int_equal(vecring_memory_import(&peer, STDERR_FILENO, SIZE, 1, &error), -EPROTO);
}

static void
pages_past_the_end_do_not_hide_holes(void **state)
{
	int fd = memfd_create("test", MFD_ALLOW_SEALING);

	assert_int_equal(ftruncate(fd, SIZE), 0);
	assert_int_equal(fallocate(fd, FALLOC_FL_KEEP_SIZE, SIZE, SIZE), 0);
	assert_int_equal(fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_FUTURE_WRITE),
			 0);
	assert_int_equal(vecring_memory_import(&peer, fd, SIZE, 1, &error), -EPROTO);
	assert_non_null(strstr(error.text, "not all allocated"));
	close(fd);
}

static void
loans_end_when_the_last_mapping_goes(void **state)
{
	struct vecring_loans loans, others;
	struct vecring_memory held[8] = {0};

	vecring_loans_init(&loans);
	vecring_loans_init(&others);
	for (size_t i = 0; i < LENGTH(held); i++) {
		int fd = vecring_memory_create(&own, SIZE, 1, -1, &error);

		assert_false(vecring_loans_exhausted(&loans));
		assert_int_equal(vecring_memory_import(&held[i], fd, SIZE, 1, &error), 0);
		vecring_loans_add(&loans, fd);
		vecring_memory_unmap(&own);
		close(fd);
	}
	assert_true(vecring_loans_exhausted(&loans));
	for (size_t i = 0; i < LENGTH(held); i++)
		vecring_memory_unmap(&held[i]);
	/* Another link may be the one that reads the news. */
	assert_false(vecring_loans_exhausted(&others));
	assert_int_equal(loans.count, 0);
	assert_false(vecring_loans_exhausted(&loans));
	vecring_loans_fini(&loans);
	vecring_loans_fini(&others);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_peer_sees_writes_and_each_block_wraps),
		cmocka_unit_test(a_holder_of_the_descriptor_can_change_nothing),
		cmocka_unit_test(a_failed_mapping_takes_no_other_threads_memory),
		cmocka_unit_test(unsealed_or_missized_memory_is_refused),
		cmocka_unit_test(pages_past_the_end_do_not_hide_holes),
		cmocka_unit_test(loans_end_when_the_last_mapping_goes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
