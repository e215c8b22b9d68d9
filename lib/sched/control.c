/* SPDX-License-Identifier: BSD-3-Clause */
#include "control.h"

#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "stop.h"
#include "timer.h"
#include "util/error.h"
#include "util/log_writer.h"

/* timeout(1) and a terminal's process group can deliver one request twice. */
#define REPEAT_GAP VN_SECOND

cpu_set_t vn_control_cpus;

static struct {
	pthread_t thread;
	pthread_mutex_t lock;
	int signal_fd;
	_Atomic bool quit;
	_Atomic uint64_t deadline;
	uint64_t last_stop_signal;
	sigset_t pending; /* for "handle" */
	void (*handle)(int signal, void *context);
	void *context;
} control = {.lock = PTHREAD_MUTEX_INITIALIZER, .deadline = VN_NEVER};

int
vn_control_init(void)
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

	control.signal_fd = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
	if (control.signal_fd < 0)
		return vn_failure("cannot watch for signals: %m");
	return vn_stop_init() ?: vn_timers_init();
}

void
vn_control_lock(void)
{
	pthread_mutex_lock(&control.lock);
}

void
vn_control_unlock(void)
{
	pthread_mutex_unlock(&control.lock);
}

static void
handle_stop_signal(void)
{
	const uint64_t now = vn_now();

	if (control.last_stop_signal == 0) {
		vn_stop();
	} else if (now - control.last_stop_signal < REPEAT_GAP) {
		return;
	} else if (!atomic_exchange(&vn_stop_state.hurrying, true)) {
		vn_log("dropping what is still unwritten; one more signal exits at once");
	} else {
		vn_log("exiting with the output unfinished");
		vn_log_flush();
		_exit(1);
	}
	control.last_stop_signal = now;
}

/* This takes no lock, so that a command that is stuck cannot keep the program from stopping. */
static void
read_signals(void)
{
	struct signalfd_siginfo signal;

	while (read(control.signal_fd, &signal, sizeof(signal)) == sizeof(signal)) {
		if (signal.ssi_signo == SIGUSR1 || signal.ssi_signo == SIGUSR2)
			sigaddset(&control.pending, (int)signal.ssi_signo);
		else
			handle_stop_signal();
	}
}

static void
pass_signals_on(void)
{
	if (sigismember(&control.pending, SIGUSR1))
		control.handle(SIGUSR1, control.context);
	if (sigismember(&control.pending, SIGUSR2))
		control.handle(SIGUSR2, control.context);
	sigemptyset(&control.pending);
}

static void
wait_until(uint64_t time)
{
	struct pollfd set[] = {{.fd = control.signal_fd, .events = POLLIN},
			       {.fd = vn_timers_fd(), .events = POLLIN}};
	const uint64_t now = vn_now();
	const struct timespec timeout = vn_timespec(time > now ? time - now : 0);

	if (!control.quit)
		ppoll(set, 2, &timeout, NULL);
}

static void *
run(void *unused)
{
	while (!control.quit) {
		const struct timespec give_up = vn_timespec(vn_clock(CLOCK_REALTIME) + VN_TICK);
		uint64_t next;

		read_signals();
		if (vn_now() >= control.deadline)
			vn_stop();
		if (pthread_mutex_timedlock(&control.lock, &give_up) != 0)
			continue;
		next = vn_timers_run(vn_now());
		pass_signals_on();
		vn_control_unlock();
		wait_until(!vn_stopping() && control.deadline < next ? control.deadline : next);
	}
	return unused;
}

int
vn_thread_start(pthread_t *thread, const char *name, void *(*body)(void *context), void *context)
{
	pthread_attr_t attributes;
	int error;

	pthread_attr_init(&attributes);
	pthread_attr_setaffinity_np(&attributes, sizeof(vn_control_cpus), &vn_control_cpus);
	error = pthread_create(thread, &attributes, body, context);
	pthread_attr_destroy(&attributes);
	if (error != 0)
		return vn_failure("cannot start the %s thread: %s", name, strerror(error));
	pthread_setname_np(*thread, name);
	return 0;
}

int
vn_control_start(void (*handle)(int signal, void *context), void *context)
{
	control.handle = handle;
	control.context = context;
	control.quit = false;
	vn_log_writer_move(&vn_control_cpus);
	return vn_thread_start(&control.thread, "vecnet-control", run, NULL);
}

void
vn_stop_at(uint64_t time)
{
	control.deadline = time;
	vn_timers_wake();
}

void
vn_control_stop(void)
{
	control.quit = true;
	vn_timers_wake();
	pthread_join(control.thread, NULL);
}
