/* SPDX-License-Identifier: BSD-3-Clause */
#include "capfile.h"

#include <byteswap.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>

/* Short reads keep the pauses in a timed replay short. */
#define READ_SIZE (256 << 10)

static void
read_more(struct capfile *file, size_t len)
{
	if (file->position + len > CAPFILE_BUFFER) {
		file->end -= file->position;
		memmove(file->buffer, file->buffer + file->position, file->end);
		file->base += file->position;
		file->position = 0;
	}
	for (ssize_t got = 1; got > 0 && file->end < file->position + len;) {
		const size_t room = CAPFILE_BUFFER - file->end;

		got = input_read(&file->input, file->buffer + file->end,
				 room < READ_SIZE ? room : READ_SIZE);
		file->end += got > 0 ? got : 0;
		file->starved = got == INPUT_STARVED;
	}
}

const uint8_t *
capfile_peek(struct capfile *file, size_t len)
{
	file->starved = false;
	if (len > CAPFILE_BUFFER) {
		file->problem = "a record is over the limit of 4 MiB";
		return NULL;
	}
	if (file->end - file->position < len)
		read_more(file, len);
	if (file->end - file->position >= len)
		return file->buffer + file->position;
	if (file->input.problem)
		file->problem = file->input.problem;
	else if (!file->starved && file->position < file->end)
		file->problem = "the file is cut short";
	return NULL;
}

uint16_t
capfile_u16(const struct capfile *file, const uint8_t *at)
{
	uint16_t value;

	memcpy(&value, at, sizeof(value));
	return file->swapped ? bswap_16(value) : value;
}

uint32_t
capfile_u32(const struct capfile *file, const uint8_t *at)
{
	uint32_t value;

	memcpy(&value, at, sizeof(value));
	return file->swapped ? bswap_32(value) : value;
}

static int
start(struct capfile *file)
{
	const uint8_t *magic;
	int ret;

	file->position = 0;
	file->problem = NULL;
	file->swapped = false;
	file->last_time = 0;
	magic = capfile_peek(file, 4);
	if (!magic)
		return capfile_fail(file, file->problem ? file->problem : "the file is empty");
	ret = capfile_start_pcapng(file, magic);
	if (ret == 0)
		ret = capfile_start_pcap(file, magic);
	if (ret == 0)
		return capfile_fail(file, "this is not a pcap or pcapng file");
	return ret < 0 ? -1 : 0;
}

int
capfile_open(struct capfile *file, int fd)
{
	memset(file, 0, sizeof(*file));
	file->buffer = malloc(CAPFILE_BUFFER);
	if (!input_open(&file->input, fd) || !file->buffer)
		return capfile_fail(file, "out of memory");
	while (start(file) < 0) {
		if (!file->starved)
			return -1;
		poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, -1);
	}
	return 0;
}

int
capfile_rewind(struct capfile *file)
{
	if (file->base > 0) {
		if (!input_rewind(&file->input))
			return capfile_fail(file, "cannot seek to its start");
		file->base = file->end = 0;
	}
	return start(file);
}

void
capfile_close(struct capfile *file)
{
	input_close(&file->input);
	free(file->buffer);
	file->buffer = NULL;
}
