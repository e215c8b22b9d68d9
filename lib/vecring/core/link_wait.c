/* SPDX-License-Identifier: BSD-3-Clause */

/* The waiting of a link's thread, and the limits on the CPU time and log lines that it spends. */
#include "link_private.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>

/* A twentieth of a CPU for each receive queue, after half a second's worth at once. */
#define CPU_DIVISOR 20
#define CPU_BURST (CPU_DIVISOR * 500 * VN_MS)

#define LOG_INTERVAL VN_SECOND
#define LOG_BURST (20 * LOG_INTERVAL)

void
vecring_link_limits_init(struct vecring_link *link)
{
	link->cpu.burst = CPU_BURST;
	link->log.allowance.burst = LOG_BURST;
}

static void
flush_log(struct vecring_link *link)
{
	char line[sizeof(link->log.latest.text) + 64];
	struct vecring_link_owner *owner;

	if (link->log.unlogged == 0 || vn_now() < vecring_allowance_due(&link->log.allowance))
		return;
	snprintf(line, sizeof(line),
		 link->log.unlogged > 1 ? "%s (after %u events that came too fast to log)" : "%s",
		 link->log.latest.text, link->log.unlogged - 1);
	link->log.unlogged = 0;
	owner = vecring_link_lock(link);
	if (owner)
		owner->log(owner, link->log.level, line);
	if (owner && !owner->logs_all)
		vecring_allowance_spend(&link->log.allowance, LOG_INTERVAL);
	vecring_link_unlock(link);
}

void
vecring_link_log(struct vecring_link *link, enum vecring_log_level level, const char *text)
{
	if (strcmp(text, link->log.latest.text) == 0)
		return;
	snprintf(link->log.latest.text, sizeof(link->log.latest.text), "%s", text);
	/* A line that stands for several is a warning if any of them was. */
	if (link->log.unlogged++ == 0 || level == VECRING_LOG_WARNING)
		link->log.level = level;
	flush_log(link);
}

static bool
poll_until(struct pollfd *set, nfds_t count, uint64_t deadline)
{
	const uint64_t now = vn_now();
	const struct timespec timeout = vn_timespec(deadline > now ? deadline - now : 0);

	return ppoll(set, count, deadline == VN_NEVER ? NULL : &timeout, NULL) > 0;
}

int
vecring_link_wait(struct vecring_link *link, int socket, int listener, uint64_t deadline)
{
	struct pollfd set[] = {{.fd = link->wake_fd, .events = POLLIN},
			       {.fd = socket, .events = POLLIN},
			       {.fd = listener, .events = POLLIN}};
	bool ready = false;

	while (link->owner && !ready) {
		uint64_t log_due;

		flush_log(link);
		log_due =
			link->log.unlogged ? vecring_allowance_due(&link->log.allowance) : VN_NEVER;
		ready = poll_until(set, 3, log_due < deadline ? log_due : deadline);
		if (!ready && vn_now() >= deadline)
			return -ETIMEDOUT;
	}
	if (ready && set[0].revents) {
		eventfd_read(link->wake_fd, &(eventfd_t){0});
		link->bells_due = true;
	}
	return link->owner ? set[2].revents != 0 : -ESHUTDOWN;
}

static int
sleep_until(struct vecring_link *link, uint64_t deadline)
{
	while (vn_now() < deadline && vecring_link_wait(link, -1, -1, deadline) == 0)
		;
	return link->owner ? 0 : -ESHUTDOWN;
}

int
vecring_link_sleep(struct vecring_link *link, uint64_t time)
{
	return sleep_until(link, vn_now() + time);
}

/* One limit covers all that a peer can do in a loop: connect, map memory, talk or ring. */
int
vecring_link_pace(struct vecring_link *link)
{
	const uint64_t spent = vn_clock(CLOCK_THREAD_CPUTIME_ID);

	vecring_allowance_spend(&link->cpu, (spent - link->cpu_spent) * CPU_DIVISOR /
						    (link->hello.rx_queues ?: 1));
	link->cpu_spent = spent;
	return sleep_until(link, vecring_allowance_due(&link->cpu));
}
