/* SPDX-License-Identifier: BSD-3-Clause */
#include "connection.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

struct vecring_connection *
vecring_connection_new(int socket, const struct vecring_hello *hello)
{
	struct vecring_connection *connection =
		aligned_alloc(alignof(struct vecring_connection), sizeof(*connection));

	if (!connection) {
		close(socket);
		return NULL;
	}
	memset(connection, 0, sizeof(*connection));
	connection->own.hello = *hello;
	connection->socket = socket;
	return connection;
}

static size_t
ring_size(const struct vecring_side *side)
{
	return (size_t)side->hello.lines * VECRING_LINE;
}

static void
add_ring(const struct vecring_connection *connection, struct vecring_side *producer, int bell)
{
	unsigned int index = producer->ring_count++;
	struct vecring_ring *ring = &producer->rings[index];
	uint32_t fits = ring_size(producer) - VECRING_LINE;
	const struct vecring_side *consumer =
		producer == &connection->own ? &connection->peer : &connection->own;
	uint32_t agreed = consumer->hello.max_frame;

	ring->base = vecring_memory_block(&producer->lines, index);
	ring->lines = producer->hello.lines;
	ring->max_frame = fits < agreed ? fits : agreed;
	ring->features = consumer->hello.features;
	ring->peer_sleeps = connection->peer.hello.flags & VECRING_HELLO_SLEEPS;
	ring->bell = bell;
	ring->socket = connection->socket;
	ring->sibling = ring;
}

static int
create_memory(struct vecring_connection *connection, struct vecring_memory *memory, size_t size,
	      unsigned int blocks, int node, struct vecring_error *error)
{
	int fd = vecring_memory_create(memory, size, blocks, node, error);

	if (fd < 0)
		return fd;
	connection->lent.fd[connection->lent.count++] = fd;
	return 0;
}

int
vecring_connection_export(struct vecring_connection *connection, int node,
			  struct vecring_error *error)
{
	struct vecring_side *own = &connection->own;
	int ret = create_memory(connection, &own->control, sizeof(struct vecring_control), 1, node,
				error);

	if (ret == 0 && own->hello.tx_rings > 0)
		ret = create_memory(connection, &own->lines, ring_size(own), own->hello.tx_rings,
				    node, error);
	if (ret < 0)
		return ret;

	struct vecring_fds fds = connection->lent;

	/* Not eventfds: their blocking mode is shared, so a peer could make our write wait. */
	while (ret == 0 && own->ring_count < own->hello.tx_rings) {
		int bell[2];

		if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, bell) < 0) {
			ret = -errno;
			break;
		}
		add_ring(connection, own, bell[0]);
		fds.fd[fds.count++] = bell[1];
	}
	if (ret == 0)
		ret = vecring_message_send(connection->socket,
					   (struct vecring_message){.type = VECRING_MSG_MEMORY},
					   &fds);
	for (unsigned int i = VECRING_FD_BELLS; i < fds.count; i++)
		close(fds.fd[i]);
	if (ret < 0)
		return vecring_fail(error, -ret, "cannot send the rings to the peer: %s",
				    strerror(-ret));
	return 0;
}

static bool
has_option(int fd, int option, int expected)
{
	int value;
	socklen_t size = sizeof(value);

	return getsockopt(fd, SOL_SOCKET, option, &value, &size) == 0 && value == expected;
}

static void
join_signals(struct vecring_connection *connection)
{
	struct vecring_control *own = vecring_memory_block(&connection->own.control, 0);
	const struct vecring_control *peer = vecring_memory_block(&connection->peer.control, 0);

	for (unsigned int i = 0; i < VECRING_MAX_QUEUES; i++) {
		connection->own.rings[i].own_signals = &own->tx[i];
		connection->own.rings[i].peer_signals = &peer->rx[i];
		connection->peer.rings[i].own_signals = &own->rx[i];
		connection->peer.rings[i].peer_signals = &peer->tx[i];
	}
}

int
vecring_connection_import(struct vecring_connection *connection, struct vecring_fds *fds,
			  struct vecring_error *error)
{
	struct vecring_side *peer = &connection->peer;
	unsigned int rings = peer->hello.tx_rings;
	unsigned int expected = rings ? VECRING_FD_BELLS + rings : 1;
	int ret;

	if (fds->count != expected)
		return vecring_fail(error, EPROTO, "the peer sent %u descriptors in place of %u",
				    fds->count, expected);
	for (unsigned int i = VECRING_FD_BELLS; i < fds->count; i++)
		if (!has_option(fds->fd[i], SO_DOMAIN, AF_UNIX) ||
		    !has_option(fds->fd[i], SO_TYPE, SOCK_STREAM))
			return vecring_fail(error, EPROTO,
					    "the peer's bell is not a Unix stream socket");

	ret = vecring_memory_import(&peer->control, fds->fd[VECRING_FD_CONTROL],
				    sizeof(struct vecring_control), 1, error);
	if (ret == 0 && rings > 0)
		ret = vecring_memory_import(&peer->lines, fds->fd[VECRING_FD_RINGS],
					    ring_size(peer), rings, error);
	if (ret < 0)
		return ret;

	for (unsigned int i = VECRING_FD_BELLS; i < fds->count; i++) {
		add_ring(connection, peer, fds->fd[i]);
		fds->fd[i] = -1;
	}
	join_signals(connection);
	return 0;
}

static bool
has_broken_ring(const struct vecring_side *side)
{
	for (unsigned int i = 0; i < side->ring_count; i++)
		if (vecring_ring_is_broken(&side->rings[i]))
			return true;
	return false;
}

bool
vecring_connection_is_broken(const struct vecring_connection *connection)
{
	return has_broken_ring(&connection->own) || has_broken_ring(&connection->peer);
}

uint64_t
vecring_connection_rx_backlog(const struct vecring_connection *connection)
{
	uint64_t frames = 0;

	for (unsigned int i = 0; i < connection->peer.ring_count; i++) {
		const struct vecring_ring *ring = &connection->peer.rings[i];
		struct vecring_cursor tail = vecring_cursor_load(ring->own_signals);

		frames += vecring_cursors_backlog(ring, vecring_cursor_load(ring->peer_signals),
						  tail);
	}
	return frames;
}

uint64_t
vecring_connection_tx_backlog(const struct vecring_connection *connection)
{
	uint64_t frames = 0;

	for (unsigned int i = 0; i < connection->own.ring_count; i++) {
		const struct vecring_ring *ring = &connection->own.rings[i];

		/* Nothing was sent, and the peer's memory may not be mapped yet. */
		if (ring->own.frames == ring->peer.frames)
			continue;

		struct vecring_cursor tail = vecring_cursor_load(ring->peer_signals);

		if (!vecring_cursors_valid(ring, ring->own, tail))
			tail = ring->peer;
		frames += ring->own.frames - tail.frames;
	}
	return frames;
}

uint64_t
vecring_connection_abandon(struct vecring_connection *connection)
{
	uint64_t frames = 0;

	for (unsigned int i = 0; i < connection->peer.ring_count; i++) {
		struct vecring_ring *ring = &connection->peer.rings[i];
		struct vecring_cursor head = vecring_cursor_load(ring->peer_signals);

		if (!vecring_cursors_valid(ring, head, ring->own))
			head = ring->peer;
		frames += head.frames - ring->own.frames;
		/* We count these, so the sender must not count them again as unread. */
		ring->own = ring->peer = head;
		vecring_ring_publish(ring);
	}
	return frames;
}

static void
release_side(struct vecring_side *side)
{
	for (unsigned int i = 0; i < side->ring_count; i++)
		close(side->rings[i].bell);
	vecring_memory_unmap(&side->lines);
	vecring_memory_unmap(&side->control);
}

void
vecring_connection_free(struct vecring_connection *connection, struct vecring_loans *loans)
{
	/* A child of the application may hold a copy, which would hide a plain close. */
	shutdown(connection->socket, SHUT_RDWR);
	close(connection->socket);
	for (unsigned int i = 0; loans && i < connection->lent.count; i++)
		vecring_loans_add(loans, connection->lent.fd[i]);
	vecring_fds_close(&connection->lent);
	release_side(&connection->own);
	release_side(&connection->peer);
	free(connection);
}

double
vecring_side_fill(const struct vecring_side *side, bool own)
{
	double most = 0;

	for (const struct vecring_ring *ring = side->rings; ring < side->rings + side->ring_count;
	     ring++) {
		/* The tail is read first, so that it is never past the head. */
		const uint32_t tail =
			vecring_cursor_load(own ? ring->peer_signals : ring->own_signals).lines;
		const uint32_t head =
			vecring_cursor_load(own ? ring->own_signals : ring->peer_signals).lines;
		const double fill = (double)(head - tail) / ring->lines;

		most = fill > most ? fill : most;
	}
	return most < 1 ? most : 1;
}
