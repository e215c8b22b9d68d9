/* SPDX-License-Identifier: BSD-3-Clause */

/* The memory that the program has mapped for DMA. */
#include <inttypes.h>

#include "model.h"

#define MAX_RANGES 4096

static struct range {
	uint64_t iova, size;
	uint8_t *memory;
} ranges[MAX_RANGES], last_found;

static unsigned int count;

static void
add(struct range range)
{
	if (count == MAX_RANGES)
		model_fail("over %d ranges are mapped for DMA", MAX_RANGES);
	if (range.size > 0)
		ranges[count++] = range;
}

void
iommu_clear(void)
{
	count = last_found.size = 0;
}

static bool
follows(const struct range *first, const struct range *second)
{
	return first->iova + first->size == second->iova &&
	       first->memory + first->size == second->memory;
}

/* Pages come one at a time, and a buffer may lie across two. */
void
iommu_map(uint64_t iova, uint64_t address, uint64_t size)
{
	struct range joined = {.iova = iova, .size = size};

	memcpy(&joined.memory, &address, sizeof(address));
	for (unsigned int i = count; i-- > 0;) {
		const struct range other = ranges[i];

		if (follows(&other, &joined))
			joined = (struct range){other.iova, other.size + joined.size, other.memory};
		else if (follows(&joined, &other))
			joined.size += other.size;
		else
			continue;
		ranges[i] = ranges[--count];
	}
	add(joined);
}

void
iommu_unmap(uint64_t iova, uint64_t size)
{
	last_found.size = 0;
	for (unsigned int i = count; i-- > 0;) {
		const struct range old = ranges[i];
		const uint64_t from = MAX(iova, old.iova),
			       to = MIN(iova + size, old.iova + old.size);

		if (from >= to)
			continue;
		ranges[i] = ranges[--count];
		add((struct range){old.iova, from - old.iova, old.memory});
		add((struct range){to, old.iova + old.size - to, old.memory + (to - old.iova)});
	}
}

static bool
holds(const struct range *range, uint64_t iova, size_t len)
{
	return iova - range->iova < range->size && len <= range->size - (iova - range->iova);
}

static __attribute__((noinline)) void
find(uint64_t iova, size_t len)
{
	for (unsigned int i = 0; i < count; i++)
		if (holds(&ranges[i], iova, len)) {
			last_found = ranges[i];
			return;
		}
	model_fail("DMA outside mapped memory: %zu bytes at %#" PRIx64, len, iova);
}

void *
dma(uint64_t iova, size_t len)
{
	if (!holds(&last_found, iova, len))
		find(iova, len);
	return last_found.memory + (iova - last_found.iova);
}
