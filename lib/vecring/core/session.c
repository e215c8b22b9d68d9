/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * One connection, from its handshake to its end. Each step returns 0 or a negative errno:
 *
 *   -ECONNRESET       the peer has left
 *   -ESHUTDOWN        the owner has closed the link
 *   -ECONNREFUSED     the peer has refused us
 *   -ETIMEDOUT        the handshake took too long
 *   -EPROTO           the peer broke the protocol
 *   -EPROTONOSUPPORT  no version is common to both ends
 *   any other         this side cannot, or will not, spare what the peer needs
 */
#include "link_private.h"

#include <errno.h>

#include "bell.h"
#include "descriptors.h"

#define HANDSHAKE_LIMIT (2 * VN_SECOND)
#define DRAIN_INTERVAL (2 * VN_MS)
#define DRAIN_TIMEOUT (750 * VN_MS) /* with no frame read */
#define DRAIN_LIMIT (10 * VN_SECOND)

#define LINK_FDS 4      /* its wake-up, listener and directory, and the connection's socket */
#define PASSING_FDS 4   /* memfds, a second client, a new listener, or what a stray message has */
#define ASSURED_RINGS 4 /* at least */

#define NO_MESSAGE (UINT16_MAX + 1U) /* a type that none can have */

struct session {
	struct vecring_link *link;
	struct vecring_connection *connection;
	uint64_t deadline;           /* of the handshake */
	int spare_fds;               /* reserved for this peer, beyond the link's own */
	struct vecring_hello limits; /* to tell a peer that is refused for passing them */
	struct vecring_error error;
};

/* A peer with up to this many rings is never refused for want of descriptors. */
static unsigned int
assured_rings(const struct vecring_hello *own)
{
	const unsigned int queues = own->rx_queues > own->tx_rings ? own->rx_queues : own->tx_rings;

	return queues > ASSURED_RINGS ? queues : ASSURED_RINGS;
}

int
vecring_session_reservation(const struct vecring_hello *own)
{
	return (int)(LINK_FDS + PASSING_FDS + own->tx_rings + assured_rings(own));
}

/*
 * Take one message, which must be the wanted one. Returns -EAGAIN if there is none, and 1 for one
 * of a later release, which is ignored.
 */
static int
receive(struct session *session, unsigned int wanted, struct vecring_message *message,
	struct vecring_fds *fds, unsigned int most_fds)
{
	int ret = vecring_message_receive(session->connection->socket, message, fds, most_fds,
					  &session->error);

	if (ret < 0 || (message->type == wanted && wanted == VECRING_MSG_MEMORY))
		return ret;
	vecring_fds_discard(fds);
	if (message->type == VECRING_MSG_REFUSE)
		return vecring_message_explain(message, &session->error);
	if (message->type > VECRING_MSG_REFUSE)
		return 1;
	if (message->type != wanted)
		return vecring_fail(&session->error, EPROTO, "the peer sent message %u out of turn",
				    message->type);
	return 0;
}

/* Wait for the next step of the handshake. Only MEMORY leaves descriptors in "fds". */
static int
expect(struct session *session, unsigned int wanted, struct vecring_message *message,
       struct vecring_fds *fds)
{
	const unsigned int most_fds =
		wanted == VECRING_MSG_MEMORY
			? VECRING_FD_BELLS + session->connection->peer.hello.tx_rings
			: PASSING_FDS;

	for (;;) {
		int ret = receive(session, wanted, message, fds, most_fds);

		if (ret <= 0 && ret != -EAGAIN)
			return ret;
		if (vn_now() >= session->deadline)
			return vecring_fail(
				&session->error, ETIMEDOUT,
				"the peer did not finish the handshake in 2 s; trying again");
		ret = ret > 0 ? vecring_link_pace(session->link)
			      : vecring_link_wait(session->link, session->connection->socket, -1,
						  session->deadline);
		if (ret == -ESHUTDOWN)
			return ret;
	}
}

/* Decide by the peer's HELLO, before it has cost anything. */
static int
admit(struct session *session, const struct vecring_hello *peer)
{
	struct vecring_link *link = session->link;
	const struct vecring_config *config = &link->config;
	const unsigned int assured = assured_rings(&link->hello);
	const int spare_fds = (int)peer->tx_rings - (int)assured;

	if (peer->tx_rings > config->max_peer_rings) {
		session->limits.tx_rings = config->max_peer_rings;
		return vecring_fail(&session->error, EDQUOT,
				    "refused a peer with %u queues: max-peer-queues= allows %u",
				    peer->tx_rings, config->max_peer_rings);
	}
	if (peer->tx_rings * peer->lines > config->max_peer_lines) {
		session->limits.lines = config->max_peer_lines;
		return vecring_fail(
			&session->error, EDQUOT,
			"refused a peer with %u KiB of rings: max-peer-memory= allows %u KiB",
			peer->tx_rings * peer->lines / VECRING_LINES_IN_KIB,
			config->max_peer_lines / VECRING_LINES_IN_KIB);
	}
	if (vecring_loans_exhausted(&link->loans))
		return vecring_fail(&session->error, ENOMEM,
				    "a peer still holds the memory of earlier connections: "
				    "end that process to let a new one connect");
	if (spare_fds > 0 && !vecring_fd_reserve_spare(spare_fds)) {
		session->limits.tx_rings = assured;
		return vecring_fail(&session->error, EMFILE,
				    "refused a peer with %u queues, which would take descriptors "
				    "that other links need: raise ulimit -n, or have it use %u",
				    peer->tx_rings, assured);
	}
	session->spare_fds = spare_fds > 0 ? spare_fds : 0;
	return 0;
}

/* A send that fails means that the peer has gone. The next read says so, after its last words. */
static int
shake_hands(struct session *session)
{
	struct vecring_connection *connection = session->connection;
	struct vecring_link *link = session->link;
	struct vecring_message message = {.type = VECRING_MSG_HELLO, .hello = link->hello};
	struct vecring_fds fds;
	int ret;

	session->deadline = vn_now() + HANDSHAKE_LIMIT;
	vecring_message_send(connection->socket, message, NULL);
	ret = expect(session, VECRING_MSG_HELLO, &message, &fds) ?: admit(session, &message.hello);
	if (ret < 0)
		return ret;

	connection->peer.hello = message.hello;
	ret = vecring_connection_export(connection, link->config.node, &link->loans,
					&session->error);
	if (ret == 0)
		ret = expect(session, VECRING_MSG_MEMORY, &message, &fds);
	if (ret < 0)
		return ret;

	ret = vecring_connection_import(connection, &fds, &session->error);
	vecring_fds_discard(&fds);
	if (ret == 0)
		ret = vecring_link_attach(link, connection);
	if (ret < 0)
		return ret;

	vecring_message_send(connection->socket,
			     (struct vecring_message){.type = VECRING_MSG_READY}, NULL);
	return expect(session, VECRING_MSG_READY, &message, &fds);
}

/* Emptying a bell can swallow a wake-up, and a full one may have lost some. So wake its queue. */
static int
empty_bell(struct session *session, const struct vecring_ring *ring, unsigned int index, bool rx)
{
	const struct vecring_link_owner *owner;

	if (!vecring_bell_is_filling(ring->bell))
		return 0;
	if (!vecring_bell_empty(ring->bell))
		return vecring_fail(&session->error, EPROTO,
				    "the peer sent a descriptor down a bell");
	owner = vecring_link_lock(session->link);
	if (owner && (!rx || owner->rx_count > 0))
		vecring_queue_kick(rx ? owner->rx[index % owner->rx_count] : owner->tx[index]);
	vecring_link_unlock(session->link);
	return 0;
}

static int
empty_bells(struct session *session)
{
	const struct vecring_side *own = &session->connection->own,
				  *peer = &session->connection->peer;
	int ret = 0;

	session->link->bells_due = false;
	for (unsigned int i = 0; ret == 0 && i < peer->ring_count; i++)
		ret = empty_bell(session, &peer->rings[i], i, true);
	for (unsigned int i = 0; ret == 0 && i < own->ring_count; i++)
		ret = empty_bell(session, &own->rings[i], i, false);
	return ret;
}

/* Returns only when the connection is over. */
static int
stay_up(struct session *session)
{
	struct vecring_link *link = session->link;
	int ret = 0;

	while (ret >= 0) {
		const uint64_t deadline = vecring_link_tend_listener(link);
		const int client =
			vecring_link_wait(link, session->connection->socket, link->listener.fd,
					  link->bells_due ? 0 : deadline);
		struct vecring_message message;
		struct vecring_fds fds;

		/* The peer comes first, so that its successor is not refused for a dead one. */
		ret = receive(session, NO_MESSAGE, &message, &fds, PASSING_FDS);
		if (ret < 0 && ret != -EAGAIN)
			break;
		if (ret == -EAGAIN && client > 0)
			vecring_link_refuse_client(link);
		ret = (link->bells_due ? empty_bells(session) : 0) ?: vecring_link_pace(link);
	}
	return link->owner ? ret : -ESHUTDOWN;
}

/* Unless the owner says otherwise, it may be a program that never reads at all. */
static bool
may_still_drain(const struct vecring_link *link, uint64_t started, uint64_t progressed)
{
	const uint64_t now = vn_now();

	if (link->drain_time)
		return now - started < link->drain_time;
	return now - progressed < DRAIN_TIMEOUT && now - started < DRAIN_LIMIT;
}

/* Wait for the owner to read what the peer had published when it left. */
static int
drain(struct session *session)
{
	struct vecring_connection *connection = session->connection;
	const uint64_t started = vn_now();
	uint64_t progressed = started, least = UINT64_MAX;

	vecring_link_begin_drain(session->link);
	vecring_connection_mark_end(connection);
	do {
		const uint64_t backlog = vecring_connection_rx_backlog(connection);

		if (vecring_connection_is_broken(connection))
			return vecring_fail(&session->error, EPROTO,
					    "the peer wrote an impossible cursor or length");
		if (backlog < least) {
			least = backlog;
			progressed = vn_now();
		}
		if (backlog == 0 || !may_still_drain(session->link, started, progressed))
			return 0;
	} while (vecring_link_sleep(session->link, DRAIN_INTERVAL) == 0);
	return -ESHUTDOWN;
}

static void
fail(struct session *session, int code)
{
	const int socket = session->connection->socket;

	vecring_link_log(session->link, VECRING_LOG_WARNING, session->error.text);
	if (code == -EPROTO) {
		vecring_link_count(session->link, VECRING_PROTOCOL_ERRORS);
		vecring_message_refuse(socket, VECRING_REFUSE_INVALID, NULL);
	} else if (code == -EPROTONOSUPPORT) {
		vecring_message_refuse(socket, VECRING_REFUSE_VERSION, NULL);
	} else if (code != -ECONNREFUSED && code != -ETIMEDOUT) {
		vecring_link_count(session->link, VECRING_PEERS_REFUSED);
		vecring_message_refuse(socket, VECRING_REFUSE_RESOURCES, &session->limits);
		/* An older peer reads the reason only if it could first send its memory. */
		vecring_link_sleep(session->link, VECRING_RETRY_INTERVAL);
	}
}

static int
converse(struct session *session)
{
	struct vecring_link *link = session->link;
	int ret;

	vecring_link_set_state(link, VECRING_CONNECTING);
	ret = shake_hands(session);
	/* A peer may send before its READY, and so may leave frames behind without one. */
	if (ret < 0 && !(ret == -ECONNRESET && vecring_connection_has_frames(session->connection)))
		return ret;
	vecring_link_set_state(link, VECRING_UP);
	vecring_link_log(link, VECRING_LOG_INFO, "connected");
	ret = ret ?: stay_up(session);
	if (ret == -ECONNRESET)
		ret = drain(session);
	if (ret == 0)
		vecring_link_log(link, VECRING_LOG_INFO, "the peer has left");
	return ret;
}

void
vecring_session_run(struct vecring_link *link, int socket)
{
	struct session session = {
		.link = link,
		.connection = vecring_connection_new(socket, &link->hello, link->wake_fd),
	};
	const int ret = session.connection ? converse(&session) : -ECONNRESET;

	if (ret < 0 && ret != -ECONNRESET && ret != -ESHUTDOWN)
		fail(&session, ret);
	vecring_link_detach(link);
	vecring_connection_free(session.connection);
	vecring_fd_unreserve(session.spare_fds);
	vecring_link_sleep(link, ret < 0 ? VECRING_RETRY_INTERVAL : VN_MS);
}
