/* SPDX-License-Identifier: BSD-3-Clause */
#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "doctor.h"

#define EXPAND(buffer, format)                                                                     \
	do {                                                                                       \
		va_list arguments;                                                                 \
		va_start(arguments, format);                                                       \
		vsnprintf(buffer, sizeof(buffer), format, arguments);                              \
		va_end(arguments);                                                                 \
	} while (0)

static bool
read_file(const struct host *host, char *text, size_t size, const char *path)
{
	struct stat status;
	ssize_t got = 0;
	size_t len = 0;
	int file;

	text[0] = '\0';
	/* Opening a pipe would wait, and opening a device can change it. */
	if (fstatat(host->root, path, &status, 0) != 0 || !S_ISREG(status.st_mode))
		return false;
	file = openat(host->root, path, O_RDONLY | O_CLOEXEC);
	if (file < 0)
		return false;
	while (len < size - 1 && (got = read(file, text + len, size - 1 - len)) > 0)
		len += got;
	close(file);
	/* An archive of sysfs pads its files with zeros. */
	len = got < 0 ? 0 : strnlen(text, len);
	while (len > 0 && isspace((unsigned char)text[len - 1]))
		len--;
	text[len] = '\0';
	return got >= 0;
}

bool
read_text(const struct host *host, char *text, size_t size, const char *path, ...)
{
	char full[PATH_MAX];

	EXPAND(full, path);
	return read_file(host, text, size, full);
}

bool
read_cpus(const struct host *host, struct cpus *cpus, const char *path, ...)
{
	char full[PATH_MAX], text[MAX_CPUS * sizeof("8191")];
	bool readable;

	EXPAND(full, path);
	readable = read_file(host, text, sizeof(text), full);
	/* Some kernels print a set that was never made as a null pointer. */
	return cpus_parse_list(cpus, strstr(text, "(null)") ? "" : text, MAX_CPUS) && readable;
}

long long
read_number(const struct host *host, const char *path, ...)
{
	char full[PATH_MAX], text[32], *end;
	long long number;

	EXPAND(full, path);
	if (!read_file(host, text, sizeof(text), full) || !isdigit((unsigned char)text[0]))
		return -1;
	errno = 0;
	number = strtoll(text, &end, text[1] == 'x' ? 16 : 10);
	return errno != 0 || *end != '\0' ? -1 : number;
}

bool
path_exists(const struct host *host, const char *path, ...)
{
	char full[PATH_MAX];

	EXPAND(full, path);
	return faccessat(host->root, full, F_OK, 0) == 0;
}

void
read_link(const struct host *host, char name[NAME_SIZE], const char *path, ...)
{
	char full[PATH_MAX], target[PATH_MAX];
	ssize_t len;

	EXPAND(full, path);
	len = readlinkat(host->root, full, target, sizeof(target) - 1);
	target[len < 0 ? 0 : len] = '\0';
	snprintf(name, NAME_SIZE, "%s", basename(target));
}

json_t *
list_directory(const struct host *host, const char *path, ...)
{
	json_t *names = json_array();
	struct dirent **entries = NULL;
	char full[PATH_MAX];
	int count;

	EXPAND(full, path);
	count = scandirat(host->root, full, &entries, NULL, versionsort);
	for (int i = 0; i < count; i++) {
		if (entries[i]->d_name[0] != '.')
			json_array_append_new(names, json_string(entries[i]->d_name));
		free(entries[i]);
	}
	free(entries);
	return names;
}

char *
find_line(char *text, const char *key)
{
	for (char *line; (line = strsep(&text, "\n"));)
		if (strncmp(line, key, strlen(key)) == 0)
			return line + strlen(key) + strspn(line + strlen(key), " \t:");
	return NULL;
}
