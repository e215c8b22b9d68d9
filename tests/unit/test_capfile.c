/* SPDX-License-Identifier: BSD-3-Clause */

/* Hand-made files for exact values, then the same files damaged at random. */
#include <archive.h>
#include <archive_entry.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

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
	1, 48, 113, 0, 0x00010009, 0x8a, 0x0008000e, 5, 0,        /* 1/1024 s, offset 5 s, */
	0x0001000d, 8, 48,                                        /* and 8 bits of FCS */
	6, 44, 0, 0, 1500000, 4, 4, 0x64636261, 0x00040002, 2 << 5, 44, /* 2 bytes of FCS */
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
	return capfile_open(&file, fd, -1);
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
	expect(1, 1500000000, 2, 2);
	expect(113, 5500000000, 3, 3);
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

/* Until the end or the first problem. Returns how many records there were. */
static int
read_all(int ret)
{
	struct capfile_record record;
	int records = 0;

	while (ret >= 0 && (ret = capfile_next(&file, &record)) > 0) {
		records += ret == 1;
		if (ret == CAPFILE_STARVED)
			input_wait(&file.input);
	}
	assert_true(ret == 0 || file.problem);
	capfile_close(&file);
	return records;
}

/* A socket that keeps each write apart makes a pipe whose data comes in pieces. */
static int
open_in_pieces(const uint8_t *bytes, size_t len, uint64_t *seed)
{
	int ends[2];

	assert_int_equal(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0, ends), 0);
	for (size_t at = 0, piece; at < len; at += piece) {
		piece = 1 + random_below(seed, len - at < 40 ? len - at : 40);
		assert_int_equal(write(ends[1], bytes + at, piece), piece);
	}
	close(ends[1]);
	return capfile_open(&file, ends[0], -1);
}

/* Two members, as cat makes of two compressed files. */
static size_t
pack(int filter, uint8_t *packed, size_t size)
{
	size_t len = 0;

	for (size_t half = 0, used; half < 2; half++, len += used) {
		struct archive *archive = archive_write_new();
		struct archive_entry *entry = archive_entry_new();

		archive_entry_set_filetype(entry, AE_IFREG);
		assert_int_equal(archive_write_add_filter(archive, filter), ARCHIVE_OK);
		archive_write_set_format_raw(archive);
		archive_write_open_memory(archive, packed + len, size - len, &used);
		archive_write_header(archive, entry);
		archive_write_data(archive,
				   (const uint8_t *)pcapng_file + half * sizeof(pcapng_file) / 2,
				   sizeof(pcapng_file) / 2);
		assert_int_equal(archive_write_free(archive), ARCHIVE_OK);
		archive_entry_free(entry);
	}
	return len;
}

static void
each_compression_is_read_whole_or_damaged(void **state)
{
	static const int filters[] = {ARCHIVE_FILTER_NONE,  ARCHIVE_FILTER_GZIP,
				      ARCHIVE_FILTER_BZIP2, ARCHIVE_FILTER_XZ,
				      ARCHIVE_FILTER_LZ4,   ARCHIVE_FILTER_ZSTD};
	uint64_t seed = fuzz_seed();
	uint8_t packed[1024];

	for (size_t i = 0; i < LENGTH(filters); i++) {
		const size_t len = pack(filters[i], packed, sizeof(packed));
		int spoilt = 0;

		for (uint64_t round = 0; round < 100 * fuzz_scale(); round++) {
			const size_t hit = random_below(&seed, len);
			const bool damaged = round % 4 > 1;
			int records;

			packed[hit] ^= damaged;
			records = read_all(round % 2 ? open_in_pieces(packed, len, &seed)
						     : open_bytes(packed, len));
			packed[hit] ^= damaged;
			assert_true(damaged || records == 3);
			spoilt += records < 3;
		}
		assert_true(spoilt > 0);
	}
}

static void
a_quiet_pipe_can_be_closed(void **state)
{
	struct capfile_record record;
	int ends[2];

	assert_true(pipe(ends) == 0 && write(ends[1], pcap_file, 24) == 24);
	assert_int_equal(capfile_open(&file, ends[0], -1), 0);
	assert_int_equal(capfile_next(&file, &record), CAPFILE_STARVED);
	capfile_close(&file);
	close(ends[1]);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(pcap_is_read_and_rewound),
		cmocka_unit_test(pcapng_interfaces_keep_their_own_clocks),
		cmocka_unit_test(a_cut_file_says_where),
		cmocka_unit_test(damage_never_leads_outside_the_file),
		cmocka_unit_test(each_compression_is_read_whole_or_damaged),
		cmocka_unit_test(a_quiet_pipe_can_be_closed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
