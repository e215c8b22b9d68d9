/* SPDX-License-Identifier: BSD-3-Clause */
#include "log_writer.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "clock.h"

#define BUFFER_SIZE (256 << 10)
#define NOTICE_SIZE 128
#define WRITE_TIMEOUT (50 * VN_MS)
#define FLUSH_TIMEOUT VN_SECOND

static struct {
	pthread_mutex_t lock;
	pthread_cond_t filled, emptied;
	pthread_t thread;
	bool running;
	const char *program;
	unsigned int height;   /* of the text that the next is to replace */
	unsigned long dropped; /* messages, since the last that was kept */
	size_t len;            /* with what the thread is writing, which lies at the start */
	char text[BUFFER_SIZE];
} out = {.lock = PTHREAD_MUTEX_INITIALIZER,
	 .filled = PTHREAD_COND_INITIALIZER,
	 .emptied = PTHREAD_COND_INITIALIZER};

static void
write_all(const char *text, size_t len)
{
	while (len > 0) {
		const ssize_t written = write(STDERR_FILENO, text, len);

		if (written >= 0) {
			text += written;
			len -= written;
		} else if (errno == EAGAIN) {
			poll(&(struct pollfd){.fd = STDERR_FILENO, .events = POLLOUT}, 1, -1);
		} else if (errno != EINTR) {
			return;
		}
	}
}

static void
add_notice_of_drops(void)
{
	if (out.dropped > 0)
		out.len +=
			snprintf(out.text + out.len, NOTICE_SIZE,
				 "%s: %lu messages were dropped while stderr was not being read\n",
				 out.program, out.dropped);
	out.dropped = 0;
}

static void *
run(void *unused)
{
	pthread_mutex_lock(&out.lock);
	for (;;) {
		size_t len;

		while (out.len == 0)
			pthread_cond_wait(&out.filled, &out.lock);
		/* Whole lines that a pipe takes at once, so that programs sharing it do not mix. */
		len = out.len < PIPE_BUF ? out.len : PIPE_BUF;
		const char *end = len < out.len ? memrchr(out.text, '\n', len) : NULL;

		len = end ? (size_t)(end + 1 - out.text) : len;
		pthread_mutex_unlock(&out.lock);
		write_all(out.text, len);
		pthread_mutex_lock(&out.lock);
		out.len -= len;
		memmove(out.text, out.text + len, out.len);
		add_notice_of_drops();
		if (out.len == 0)
			pthread_cond_broadcast(&out.emptied);
	}
	return unused;
}

static void
wait_until_empty(uint64_t timeout)
{
	const struct timespec deadline = vn_timespec(vn_now() + timeout);

	while (out.len > 0 &&
	       pthread_cond_clockwait(&out.emptied, &out.lock, CLOCK_MONOTONIC, &deadline) == 0)
		;
}

static void
append(const char *text, size_t len, unsigned int height)
{
	if (out.dropped > 0 || out.len + len + 3UL * NOTICE_SIZE > BUFFER_SIZE) {
		out.dropped++;
		return;
	}
	if (out.height > 0)
		out.len +=
			snprintf(out.text + out.len, NOTICE_SIZE, "\r\033[%uA\033[J", out.height);
	out.height = height;
	memcpy(out.text + out.len, text, len);
	out.len += len;
	pthread_cond_signal(&out.filled);
}

void
vn_log_write(const char *text, size_t len, unsigned int height)
{
	bool behind;

	if (!out.running) {
		write_all(text, len);
		return;
	}
	pthread_mutex_lock(&out.lock);
	behind = out.len > 0;
	if (!behind || height == 0)
		append(text, len, height);
	if (!behind)
		wait_until_empty(WRITE_TIMEOUT);
	pthread_mutex_unlock(&out.lock);
}

void
vn_log_flush(void)
{
	pthread_mutex_lock(&out.lock);
	wait_until_empty(FLUSH_TIMEOUT);
	pthread_mutex_unlock(&out.lock);
}

void
vn_log_writer_start(const char *program)
{
	sigset_t all, before;

	out.program = program;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	out.running = pthread_create(&out.thread, NULL, run, NULL) == 0;
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (out.running)
		pthread_setname_np(out.thread, "vecnet-log");
	atexit(vn_log_flush);
}

void
vn_log_writer_move(const cpu_set_t *cpus)
{
	if (out.running)
		pthread_setaffinity_np(out.thread, sizeof(*cpus), cpus);
}
