/* SPDX-License-Identifier: BSD-3-Clause */

/* The NIC's own time: a thread that moves frames, and the same work at each trapped doorbell. */
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "model.h"

#define BATCH 128
#define ROUNDS_PER_YIELD 8
#define NAP_US 200

struct model model;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static cpu_set_t cpus;

void
model_lock(void)
{
	pthread_mutex_lock(&lock);
}

void
model_unlock(void)
{
	pthread_mutex_unlock(&lock);
}

void
model_fail(const char *format, ...)
{
	char text[256];
	va_list values;

	va_start(values, format);
	vsnprintf(text, sizeof(text), format, values);
	va_end(values);
	dprintf(STDERR_FILENO, "82599 model: %s\n", text);
	abort();
}

static __attribute__((flatten)) unsigned int
run_once(unsigned int budget)
{
	unsigned int moved = 0;
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);

	const uint64_t now = time.tv_sec * 1000000000ULL + time.tv_nsec;

	for (unsigned int i = 0; i < model.count; i++) {
		struct nic *nic = model.nics[i];

		if (nic->bar) {
			cable_watch_far_end(nic, now);
			nic->function->tick(nic);
			moved += tx_run(nic, budget, now);
		}
	}
	for (unsigned int i = 0; i < model.count; i++)
		if (model.nics[i]->bar)
			moved += rx_run(model.nics[i], budget);
	return moved;
}

/* So an unpaced wire is always faster than the program, as a NIC's is for short bursts. */
void
engine_doorbell(void)
{
	run_once(MAX_RING);
}

static void *
run(void *unused)
{
	for (unsigned int round = 0;; round++) {
		model_lock();
		const unsigned int moved = run_once(BATCH);
		model_unlock();

		/* A container may have to share its CPU. */
		if (model.polls && (moved == 0 || round % ROUNDS_PER_YIELD == 0))
			sched_yield();
		else if (moved == 0)
			usleep(NAP_US);
	}
	return unused;
}

/* Before the EAL pins the main thread. */
__attribute__((constructor)) static void
choose_cpus(void)
{
	const char *cpu = getenv("NIC_MODEL_CPU");

	model.polls = cpu;
	if (cpu)
		CPU_SET(strtoul(cpu, NULL, 10), &cpus);
	else
		sched_getaffinity(0, sizeof(cpus), &cpus);
}

void
engine_start(void)
{
	static pthread_t thread;
	pthread_attr_t attributes;
	sigset_t signals;

	if (thread)
		return;
	sigfillset(&signals);
	pthread_attr_init(&attributes);
	pthread_attr_setaffinity_np(&attributes, sizeof(cpus), &cpus);
	pthread_attr_setsigmask_np(&attributes, &signals);
	if (pthread_create(&thread, &attributes, run, NULL) != 0)
		model_fail("cannot start its thread: check NIC_MODEL_CPU");
	pthread_attr_destroy(&attributes);
	pthread_setname_np(thread, "82599");
}
