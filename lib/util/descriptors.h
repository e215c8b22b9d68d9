/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef VN_DESCRIPTORS_H
#define VN_DESCRIPTORS_H

#include <dirent.h>
#include <stdbool.h>
#include <stdlib.h>

/*
 * Find the descriptors that a driver has opened and does not show. They come by number, which is
 * the order of its queues. Returns false if there are fewer than "count", or there is no /proc.
 */
static inline bool
vn_find_descriptors(int *fds, unsigned int count, bool (*matches)(int fd, const char *interface),
		    const char *interface)
{
	DIR *open_ones = opendir("/proc/self/fd");
	const struct dirent *entry;
	unsigned int found = 0;

	if (!open_ones)
		return false;
	while (found < count && (entry = readdir(open_ones))) {
		fds[found] = (int)strtol(entry->d_name, NULL, 10);
		if (entry->d_name[0] != '.' && matches(fds[found], interface))
			found++;
	}
	closedir(open_ones);
	return found == count;
}

#endif
