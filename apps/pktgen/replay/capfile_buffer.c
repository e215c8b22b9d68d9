/* SPDX-License-Identifier: BSD-3-Clause */

/* What the parsers of both formats read with. */
#include "capfile.h"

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
capfile_peek_slow(struct capfile *file, size_t len)
{
	if (len > CAPFILE_BUFFER) {
		file->problem = "a record is over the limit of 4 MiB";
		return NULL;
	}
	read_more(file, len);
	if (file->end - file->position >= len)
		return file->buffer + file->position;
	if (file->input.problem)
		file->problem = file->input.problem;
	else if (!file->starved && file->position < file->end)
		file->problem = "the file is cut short";
	return NULL;
}
