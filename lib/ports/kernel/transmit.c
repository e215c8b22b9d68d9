/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Frames go through the interface's queueing discipline, as the host's own do. A socket that went
 * past it would lose each large frame that the interface cannot cut up itself.
 */
#include "transmit.h"

#include <linux/if_packet.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "packet/vnet.h"

#define PIECE 32

/* Without carrier the kernel discards frames, and says that it has sent them. */
static bool
is_running(const struct vn_transmitter *transmitter)
{
	struct ifreq request = {.ifr_ifindex = transmitter->index};

	return ioctl(transmitter->fd, SIOCGIFNAME, &request) == 0 &&
	       ioctl(transmitter->fd, SIOCGIFFLAGS, &request) == 0 &&
	       (request.ifr_flags & IFF_RUNNING);
}

/* Returns how many frames are done with. One that the kernel refuses must not hold up the rest. */
static uint16_t
send_piece(const struct vn_transmitter *transmitter, struct rte_mbuf *const *mbufs, uint16_t count)
{
	struct sockaddr_ll address = {.sll_family = AF_PACKET, .sll_ifindex = transmitter->index};
	struct vn_vnet_message messages[PIECE];
	struct mmsghdr headers[PIECE];
	uint16_t done = 0;

	for (uint16_t i = 0; i < count; i++)
		headers[i].msg_hdr = (struct msghdr){
			.msg_name = &address,
			.msg_namelen = sizeof(address),
			.msg_iov = messages[i].parts,
			.msg_iovlen = vn_vnet_build(&messages[i], mbufs[i], false)
					      ? messages[i].count
					      : 0,
		};
	while (done < count) {
		const int sent = sendmmsg(transmitter->fd, headers + done, count - done, 0);

		if (sent < 0 && (errno == EAGAIN || errno == ENETDOWN || errno == ENXIO))
			break;
		if (sent < 0)
			vn_count_drops(transmitter->txq, vn_tx_errors, 1);
		done += RTE_MAX(sent, 1);
	}
	return done;
}

static uint16_t
send_burst(void *context, struct rte_mbuf **mbufs, uint16_t count)
{
	const struct vn_transmitter *transmitter = context;
	uint16_t done = 0, more = PIECE;

	vn_calling_kernel();
	if (!is_running(transmitter)) {
		transmitter->txq->port->carrier = false;
		return 0;
	}
	while (done < count && more == PIECE)
		done += more = send_piece(transmitter, mbufs + done, RTE_MIN(count - done, PIECE));
	rte_pktmbuf_free_bulk(mbufs, done);
	return done;
}

int
vn_transmitter_open(struct vn_transmitter *transmitter, struct vn_queue *txq, int index)
{
	const int fd = transmitter->fd =
		socket(AF_PACKET, SOCK_RAW | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	transmitter->index = index;
	transmitter->txq = txq;
	txq->burst = send_burst;
	txq->context = transmitter;
	return fd < 0 || setsockopt(fd, SOL_PACKET, PACKET_VNET_HDR, &(int){1}, sizeof(int)) < 0
		       ? -errno
		       : 0;
}

void
vn_transmitter_close(struct vn_transmitter *transmitter)
{
	if (transmitter->fd >= 0)
		close(transmitter->fd);
	transmitter->fd = -1;
}
