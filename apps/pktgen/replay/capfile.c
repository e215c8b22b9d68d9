/* SPDX-License-Identifier: BSD-3-Clause */
#include "capfile.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>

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
