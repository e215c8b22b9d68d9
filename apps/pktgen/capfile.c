/* SPDX-License-Identifier: BSD-3-Clause */
#include "capfile.h"

#include <byteswap.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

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
	while (!file->at_end && file->end < file->position + len) {
		size_t room = CAPFILE_BUFFER - file->end;
		int got = gzread(file->stream, file->buffer + file->end,
				 room < READ_SIZE ? room : READ_SIZE);

		if (got > 0)
			file->end += got;
		else
			file->at_end = true;
	}
}

const uint8_t *
capfile_peek(struct capfile *file, size_t len)
{
	int error;

	if (len > CAPFILE_BUFFER) {
		file->problem = "a record is over the limit of 4 MiB";
		return NULL;
	}
	if (file->end - file->position < len)
		read_more(file, len);
	if (file->end - file->position >= len)
		return file->buffer + file->position;

	gzerror(file->stream, &error);
	if (error == Z_ERRNO)
		file->problem = strerror(errno);
	else if (error != Z_OK)
		file->problem = "the compressed data is damaged or cut short";
	else if (file->position < file->end)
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
	file->stream = gzdopen(fd, "rb");
	if (!file->stream)
		close(fd);
	file->buffer = malloc(CAPFILE_BUFFER);
	if (!file->stream || !file->buffer)
		return capfile_fail(file, "out of memory");
	return start(file);
}

int
capfile_rewind(struct capfile *file)
{
	if (file->base > 0) {
		if (gzrewind(file->stream) < 0)
			return capfile_fail(file, "cannot seek to its start");
		file->base = file->end = 0;
		file->at_end = false;
	}
	return start(file);
}

void
capfile_close(struct capfile *file)
{
	if (file->stream)
		gzclose(file->stream);
	free(file->buffer);
	file->stream = NULL;
	file->buffer = NULL;
}
