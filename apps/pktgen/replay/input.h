/* SPDX-License-Identifier: BSD-3-Clause */

/* The bytes of a file or pipe, inflated if they are gzipped. zlib's own gzread() would block. */
#ifndef PKTGEN_INPUT_H
#define PKTGEN_INPUT_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define INPUT_STARVED (-1)

struct input {
	int fd;
	bool is_pipe; /* or anything else that cannot seek */
	off_t start;
	enum {
		INPUT_UNKNOWN,
		INPUT_PLAIN,
		INPUT_GZIP,
		INPUT_BETWEEN, /* the members of a gzip file */
		INPUT_ENDED,
	} state;
	struct z_stream_s *zlib;
	uint8_t packed[1 << 16];
	const char *problem; /* why it ended, if not for lack of more */
};

/* Takes the descriptor. Returns false if memory runs out; close it either way. */
bool input_open(struct input *input, int fd);

/* Returns how many bytes were read, 0 at the end, or INPUT_STARVED. */
ssize_t input_read(struct input *input, uint8_t *buffer, size_t size);

bool input_rewind(struct input *input);
void input_close(struct input *input);

#endif
