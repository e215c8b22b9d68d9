/* SPDX-License-Identifier: BSD-3-Clause */
#include "sizes.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include <rte_common.h>

#include "pace.h"
#include "random.h"

#define MIN_SIZE 64
#define MAX_SIZE (UINT16_MAX + FCS)

/* Read a number after "mark", if that is next. One that is malformed becomes 0. */
static void
scan_after(char **text, char mark, uint32_t *number)
{
	if (**text != mark)
		return;
	(*text)++;
	*number = isdigit((unsigned char)**text) ? RTE_MIN(strtoul(*text, text, 10), 1UL << 30) : 0;
}

static uint64_t
cycle_length(const struct sizes *sizes)
{
	uint64_t count = 0;

	for (unsigned int i = 0; i < sizes->count; i++)
		count += (sizes->item[i].max - sizes->item[i].min + 1ULL) * sizes->item[i].weight;
	return count;
}

bool
sizes_parse(struct vn_value *value)
{
	struct sizes *sizes = value->field;
	char copy[512] = ",", *at = copy;

	vn_copy_without_spaces(copy + 1, sizeof(copy) - 1, value->text);
	*sizes = (struct sizes){.shuffled = strchr(copy, ':') != NULL};
	if (strncasecmp(copy + 1, "random:", 7) == 0)
		*(at += 7) = ',';
	if (strcasecmp(at + 1, "imix") == 0) {
		*sizes = sizes_imix(MIN_SIZE);
		return true;
	}
	for (; *at == ',' && sizes->count < SIZES_MAX_ITEMS; sizes->count++) {
		uint32_t min = 0, max, weight = 1;

		if (strncasecmp(at, ",imix", 5) == 0) {
			sizes->item[sizes->count] = sizes_imix_item();
			at += 5;
			continue;
		}
		scan_after(&at, ',', &min);
		max = min;
		scan_after(&at, '-', &max);
		scan_after(&at, ':', &weight);
		if (min < MIN_SIZE || max < min || max > MAX_SIZE || weight == 0)
			return vn_reject(
				value,
				"use a whole number from %d to %d, a range such as 64-1518, "
				"imix, or a list of SIZE[:WEIGHT]",
				MIN_SIZE, MAX_SIZE);
		sizes->item[sizes->count].min = min;
		sizes->item[sizes->count].max = max;
		sizes->item[sizes->count].weight = weight;
	}
	if (*at != '\0')
		return vn_reject(
			value,
			"use a whole number, or up to %d sizes or ranges with commas between",
			SIZES_MAX_ITEMS);
	return cycle_length(sizes) <= SIZES_MAX_CYCLE ||
	       vn_reject(value,
			 "use weights that add up to %d at most, counting each size of a range",
			 SIZES_MAX_CYCLE);
}

uint32_t
sizes_smallest(const struct sizes *sizes)
{
	uint32_t size = UINT32_MAX;

	for (unsigned int i = 0; i < sizes->count; i++)
		size = RTE_MIN(size, sizes->item[i].min);
	return size;
}

uint32_t
sizes_largest(const struct sizes *sizes)
{
	uint32_t size = 0;

	for (unsigned int i = 0; i < sizes->count; i++)
		size = RTE_MAX(size, sizes->item[i].max);
	return size;
}

double
sizes_mean(const struct sizes *sizes)
{
	double sum = 0;

	for (const struct size_item *item = sizes->item; item < sizes->item + sizes->count; item++)
		sum += (item->min + item->max) / 2.0 * (item->max - item->min + 1) * item->weight;
	return sum / (double)cycle_length(sizes);
}

bool
cycle_make(struct cycle *cycle, const struct sizes *sizes, uint64_t seed)
{
	uint32_t at = 0;

	free(cycle->len);
	free(cycle->bits_before);
	cycle->count = cycle_length(sizes);
	cycle->len = calloc(cycle->count + 1, sizeof(*cycle->len));
	cycle->bits_before = calloc(cycle->count + 1, sizeof(*cycle->bits_before));
	if (!cycle->len || !cycle->bits_before)
		return false;
	for (unsigned int i = 0; i < sizes->count; i++)
		for (uint32_t size = sizes->item[i].min; size <= sizes->item[i].max; size++)
			for (uint32_t n = 0; n < sizes->item[i].weight; n++)
				cycle->len[at++] = size - FCS;
	for (uint32_t left = at; sizes->shuffled && left > 1; left--) {
		uint16_t *other = &cycle->len[random_pick(seed, left, left)];

		RTE_SWAP(cycle->len[left - 1], *other);
	}
	for (at = 0; at < cycle->count; at++)
		cycle->bits_before[at + 1] = cycle->bits_before[at] + vn_wire_bits(cycle->len[at]);
	return true;
}
