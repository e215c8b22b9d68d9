/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The bytes of a file or pipe, which libarchive decompresses if need be. It can only block, so a
 * pipe has a thread that passes the bytes on through a socket.
 */
#ifndef PKTGEN_INPUT_H
#define PKTGEN_INPUT_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define INPUT_STARVED (-1)

struct input {
	int fd;
	bool is_pipe; /* or anything else that cannot seek */
	off_t start;
	struct archive *archive; /* NULL until the first read */
	uint8_t raw[1 << 16];
	const void *block; /* what libarchive has given, and we have not passed on */
	size_t block_len;
	bool ended;
	char failure[160];

	bool has_thread;
	pthread_t thread;
	int reader, writer; /* the socket's ends */
	int bell;

	const char *problem; /* why it ended, if not for lack of more */
};

/*
 * Takes the descriptor. "bell" is an eventfd to ring when a pipe has more, or -1. Returns false
 * with errno set; close it either way.
 */
bool input_open(struct input *input, int fd, int bell);

/* Returns how many bytes were read, 0 at the end, or INPUT_STARVED. */
ssize_t input_read(struct input *input, uint8_t *buffer, size_t size);

/* Until it is starved no longer. */
void input_wait(const struct input *input);

bool input_rewind(struct input *input);
void input_close(struct input *input);

#endif
