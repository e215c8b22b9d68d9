/* SPDX-License-Identifier: BSD-3-Clause */
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "log_writer.h"
#include "runtime.h"

#define TICK (100 * VN_MS)
#define TICK_BEFORE_START (10 * VN_MS) /* a sender may be waiting for the link */

/* timeout(1) and a terminal's process group can deliver one request twice. */
#define REPEAT_GAP VN_SECOND

struct state {
	struct vn_runtime *rt;
	struct vn_snapshot shown;
	uint64_t next_display;
	uint64_t last_stop_signal;
	bool totals_asked, zeroing_asked;
};

int
vn_control_block_signals(struct vn_control *control)
{
	struct sigaction hangup;
	sigset_t signals;

	/* These become errors of the write, which are reported. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);

	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGUSR1);
	sigaddset(&signals, SIGUSR2);
	/* A blocked signal is delivered even if ignored, which would defeat nohup. */
	if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
		sigaddset(&signals, SIGHUP);
	pthread_sigmask(SIG_BLOCK, &signals, NULL);

	control->signal_fd = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
	control->wake_fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
	if (control->signal_fd < 0 || control->wake_fd < 0)
		return vn_failure("cannot watch for signals: %m");
	return 0;
}

static void
handle_stop_signal(struct state *state)
{
	struct vn_runtime *rt = state->rt;
	uint64_t now = vn_now();

	if (state->last_stop_signal == 0) {
		vn_stop(rt);
	} else if (now - state->last_stop_signal < REPEAT_GAP) {
		return;
	} else if (!atomic_exchange(&rt->hurrying, true)) {
		vn_log("dropping what is still unwritten; one more signal exits at once");
	} else {
		vn_log("exiting with the output unfinished");
		vn_log_flush();
		_exit(1);
	}
	state->last_stop_signal = now;
}

/* This takes no lock, so that a command that is stuck cannot keep the program from stopping. */
static void
read_signals(struct state *state)
{
	struct signalfd_siginfo signal;

	while (read(state->rt->control.signal_fd, &signal, sizeof(signal)) == sizeof(signal)) {
		if (signal.ssi_signo == SIGUSR1)
			state->totals_asked = true;
		else if (signal.ssi_signo == SIGUSR2)
			state->zeroing_asked = true;
		else
			handle_stop_signal(state);
	}
}

static void
answer_signals(struct state *state)
{
	struct vn_snapshot snapshot;

	if (state->totals_asked) {
		vn_snapshot_take(state->rt, &snapshot);
		vn_display_totals(state->rt, &snapshot);
	}
	if (state->zeroing_asked) {
		vn_snapshot_zero(state->rt);
		state->shown = (struct vn_snapshot){0};
		vn_log("counters zeroed");
	}
	state->totals_asked = state->zeroing_asked = false;
}

static void
update_ports(struct vn_runtime *rt)
{
	for (unsigned int i = 0; i < rt->port_count; i++) {
		struct vn_port *port = &rt->ports[i];

		if (!port->present)
			continue;
		/* vecring's driver says more about its link than we could. */
		if (vn_port_update_link(port) && port->kind != VN_PORT_VECRING)
			vn_log("%s: link %s", port->name, port->link_up ? "up" : "down");
		vn_port_update_counters(port);
		if (port->kind == VN_PORT_KERNEL && !port->hinted &&
		    vn_port_counter(port, VN_RX_OVERSIZE) > 0) {
			port->hinted = true;
			vn_log("%s: dropping frames over the MTU: run 'ethtool -K %s gro off', or on a veth's "
			       "other end 'ethtool -K PEER tso off gso off'; IPv4 fragments cannot pass this kind of port",
			       port->name, port->name);
		}
	}
}

static void
run_chores(const struct vn_control *control)
{
	for (unsigned int i = 0; i < control->chore_count; i++)
		control->chores[i]->run(control->chores[i]);
}

static void
display_if_due(struct state *state, uint64_t now)
{
	struct vn_snapshot snapshot;

	if (now < state->next_display)
		return;
	vn_snapshot_take(state->rt, &snapshot);
	vn_display_rates(state->rt, &state->shown, &snapshot);
	state->shown = snapshot;
	state->next_display = now + state->rt->settings.stats_period;
}

static void
wait_until(const struct vn_control *control, uint64_t time)
{
	struct pollfd set[2 + VN_MAX_CHORES] = {{.fd = control->signal_fd, .events = POLLIN},
						{.fd = control->wake_fd, .events = POLLIN}};
	const unsigned int chores = control->chore_count;
	uint64_t now = vn_now();
	const struct timespec timeout = vn_timespec(time > now ? time - now : 0);
	eventfd_t ignored;

	for (unsigned int i = 0; i < chores; i++)
		set[2 + i] = (struct pollfd){.fd = control->chores[i]->fd, .events = POLLIN};
	if (ppoll(set, 2 + chores, &timeout, NULL) > 0 && set[1].revents)
		eventfd_read(control->wake_fd, &ignored);
}

static void *
run(void *context)
{
	struct vn_runtime *rt = context;
	uint64_t period = rt->settings.stats_period;
	struct state state = {.rt = rt, .next_display = period ? vn_now() + period : VN_NEVER};

	while (!rt->control.quit) {
		uint64_t now = vn_now(), next = now + (rt->started ? TICK : TICK_BEFORE_START);
		uint64_t deadline = rt->deadline;
		const struct timespec give_up = vn_timespec(vn_clock(CLOCK_REALTIME) + TICK);

		read_signals(&state);
		if (now >= deadline)
			vn_stop(rt);
		else
			next = RTE_MIN(next, deadline);
		if (pthread_mutex_timedlock(&rt->control.lock, &give_up) != 0)
			continue;
		update_ports(rt);
		run_chores(&rt->control);
		answer_signals(&state);
		display_if_due(&state, now);
		pthread_mutex_unlock(&rt->control.lock);
		wait_until(&rt->control, RTE_MIN(next, state.next_display));
	}
	return NULL;
}

int
vn_control_start(struct vn_runtime *rt)
{
	vn_log_writer_move(&rt->control.cpus);
	return vn_thread_start(rt, &rt->control.thread, "vecnet-control", run, rt);
}

void
vn_control_wake(const struct vn_control *control)
{
	eventfd_write(control->wake_fd, 1);
}

void
vn_control_add(struct vn_control *control, struct vn_chore *chore)
{
	control->chores[control->chore_count] = chore;
	control->chore_count++;
	vn_control_wake(control);
}

void
vn_control_stop(struct vn_control *control)
{
	control->quit = true;
	vn_control_wake(control);
	pthread_join(control->thread, NULL);
	run_chores(control);
}

void
vn_control_end_chores(const struct vn_control *control)
{
	for (unsigned int i = 0; i < control->chore_count; i++)
		if (control->chores[i]->end)
			control->chores[i]->end(control->chores[i]);
}
