/* SPDX-License-Identifier: BSD-3-Clause */
#include "server_clients.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "control/socket.h"
#include "dispatch.h"

#define MAX_CLIENTS 32
#define IDLE_TIMEOUT (60 * VN_SECOND)
#define CHECK_MS 1000
#define RETRY_MS 100
#define STREAM_MS 10 /* between looks at a stream that had nothing to say */
#define FAREWELL (500 * VN_MS)

struct client {
	int fd;          /* -1 for a free place */
	uint64_t active; /* when it last sent or took anything */
	char *request;   /* NULL once it has been answered */
	size_t received, sent;
	struct vn_reply reply;
};

static void
hang_up(struct client *client)
{
	if (client->fd >= 0)
		close(client->fd);
	free(client->request);
	vn_reply_free(&client->reply);
	*client = (struct client){.fd = -1};
}

static bool
is_stream(const struct client *client)
{
	return client->reply.sequel && client->reply.sequel->is_stream;
}

static bool
is_quiet_stream(const struct client *client)
{
	return is_stream(client) && client->reply.len == 0;
}

/* Each returns false when the client is finished with. */

static bool
receive_some(struct vn_runtime *rt, struct client *client)
{
	const ssize_t len = recv(client->fd, client->request + client->received,
				 VN_MAX_REQUEST + 1 - client->received, 0);

	if (len < 0)
		return errno == EAGAIN;
	client->received += len;
	if (len > 0)
		return client->received <= VN_MAX_REQUEST;
	client->request[client->received] = '\0';
	vn_dispatch(rt, client->request, &client->reply);
	free(client->request);
	client->request = NULL;
	return true;
}

static bool
send_some(struct client *client)
{
	struct vn_reply *reply = &client->reply;
	const ssize_t len = send(client->fd, reply->text + client->sent, reply->len - client->sent,
				 MSG_NOSIGNAL);

	if (len < 0)
		return errno == EAGAIN;
	client->sent += len;
	if (client->sent < reply->len)
		return true;
	client->sent = 0;
	return vn_reply_next(reply);
}

static void
serve(struct vn_runtime *rt, struct client *client)
{
	if (client->request ? receive_some(rt, client) : send_some(client))
		client->active = vn_now();
	else
		hang_up(client);
}

/* With no free place, the client that has been quiet for longest gives up its own. */
static void
admit(struct client clients[MAX_CLIENTS], int listener)
{
	const int fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
	struct client *place = clients;

	if (fd < 0) {
		poll(NULL, 0, RETRY_MS); /* out of descriptors, and the listener stays readable */
		return;
	}
	for (struct client *client = clients; client < clients + MAX_CLIENTS; client++)
		if (is_stream(place) || (!is_stream(client) && client->active < place->active))
			place = client;
	hang_up(place);
	*place = (struct client){
		.fd = fd, .active = vn_now(), .request = malloc(VN_MAX_REQUEST + 1)};
	if (!place->request)
		hang_up(place);
}

/* A command that has been carried out still gets its answer if that fits, and a stream its end. */
static void
see_off(struct client *client, uint64_t deadline)
{
	struct pollfd entry = {.fd = client->fd, .events = POLLOUT};
	const bool streams = is_stream(client);

	if (streams)
		client->reply.sequel->must_end = true;
	while (client->reply.text && send_some(client) && streams && vn_now() < deadline)
		poll(&entry, 1, STREAM_MS);
	hang_up(client);
}

void
vn_serve_clients(struct vn_runtime *rt, int listener)
{
	struct pollfd set[MAX_CLIENTS + 1] = {[MAX_CLIENTS] = {.fd = listener, .events = POLLIN}};
	const struct pollfd *door = &set[MAX_CLIENTS];
	struct client clients[MAX_CLIENTS];

	for (unsigned int i = 0; i < MAX_CLIENTS; i++)
		clients[i] = (struct client){.fd = -1};
	while (!(door->revents & POLLHUP)) {
		int timeout = -1;

		for (unsigned int i = 0; i < MAX_CLIENTS; i++) {
			const bool quiet = is_quiet_stream(&clients[i]);

			set[i] = (struct pollfd){.fd = clients[i].fd,
						 .events = clients[i].request ? POLLIN : POLLOUT};
			if (quiet)
				set[i].events = 0;
			if (clients[i].fd >= 0 && timeout != STREAM_MS)
				timeout = quiet ? STREAM_MS : CHECK_MS;
		}
		poll(set, RTE_DIM(set), timeout);

		const uint64_t now = vn_now();

		for (unsigned int i = 0; i < MAX_CLIENTS; i++) {
			if (set[i].revents || is_quiet_stream(&clients[i]))
				serve(rt, &clients[i]);
			else if (!is_stream(&clients[i]) && now > clients[i].active + IDLE_TIMEOUT)
				hang_up(&clients[i]);
		}
		if (door->revents == POLLIN)
			admit(clients, listener);
	}
	const uint64_t deadline = vn_now() + FAREWELL;

	for (unsigned int i = 0; i < MAX_CLIENTS; i++)
		see_off(&clients[i], deadline);
}
