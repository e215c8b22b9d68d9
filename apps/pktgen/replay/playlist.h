/* SPDX-License-Identifier: BSD-3-Clause */
/* The files of --pcap in order, as one series of records with the gaps between them. */
#ifndef PKTGEN_PLAYLIST_H
#define PKTGEN_PLAYLIST_H

#include "capfile.h"
#include "config/option.h"

#define MAX_CAPTURES 4096
#define PLAYLIST_DAMAGED (-1)

struct paths {
	unsigned int count;
	bool from_file; /* so that the command line's replace them */
	char *path[MAX_CAPTURES];
};

struct track {
	const char *path;
	struct capfile *file; /* NULL while it is closed */
	bool stays_open;
	bool played;
	char *problem; /* that ended it early */
	uint64_t problem_offset;
};

struct playlist {
	unsigned int count, current;
	struct track *tracks;
	int bell;    /* rings when a pipe has more */
	bool failed; /* a file could not be read again */

	bool playing;       /* the current track has been started */
	uint64_t reference; /* the stamp that the next gap counts from, or VN_NEVER */
	/* A record that was read early, to judge the stamp of the one before. */
	bool has_ahead;
	int ahead_state;
	struct capfile_record ahead;
	uint8_t *copy; /* of the one before */
};

struct played {
	struct capfile_record record;
	uint64_t gap; /* after the record before, in nanoseconds */
	bool first;   /* of its file */
};

bool paths_parse(struct vn_value *value);

/* Check every file. To be read more than once, a pipe is copied. */
int playlist_open(struct playlist *playlist, const struct paths *paths, bool loops);

/* Returns 1, 0 after the last file, CAPFILE_STARVED, or PLAYLIST_DAMAGED as a file ends early. */
int playlist_next(struct playlist *playlist, struct played *played);

void playlist_rewind(struct playlist *playlist);

/* Log the damage that was found. Returns an error if a file could not be read again. */
int playlist_close(struct playlist *playlist);

#endif
