/* SPDX-License-Identifier: BSD-3-Clause */
#include "message.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

#include "descriptors.h"

union rights {
	struct cmsghdr header;
	char space[CMSG_SPACE(VECRING_MAX_FDS * sizeof(int))];
};

void
vecring_fds_discard(struct vecring_fds *fds)
{
	for (unsigned int i = 0; i < fds->count; i++)
		vecring_fd_discard(fds->fd[i]);
	fds->count = 0;
}

int
vecring_message_send(int socket, struct vecring_message message, const struct vecring_fds *fds)
{
	struct iovec data = {.iov_base = &message, .iov_len = sizeof(message)};
	struct msghdr header = {.msg_iov = &data, .msg_iovlen = 1};
	union rights rights = {.space = {0}};

	message.magic = VECRING_MAGIC;
	if (fds && fds->count > 0) {
		size_t size = fds->count * sizeof(int);

		rights.header.cmsg_level = SOL_SOCKET;
		rights.header.cmsg_type = SCM_RIGHTS;
		rights.header.cmsg_len = CMSG_LEN(size);
		memcpy(rights.space + CMSG_LEN(0), fds->fd, size);
		header.msg_control = &rights;
		header.msg_controllen = CMSG_SPACE(size);
	}
	return sendmsg(socket, &header, MSG_DONTWAIT | MSG_NOSIGNAL) < 0 ? -errno : 0;
}

void
vecring_message_refuse(int socket, enum vecring_refusal refusal, const struct vecring_hello *limits)
{
	struct vecring_message message = {.type = VECRING_MSG_REFUSE, .refusal = refusal};

	if (limits)
		message.hello = *limits;
	vecring_message_send(socket, message, NULL);
}

int
vecring_message_receive(int socket, struct vecring_message *message, struct vecring_fds *fds,
			unsigned int most_fds, struct vecring_error *error)
{
	struct iovec data = {.iov_base = message, .iov_len = sizeof(*message)};
	union rights rights;
	struct msghdr header = {.msg_iov = &data,
				.msg_iovlen = 1,
				.msg_control = &rights,
				.msg_controllen = CMSG_LEN(most_fds * sizeof(int))};
	ssize_t len = recvmsg(socket, &header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
	int ret;

	/* A peer that closed with our message unread causes one reset, ahead of its last words. */
	if (len < 0 && errno == ECONNRESET)
		len = recvmsg(socket, &header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
	fds->count = 0;
	if (len < 0)
		return errno == EAGAIN || errno == EINTR ? -EAGAIN : -ECONNRESET;

	if (CMSG_FIRSTHDR(&header) && rights.header.cmsg_type == SCM_RIGHTS) {
		fds->count = (rights.header.cmsg_len - CMSG_LEN(0)) / sizeof(int);
		memcpy(fds->fd, rights.space + CMSG_LEN(0), fds->count * sizeof(int));
	}
	for (unsigned int i = 0; i < fds->count; i++)
		vecring_fd_track(fds->fd[i]);
	if (len == 0)
		ret = -ECONNRESET;
	else if ((header.msg_flags & MSG_CTRUNC) && fds->count < most_fds)
		ret = vecring_fail(error, EMFILE,
				   "cannot take the peer's descriptors: raise ulimit -n");
	else if (header.msg_flags & MSG_CTRUNC)
		ret = vecring_fail(error, EPROTO,
				   "the peer sent more descriptors than the protocol allows");
	else
		ret = vecring_message_check(message, len, error);
	if (ret < 0)
		vecring_fds_discard(fds);
	return ret;
}

static int
check_hello(const struct vecring_hello *hello, struct vecring_error *error)
{
	if (hello->version_min > VECRING_VERSION || hello->version_max < VECRING_VERSION)
		return vecring_fail(error, EPROTONOSUPPORT,
				    "the peer speaks versions %u to %u and this end speaks %u: "
				    "upgrade the older one",
				    hello->version_min, hello->version_max, VECRING_VERSION);
	if (hello->tx_rings > VECRING_MAX_QUEUES || hello->rx_queues > VECRING_MAX_QUEUES)
		return vecring_fail(error, EPROTO, "the peer announces more than %u queues",
				    VECRING_MAX_QUEUES);
	if (hello->lines < VECRING_MIN_LINES || hello->lines > VECRING_MAX_LINES ||
	    (hello->lines & (hello->lines - 1)) != 0 ||
	    hello->lines * hello->tx_rings > VECRING_MAX_TOTAL_LINES)
		return vecring_fail(error, EPROTO, "the peer announces %u rings of %u lines",
				    hello->tx_rings, hello->lines);
	if (hello->max_frame < VECRING_LINE || hello->max_frame > VECRING_MAX_FRAME)
		return vecring_fail(error, EPROTO, "the peer announces a largest frame of %u bytes",
				    hello->max_frame);
	return 0;
}

int
vecring_message_check(const struct vecring_message *message, size_t len,
		      struct vecring_error *error)
{
	if (len < sizeof(*message) || message->magic != VECRING_MAGIC)
		return vecring_fail(error, EPROTO, "the peer does not speak the vecring protocol");
	return message->type == VECRING_MSG_HELLO ? check_hello(&message->hello, error) : 0;
}

static const char *
refusal_text(unsigned int refusal)
{
	switch (refusal) {
	case VECRING_REFUSE_BUSY:
		return "the link is busy with another client; stop that one, or use another link name";
	case VECRING_REFUSE_VERSION:
		return "no protocol version is common to both ends; upgrade the older one";
	case VECRING_REFUSE_INVALID:
		return "it found this end's handshake invalid; see its log";
	case VECRING_REFUSE_RESOURCES:
		return "it has no memory or descriptors to spare; see its log";
	default:
		return "see its log";
	}
}

int
vecring_message_explain(const struct vecring_message *refusal, struct vecring_error *error)
{
	const struct vecring_hello *limits = &refusal->hello;

	if (refusal->refusal == VECRING_REFUSE_RESOURCES && limits->tx_rings > 0)
		return vecring_fail(error, ECONNREFUSED,
				    "refused by the peer: it limits this end's transmit queues to "
				    "%u; use fewer, or see its log",
				    limits->tx_rings);
	if (refusal->refusal == VECRING_REFUSE_RESOURCES && limits->lines > 0)
		return vecring_fail(
			error, ECONNREFUSED,
			"refused by the peer: it limits this end's rings to %u KiB, which is %u lines in all; lower lines=, or use fewer queues",
			limits->lines / VECRING_LINES_IN_KIB, limits->lines);
	return vecring_fail(error, ECONNREFUSED, "refused by the peer: %s",
			    refusal_text(refusal->refusal));
}
