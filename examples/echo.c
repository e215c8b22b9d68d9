/* SPDX-License-Identifier: BSD-3-Clause */

/* Usage: vecring-echo vecring:DOMAIN/LINK. Sends each frame back, with libvecring and no DPDK. */
#include <poll.h>
#include <signal.h>
#include <stdio.h>

#include <vecring.h>

#define BATCH 32

static volatile sig_atomic_t stopping;

static void
stop(int number)
{
	stopping = number;
}

static void
wait_for(struct vecring *link, enum vecring_direction direction)
{
	struct pollfd wait = {.fd = vecring_fd(link, direction), .events = POLLIN};

	/* The time-out is for a signal that comes just before the call. */
	poll(&wait, 1, 1000);
}

int
main(int argc, char **argv)
{
	char error[512];
	struct vecring *link = vecring_open(argc == 2 ? argv[1] : "", error, sizeof(error));

	if (!link) {
		fprintf(stderr, "vecring-echo: %s\n", error);
		return 2;
	}
	signal(SIGINT, stop);
	signal(SIGTERM, stop);
	fprintf(stderr, "vecring-echo: ready\n");

	while (!stopping) {
		struct vecring_frame frames[BATCH];
		unsigned int count = vecring_receive(link, frames, BATCH);
		unsigned int sent = vecring_send(link, frames, count);

		if (count == 0)
			wait_for(link, VECRING_RECEIVE);
		/* Once the peer has gone, let go of its frames so that the next can connect. */
		while (sent < count && !stopping && vecring_can_send(link)) {
			wait_for(link, VECRING_SEND);
			sent += vecring_send(link, frames + sent, count - sent);
		}
	}

	printf("received %llu, sent %llu\n",
	       (unsigned long long)vecring_counter(link, VECRING_RECEIVED),
	       (unsigned long long)vecring_counter(link, VECRING_SENT));
	vecring_close(link);
	return 0;
}
