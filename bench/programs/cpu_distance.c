/* SPDX-License-Identifier: BSD-3-Clause */

/* Usage: cpu-distance CPU CPU. Prints the nanoseconds that a cache line takes there and back. */
#include <pthread.h>
#include <sched.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define BATCHES 31
#define TRIPS 200

static alignas(128) _Atomic unsigned int ball;

static void
pin(const char *cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(strtoul(cpu, NULL, 10), &set);
	if (sched_setaffinity(0, sizeof(set), &set) < 0) {
		fprintf(stderr, "cpu-distance: cannot run on CPU %s\n", cpu);
		exit(1);
	}
}

static void
return_ball(unsigned int expected)
{
	while (atomic_load_explicit(&ball, memory_order_acquire) != expected)
		;
	atomic_store_explicit(&ball, expected + 1, memory_order_release);
}

static void *
partner(void *cpu)
{
	pin(cpu);
	for (unsigned int trip = 0; trip < BATCHES * TRIPS; trip++)
		return_ball(2 * trip + 1);
	return NULL;
}

static double
now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static int
compare(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

int
main(int argc, char **argv)
{
	double times[BATCHES];
	pthread_t thread;

	if (argc != 3) {
		fprintf(stderr, "usage: cpu-distance CPU CPU\n");
		return 2;
	}
	if (pthread_create(&thread, NULL, partner, argv[2]) != 0)
		return 1;
	pin(argv[1]);
	for (unsigned int batch = 0; batch < BATCHES; batch++) {
		double start = now();

		for (unsigned int trip = 0; trip < TRIPS; trip++)
			return_ball(2 * (batch * TRIPS + trip));
		times[batch] = (now() - start) / TRIPS;
	}
	pthread_join(thread, NULL);
	qsort(times, BATCHES, sizeof(times[0]), compare);
	printf("%.0f\n", times[BATCHES / 2]);
	return 0;
}
