/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * An Intel 82599 in software, for DPDK's own ixgbe driver to run on. It is a library to preload.
 * docs/contributing.md says how to use it, and what it leaves out.
 *
 *   vfio.c, iommu.c   stand in for the kernel: the device's files, its interrupts, and DMA
 *   trap.c            turns the driver's loads and stores into calls
 *   pf.c, vf.c        what the registers of each kind of function do
 *   engine.c          moves frames, with ring.c, rx.c and tx.c
 *
 * It shares no code with vecnet, so that it cannot share a mistake. One lock covers all of it.
 */
#ifndef NIC_MODEL_H
#define NIC_MODEL_H

#include <stddef.h>
#include <string.h>

#include "cable.h"
#include "registers.h"

#define MAX_NICS 8
#define QUEUES 16
#define MAX_RING 8192
#define VECTORS 64

#define ETHERNET_HEADER 14
#define TAG 4
#define FCS 4
#define SHORTEST_ON_WIRE 60
#define STANDARD_FRAME 1518

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

/* The NIC owns the descriptors from "returned" to "tail", and has used those before "head". */
struct ring {
	uint32_t block; /* its registers' offset */
	uint32_t size;  /* 0 while it is disabled */
	uint32_t returned, head, tail;
	union descriptor *descriptors;
	union descriptor contexts[2];

	/* Each one as the driver handed it over. */
	struct slot {
		union descriptor descriptor;
		uint32_t crc, watched; /* of so many bytes of its buffer */
		uint64_t sent_at;
	} slots[MAX_RING];
};

struct nic;

struct function {
	void (*reset)(struct nic *nic);
	uint32_t (*read)(struct nic *nic, uint32_t offset);
	void (*write)(struct nic *nic, uint32_t offset, uint32_t value);
	void (*tick)(struct nic *nic); /* notice what has changed outside */
};

struct nic {
	char address[16];
	const struct function *function;
	uint8_t mac[6];
	uint8_t *bar;        /* the driver's view of the registers, or NULL while it has none */
	uint32_t *registers; /* the same memory, with access */
	int device_fd;
	int vector_fds[VECTORS];

	struct cable *cable;
	struct end *near, *far;
	int cable_fd; /* holds a lock on the near end's byte */
	uint64_t far_checked_at;
	bool had_link;
	bool wire_idle;
	double wire_free_at;
	unsigned int next_queue; /* to send from */

	unsigned int queues;    /* none past these has been enabled */
	unsigned int addresses; /* nor any filter past these */
	bool doorbells_open;
	uint32_t causes_told;
	uint32_t counters[COUNTERS_END / 4]; /* by the offset of their registers */
	uint32_t toeplitz[36][256];          /* what each byte of the input adds to the hash */
	struct ring rx[QUEUES], tx[QUEUES];

	struct {
		uint32_t status, words[16], resets_seen;
		bool clear_to_send;
	} mailbox;
};

#define REG(nic, offset) ((nic)->registers[(offset) / 4])

extern struct model {
	struct nic *nics[MAX_NICS];
	unsigned int count;

	/*
	 * With NIC_MODEL_CPU set, the engine polls the tail registers from that CPU, and writing
	 * them does not trap. That is for speed, so it does not look for changes in what it owns.
	 */
	bool polls;
} model;

/* engine.c */
void model_lock(void);
void model_unlock(void);
__attribute__((format(printf, 1, 2), noreturn)) void model_fail(const char *format, ...);
void engine_start(void);
void engine_doorbell(void);

/* cable.c */
void cable_attach(struct nic *nic, int fd, unsigned int end);
void cable_watch_far_end(struct nic *nic, uint64_t now);

/* trap.c */
void trap_install(void);

/* iommu.c. dma() fails the test unless all those bytes are mapped. */
void iommu_clear(void);
void iommu_map(uint64_t iova, uint64_t address, uint64_t size);
void iommu_unmap(uint64_t iova, uint64_t size);
void *dma(uint64_t iova, size_t len);

/* pf.c and vf.c. A virtual function works through the physical one's registers. */
extern const struct function physical_function, virtual_function;
void pf_set_address(struct nic *nic, unsigned int index, const uint8_t *mac);

/* interrupts.c */
void interrupt_raise(struct nic *nic, uint32_t causes);
void interrupt_for_queue(struct nic *nic, unsigned int queue);

/* counters.c */
bool is_counter(uint32_t offset);
uint32_t counter_take(struct nic *nic, uint32_t offset);

static inline void
count_frame(struct nic *nic, uint32_t offset)
{
	nic->counters[offset / 4]++;
}

static inline void
count_bytes(struct nic *nic, uint32_t offset, uint32_t len)
{
	uint32_t *low = &nic->counters[offset / 4];

	low[1] += __builtin_add_overflow(*low, len, low);
}

void count_wanted(struct nic *nic, const uint8_t *frame, uint32_t len);
void count_received(struct nic *nic, unsigned int queue, uint32_t stored);
void count_sent(struct nic *nic, unsigned int queue, const uint8_t *frame, uint32_t len);
void count_ring_full(struct nic *nic, unsigned int queue);

/* ring.c */
void ring_control(struct nic *nic, struct ring *ring);
void ring_take_posted(struct nic *nic, struct ring *ring, bool transmits);
void ring_check_unchanged(const struct nic *nic, const struct ring *ring, uint32_t index);

static inline uint32_t
ring_after(const struct ring *ring, uint32_t index, uint32_t steps)
{
	return index + steps < ring->size ? index + steps : index + steps - ring->size;
}

static inline uint32_t
ring_distance(const struct ring *ring, uint32_t from, uint32_t to)
{
	return to >= from ? to - from : to + ring->size - from;
}

/* rx.c and tx.c. Each moves at most "budget" frames, and returns how many. */
unsigned int rx_run(struct nic *nic, unsigned int budget);
unsigned int tx_run(struct nic *nic, unsigned int budget, uint64_t now);

/* classify.c */
struct class
{
	uint64_t type;   /* the first word of its write-back */
	uint32_t status; /* what its checksums add to the second */
	unsigned int queue;
};

bool filter_passes(const struct nic *nic, const uint8_t *frame);
struct class classify(const struct nic *nic, const uint8_t *frame, uint32_t len);
void rss_load_key(struct nic *nic);

/* offload.c */
struct offload {
	uint32_t l2_len, l3_len, l4_len, segment_size;
	bool ipv4, tcp, ip_checksum, l4_checksum;
};

uint16_t ones_sum(const uint8_t *bytes, size_t len, uint64_t sum);
void offload_checksums(const struct offload *offload, uint8_t *frame, uint32_t len);

/* Build one segment of a large frame, and return its length: 0 once there are no more. */
uint32_t offload_segment(const struct offload *offload, const uint8_t *large, uint32_t len,
			 uint32_t number, uint8_t *segment);

static inline uint16_t
get16(const uint8_t *at)
{
	return at[0] << 8 | at[1];
}

static inline bool
is_group(const uint8_t *mac)
{
	return mac[0] & 1;
}

static inline bool
is_broadcast(const uint8_t *mac)
{
	return memcmp(mac, "\xff\xff\xff\xff\xff\xff", 6) == 0;
}

#endif
