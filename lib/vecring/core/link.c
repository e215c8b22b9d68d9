/* SPDX-License-Identifier: BSD-3-Clause */
#include "link.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "common/clock.h"
#include "connection.h"
#include "endpoint.h"

#define RETRY_INTERVAL (50 * VN_MS)
#define HANDSHAKE_LIMIT (2 * VN_SECOND)
#define DRAIN_INTERVAL (2 * VN_MS)
#define DRAIN_PATIENCE (750 * VN_MS) /* with no frame read */
#define DRAIN_LIMIT (10 * VN_SECOND)
#define MESSAGES_PER_CALL 8 /* a talkative peer must not hold the owner's thread */

enum state {
	RESTING,
	LISTENING,
	AWAIT_HELLO,
	AWAIT_MEMORY,
	AWAIT_READY,
	UP,
	DRAINING,
};

struct vecring_link {
	pthread_mutex_t lock; /* keeps the connection while it is being described */
	struct vecring_link_owner *owner;
	struct vecring_connection *connection;
	struct vecring_listener listener;
	struct vecring_loans loans;
	int epoll, timer;
	enum state state;
	uint64_t deadline; /* 0 for none */
	struct {
		uint64_t started, progressed, backlog;
	} drain;
	struct vecring_error last_said;
};

/* A retry that fails in the same way has nothing new to say. */
static void
say(struct vecring_link *link, enum vecring_log_level level, const char *text)
{
	if (strcmp(text, link->last_said.text) == 0)
		return;
	snprintf(link->last_said.text, sizeof(link->last_said.text), "%s", text);
	link->owner->log(link->owner, level, text);
}

static int
watch(const struct vecring_link *link, int operation, int fd, uint32_t events)
{
	return epoll_ctl(link->epoll, operation, fd, &(struct epoll_event){.events = events});
}

static void
enter(struct vecring_link *link, enum state state, uint64_t timeout)
{
	struct itimerspec timer = {
		.it_value = {(time_t)(timeout / VN_SECOND), (long)(timeout % VN_SECOND)}};

	link->state = state;
	link->deadline = timeout ? vn_now() + timeout : 0;
	timerfd_settime(link->timer, 0, &timer, NULL);
	/* In the other states a new client waits in the backlog, for a turn that comes soon. */
	if (link->listener.fd >= 0)
		watch(link, EPOLL_CTL_MOD, link->listener.fd,
		      state == LISTENING || state == UP ? EPOLLIN : 0);
}

static void
rest(struct vecring_link *link, uint64_t time)
{
	enter(link, RESTING, time);
}

static void
stop_sending(struct vecring_link *link, bool peer_left)
{
	struct vecring_link_owner *owner = link->owner;

	watch(link, EPOLL_CTL_DEL, link->connection->socket, 0);
	vecring_queues_detach(owner->tx, owner->tx_count);
	/* A peer that is still there will read these, or count them. */
	if (peer_left)
		owner->counters[VECRING_TX_UNREAD] +=
			vecring_connection_tx_backlog(link->connection);
}

static void
disconnect(struct vecring_link *link, struct vecring_loans *loans)
{
	struct vecring_link_owner *owner = link->owner;

	vecring_queues_detach(owner->rx, owner->rx_count);
	owner->counters[VECRING_RX_ABANDONED] += vecring_connection_abandon(link->connection);
	vecring_connection_free(link->connection, loans);
	link->connection = NULL;
	if (link->state >= UP)
		owner->changed(owner, false);
}

static void
refuse(int socket, enum vecring_refusal refusal)
{
	vecring_message_send(
		socket, (struct vecring_message){.type = VECRING_MSG_REFUSE, .refusal = refusal},
		NULL);
}

static void
fail(struct vecring_link *link, int code, const char *text)
{
	if (code == -EPROTO) {
		link->owner->counters[VECRING_PROTOCOL_ERRORS]++;
		refuse(link->connection->socket, VECRING_REFUSE_INVALID);
	} else if (code == -EPROTONOSUPPORT) {
		refuse(link->connection->socket, VECRING_REFUSE_VERSION);
	} else if (code != -ECONNREFUSED && code != -ETIMEDOUT) {
		refuse(link->connection->socket, VECRING_REFUSE_RESOURCES);
	}
	say(link, VECRING_LOG_WARNING, text);
	if (link->state != DRAINING)
		stop_sending(link, true);
	disconnect(link, &link->loans);
	rest(link, RETRY_INTERVAL);
}

/* Unless the owner says otherwise, it may be a program that never reads at all. */
static bool
may_still_drain(const struct vecring_link *link, uint64_t now)
{
	if (link->owner->drain_time)
		return now - link->drain.started < link->owner->drain_time;
	return now - link->drain.progressed < DRAIN_PATIENCE &&
	       now - link->drain.started < DRAIN_LIMIT;
}

static void
drain(struct vecring_link *link)
{
	uint64_t backlog = vecring_connection_rx_backlog(link->connection);
	uint64_t now = vn_now();

	if (vecring_connection_is_broken(link->connection)) {
		fail(link, -EPROTO, "the peer wrote an impossible cursor or length");
		return;
	}
	if (backlog < link->drain.backlog) {
		link->drain.backlog = backlog;
		link->drain.progressed = now;
	}
	if (backlog > 0 && may_still_drain(link, now)) {
		enter(link, DRAINING, DRAIN_INTERVAL);
		return;
	}
	say(link, VECRING_LOG_INFO, "the peer has left");
	disconnect(link, &link->loans);
	rest(link, VN_MS);
}

static void
handle_hangup(struct vecring_link *link)
{
	stop_sending(link, true);
	if (link->state != UP) {
		disconnect(link, &link->loans);
		rest(link, RETRY_INTERVAL);
		return;
	}
	link->state = DRAINING;
	link->drain.started = vn_now();
	link->drain.backlog = UINT64_MAX;
	drain(link);
}

static int
handle_hello(struct vecring_link *link, const struct vecring_hello *hello,
	     struct vecring_error *error)
{
	if (vecring_loans_exhausted(&link->loans))
		return vecring_fail(error, ENOMEM,
				    "a peer still holds the memory of earlier connections: "
				    "end that process to let a new one connect");
	link->connection->peer.hello = *hello;
	link->state = AWAIT_MEMORY;
	return vecring_connection_export(link->connection, link->owner->config->node, error);
}

static int
handle_memory(struct vecring_link *link, struct vecring_fds *fds, struct vecring_error *error)
{
	const struct vecring_link_owner *owner = link->owner;
	struct vecring_side *peer = &link->connection->peer;
	int ret = vecring_connection_import(link->connection, fds, error);

	if (ret < 0)
		return ret;
	/* Transmit comes first, so that the very first frame received can be answered. */
	for (unsigned int i = 0; peer->hello.rx_queues > 0 && i < owner->tx_count; i++)
		vecring_queue_attach(owner->tx[i], &link->connection->own.rings[i]);
	/* Ring i is read by queue i mod n. */
	for (unsigned int queue = 0; queue < owner->rx_count && queue < peer->ring_count; queue++) {
		for (unsigned int i = queue; i < peer->ring_count; i += owner->rx_count) {
			unsigned int next = i + owner->rx_count;

			peer->rings[i].sibling =
				&peer->rings[next < peer->ring_count ? next : queue];
		}
		vecring_queue_attach(owner->rx[queue], &peer->rings[queue]);
	}
	link->state = AWAIT_READY;
	/* If this fails, the peer has gone and the next read says so. */
	vecring_message_send(link->connection->socket,
			     (struct vecring_message){.type = VECRING_MSG_READY}, NULL);
	return 0;
}

static void
handle_ready(struct vecring_link *link)
{
	struct vecring_link_owner *owner = link->owner;

	owner->counters[VECRING_CONNECTIONS]++;
	enter(link, UP, 0);
	say(link, VECRING_LOG_INFO, "connected");
	owner->changed(owner, true);
}

static int
handle_message(struct vecring_link *link, const struct vecring_message *message,
	       struct vecring_fds *fds, struct vecring_error *error)
{
	if (message->type == VECRING_MSG_HELLO && link->state == AWAIT_HELLO)
		return handle_hello(link, &message->hello, error);
	if (message->type == VECRING_MSG_MEMORY && link->state == AWAIT_MEMORY)
		return handle_memory(link, fds, error);
	if (message->type == VECRING_MSG_READY && link->state == AWAIT_READY) {
		handle_ready(link);
		return 0;
	}
	if (message->type == VECRING_MSG_REFUSE)
		return vecring_fail(error, ECONNREFUSED, "refused by the peer: %s",
				    vecring_refusal_text(message->refusal));
	if (message->type > VECRING_MSG_REFUSE)
		return 0; /* from a later release */
	return vecring_fail(error, EPROTO, "the peer sent message %u out of turn", message->type);
}

static void
read_messages(struct vecring_link *link)
{
	for (int i = 0; i < MESSAGES_PER_CALL; i++) {
		struct vecring_message message;
		struct vecring_error error;
		struct vecring_fds fds;
		int ret = vecring_message_receive(link->connection->socket, &message, &fds, &error);

		if (ret == -EAGAIN)
			return;
		if (ret == 0) {
			ret = handle_message(link, &message, &fds, &error);
			vecring_fds_close(&fds);
		}
		if (ret == -ECONNRESET || ret == -EPIPE)
			handle_hangup(link);
		else if (ret < 0)
			fail(link, ret, error.text);
		if (ret < 0)
			return;
	}
}

static void
greet(struct vecring_link *link, int socket)
{
	const struct vecring_link_owner *owner = link->owner;
	const struct vecring_hello hello = {
		.version_min = VECRING_VERSION,
		.version_max = VECRING_VERSION,
		.flags = owner->sleeps ? VECRING_HELLO_SLEEPS : 0,
		.features = owner->features,
		.tx_rings = owner->tx_count,
		.rx_queues = owner->rx_count,
		.lines = owner->config->lines,
		.max_frame = VECRING_MAX_FRAME,
	};

	link->connection = vecring_connection_new(socket, &hello);
	if (!link->connection) {
		rest(link, RETRY_INTERVAL);
		return;
	}
	/* Should either call fail, the handshake times out or reads the hang-up. */
	watch(link, EPOLL_CTL_ADD, socket, EPOLLIN);
	vecring_message_send(
		socket, (struct vecring_message){.type = VECRING_MSG_HELLO, .hello = hello}, NULL);
	enter(link, AWAIT_HELLO, HANDSHAKE_LIMIT);
}

static void
accept_client(struct vecring_link *link)
{
	int socket = accept4(link->listener.fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

	if (socket >= 0 && link->state == LISTENING) {
		greet(link, socket);
	} else if (socket >= 0) {
		link->owner->counters[VECRING_PEERS_REFUSED]++;
		refuse(socket, VECRING_REFUSE_BUSY);
		close(socket);
	} else if (errno != EAGAIN) {
		/* The listener stays readable, so look away for a while in place of spinning. */
		say(link, VECRING_LOG_WARNING, "cannot accept a client: raise ulimit -n");
		enter(link, link->state, RETRY_INTERVAL);
		watch(link, EPOLL_CTL_MOD, link->listener.fd, 0);
	}
}

static void
find_master(struct vecring_link *link)
{
	struct vecring_error error;
	int socket = vecring_connect(link->owner->config, &error);

	if (socket >= 0) {
		greet(link, socket);
		return;
	}
	say(link, socket == -EAGAIN ? VECRING_LOG_INFO : VECRING_LOG_WARNING, error.text);
	rest(link, RETRY_INTERVAL);
}

static void
handle_timeout(struct vecring_link *link)
{
	switch (link->state) {
	case RESTING:
		if (link->owner->config->master)
			enter(link, LISTENING, 0);
		else
			find_master(link);
		break;
	case LISTENING:
	case UP:
		enter(link, link->state, 0);
		break;
	case DRAINING:
		drain(link);
		break;
	default:
		fail(link, -ETIMEDOUT,
		     "the peer did not finish the handshake in 2 s; trying again");
	}
}

void
vecring_link_process(struct vecring_link *link)
{
	pthread_mutex_lock(&link->lock);
	/* The peer comes first, so that its successor is not refused on account of a dead one. */
	if (link->state >= AWAIT_HELLO && link->state <= UP)
		read_messages(link);
	/* Each outcome sets the timer anew, which also clears its descriptor. */
	if (link->deadline != 0 && vn_now() >= link->deadline)
		handle_timeout(link);
	if (link->listener.fd >= 0 && (link->state == LISTENING || link->state == UP))
		accept_client(link);
	pthread_mutex_unlock(&link->lock);
}

void
vecring_link_describe(struct vecring_link *link, struct vecring_link_status *status)
{
	struct ucred peer = {0};

	pthread_mutex_lock(&link->lock);
	*status = (struct vecring_link_status){.state = link->state == DRAINING ? "draining"
							: link->state == UP     ? "up"
							: link->connection      ? "connecting"
										: "waiting"};
	if (link->connection && link->state >= UP) {
		getsockopt(link->connection->socket, SOL_SOCKET, SO_PEERCRED, &peer,
			   &(socklen_t){sizeof(peer)});
		status->peer_pid = peer.pid;
		status->peer_rings = link->connection->peer.ring_count;
		status->rx_fill = vecring_side_fill(&link->connection->peer, false);
		status->tx_fill = vecring_side_fill(&link->connection->own, true);
	}
	pthread_mutex_unlock(&link->lock);
}

int
vecring_link_fd(const struct vecring_link *link)
{
	return link->epoll;
}

int
vecring_link_open(struct vecring_link **result, struct vecring_link_owner *owner,
		  struct vecring_error *error)
{
	const struct vecring_config *config = owner->config;
	struct vecring_link *link;
	int ret;

	if (config->lines * owner->tx_count > VECRING_MAX_TOTAL_LINES)
		return vecring_fail(
			error, EINVAL,
			"%u rings of %u lines pass the limit of %u in all: lower lines=",
			owner->tx_count, config->lines, VECRING_MAX_TOTAL_LINES);
	link = malloc(sizeof(*link));
	if (!link)
		return vecring_fail(error, ENOMEM, "out of memory");
	*link = (struct vecring_link){
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.owner = owner,
		.listener = {.fd = -1, .directory = -1},
		.loans = {.inotify = -1},
		.epoll = epoll_create1(EPOLL_CLOEXEC),
		.timer = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC),
	};

	ret = config->master ? vecring_listener_open(&link->listener, config, error) : 0;
	if (ret == 0 && (watch(link, EPOLL_CTL_ADD, link->timer, EPOLLIN) < 0 ||
			 (config->master && watch(link, EPOLL_CTL_ADD, link->listener.fd, 0) < 0)))
		ret = vecring_fail(error, EMFILE, "out of file descriptors: raise ulimit -n");
	if (ret < 0) {
		vecring_link_close(link);
		return ret;
	}
	handle_timeout(link);
	*result = link;
	return 0;
}

static bool
has_hung_up(int socket)
{
	struct pollfd entry = {.fd = socket};

	return poll(&entry, 1, 0) > 0 && (entry.revents & POLLHUP);
}

void
vecring_link_close(struct vecring_link *link)
{
	vecring_listener_close(&link->listener, link->owner->config);
	if (link->connection) {
		if (link->state != DRAINING)
			stop_sending(link, has_hung_up(link->connection->socket));
		disconnect(link, NULL);
	}
	vecring_loans_close(&link->loans);
	if (link->timer >= 0)
		close(link->timer);
	if (link->epoll >= 0)
		close(link->epoll);
	free(link);
}
