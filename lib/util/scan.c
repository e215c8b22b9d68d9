/* SPDX-License-Identifier: BSD-3-Clause */
#include "scan.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void
vn_copy_without_spaces(char *copy, size_t size, const char *text)
{
	size_t len = 0;

	for (; *text != '\0' && len < size - 1; text++)
		if (!isblank((unsigned char)*text))
			copy[len++] = *text;
	copy[*text == '\0' ? len : 0] = '\0';
}

const char *
vn_scan_decimal(const char *text, double *number)
{
	char *end;

	/* strtod() alone would also take signs, hexadecimal, "inf" and "nan". */
	if (!isdigit((unsigned char)text[text[0] == '.']) || strncasecmp(text, "0x", 2) == 0)
		return NULL;
	*number = strtod(text, &end);
	return isfinite(*number) ? end : NULL;
}

unsigned int
vn_scan_tuple(const char **text, unsigned long *numbers, unsigned int size)
{
	const char *at = *text + strspn(*text, " ");
	unsigned int count = 0;

	for (char separator = '('; *at == separator; separator = ',') {
		char *end;

		at += 1 + strspn(at + 1, " ");
		if (count == size || !isdigit((unsigned char)*at))
			return 0;
		numbers[count++] = strtoul(at, &end, 0);
		at = end + strspn(end, " ");
	}
	if (*at != ')')
		return 0;
	*text = at + 1 + strspn(at + 1, " ,");
	return count;
}

static const char *
scan_cpu(const char *text, unsigned long *cpu)
{
	char *end;

	text += strspn(text, " ");
	*cpu = strtoul(text, &end, 10);
	return isdigit((unsigned char)*text) && *cpu < CPU_SETSIZE ? end + strspn(end, " ") : NULL;
}

bool
vn_scan_prefix(const char *text, struct vn_prefix *prefix)
{
	const char *slash = strchrnul(text, '/');
	const unsigned int most = strchr(text, ':') ? 128 : 32;
	char address[INET6_ADDRSTRLEN + 1], *end = NULL;
	const unsigned long len = *slash ? strtoul(slash + 1, &end, 10) : most;

	snprintf(address, sizeof(address), "%.*s", (int)(slash - text), text);
	*prefix = (struct vn_prefix){.family = most == 128 ? AF_INET6 : AF_INET, .len = len};
	return (!end || (isdigit((unsigned char)slash[1]) && *end == '\0')) && len <= most &&
	       inet_pton(prefix->family, address, prefix->bytes) == 1;
}

bool
vn_scan_cpus(const char *text, cpu_set_t *cpus)
{
	CPU_ZERO(cpus);
	do {
		unsigned long first, last;

		text = scan_cpu(text, &first);
		last = first;
		if (text && *text == '-')
			text = scan_cpu(text + 1, &last);
		if (!text || last < first || (*text != ',' && *text != '\0'))
			return false;
		for (; first <= last; first++)
			CPU_SET(first, cpus);
	} while (*text++ == ',');
	return true;
}
