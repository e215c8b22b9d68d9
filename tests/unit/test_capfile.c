/* SPDX-License-Identifier: BSD-3-Clause */

/* Hand-made files for exact values, then the same files damaged at random. */
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

#include "capfile.h"
#include "unit.h"

/* clang-format off */
static const uint32_t pcap_file[] = {
	0xa1b23c4d, 0x00040002, 0, 0, 65535, 1,
	7, 999999999, 4, 4, 0x64636261,
	8, 1, 8, 100, 0x64636261, 0x68676665,
};

static const uint32_t pcapng_file[] = {
	0x0a0d0d0a, 28, 0x1a2b3c4d, 1, ~0U, ~0U, 28,
	1, 20, 1, 3, 20,                                          /* microseconds, snap length 3 */
	1, 40, 113, 0, 0x00010009, 0x8a, 0x0008000e, 5, 0, 40,    /* 1/1024 s, offset 5 s */
	6, 36, 0, 0, 1500000, 4, 4, 0x64636261, 36,
	0xbad, 16, 0, 16,
	6, 36, 1, 0, 512, 4, 4, 0x64636261, 36,
	3, 20, 9, 0x64636261, 20,
};
/* clang-format on */

static struct capfile file;

static int
open_bytes(const void *bytes, size_t len)
{
	int fd = memfd_create("capture", 0);

	assert_int_equal(pwrite(fd, bytes, len, 0), len);
	return capfile_open(&file, fd);
}

static void
expect(uint32_t link_type, uint64_t time, uint32_t stored_len, uint32_t len)
{
	struct capfile_record record;

	assert_int_equal(capfile_next(&file, &record), 1);
	assert_int_equal(record.link_type, link_type);
	assert_int_equal(record.time, time);
	assert_int_equal(record.stored_len, stored_len);
	assert_int_equal(record.len, len);
	assert_memory_equal(record.data, "abcdefgh", stored_len);
}

static void
pcap_is_read_and_rewound(void **state)
{
	struct capfile_record record;

	assert_int_equal(open_bytes(pcap_file, sizeof(pcap_file)), 0);
	for (int loop = 0; loop < 2; loop++) {
		expect(1, 7999999999, 4, 4);
		expect(1, 8000000001, 8, 100);
		assert_int_equal(capfile_next(&file, &record), 0);
		assert_int_equal(capfile_rewind(&file), 0);
	}
	capfile_close(&file);
}

static void
pcapng_interfaces_keep_their_own_clocks(void **state)
{
	struct capfile_record record;

	assert_int_equal(open_bytes(pcapng_file, sizeof(pcapng_file)), 0);
	expect(1, 1500000000, 4, 4);
	expect(113, 5500000000, 4, 4);
	expect(1, 5500000000, 3, 9);
	assert_int_equal(capfile_next(&file, &record), 0);
	capfile_close(&file);
}

static void
a_cut_file_says_where(void **state)
{
	struct capfile_record record;

	assert_int_equal(open_bytes(pcap_file, sizeof(pcap_file) - 1), 0);
	expect(1, 7999999999, 4, 4);
	assert_int_equal(capfile_next(&file, &record), -1);
	assert_int_equal(capfile_offset(&file), 44);
	assert_string_equal(file.problem, "the file is cut short");
	capfile_close(&file);
}

static void
damage_never_leads_outside_the_file(void **state)
{
	unsigned int records = 0, failures = 0;
	uint64_t seed = fuzz_seed(), rounds = 4000 * fuzz_scale();

	for (uint64_t round = 0; round < rounds; round++) {
		size_t len = round % 4 ? sizeof(pcapng_file) : sizeof(pcap_file);
		uint8_t bytes[sizeof(pcapng_file)];
		struct capfile_record record;
		int ret;

		memcpy(bytes, round % 4 ? pcapng_file : pcap_file, len);
		for (uint32_t hits = 1 + random_below(&seed, 3); hits > 0; hits--)
			bytes[random_below(&seed, len)] = random_below(&seed, round % 2 ? 48 : 256);
		if (round % 5 == 0)
			len = random_below(&seed, len);

		ret = open_bytes(bytes, len);
		while (ret >= 0 && (ret = capfile_next(&file, &record)) > 0) {
			assert_true(record.data + record.stored_len <= file.buffer + len);
			records++;
		}
		assert_true(ret == 0 || file.problem);
		failures += ret < 0;
		capfile_close(&file);
	}
	assert_true(records > 1000 && failures > 1000);
}

/* Two gzip members, which come down a pipe in pieces of any size and may be damaged. */
static void
gzip_arrives_in_pieces(void **state)
{
	uint64_t seed = fuzz_seed();
	uint8_t packed[1024];
	size_t len = 0;

	for (size_t half = 0; half < 2; half++) {
		z_stream zlib = {.next_in = (uint8_t *)pcapng_file + half * sizeof(pcapng_file) / 2,
				 .avail_in = sizeof(pcapng_file) / 2,
				 .next_out = packed + len,
				 .avail_out = sizeof(packed) / 2};

		deflateInit2(&zlib, 6, Z_DEFLATED, 16 + MAX_WBITS, 8, Z_DEFAULT_STRATEGY);
		assert_int_equal(deflate(&zlib, Z_FINISH), Z_STREAM_END);
		len += zlib.total_out;
		deflateEnd(&zlib);
	}
	for (uint64_t round = 0; round < 500 * fuzz_scale(); round++) {
		const size_t hit = 40 + random_below(&seed, len - 40);
		struct capfile_record record;
		int ends[2], ret, records = 0;
		size_t sent = 40;

		packed[hit] ^= round % 2;
		assert_true(pipe(ends) == 0 && write(ends[1], packed, sent) > 0);
		assert_int_equal(capfile_open(&file, ends[0]), 0);
		while ((ret = capfile_next(&file, &record)) > 0) {
			records += ret == 1;
			if (ret == CAPFILE_STARVED)
				sent += write(
					ends[1], packed + sent,
					1 + random_below(&seed, len - sent < 9 ? len - sent : 9));
			if (ret == CAPFILE_STARVED && sent == len)
				close(ends[1]);
		}
		assert_true(round % 2 ? ret == 0 || file.problem : ret == 0 && records == 3);
		if (sent < len)
			close(ends[1]);
		packed[hit] ^= round % 2;
		capfile_close(&file);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(pcap_is_read_and_rewound),
		cmocka_unit_test(pcapng_interfaces_keep_their_own_clocks),
		cmocka_unit_test(a_cut_file_says_where),
		cmocka_unit_test(damage_never_leads_outside_the_file),
		cmocka_unit_test(gzip_arrives_in_pieces),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
