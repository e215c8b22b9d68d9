/* SPDX-License-Identifier: BSD-3-Clause */
#include "input.h"

#include <archive.h>
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

/* Well under a socket's buffer, so that the bell rings before the thread can block. */
#define PIECE (32 << 10)

static la_ssize_t
read_raw(struct archive *archive, void *context, const void **buffer)
{
	struct input *input = context;
	struct pollfd set[] = {{.fd = input->fd, .events = POLLIN}, {.fd = input->writer}};
	ssize_t got;

	do {
		/* The socket hangs up when the input is closed. */
		if (input->is_pipe && poll(set, 2, -1) > 0 && set[1].revents)
			return 0;
		got = read(input->fd, input->raw, sizeof(input->raw));
	} while (got < 0 && (errno == EAGAIN || errno == EINTR));
	if (got < 0) {
		snprintf(input->failure, sizeof(input->failure), "%m");
		archive_set_error(archive, errno, "%s", input->failure);
	}
	*buffer = input->raw;
	return got;
}

static int
open_archive(struct input *input)
{
	struct archive *archive = input->archive = archive_read_new();
	struct archive_entry *entry;

	if (!archive)
		return ARCHIVE_FATAL;
	/* Not all filters: some of the others would run a program. */
	archive_read_support_filter_bzip2(archive);
	archive_read_support_filter_gzip(archive);
	archive_read_support_filter_lz4(archive);
	archive_read_support_filter_xz(archive);
	archive_read_support_filter_zstd(archive);
	archive_read_support_format_empty(archive);
	archive_read_support_format_raw(archive);
	return archive_read_open(archive, input, NULL, read_raw, NULL)
		       ?: archive_read_next_header(archive, &entry);
}

/* Returns false at the end. */
static bool
next_block(struct input *input)
{
	la_int64_t offset;
	int ret;

	if (input->ended)
		return false;
	ret = input->archive ? ARCHIVE_OK : open_archive(input);
	if (ret == ARCHIVE_OK)
		ret = archive_read_data_block(input->archive, &input->block, &input->block_len,
					      &offset);
	if (ret < 0 && input->failure[0] == '\0')
		snprintf(input->failure, sizeof(input->failure), "%s",
			 input->archive ? "the compressed data is damaged or cut short"
					: "out of memory");
	input->ended = ret != ARCHIVE_OK;
	return !input->ended;
}

/* Up to "most" of the next bytes. Returns how many, which is 0 at the end. */
static size_t
take(struct input *input, const void **bytes, size_t most)
{
	while (input->block_len == 0)
		if (!next_block(input))
			return input->block_len = 0;
	most = MIN(most, input->block_len);
	*bytes = input->block;
	input->block = (const uint8_t *)input->block + most;
	input->block_len -= most;
	return most;
}

static void *
pass_on(void *context)
{
	struct input *input = context;
	const void *bytes;
	size_t len;

	while ((len = take(input, &bytes, PIECE)) > 0 &&
	       send(input->writer, bytes, len, MSG_NOSIGNAL) > 0)
		eventfd_write(input->bell, 1);
	shutdown(input->writer, SHUT_WR);
	eventfd_write(input->bell, 1);
	return NULL;
}

static void
join(struct input *input)
{
	if (input->has_thread)
		pthread_join(input->thread, NULL);
	input->has_thread = false;
}

ssize_t
input_read(struct input *input, uint8_t *buffer, size_t size)
{
	const void *bytes;
	ssize_t got;

	if (input->is_pipe) {
		got = recv(input->reader, buffer, size, MSG_DONTWAIT);
		if (got != 0)
			return got < 0 ? INPUT_STARVED : got;
		join(input);
	} else if ((got = (ssize_t)take(input, &bytes, size)) > 0) {
		memcpy(buffer, bytes, got);
		return got;
	}
	input->problem = input->failure[0] != '\0' ? input->failure : NULL;
	return 0;
}

void
input_wait(const struct input *input)
{
	poll(&(struct pollfd){.fd = input->reader, .events = POLLIN}, 1, -1);
}

static bool
start_thread(struct input *input)
{
	sigset_t all, before;
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return false;
	input->reader = ends[0];
	input->writer = ends[1];
	/* Signals are for the control thread, which does not exist yet. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	errno = pthread_create(&input->thread, NULL, pass_on, input);
	input->has_thread = errno == 0;
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return input->has_thread;
}

bool
input_open(struct input *input, int fd, int bell)
{
	input->fd = fd;
	input->bell = bell;
	input->reader = input->writer = -1;
	input->start = lseek(fd, 0, SEEK_CUR);
	input->is_pipe = input->start < 0;
	return !input->is_pipe || start_thread(input);
}

bool
input_rewind(struct input *input)
{
	if (input->is_pipe)
		return false;
	archive_read_free(input->archive);
	input->archive = NULL;
	input->block_len = 0;
	input->ended = false;
	input->failure[0] = '\0';
	input->problem = NULL;
	return lseek(input->fd, input->start, SEEK_SET) >= 0;
}

void
input_close(struct input *input)
{
	if (input->reader >= 0) {
		shutdown(input->reader, SHUT_RDWR);
		join(input);
		close(input->reader);
		close(input->writer);
	}
	archive_read_free(input->archive);
	input->archive = NULL;
	close(input->fd);
}
