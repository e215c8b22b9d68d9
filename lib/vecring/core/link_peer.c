/* SPDX-License-Identifier: BSD-3-Clause */

/* Finding a peer: a client's retries, and a master's care of its socket. */
#include "link_private.h"

#include <errno.h>
#include <sys/socket.h>

#include "descriptors.h"
#include "peer_mac.h"

/* How often a master checks that its socket is still there. With a peer, nobody needs it yet. */
#define CHECK_INTERVAL VN_SECOND
#define CHECK_INTERVAL_WITH_PEER (5 * VN_SECOND)

/* Each check wakes a thread, so all the links of a process make no more than one in this time. */
#define CHECK_GAP (20 * VN_MS)

static uint64_t
check_interval(uint64_t least)
{
	const uint64_t shared = vecring_links_open * CHECK_GAP;

	return shared > least ? shared : least;
}

int
vecring_link_connect(struct vecring_link *link)
{
	struct vecring_error error;
	const int socket = vecring_connect(&link->config, &error);

	if (socket >= 0)
		return socket;
	vecring_link_log(link, socket == -EAGAIN ? VECRING_LOG_INFO : VECRING_LOG_WARNING,
			 error.text);
	return -1;
}

static void
replace_listener(struct vecring_link *link, struct vecring_listener fresh)
{
	struct vecring_listener old = link->listener;

	vecring_link_log(link, VECRING_LOG_WARNING,
			 vecring_listener_same_directory(&old, &fresh)
				 ? "the socket was removed; listening again"
				 : "the domain's directory was removed; listening again in a new "
				   "one: restart any container that has the old one mounted");
	vecring_link_lock(link);
	link->listener = fresh;
	vecring_link_unlock(link);
	vecring_listener_close(&old, &link->config);
}

int
vecring_link_set_terms(struct vecring_link *link, const struct vecring_config *config)
{
	int ret = 0;

	vecring_link_lock(link);
	vecring_config_copy_terms(&link->wanted, config);
	if (link->wanted.master)
		ret = vecring_peer_mac_publish(link->listener.directory, &link->wanted);
	vecring_link_unlock(link);
	return ret;
}

void
vecring_link_take_terms(struct vecring_link *link)
{
	vecring_link_lock(link);
	vecring_config_copy_terms(&link->config, &link->wanted);
	vecring_link_unlock(link);
}

static void
check_peer_mac(struct vecring_link *link)
{
	uint8_t mac[sizeof(link->config.peer_mac)];

	if (!vecring_peer_mac_read(&link->config, mac) &&
	    vecring_peer_mac_publish(link->listener.directory, &link->config) == 0 &&
	    link->config.has_peer_mac)
		vecring_link_log(link, VECRING_LOG_WARNING,
				 "the file for peer-mac= was removed; it is written again");
}

/* Listen again if the socket is gone. Returns false if clients still cannot reach it. */
static bool
check_listener(struct vecring_link *link)
{
	struct vecring_error error, line;
	struct vecring_listener fresh;

	link->listener_checked = vn_now();
	vecring_link_take_terms(link);
	if (!vecring_listener_is_gone(&link->listener, &link->config)) {
		check_peer_mac(link);
		return true;
	}
	if (vecring_listener_open(&fresh, &link->config, &error) == 0) {
		replace_listener(link, fresh);
		return true;
	}
	snprintf(line.text, sizeof(line.text), "the socket is gone, and cannot be made again: %s",
		 error.text);
	vecring_link_log(link, VECRING_LOG_WARNING, line.text);
	return false;
}

static int
accept_client(struct vecring_link *link)
{
	const int socket = vecring_fd_track(
		accept4(link->listener.fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC));

	if (socket < 0 && errno != EAGAIN) {
		/* The listener stays readable, so look away for a while in place of spinning. */
		vecring_link_log(link, VECRING_LOG_WARNING,
				 "cannot accept a client: raise ulimit -n");
		vecring_link_sleep(link, VECRING_RETRY_INTERVAL);
	}
	return socket;
}

static int
await_client(struct vecring_link *link)
{
	vecring_link_set_state(link, check_listener(link) ? VECRING_WAITING : VECRING_UNREACHABLE);
	if (vecring_link_wait(link, -1, link->listener.fd,
			      vn_now() + check_interval(CHECK_INTERVAL)) <= 0)
		return -1;
	return accept_client(link);
}

static int
await_master(struct vecring_link *link)
{
	const int socket = vecring_link_connect(link);

	if (socket < 0)
		vecring_link_sleep(link, VECRING_RETRY_INTERVAL);
	return socket;
}

int
vecring_link_find_peer(struct vecring_link *link)
{
	int socket = link->first_socket;

	link->first_socket = -1;
	while (socket < 0 && vecring_link_pace(link) == 0)
		socket = link->config.master ? await_client(link) : await_master(link);
	return socket;
}

uint64_t
vecring_link_tend_listener(struct vecring_link *link)
{
	const uint64_t interval = check_interval(CHECK_INTERVAL_WITH_PEER);

	if (link->config.master && vn_now() - link->listener_checked >= interval)
		check_listener(link);
	return link->config.master ? link->listener_checked + interval : VN_NEVER;
}

void
vecring_link_refuse_client(struct vecring_link *link)
{
	const int socket = accept_client(link);

	if (socket < 0)
		return;
	vecring_link_count(link, VECRING_PEERS_REFUSED);
	vecring_message_refuse(socket, VECRING_REFUSE_BUSY, NULL);
	vecring_fd_discard(socket);
}
