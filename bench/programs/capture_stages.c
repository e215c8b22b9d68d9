/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * capture-stages EAL... -- EXPRESSION: TSC cycles for each frame in each of a capture's stages, on
 * frames from a vecring port. Each stage is the capture's own code, timed a burst at a time.
 */
#include <err.h>
#include <pcap/pcap.h>

#include <rte_ethdev.h>

#include "chunk.h"
#include "filter/filter.h"
#include "stamp.h"
#include "vecring/pmd/rte_pmd_vecring.h"

#define BURST 64
#define FRAMES 20000000

enum stage {
	CLOCK, /* nothing: what timing a stage costs */
	RECEIVE,
	FILTER,
	INTERPRET,
	STAMP,
	COPY,
	STAGES,
};

static uint64_t cycles[STAGES], lap_start;

static inline void
lap(enum stage stage)
{
	_mm_lfence();

	const uint64_t now = rte_rdtsc();

	_mm_lfence();
	cycles[stage] += now - lap_start;
	lap_start = now;
}

static void
start_port(void)
{
	struct rte_mempool *pool = rte_pktmbuf_pool_create(
		"rx", 4095, 256, 0, RTE_MBUF_DEFAULT_BUF_SIZE, SOCKET_ID_ANY);

	if (!pool || rte_pmd_vecring_accept_origins(0) < 0 ||
	    rte_eth_dev_configure(0, 1, 1, &(struct rte_eth_conf){0}) < 0 ||
	    rte_eth_rx_queue_setup(0, 0, 512, SOCKET_ID_ANY, NULL, pool) < 0 ||
	    rte_eth_tx_queue_setup(0, 0, 512, SOCKET_ID_ANY, NULL) < 0 || rte_eth_dev_start(0) < 0)
		errx(1, "cannot start port 0");
}

static unsigned int
count_matches(const struct vn_filter *filter, const struct vn_frame *frames, unsigned int count)
{
	unsigned int matches = 0;

	for (unsigned int i = 0; i < count; i++)
		matches += vn_filter_match(filter, frames[i].data, frames[i].len, frames[i].len);
	return matches;
}

int
main(int argc, char **argv)
{
	static const char *const names[] = {
		[RECEIVE] = "receive", "filter", "interpreter", "stamp", "copy"};
	struct vn_filter *filter = vn_filter_compile(argv[argc - 1], NULL, 0), interpreted;
	uint64_t frames = 0, matches = 0, bursts = 0;
	struct stamper stamper = {0};
	struct chunks chunks = {0};
	struct vn_frame burst[BURST];
	union vn_packet packets[BURST];
	const struct vn_frame_ops *ops;
	struct chunk *chunk;
	void *queue;

	if (!filter || rte_eal_init(argc, argv) < 0 || chunks_create(&chunks, 64 << 20, 0) < 0)
		return 1;
	interpreted = *filter;
	interpreted.run = bpf_filter;
	start_port();
	ops = rte_pmd_vecring_frame_ops(0);
	queue = rte_eth_fp_ops[0].rxq.data[0];
	for (unsigned int i = 0; i < BURST; i++)
		packets[i].frame = &burst[i];
	while (chunks_populate(&chunks))
		;
	chunk = chunk_take(&chunks);
	for (lap_start = rte_rdtsc(); frames < FRAMES;) {
		const unsigned int count = ops->read(queue, burst, BURST, &(struct vn_tally){0});
		struct record record = {0};

		/* Waiting for the sender is no part of the cost. */
		if (count == 0) {
			lap_start = rte_rdtsc();
			continue;
		}
		lap(RECEIVE);
		lap(CLOCK);
		record.time = stamp_now(&stamper);
		lap(STAMP);
		matches += count_matches(filter, burst, count);
		lap(FILTER);
		matches += count_matches(&interpreted, burst, count);
		lap(INTERPRET);
		for (unsigned int done = 0;
		     (done += chunk_store(chunk, FORMAT_PCAPNG, record, MAX_SNAP_LENGTH,
					  packets + done, count - done, true)) < count;) {
			chunk_release(&chunks, chunk);
			chunk = chunk_take(&chunks);
		}
		ops->release(queue);
		lap(COPY);
		frames += count;
		bursts++;
	}
	printf("{\"instructions\": %u, \"matched\": %.2f, \"burst\": %.1f, \"tsc_ghz\": %.2f",
	       filter->count, (double)matches / 2 / (double)frames, (double)frames / (double)bursts,
	       (double)rte_get_tsc_hz() / 1e9);
	for (int stage = RECEIVE; stage < STAGES; stage++)
		printf(", \"%s\": %.2f", names[stage],
		       ((double)cycles[stage] - (double)cycles[CLOCK]) / (double)frames);
	puts("}");
	return 0;
}
