/* SPDX-License-Identifier: BSD-3-Clause */

/* Opening, closing and the link's state. */
#include <errno.h>
#include <stdlib.h>

#include "handle.h"

/* DPDK's default too: on some CPUs, 512-bit instructions slow the application's own code. */
#define DEFAULT_SIMD_BITS 256

static struct vecring *
handle_of(struct vecring_link_owner *owner)
{
	return (struct vecring *)((char *)owner - offsetof(struct vecring, owner));
}

static void
link_changed(struct vecring_link_owner *owner, bool up)
{
	struct vecring *link = handle_of(owner);

	link->up = up;
	vecring_queue_kick(&link->rx.queue);
	vecring_queue_kick(&link->tx.queue);
}

static void
link_log(struct vecring_link_owner *owner, enum vecring_log_level level, const char *text)
{
	struct vecring *link = handle_of(owner);

	(void)level;
	pthread_mutex_lock(&link->status_lock);
	snprintf(link->status.text, sizeof(link->status.text), "%s", text);
	pthread_mutex_unlock(&link->status_lock);
}

static int
configure(struct vecring *link, const char *name, struct vecring_error *error)
{
	char arguments[VECRING_ARGUMENTS_MAX];
	int ret = vecring_config_expand(arguments, sizeof(arguments), name, error);

	if (ret == 0)
		ret = vecring_config_parse(&link->config, arguments, error);
	if (ret < 0)
		return ret;
	if (link->config.isa == VECRING_ISA_AUTO)
		link->config.isa = vecring_isa_best(DEFAULT_SIMD_BITS);
	link->sender = link->config.isa == VECRING_ISA_AVX512 ? &vecring_sender_avx512
		       : link->config.isa == VECRING_ISA_AVX2 ? &vecring_sender_avx2
							      : &vecring_sender_sse;
	link->tuner = vecring_tuner_make(link->config.store);
	link->owner = (struct vecring_link_owner){
		.config = &link->config,
		.sleeps = true,
		.logs_all = true,
		.rx_count = 1,
		.tx_count = 1,
		.rx = {&link->rx.queue},
		.tx = {&link->tx.queue},
		.changed = link_changed,
		.log = link_log,
	};
	return 0;
}

static int
start(struct vecring *link, struct vecring_error *error)
{
	if (vecring_queue_init(&link->rx.queue, true) < 0 ||
	    vecring_queue_init(&link->tx.queue, true) < 0)
		return vecring_fail(error, EMFILE, "out of file descriptors: raise ulimit -n");
	return vecring_link_open(&link->control, &link->owner, error);
}

static void
destroy(struct vecring *link)
{
	if (link->control)
		vecring_link_close(link->control);
	vecring_queue_fini(&link->rx.queue);
	vecring_queue_fini(&link->tx.queue);
	free(link->aside);
	free(link);
}

struct vecring *
vecring_open(const char *name, char *error, size_t error_size)
{
	struct vecring *link = aligned_alloc(alignof(struct vecring), sizeof(*link));
	struct vecring_error cause = {.text = "out of memory"};
	int ret = -ENOMEM;

	if (link) {
		*link = (struct vecring){
			.rx.queue = {.poll_fd = -1, .kick_fd = -1},
			.tx.queue = {.poll_fd = -1, .kick_fd = -1},
			.status_lock = PTHREAD_MUTEX_INITIALIZER,
			.status = {.text = "waiting for a peer"},
		};
		ret = configure(link, name, &cause);
		if (ret == 0)
			ret = start(link, &cause);
		if (ret == 0) {
			vecring_follow_forks(link);
			return link;
		}
		destroy(link);
	}
	snprintf(error, error_size, "%s", cause.text);
	errno = -ret;
	return NULL;
}

void
vecring_close(struct vecring *link)
{
	if (!link)
		return;
	vecring_release(link);
	vecring_commit(link, NULL, 0);
	vecring_ignore_forks(link);
	destroy(link);
}

bool
vecring_is_up(const struct vecring *link)
{
	return link->up;
}

bool
vecring_can_send(const struct vecring *link)
{
	return link->tx.queue.ring != NULL;
}

void
vecring_status(struct vecring *link, char *text, size_t size)
{
	pthread_mutex_lock(&link->status_lock);
	snprintf(text, size, "%s", link->status.text);
	pthread_mutex_unlock(&link->status_lock);
}
