/* SPDX-License-Identifier: BSD-3-Clause */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cpus.h"

#define WORDS (MAX_CPUS / 64)

/* Returns MAX_CPUS or more for anything but a CPU's number. */
static unsigned long
take_number(const char **at, unsigned int last)
{
	unsigned long number;
	char *end;

	if (**at == 'N') {
		++*at;
		return last;
	}
	if (!isdigit((unsigned char)**at))
		return MAX_CPUS;
	number = strtoul(*at, &end, 10);
	*at = end;
	return number;
}

bool
cpus_parse_list(struct cpus *cpus, const char *text, unsigned int last)
{
	struct cpus found = {0};

	*cpus = found;
	while (*text != '\0') {
		unsigned long from = take_number(&text, last), to = from;

		if (*text == '-') {
			text++;
			to = take_number(&text, last);
		}
		if (from > to || to >= MAX_CPUS || (*text != '\0' && *text++ != ','))
			return false;
		while (from <= to)
			cpus_add(&found, from++);
	}
	*cpus = found;
	return true;
}

bool
cpus_parse_mask(struct cpus *cpus, const char *text)
{
	struct cpus found = {0};
	unsigned int cpu = 0;

	*cpus = found;
	for (size_t at = strlen(text); at-- > 0;) {
		const int digit = tolower((unsigned char)text[at]);

		if (digit == ',')
			continue;
		if (!isxdigit(digit) || cpu == MAX_CPUS)
			return false;
		found.word[cpu / 64] |= (uint64_t)(digit > '9' ? digit - 'a' + 10 : digit - '0')
					<< cpu % 64;
		cpu += 4;
	}
	*cpus = found;
	return true;
}

struct cpus
cpus_both(const struct cpus *one, const struct cpus *other)
{
	struct cpus result = *one;

	for (unsigned int i = 0; i < WORDS; i++)
		result.word[i] &= other->word[i];
	return result;
}

struct cpus
cpus_either(const struct cpus *one, const struct cpus *other)
{
	struct cpus result = *one;

	for (unsigned int i = 0; i < WORDS; i++)
		result.word[i] |= other->word[i];
	return result;
}

struct cpus
cpus_without(const struct cpus *one, const struct cpus *other)
{
	struct cpus result = *one;

	for (unsigned int i = 0; i < WORDS; i++)
		result.word[i] &= ~other->word[i];
	return result;
}

bool
cpus_meet(const struct cpus *one, const struct cpus *other)
{
	for (unsigned int i = 0; i < WORDS; i++)
		if (one->word[i] & other->word[i])
			return true;
	return false;
}

bool
cpus_any(const struct cpus *cpus)
{
	return cpus_meet(cpus, cpus);
}

struct cpus_text
cpus_show(const struct cpus *cpus)
{
	struct cpus_text shown = {"none"};
	size_t len = 0;

	for (unsigned int cpu = 0; cpu < MAX_CPUS; cpu++) {
		const unsigned int first = cpu;

		if (!cpus_has(cpus, cpu))
			continue;
		if (len + sizeof(",8190-8191,...") > sizeof(shown.text)) {
			sprintf(shown.text + len, ",...");
			break;
		}
		while (cpu + 1 < MAX_CPUS && cpus_has(cpus, cpu + 1))
			cpu++;
		len += sprintf(shown.text + len, "%s%u", len ? "," : "", first);
		if (cpu > first)
			len += sprintf(shown.text + len, "-%u", cpu);
	}
	return shown;
}
