/* SPDX-License-Identifier: BSD-3-Clause */

/* Capturing and injecting. */
#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>

#include "handle.h"
#include "util/clock.h"

#define MOST_AT_ONCE 4096 /* so that a caller of pcap_dispatch() gets its turn on a busy link */
#define PEER_WAIT_MS 2000

/* Returns the deadline, or 0 for none. */
static uint64_t
deadline_in(int milliseconds)
{
	return milliseconds > 0 ? vn_now() + milliseconds * VN_MS : 0;
}

/* Returns false if the deadline has passed. */
static bool
wait_for(const struct handle *handle, enum vecring_direction direction, uint64_t deadline)
{
	struct pollfd set[] = {{.fd = vecring_fd(handle->link, direction), .events = POLLIN},
			       {.fd = handle->bell, .events = POLLIN}};
	const uint64_t now = vn_now();

	if (deadline && now >= deadline)
		return false;
	/* The bell is the reader's, and another thread may be sending. */
	if (poll(set, 1 + (direction == VECRING_RECEIVE),
		 deadline ? (int)((deadline - now) / VN_MS + 1) : -1) > 0 &&
	    set[1].revents)
		eventfd_read(handle->bell, &(eventfd_t){0});
	return true;
}

static bool
fetch(struct handle *handle)
{
	struct timeval *stamp = &handle->header.ts;
	const struct timeval last = *stamp;
	struct timespec now;

	handle->next = 0;
	handle->count = vecring_receive(handle->link, handle->frames, BATCH);
	if (handle->count == 0)
		return false;
	clock_gettime(CLOCK_REALTIME, &now);
	stamp->tv_sec = now.tv_sec;
	stamp->tv_usec = now.tv_nsec / (handle->precision == PCAP_TSTAMP_PRECISION_NANO ? 1 : 1000);
	if (timercmp(stamp, &last, <))
		*stamp = last;
	return true;
}

/* The program gets a copy, since a peer could change a frame in the ring while it is parsed. */
static bool
take(struct handle *handle)
{
	const struct vecring_frame *frame = &handle->frames[handle->next++];
	const struct vn_filter *filter = handle->filter;
	uint32_t kept =
		frame->len < (size_t)handle->snap_length ? frame->len : (size_t)handle->snap_length;

	if (filter) {
		const uint32_t wanted =
			filter->run(filter->program, frame->data, frame->len, frame->len);

		if (wanted == 0)
			return false;
		kept = wanted < kept ? wanted : kept;
	}
	handle->header.len = frame->len;
	handle->header.caplen = kept;
	memcpy(handle->copy, frame->data, kept);
	handle->received++;
	return true;
}

/* As pcap_dispatch(). Without a callback, the one frame is left in the handle. */
static int
read_frames(struct handle *handle, int most, pcap_handler callback, u_char *user)
{
	uint64_t deadline = 0;
	int given = 0;

	if (!handle->link)
		return handle_not_active(handle);
	if (handle->inherited && handle_take_over(handle) < 0)
		return PCAP_ERROR;
	for (unsigned int batches = 0; given < (most > 0 ? most : MOST_AT_ONCE);) {
		/* If frames have been given, it is the next call that says so. */
		if (handle->broken_off && given == 0 && atomic_exchange(&handle->broken_off, false))
			return PCAP_ERROR_BREAK;
		if (handle->broken_off)
			break;
		if (handle->next < handle->count) {
			if (!take(handle))
				continue;
			given++;
			if (callback)
				callback(user, &handle->header, handle->copy);
			continue;
		}
		/* A flood that the filter rejects must not outlast the time-out. */
		if (++batches % (MOST_AT_ONCE / BATCH) != 0 && fetch(handle))
			continue;
		if (given > 0 || handle->nonblocking)
			break;
		if (!deadline)
			deadline = deadline_in(handle->timeout_ms);
		if (!wait_for(handle, VECRING_RECEIVE, deadline))
			break;
	}
	return given;
}

int
pcap_dispatch(pcap_t *pcap, int most, pcap_handler callback, u_char *user)
{
	struct handle *handle = handle_find(pcap);

	return handle ? read_frames(handle, most, callback, user)
		      : REAL(pcap_dispatch)(pcap, most, callback, user);
}

int
pcap_loop(pcap_t *pcap, int count, pcap_handler callback, u_char *user)
{
	struct handle *handle = handle_find(pcap);

	if (!handle)
		return REAL(pcap_loop)(pcap, count, callback, user);
	for (;;) {
		const int given = read_frames(handle, count, callback, user);

		if (given < 0)
			return given;
		if (count > 0 && (count -= given) == 0)
			return 0;
		if (given == 0 && handle->nonblocking)
			wait_for(handle, VECRING_RECEIVE, 0);
	}
}

int
pcap_next_ex(pcap_t *pcap, struct pcap_pkthdr **header, const u_char **frame)
{
	struct handle *handle = handle_find(pcap);

	if (!handle)
		return REAL(pcap_next_ex)(pcap, header, frame);
	*header = &handle->header;
	*frame = handle->copy;
	return read_frames(handle, 1, NULL, NULL);
}

const u_char *
pcap_next(pcap_t *pcap, struct pcap_pkthdr *header)
{
	struct handle *handle = handle_find(pcap);

	if (!handle)
		return REAL(pcap_next)(pcap, header);
	if (read_frames(handle, 1, NULL, NULL) != 1)
		return NULL;
	*header = handle->header;
	return handle->copy;
}

static void (*real_breakloop)(pcap_t *pcap);

/* Signal handlers call pcap_breakloop(), and must not call dlsym(). */
__attribute__((constructor)) static void
find_breakloop(void)
{
	real_breakloop = REAL(pcap_breakloop);
}

void
pcap_breakloop(pcap_t *pcap)
{
	struct handle *handle = handle_find(pcap);
	const int error = errno;

	if (!handle) {
		real_breakloop(pcap);
		return;
	}
	handle->broken_off = true;
	eventfd_write(handle->bell, 1);
	errno = error;
}

/* It waits for room as long as there is a peer, and a little for one to come. */
static int
inject(struct handle *handle, const void *data, size_t len)
{
	const struct vecring_frame frame = {data, len};
	uint64_t refused, deadline = 0;

	if (!handle->link)
		return handle_not_active(handle);
	if (handle->inherited && handle_take_over(handle) < 0)
		return PCAP_ERROR;
	refused = vecring_counter(handle->link, VECRING_SEND_BAD_LENGTH);
	while (vecring_send(handle->link, &frame, 1) == 0) {
		char status[PCAP_ERRBUF_SIZE];
		const bool has_peer = vecring_can_send(handle->link);

		if (!deadline)
			deadline = deadline_in(PEER_WAIT_MS);
		if (!handle->nonblocking && wait_for(handle, VECRING_SEND, has_peer ? 0 : deadline))
			continue;
		vecring_status(handle->link, status, sizeof(status));
		handle_fail(handle, 0,
			    has_peer ? "send: the link is full"
				     : "send: nobody receives on the link: %s",
			    status);
		errno = has_peer ? EAGAIN : ENETDOWN;
		return PCAP_ERROR;
	}
	if (vecring_counter(handle->link, VECRING_SEND_BAD_LENGTH) == refused)
		return (int)len;
	handle_fail(handle, 0, "send: %zu bytes is under 14, or more than the peer takes", len);
	errno = EMSGSIZE;
	return PCAP_ERROR;
}

int
pcap_inject(pcap_t *pcap, const void *frame, size_t len)
{
	struct handle *handle = handle_find(pcap);

	return handle ? inject(handle, frame, len) : REAL(pcap_inject)(pcap, frame, len);
}

int
pcap_sendpacket(pcap_t *pcap, const u_char *frame, int len)
{
	struct handle *handle = handle_find(pcap);

	if (!handle)
		return REAL(pcap_sendpacket)(pcap, frame, len);
	return inject(handle, frame, len > 0 ? len : 0) < 0 ? PCAP_ERROR : 0;
}
