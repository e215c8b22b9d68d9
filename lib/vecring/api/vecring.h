/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * libvecring: one end of a vecring link, for programs without DPDK. Link with -lvecring.
 *
 *	char error[512];
 *	struct vecring *link = vecring_open("vecring:guest/eth0", error, sizeof(error));
 *	struct pollfd wait = {vecring_fd(link, VECRING_RECEIVE), POLLIN};
 *
 *	while (poll(&wait, 1, -1) > 0) {
 *		struct vecring_frame frames[32];
 *		unsigned int count = vecring_receive(link, frames, 32);
 *
 *		for (unsigned int i = 0; i < count; i++)
 *			handle(frames[i].data, frames[i].len);
 *	}
 *
 * The other end may be another user of this library or a DPDK program. Either may start first, stop
 * or die. A thread of the library's finds the next peer, and meanwhile nothing is sent or received.
 *
 * Sending and receiving never block and, while frames flow, make no system call except to wake a
 * sleeping peer. One thread may send while another receives.
 *
 * A link stays with the process that opened it. In a forked child it is down for good, received
 * frames and reserved buffers are gone, and vecring_status() says why. The child may close it, and
 * open links of its own.
 */
#ifndef VECRING_H
#define VECRING_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

struct vecring;

/* An Ethernet frame of 14 to 65,535 bytes, without its FCS. */
struct vecring_frame {
	const void *data;
	size_t len;
};

/*
 * Open "vecring:DOMAIN/LINK[,master][,key=value]...", whose keys are the driver's device arguments.
 * It does not wait for a peer. Returns NULL with errno set, and the cause and its fix in "error".
 */
struct vecring *vecring_open(const char *name, char *error, size_t error_size);

/* Frames that were sent stay readable by the peer. Takes NULL too. */
void vecring_close(struct vecring *link);

/*
 * Copy frames into the ring, in order, and return how many were taken. It takes fewer than "count"
 * when the ring is full, and none without a peer. A frame of a length that could never be sent is
 * taken, and counted as VECRING_SEND_BAD_LENGTH.
 */
unsigned int vecring_send(struct vecring *link, const struct vecring_frame *frames,
			  unsigned int count);

/* Room in the ring for one frame. */
struct vecring_buffer {
	void *data;
	size_t len;
};

/*
 * To send with no copy, build frames in the ring itself. Set each buffer's "len" to the most that
 * its frame may need. This sets "data", in order, and returns for how many: fewer than "count" when
 * the ring is full, and none without a peer. "data" is aligned to 64 and holds old bytes, or it is
 * NULL if a frame of that length could never be sent.
 *
 * The buffers stay valid until vecring_commit(), even if the peer dies. The link then stays up, and
 * no new peer can connect, so commit soon. Another call of this, or of vecring_send(), gives them
 * up. The peer can read them at any time, so put nothing there that is not for it.
 *
 * Between CPUs that share no cache, a copy with non-temporal stores is faster than none. So when
 * store= chooses those, the buffers are private ones, which vecring_commit() copies. With
 * store=cached they are always in the ring.
 */
unsigned int vecring_reserve(struct vecring *link, struct vecring_buffer *buffers,
			     unsigned int count);

/*
 * Send the first "count" of the reserved buffers, give up the rest, and return how many were sent.
 *
 * Change nothing in the array but to lower a "len", or to set it to 0 to send nothing. If that
 * frees 64 bytes, the later frames are copied to close the gap. A buffer that is NULL, out of
 * order, too short or longer than its room is counted as VECRING_SEND_BAD_LENGTH. Frames for a peer
 * that has left meanwhile are sent, and counted as VECRING_SEND_UNREAD.
 */
unsigned int vecring_commit(struct vecring *link, const struct vecring_buffer *buffers,
			    unsigned int count);

/*
 * Point up to "max" entries at received frames, and return how many. Every frame is delivered,
 * whatever its address, with its checksums finished.
 *
 * The frames are read in place: they stay valid, even if the peer dies, until the next call of this
 * or vecring_release(). They are read-only to you, but a broken peer could still change their
 * bytes. Copy a header before you check it if you do not trust the peer.
 */
unsigned int vecring_receive(struct vecring *link, struct vecring_frame *frames, unsigned int max);

/* Give back the frames last received. No new peer can connect while you hold them. */
void vecring_release(struct vecring *link);

enum vecring_direction {
	VECRING_RECEIVE,
	VECRING_SEND,
};

/*
 * A descriptor for poll(), select() or epoll, the same for the life of the link. Wait for POLLIN in
 * either direction, and do not read or close it.
 *
 * It is readable when the call may be worth making, and when the link goes up or down. It stays so
 * until vecring_receive() returns 0, or vecring_send() or vecring_reserve() takes less than it was
 * given. Those calls cost a system call once the descriptor has been asked for, so a program that
 * busy-polls should not ask.
 */
int vecring_fd(struct vecring *link, enum vecring_direction direction);

/* Whether there is a peer, or frames of a departed one are still to be read. */
bool vecring_is_up(const struct vecring *link);

/* Whether there is a peer that receives. If not, stop waiting to forward frames that you hold. */
bool vecring_can_send(const struct vecring *link);

/* A sentence on the link's latest event, such as why it is not up. */
void vecring_status(struct vecring *link, char *text, size_t size);

enum vecring_counter {
	VECRING_RECEIVED,
	VECRING_RECEIVE_BAD_LENGTH, /* dropped: under 14 bytes */
	VECRING_RECEIVE_ABANDONED,  /* dropped: unread long after their sender had left */
	VECRING_SENT,
	VECRING_SEND_BAD_LENGTH, /* dropped: under 14 bytes, or too long for the ring or the peer */
	VECRING_SEND_UNREAD,     /* sent, but the peer died without reading them */
};

/* Frames since the link was opened. Any thread may ask. */
uint64_t vecring_counter(const struct vecring *link, enum vecring_counter counter);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
