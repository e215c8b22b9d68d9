/* SPDX-License-Identifier: BSD-3-Clause */
#include "capfile.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* By how it starts, if that is enough to tell. */
static const char *
name_format(const struct capfile *file)
{
	static const struct {
		const char *magic, *problem;
	} formats[] = {
		{"snoop", "this is a Sun snoop file"},
		{"btsnoop", "this is a Bluetooth snoop file"},
		{"GMBU", "this is a Microsoft Network Monitor file"},
		{"RTSS", "this is a Microsoft Network Monitor file"},
		{"XCP", "this is a NetXRay or Windows Sniffer file"},
		{"TRSNIFF", "this is a Sniffer file"},
		{"\177ver", "this is an OmniPeek file"},
		{"\5VNF", "this is a Visual Networks file"},
		{"\252\252\252\252", "this is a 5View file"},
		{"Observer", "this is a Viavi Observer file"},
		{"iptrace", "this is an AIX iptrace file"},
		{"PK\3\4", "this is a zip archive, which must be unpacked first"},
	};

	for (size_t i = 0; i < sizeof(formats) / sizeof(formats[0]); i++)
		if (file->end >= strlen(formats[i].magic) &&
		    memcmp(file->buffer, formats[i].magic, strlen(formats[i].magic)) == 0)
			return formats[i].problem;
	return "this is not a pcap or pcapng file";
}

static int
start(struct capfile *file)
{
	const uint8_t *magic;
	int ret;

	file->position = 0;
	file->problem = NULL;
	file->swapped = false;
	file->last_time = file->to_skip = 0;
	magic = capfile_peek(file, 4);
	if (!magic)
		return capfile_fail(file, file->problem ? file->problem : "the file is empty");
	ret = capfile_start_pcapng(file, magic);
	if (ret == 0)
		ret = capfile_start_pcap(file, magic);
	file->foreign = ret == 0;
	if (file->foreign)
		return capfile_fail(file, name_format(file));
	return ret < 0 ? -1 : 0;
}

int
capfile_open(struct capfile *file, int fd, int bell)
{
	memset(file, 0, sizeof(*file));
	file->buffer = malloc(CAPFILE_BUFFER);
	if (!input_open(&file->input, fd, bell) || !file->buffer)
		return capfile_fail(file, strerror(errno));
	while (start(file) < 0) {
		if (!file->starved)
			return -1;
		input_wait(&file->input);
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
