/* SPDX-License-Identifier: BSD-3-Clause */

/* A link as its owner meets it: opening and closing, and handing rings to its queues. */
#include "link_private.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "descriptors.h"

/* Programs that call mlockall() pay for every byte. */
#define STACK_SIZE (256 << 10)
#define JOIN_TIMEOUT (200 * VN_MS)

_Atomic unsigned int vecring_links_open;

void
vecring_link_count(struct vecring_link *link, enum vecring_link_counter counter)
{
	struct vecring_link_owner *owner = vecring_link_lock(link);

	if (owner)
		owner->counters[counter]++;
	vecring_link_unlock(link);
}

void
vecring_link_set_state(struct vecring_link *link, enum vecring_link_state state)
{
	struct vecring_link_owner *owner = vecring_link_lock(link);

	link->state = state;
	if (owner && state == VECRING_UP) {
		owner->counters[VECRING_CONNECTIONS]++;
		owner->changed(owner, true);
	}
	vecring_link_unlock(link);
}

static void
attach_rings(const struct vecring_link_owner *owner, struct vecring_connection *connection)
{
	struct vecring_side *peer = &connection->peer;

	/* Transmit comes first, so that the very first frame received can be answered. */
	for (unsigned int i = 0; peer->hello.rx_queues > 0 && i < owner->tx_count; i++)
		vecring_queue_attach(owner->tx[i], &connection->own.rings[i]);
	/* Ring i is read by queue i mod n. */
	for (unsigned int queue = 0; queue < owner->rx_count && queue < peer->ring_count; queue++) {
		for (unsigned int i = queue; i < peer->ring_count; i += owner->rx_count) {
			unsigned int next = i + owner->rx_count;

			peer->rings[i].sibling =
				&peer->rings[next < peer->ring_count ? next : queue];
		}
		vecring_queue_attach(owner->rx[queue], &peer->rings[queue]);
	}
}

int
vecring_link_attach(struct vecring_link *link, struct vecring_connection *connection)
{
	const struct vecring_link_owner *owner = vecring_link_lock(link);

	if (owner) {
		attach_rings(owner, connection);
		link->attached = connection;
	}
	vecring_link_unlock(link);
	return owner ? 0 : -ESHUTDOWN;
}

static void
stop_sending(const struct vecring_link *link, struct vecring_link_owner *owner, bool peer_left)
{
	vecring_queues_detach(owner->tx, owner->tx_count);
	/* A peer that is still there will read these, or count them. */
	if (peer_left)
		owner->counters[VECRING_TX_UNREAD] += vecring_connection_tx_backlog(link->attached);
}

void
vecring_link_begin_drain(struct vecring_link *link)
{
	struct vecring_link_owner *owner = vecring_link_lock(link);

	if (owner)
		stop_sending(link, owner, true);
	link->state = VECRING_DRAINING;
	vecring_link_unlock(link);
}

static void
detach_rings(struct vecring_link *link, struct vecring_link_owner *owner, bool peer_left)
{
	if (link->state != VECRING_DRAINING)
		stop_sending(link, owner, peer_left);
	vecring_queues_detach(owner->rx, owner->rx_count);
	owner->counters[VECRING_RX_ABANDONED] += vecring_connection_abandon(link->attached);
	shutdown(link->attached->socket, SHUT_RDWR);
	link->attached = NULL;
	if (link->state >= VECRING_UP)
		owner->changed(owner, false);
}

void
vecring_link_detach(struct vecring_link *link)
{
	struct vecring_link_owner *owner = vecring_link_lock(link);

	if (link->attached)
		detach_rings(link, owner, true);
	link->state = VECRING_WAITING;
	vecring_link_unlock(link);
}

void
vecring_link_describe(struct vecring_link *link, struct vecring_link_status *status)
{
	static const char *const names[] = {"waiting", "unreachable", "connecting", "up",
					    "draining"};
	struct ucred peer = {0};

	vecring_link_lock(link);
	*status = (struct vecring_link_status){.state = names[link->state]};
	if (link->state >= VECRING_UP) {
		getsockopt(link->attached->socket, SOL_SOCKET, SO_PEERCRED, &peer,
			   &(socklen_t){sizeof(peer)});
		status->peer_pid = peer.pid;
		status->peer_rings = link->attached->peer.ring_count;
		status->rx_fill = vecring_side_fill(&link->attached->peer, false);
		status->tx_fill = vecring_side_fill(&link->attached->own, true);
	}
	vecring_link_unlock(link);
}

static void
release(struct vecring_link *link)
{
	if (--link->users > 0)
		return;
	vecring_links_open--;
	vecring_fd_close(link->wake_fd);
	vecring_fd_unreserve(vecring_session_reservation(&link->hello));
	free(link);
}

static void
close_sockets(struct vecring_link *link)
{
	struct vecring_listener listener;

	vecring_link_lock(link);
	listener = link->listener;
	link->listener = VECRING_NO_LISTENER;
	vecring_link_unlock(link);
	vecring_loans_fini(&link->loans);
	vecring_listener_close(&listener, &link->config);
	vecring_fd_discard(link->first_socket);
}

static void *
run(void *context)
{
	struct vecring_link *link = context;

	for (int socket; (socket = vecring_link_find_peer(link)) >= 0;) {
		vecring_link_take_terms(link);
		vecring_session_run(link, socket);
	}
	close_sockets(link);
	release(link);
	return NULL;
}

static int
start_thread(struct vecring_link *link, const cpu_set_t *cpus, struct vecring_error *error)
{
	pthread_attr_t attributes;
	sigset_t all, before;
	int code;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_SIZE);
	if (cpus)
		pthread_attr_setaffinity_np(&attributes, sizeof(*cpus), cpus);
	/* The application's signals must keep going to its own threads. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	code = pthread_create(&link->thread, &attributes, run, link);
	/* The CPUs may have left the cpuset, or the application's own TLS may need a larger stack.
	 */
	if (code == EINVAL)
		code = pthread_create(&link->thread, NULL, run, link);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	pthread_attr_destroy(&attributes);
	if (code != 0)
		return vecring_fail(error, code,
				    "cannot start the link's thread: %s; raise ulimit -u, or the "
				    "service's or container's limit on tasks",
				    strerror(code));
	pthread_setname_np(link->thread, "vecring");
	return 0;
}

/* The link looks for its socket again later, when a daemon may have changed directory. */
static void
make_absolute(struct vecring_config *config)
{
	char cwd[PATH_MAX], path[sizeof(config->dir)];

	if (config->dir[0] != '/' && getcwd(cwd, sizeof(cwd)) &&
	    (size_t)snprintf(path, sizeof(path), "%s/%s", cwd, config->dir) < sizeof(path))
		memcpy(config->dir, path, sizeof(path));
}

static struct vecring_link *
create(struct vecring_link_owner *owner)
{
	struct vecring_link *link = malloc(sizeof(*link));

	if (!link)
		return NULL;
	*link = (struct vecring_link){
		.config = *owner->config,
		.hello = {.version_min = VECRING_VERSION,
			  .version_max = VECRING_VERSION,
			  .flags = owner->sleeps ? VECRING_HELLO_SLEEPS : 0,
			  .features = owner->features,
			  .tx_rings = owner->tx_count,
			  .rx_queues = owner->rx_count,
			  .lines = owner->config->lines,
			  .max_frame = VECRING_MAX_FRAME},
		.drain_time = owner->drain_time,
		.process = getpid(),
		.users = 2,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.owner = owner,
		.listener = VECRING_NO_LISTENER,
		.first_socket = -1,
	};
	make_absolute(&link->config);
	link->wanted = link->config;
	vecring_link_limits_init(link);
	return link;
}

int
vecring_link_open(struct vecring_link **result, struct vecring_link_owner *owner,
		  struct vecring_error *error)
{
	const struct vecring_config *config = owner->config;
	struct vecring_link *link;
	int needed, ret = 0;

	if (config->lines * owner->tx_count > VECRING_MAX_TOTAL_LINES)
		return vecring_fail(
			error, EINVAL,
			"%u rings of %u lines pass the limit of %u in all: lower lines=",
			owner->tx_count, config->lines, VECRING_MAX_TOTAL_LINES);
	link = create(owner);
	if (!link)
		return vecring_fail(error, ENOMEM, "out of memory");
	needed = vecring_session_reservation(&link->hello);
	if (!vecring_fd_reserve(needed)) {
		free(link);
		return vecring_fail(error, EMFILE,
				    "too few of the %d file descriptors are left for the link: "
				    "raise ulimit -n, or the service's LimitNOFILE=",
				    vecring_fd_limit());
	}

	vecring_links_open++;
	vecring_loans_init(&link->loans);
	link->wake_fd = vecring_fd_track(eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC));
	if (link->wake_fd < 0)
		ret = vecring_fail(error, EMFILE, "out of file descriptors: raise ulimit -n");
	else if (config->master)
		ret = vecring_listener_open(&link->listener, &link->config, error);
	else /* now, since a program such as tcpdump gives up root next */
		link->first_socket = vecring_link_connect(link);
	if (ret == 0)
		ret = start_thread(link, owner->cpus, error);
	if (ret < 0) {
		close_sockets(link);
		link->users = 1;
		release(link);
		return ret;
	}
	*result = link;
	return 0;
}

static bool
has_hung_up(int socket)
{
	struct pollfd entry = {.fd = socket};

	return poll(&entry, 1, 0) > 0 && (entry.revents & POLLHUP);
}

/* Links that close in a row share one time-out, so that many stuck threads cost no more than one.
 */
static void
join_thread(pthread_t thread)
{
	static _Atomic uint64_t timed_out;
	const bool recent = timed_out != 0 && vn_now() - timed_out < VN_SECOND;
	const struct timespec deadline =
		vn_timespec(vn_clock(CLOCK_REALTIME) + (recent ? 0 : JOIN_TIMEOUT));

	if (pthread_timedjoin_np(thread, NULL, &deadline) == 0)
		return;
	if (!recent)
		timed_out = vn_now();
	pthread_detach(thread);
}

void
vecring_link_close(struct vecring_link *link)
{
	struct vecring_link_owner *owner;

	if (link->process != getpid())
		return;
	owner = vecring_link_lock(link);
	vecring_listener_unlink(&link->listener, &link->config);
	if (link->attached)
		detach_rings(link, owner, has_hung_up(link->attached->socket));
	link->owner = NULL;
	vecring_link_unlock(link);

	eventfd_write(link->wake_fd, 1);
	join_thread(link->thread);
	release(link);
}
