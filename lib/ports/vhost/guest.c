/* SPDX-License-Identifier: BSD-3-Clause */

/* Following a guest's connection. */
#include "guest.h"

#include <pthread.h>
#include <sched.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <rte_vhost.h>

#define TAKES_UNFINISHED                                                                           \
	(1ULL << VIRTIO_NET_F_GUEST_CSUM | 1ULL << VIRTIO_NET_F_GUEST_TSO4 |                       \
	 1ULL << VIRTIO_NET_F_GUEST_TSO6)

/* Without any of these, the library does not read the header of a guest's frames. */
#define GIVES_UNFINISHED                                                                           \
	(1ULL << VIRTIO_NET_F_CSUM | 1ULL << VIRTIO_NET_F_HOST_ECN |                               \
	 1ULL << VIRTIO_NET_F_HOST_TSO4 | 1ULL << VIRTIO_NET_F_HOST_TSO6 |                         \
	 1ULL << VIRTIO_NET_F_HOST_UFO)

static LIST_HEAD(, vn_guest) guests;
static pthread_mutex_t guests_lock = PTHREAD_MUTEX_INITIALIZER;

/* Second connections to one socket. Their rings go unheeded, so they cannot take over later. */
static bool ignored[RTE_MAX_VHOST_DEVICE];

/* NULL for a second connection to one socket. The guest lasts until the library's call returns. */
static struct vn_guest *
find(int id)
{
	char path[sizeof(((struct vn_guest *)NULL)->path)] = "";
	struct vn_guest *guest;

	rte_vhost_get_ifname(id, path, sizeof(path));
	pthread_mutex_lock(&guests_lock);
	LIST_FOREACH (guest, &guests, entry)
		if (strcmp(guest->path, path) == 0)
			break;
	if (guest && guest->connection < 0 && !ignored[id])
		guest->connection = id;
	if (guest && guest->connection != id && !ignored[id]) {
		ignored[id] = true;
		vn_log("vhost:%s: a second guest has connected, and is ignored: give each its own port",
		       path);
	}
	guest = guest && guest->connection == id ? guest : NULL;
	pthread_mutex_unlock(&guests_lock);
	return guest;
}

static void
tell_workers(struct vn_guest *guest)
{
	guest->changes++;
	for (unsigned int i = 0; i < guest->port->rx_queues; i++)
		eventfd_write(guest->rxq[i].bell, 1);
}

static int
note_connection(int id)
{
	pthread_mutex_lock(&guests_lock);
	ignored[id] = false;
	pthread_mutex_unlock(&guests_lock);
	return 0;
}

static int
note_start(int id)
{
	struct vn_guest *guest = find(id);
	uint64_t features = 0;

	if (!guest)
		return -1;
	rte_vhost_get_negotiated_features(id, &features);
	guest->port->takes_unfinished = (features & TAKES_UNFINISHED) == TAKES_UNFINISHED;
	guest->gives_unfinished = features & GIVES_UNFINISHED;
	guest->id = id;
	guest->port->carrier = !guest->disabled;
	tell_workers(guest);
	vn_log("vhost:%s: link up", guest->path);
	return 0;
}

static void
note_stop(int id)
{
	struct vn_guest *guest = find(id);

	if (!guest)
		return;
	guest->port->carrier = false;
	guest->id = -1;
	for (unsigned int i = 0; i < VN_MAX_QUEUES; i++)
		while (guest->rxq[i].in_burst || guest->txq[i].in_burst)
			sched_yield();
	vn_log("vhost:%s: link down", guest->path);
}

static int
note_ring(int id, uint16_t ring, int enabled)
{
	struct vn_guest *guest = find(id);

	if (!guest || ring >= VN_GUEST_RINGS)
		return 0;
	guest->enabled[ring] = enabled;
	if (enabled && ring / 2 >= guest->pairs)
		guest->pairs = ring / 2 + 1;
	tell_workers(guest);
	return 0;
}

static void
note_hang_up(int id)
{
	struct vn_guest *guest = find(id);

	if (!guest)
		return;
	guest->pairs = 0;
	for (unsigned int ring = 0; ring < VN_GUEST_RINGS; ring++)
		guest->enabled[ring] = false;
	pthread_mutex_lock(&guests_lock);
	guest->connection = -1;
	pthread_mutex_unlock(&guests_lock);
}

const struct rte_vhost_device_ops vn_guest_events = {
	.new_connection = note_connection,
	.new_device = note_start,
	.destroy_device = note_stop,
	.vring_state_changed = note_ring,
	.destroy_connection = note_hang_up,
};

static int
add_rx_queue(struct vn_guest *guest, struct vn_queue *rxq)
{
	struct vn_guest_queue *own = &guest->rxq[rxq->id];

	*own = (struct vn_guest_queue){
		.guest = guest,
		.id = rxq->id,
		.intake = {.read = vn_guest_read, .rxq = rxq},
		.epoll = epoll_create1(EPOLL_CLOEXEC),
		.bell = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC),
	};
	rxq->burst = vn_guest_receive;
	rxq->context = own;
	rxq->waker.ops = &vn_guest_waker;
	rxq->waker.fd = own->epoll;
	return own->epoll < 0 || own->bell < 0 ||
			       epoll_ctl(own->epoll, EPOLL_CTL_ADD, own->bell,
					 &(struct epoll_event){.events = EPOLLIN | EPOLLET}) < 0
		       ? -errno
		       : 0;
}

int
vn_guest_start(struct vn_guest *guest)
{
	struct vn_port *port = guest->port;
	int ret = 0;

	guest->id = guest->connection = -1;
	for (unsigned int i = 0; ret == 0 && i < port->rx_queues; i++)
		ret = add_rx_queue(guest, &port->rxq[i]);
	for (unsigned int i = 0; i < port->tx_queues; i++) {
		guest->txq[i] = (struct vn_guest_queue){.guest = guest, .id = i};
		port->txq[i].burst = vn_guest_send;
		port->txq[i].frame_ops = &vn_guest_frame_ops;
		port->txq[i].context = port->txq[i].frame_context = &guest->txq[i];
	}
	pthread_mutex_lock(&guests_lock);
	LIST_INSERT_HEAD(&guests, guest, entry);
	pthread_mutex_unlock(&guests_lock);
	guest->listed = true;
	return ret;
}

void
vn_guest_stop(struct vn_guest *guest)
{
	if (!guest->listed)
		return;
	pthread_mutex_lock(&guests_lock);
	LIST_REMOVE(guest, entry);
	pthread_mutex_unlock(&guests_lock);
	for (struct vn_guest_queue *own = guest->rxq;
	     own < guest->rxq + VN_MAX_QUEUES && own->guest; own++) {
		vn_intake_stop(&own->intake);
		if (own->epoll >= 0)
			close(own->epoll);
		if (own->bell >= 0)
			close(own->bell);
	}
}
