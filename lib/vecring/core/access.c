/* SPDX-License-Identifier: BSD-3-Clause */

/* The peer may be able to write in the directory, so no step follows a symbolic link. */
#include "access.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#define SOCKET_MODE 0660
#define NOT_GIVEN ((uint32_t)-1)

/* A directory must be searchable by whoever may use the socket in it. */
static mode_t
directory_mode(mode_t mode)
{
	return mode | S_IRWXU | (mode & 0444) >> 2 | (mode & 0222) >> 1;
}

/* Give owner= and group= what they would have had as the file's own. */
static int
admit(int directory, const char *name, mode_t mode, const struct vecring_config *config)
{
	const uint16_t user = mode >> 6 & 7, group = mode >> 3 & 7;
	const struct posix_acl_xattr_entry entries[] = {
		{ACL_USER_OBJ, user, NOT_GIVEN},
		{ACL_USER, user, config->owner},
		{ACL_GROUP_OBJ, config->group == NOT_GIVEN ? group : 0, NOT_GIVEN},
		{ACL_GROUP, group, config->group},
		{ACL_MASK, user | group, NOT_GIVEN},
		{ACL_OTHER, mode & 7, NOT_GIVEN},
	};
	struct {
		struct posix_acl_xattr_header header;
		struct posix_acl_xattr_entry entries[sizeof(entries) / sizeof(entries[0])];
	} list = {.header.a_version = POSIX_ACL_XATTR_VERSION};
	struct posix_acl_xattr_entry *end = list.entries;
	char path[PATH_MAX];

	for (size_t i = 0; i < sizeof(entries) / sizeof(entries[0]); i++)
		if (entries[i].e_id != NOT_GIVEN || !(entries[i].e_tag & (ACL_USER | ACL_GROUP)))
			*end++ = entries[i];
	snprintf(path, sizeof(path), "/proc/self/fd/%d/%s", directory, name);
	return lsetxattr(path, "system.posix_acl_access", &list, (char *)end - (char *)&list, 0);
}

/* Returns 1 if the socket has got an access list in place of an owner. */
static int
set_socket(int directory, const char *name, const struct vecring_config *config)
{
	const mode_t mode = config->mode >= 0 ? config->mode : SOCKET_MODE;

	if (fchmodat(directory, name, mode, AT_SYMLINK_NOFOLLOW) < 0)
		return -1;
	if ((config->owner == NOT_GIVEN && config->group == NOT_GIVEN) ||
	    fchownat(directory, name, config->owner, config->group, AT_SYMLINK_NOFOLLOW) == 0)
		return 0;

	/* Only root may give a file away, and a service should not need to be root for this. */
	return errno != EPERM || admit(directory, name, mode, config) < 0 ? -1 : 1;
}

int
vecring_access_set_socket(int directory, const char *name, const struct vecring_config *config)
{
	return set_socket(directory, name, config) < 0 ? -1 : 0;
}

int
vecring_access_set(int directory, const char *name, const struct vecring_config *config)
{
	const bool has_mode = config->mode >= 0;
	const int listed = set_socket(directory, name, config);

	if (listed < 0 || (has_mode && fchmod(directory, directory_mode(config->mode)) < 0))
		return -1;
	if (listed)
		return has_mode ? admit(directory, ".", directory_mode(config->mode), config) : 0;
	return config->owner == NOT_GIVEN && config->group == NOT_GIVEN
		       ? 0
		       : fchown(directory, config->owner, config->group);
}
