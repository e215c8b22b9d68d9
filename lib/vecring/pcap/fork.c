/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A daemon opens its capture, forks, and lets the parent exit. A link cannot follow a fork, so the
 * child opens it again when it first uses the handle, provided that the parent has let go.
 */
#include <errno.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "handle.h"
#include "vecring/core/endpoint.h"

#define PARENT_EXIT_MS 1000

void
handle_inherit(struct handle *handle)
{
	if (handle->opener[1] >= 0)
		close(handle->opener[1]);
	handle->opener[1] = -1;
	close(handle->bell);
	handle->bell = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
	handle->next = handle->count = 0;
	handle->inherited = true;
	handle->waited = false;
}

static bool
opener_has_let_go(struct handle *handle)
{
	struct pollfd end = {.fd = handle->opener[0]};
	int ret;

	do
		ret = poll(&end, 1, handle->waited ? 0 : PARENT_EXIT_MS);
	while (ret < 0 && errno == EINTR);
	handle->waited = true;
	return ret > 0;
}

/* A daemon often gives up root after it forks. A client would then wait in silence for ever. */
static bool
is_forbidden(const char *name)
{
	char arguments[VECRING_ARGUMENTS_MAX];
	struct vecring_config config;
	struct vecring_error error;

	return vecring_config_expand(arguments, sizeof(arguments), name, &error) == 0 &&
	       vecring_config_parse(&config, arguments, &error) == 0 &&
	       vecring_socket_is_forbidden(&config);
}

/* A master that is just starting has made its socket, and not yet given it to its owner. */
static bool
stays_forbidden(const char *name)
{
	for (int waited_ms = 0; is_forbidden(name); waited_ms += 10) {
		if (waited_ms >= 200)
			return true;
		usleep(10000);
	}
	return false;
}

/* The program may be waiting on the first link's descriptor, which is an epoll set. */
static void
forward_wakeups(struct vecring *from, struct vecring *to)
{
	const int set = vecring_fd(to, VECRING_RECEIVE);

	vecring_receive(to, &(struct vecring_frame){0}, 1); /* clears its own wake-up */
	epoll_ctl(set, EPOLL_CTL_ADD, vecring_fd(from, VECRING_RECEIVE),
		  &(struct epoll_event){.events = EPOLLIN});
}

int
handle_take_over(struct handle *handle)
{
	struct vecring *old = handle->link;

	if (!opener_has_let_go(handle)) {
		errno = EBUSY;
		return handle_fail(handle, PCAP_ERROR,
				   "the process that opened %s before fork() still has it: call "
				   "pcap_close() there, or open it after the fork",
				   handle->name);
	}
	if (stays_forbidden(handle->name)) {
		errno = EACCES;
		return handle_fail(
			handle, PCAP_ERROR,
			"%s must be opened again after fork(), and this user may not: give its master owner=%u",
			handle->name, geteuid());
	}
	if (!handle_open_link(handle))
		return PCAP_ERROR;
	if (handle->first_link)
		vecring_close(old);
	else
		handle->first_link = old;
	forward_wakeups(handle->link, handle->first_link);
	handle->inherited = false;
	return 0;
}
