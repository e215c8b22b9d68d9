/* SPDX-License-Identifier: BSD-3-Clause */
#include "connection.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "descriptors.h"

struct vecring_connection *
vecring_connection_new(int socket, const struct vecring_hello *hello, int link_wake)
{
	struct vecring_connection *connection = calloc(1, sizeof(*connection));

	if (!connection) {
		vecring_fd_discard(socket);
		return NULL;
	}
	connection->own.hello = *hello;
	connection->socket = socket;
	connection->link_wake = link_wake;
	return connection;
}

static size_t
ring_size(const struct vecring_side *side)
{
	return (size_t)side->hello.lines * VECRING_LINE;
}

static int
allocate_rings(struct vecring_side *side, struct vecring_error *error)
{
	const size_t size = (side->hello.tx_rings ?: 1) * sizeof(*side->rings);

	side->rings = aligned_alloc(alignof(struct vecring_ring), size);
	if (!side->rings)
		return vecring_fail(error, ENOMEM, "out of memory");
	memset(side->rings, 0, size);
	return 0;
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
	ring->link_wake = connection->link_wake;
	ring->sibling = ring;
}

static int
add_memory(struct vecring_fds *fds, struct vecring_memory *memory, size_t size, unsigned int blocks,
	   int node, struct vecring_error *error)
{
	int fd = vecring_memory_create(memory, size, blocks, node, error);

	if (fd < 0)
		return fd;
	fds->fd[fds->count++] = fd;
	return 0;
}

/* Not eventfds: their blocking mode is shared, so a peer could make our write wait. */
static int
add_bells(struct vecring_connection *connection, struct vecring_fds *fds)
{
	while (connection->own.ring_count < connection->own.hello.tx_rings) {
		int bell[2];

		if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, bell) < 0)
			return -errno;
		add_ring(connection, &connection->own, vecring_fd_track(bell[0]));
		fds->fd[fds->count++] = vecring_fd_track(bell[1]);
	}
	return 0;
}

static int
lend(struct vecring_connection *connection, struct vecring_fds *fds, struct vecring_loans *loans,
     struct vecring_error *error)
{
	int ret;

	for (unsigned int i = 0; i < fds->count; i++)
		vecring_loans_add(loans, fds->fd[i]);
	ret = add_bells(connection, fds);
	if (ret == 0)
		ret = vecring_message_send(connection->socket,
					   (struct vecring_message){.type = VECRING_MSG_MEMORY},
					   fds);
	/* A peer that has gone may have said why, which the next read tells. */
	if (ret == 0 || ret == -EPIPE || ret == -ECONNRESET)
		return 0;
	return vecring_fail(error, -ret, "cannot send the rings to the peer: %s", strerror(-ret));
}

int
vecring_connection_export(struct vecring_connection *connection, int node,
			  struct vecring_loans *loans, struct vecring_error *error)
{
	struct vecring_side *own = &connection->own;
	struct vecring_fds fds = {0};
	int ret = allocate_rings(own, error) ?: allocate_rings(&connection->peer, error);

	if (ret == 0)
		ret = add_memory(&fds, &own->control, sizeof(struct vecring_control), 1, node,
				 error);
	if (ret == 0 && own->hello.tx_rings > 0)
		ret = add_memory(&fds, &own->lines, ring_size(own), own->hello.tx_rings, node,
				 error);
	if (ret == 0)
		ret = lend(connection, &fds, loans, error);
	for (unsigned int i = 0; i < fds.count; i++)
		vecring_fd_close(fds.fd[i]);
	return ret;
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

	for (unsigned int i = 0; i < connection->own.ring_count; i++) {
		connection->own.rings[i].own_signals = &own->tx[i];
		connection->own.rings[i].peer_signals = &peer->rx[i];
	}
	for (unsigned int i = 0; i < connection->peer.ring_count; i++) {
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

bool
vecring_connection_has_frames(const struct vecring_connection *connection)
{
	for (unsigned int i = 0; i < connection->peer.ring_count; i++)
		if (vecring_cursor_load(connection->peer.rings[i].peer_signals).frames != 0)
			return true;
	return false;
}

void
vecring_connection_mark_end(struct vecring_connection *connection)
{
	for (unsigned int i = 0; i < connection->peer.ring_count; i++)
		connection->last_frames[i] =
			vecring_cursor_load(connection->peer.rings[i].peer_signals).frames;
}

uint64_t
vecring_connection_rx_backlog(const struct vecring_connection *connection)
{
	uint64_t frames = 0;

	if (connection->own.hello.rx_queues == 0)
		return 0;
	for (unsigned int i = 0; i < connection->peer.ring_count; i++) {
		const struct vecring_ring *ring = &connection->peer.rings[i];
		const struct vecring_cursor tail = vecring_cursor_load(ring->own_signals);
		const uint32_t unread = vecring_cursors_backlog(
			ring, vecring_cursor_load(ring->peer_signals), tail);
		const uint32_t before_mark = connection->last_frames[i] - tail.frames;

		/* Once the reader has passed the mark, that difference wraps. */
		frames += before_mark <= unread ? before_mark : 0;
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
		/* We count these, so the sender must not. Freed lines would only be refilled. */
		ring->own.frames = head.frames;
		vecring_ring_publish(ring);
	}
	return frames;
}

void
vecring_connection_free(struct vecring_connection *connection)
{
	if (!connection)
		return;

	struct vecring_side *const sides[] = {&connection->own, &connection->peer};

	/* Hang up and unmap first, since any of the closes may take long. */
	shutdown(connection->socket, SHUT_RDWR);
	for (size_t i = 0; i < 2; i++) {
		vecring_memory_unmap(&sides[i]->lines);
		vecring_memory_unmap(&sides[i]->control);
	}
	for (size_t i = 0; i < 2; i++)
		for (unsigned int ring = 0; ring < sides[i]->ring_count; ring++)
			vecring_fd_discard(sides[i]->rings[ring].bell);
	vecring_fd_discard(connection->socket);
	free(connection->own.rings);
	free(connection->peer.rings);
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
