/* SPDX-License-Identifier: BSD-3-Clause */
#include "input.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#define GZIP_FIRST_BYTE 0x1f /* which no capture starts with */
#define GZIP_WINDOW (16 + MAX_WBITS)

static const char damaged[] = "the compressed data is damaged or cut short";

static ssize_t
end(struct input *input, const char *problem)
{
	input->state = INPUT_ENDED;
	input->problem = problem;
	return 0;
}

/* O_NONBLOCK would change the pipe for all who share it. */
static ssize_t
read_raw(struct input *input, uint8_t *buffer, size_t size)
{
	ssize_t got;

	if (input->is_pipe && poll(&(struct pollfd){.fd = input->fd, .events = POLLIN}, 1, 0) < 1)
		return INPUT_STARVED;
	got = read(input->fd, buffer, size);
	if (got < 0)
		return errno == EAGAIN || errno == EINTR ? INPUT_STARVED
							 : end(input, strerror(errno));
	return got > 0 ? got : end(input, input->state == INPUT_GZIP ? damaged : NULL);
}

static ssize_t
read_packed(struct input *input, uint8_t *buffer, size_t size)
{
	z_stream *zlib = input->zlib;

	zlib->next_out = buffer;
	zlib->avail_out = size;
	for (;;) {
		if (input->state == INPUT_BETWEEN && zlib->avail_in > 0) {
			/* gzip itself ignores what trails the last member. */
			if (*zlib->next_in != GZIP_FIRST_BYTE)
				return end(input, NULL);
			inflateReset(zlib);
			input->state = INPUT_GZIP;
		}

		const int ret = input->state == INPUT_GZIP ? inflate(zlib, Z_NO_FLUSH) : Z_OK;

		if (ret == Z_STREAM_END)
			input->state = INPUT_BETWEEN;
		else if (ret != Z_OK && ret != Z_BUF_ERROR)
			end(input, damaged);
		if (zlib->avail_out < size || input->state == INPUT_ENDED)
			return (ssize_t)(size - zlib->avail_out);
		if (zlib->avail_in > 0)
			continue;

		const ssize_t got = read_raw(input, input->packed, sizeof(input->packed));

		if (got <= 0)
			return got;
		zlib->next_in = input->packed;
		zlib->avail_in = got;
	}
}

ssize_t
input_read(struct input *input, uint8_t *buffer, size_t size)
{
	if (input->state == INPUT_UNKNOWN) {
		const ssize_t got = read_raw(input, buffer, 1);

		if (got <= 0)
			return got;
		input->state = buffer[0] == GZIP_FIRST_BYTE ? INPUT_BETWEEN : INPUT_PLAIN;
		if (input->state == INPUT_PLAIN)
			return got;
		input->packed[0] = buffer[0];
		input->zlib->next_in = input->packed;
		input->zlib->avail_in = 1;
	}
	if (input->state == INPUT_ENDED)
		return 0;
	return (input->state == INPUT_PLAIN ? read_raw : read_packed)(input, buffer, size);
}

bool
input_open(struct input *input, int fd)
{
	input->fd = fd;
	input->start = lseek(fd, 0, SEEK_CUR);
	input->is_pipe = input->start < 0;
	input->zlib = calloc(1, sizeof(*input->zlib));
	return input->zlib && inflateInit2(input->zlib, GZIP_WINDOW) == Z_OK;
}

bool
input_rewind(struct input *input)
{
	input->state = INPUT_UNKNOWN;
	input->problem = NULL;
	return lseek(input->fd, input->start, SEEK_SET) >= 0;
}

void
input_close(struct input *input)
{
	if (input->zlib)
		inflateEnd(input->zlib);
	free(input->zlib);
	input->zlib = NULL;
	close(input->fd);
}
