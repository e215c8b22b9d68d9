/* SPDX-License-Identifier: BSD-3-Clause */
#include "replay.h"

#include <linux/if_ether.h>

#include "link_type.h"
#include "packet/bytes.h"
#include "traffic/random.h"

bool
replay_parse_speed(struct vn_value *value)
{
	double *speed = value->field;
	const char *end = vn_scan_decimal(value->text, speed);

	if (strcasecmp(value->text, "max") == 0)
		*speed = SPEED_MAX;
	else if (!end || *end != '\0' || *speed < 0.001 || *speed > 1e9)
		return vn_reject(value, "use max, or a factor from 0.001 to 1e9, such as 2");
	return true;
}

int
replay_open(struct replay *replay, const struct replay_options *options)
{
	replay->options = options;
	return playlist_open(&replay->playlist, &options->paths, options->loops > 1);
}

/* A range gives each loop one of its addresses. */
static struct address
address_for_loop(const struct replay *replay, enum field_id id)
{
	const struct traffic_options *traffic = replay->streams->options;
	const struct field *field = &traffic->specs[0].fields[id];
	struct address address = {field->given ? field->size : 0, {0}};
	const uint32_t index = field->random ? random_pick(random_mix(traffic->seed, id),
							   replay->loop, field->count)
					     : replay->loop % field->count;

	memcpy(address.bytes, field->first, field->size);
	vn_put32(address.bytes + field->size - 4, field_low(field) + index);
	return address;
}

static struct address
mac_address(const struct field *field)
{
	struct address address = {ETH_ALEN, {0}};

	memcpy(address.bytes, field->first, ETH_ALEN);
	return address;
}

/* The options name a client's addresses. A server's frames have them the other way round. */
static void
begin_loop(struct replay *replay)
{
	replay->edits = replay->streams->options->checksums == CHECKSUMS_SOFTWARE;
	for (enum side side = CLIENT; side < replay->streams->count; side++) {
		const struct stream *stream = &replay->streams->stream[side];
		struct rewrite *rewrite = &replay->rewrite[side];

		rewrite->source_mac = address_for_loop(replay, SRC_MAC ^ side);
		rewrite->destination_mac = address_for_loop(replay, DST_MAC ^ side);
		rewrite->source_ip = address_for_loop(replay, SRC_IP ^ side);
		rewrite->destination_ip = address_for_loop(replay, DST_IP ^ side);
		rewrite->ip_offset = replay->loop * replay->options->ip_step;
		rewrite->vlans = stream->spec.vlans;
		if (stream->has_gateway) {
			rewrite->source_mac = mac_address(&stream->spec.fields[SRC_MAC]);
			rewrite->destination_mac = mac_address(&stream->spec.fields[DST_MAC]);
		}
		replay->edits |= rewrite_is_needed(rewrite) || replay->options->ip_step;
	}
	replay->sent_in_loop = false;
}

void
replay_start(struct replay *replay, const struct streams *streams)
{
	replay->streams = streams;
	begin_loop(replay);
}

/* Returns false when the replay is over. */
static bool
next_loop(struct replay *replay)
{
	replay->ended = ++replay->loop >= replay->options->loops || !replay->sent_in_loop ||
			replay->playlist.failed;
	if (replay->ended)
		return false;
	playlist_rewind(&replay->playlist);
	begin_loop(replay);
	return true;
}

static struct vn_queue *
queue_of(const struct replay *replay, enum side side)
{
	return replay->streams->stream[side].port->txq;
}

/* The longest that a frame with these tags may be. */
static uint32_t
longest_for(const struct vn_queue *txq, const uint8_t *frame)
{
	return vn_fits(txq, frame, txq->max_frame) ? txq->max_frame : txq->max_untagged;
}

/* Until its side is known, a frame that had no MACs gets the clients' defaults. */
static void
put_ethernet_header(const struct replay *replay, enum side side, const struct link_header *header,
		    uint8_t *frame, uint32_t len)
{
	const struct field *fields = replay->streams->stream[side].spec.fields;
	const bool ipv6 = header->type == ETH_P_IPV6;
	const size_t address = ETH_HLEN + (ipv6 ? 24 : 16);

	memcpy(frame, fields[DST_MAC].first, ETH_ALEN);
	memcpy(frame + ETH_ALEN, header->source ?: fields[SRC_MAC].first, ETH_ALEN);
	vn_put16(frame + 2 * ETH_ALEN, header->type);
	if (header->broadcast)
		memset(frame, 0xff, ETH_ALEN);
	else if ((ipv6 || header->type == ETH_P_IP) && address + (ipv6 ? 16 : 4) <= len)
		vn_group_mac(frame, frame + address, ipv6);
}

static enum side
choose_side(struct replay *replay, const uint8_t *frame, uint32_t len)
{
	return replay->streams->count == SIDES ? side_of(&replay->sides, frame, len) : CLIENT;
}

/* For a frame in replay->edited. Returns false if it is skipped. */
static bool
fit(struct replay *replay, uint8_t *data, uint32_t len, struct frame *frame)
{
	const uint32_t longest = longest_for(frame->txq, data);
	const uint32_t at_mtu = (vn_l2_len(data, len) ?: ETH_HLEN) + frame->txq->port->mtu;

	frame->data = data;
	frame->len = len;
	if (len <= longest && (len <= at_mtu || !replay->options->segment))
		return true;

	const bool is_tcp = segments_start(&replay->segments, data, len,
					   RTE_MIN(RTE_MIN(longest, at_mtu), (uint32_t)UINT16_MAX));

	if (is_tcp && replay->options->segment) {
		frame->data = replay->segment;
		frame->len = segments_make(&replay->segments, replay->segment);
		return true;
	}
	replay->segments.count = 0;
	if (len > longest)
		skip_oversize(&replay->skipped, frame->txq, len - RTE_MIN(longest, at_mtu), is_tcp);
	return len <= longest;
}

/* "header" is NULL for an Ethernet frame. Returns false if it is skipped. */
static bool
edit(struct replay *replay, const struct capfile_record *record, const struct link_header *header,
     struct frame *frame)
{
	const uint32_t removed = header ? header->len : 0, added = header ? ETH_HLEN : 0;
	const uint32_t stored = record->stored_len - removed + added;
	uint32_t len = RTE_MAX(record->len, record->stored_len) - removed + added;
	uint8_t *data = replay->edited + REWRITE_HEADROOM;
	enum side side;

	memcpy(data + added, record->data + removed, stored - added);
	if (unlikely(stored < len))
		memset(data + stored, 0, len - stored);
	if (header)
		put_ethernet_header(replay, CLIENT, header, data, len);
	side = choose_side(replay, data, len);
	if (header && side != CLIENT)
		put_ethernet_header(replay, side, header, data, len);
	if (replay->edits) {
		replay->rewrite[side].keeps_group_macs =
			replay->streams->stream[side].has_gateway || (header && header->broadcast);
		data = rewrite_frame(&replay->rewrite[side], data, &len);
	}
	if (record->stored_len < record->len ||
	    replay->streams->options->checksums == CHECKSUMS_SOFTWARE)
		rewrite_checksums(data, len);
	frame->txq = queue_of(replay, side);
	return fit(replay, data, len, frame);
}

/* Returns false if it is skipped. */
static bool
prepare_slow(struct replay *replay, const struct capfile_record *record, struct frame *frame)
{
	const bool is_ethernet = record->link_type == CAPFILE_ETHERNET;
	const uint32_t len = RTE_MAX(record->len, record->stored_len);
	struct vn_queue *txq = queue_of(replay, CLIENT);
	struct link_header header;

	if (!is_ethernet && !link_type_read(record, &header))
		skip_foreign(&replay->skipped, txq, record->link_type);
	else if (is_ethernet && record->stored_len < ETH_HLEN)
		skip_headless(&replay->skipped, txq);
	else if (record->stored_len < len && !replay->options->pad)
		skip_cut(&replay->skipped, txq);
	else if (len > LONGEST_RECORDED - ETH_HLEN)
		skip_oversize(&replay->skipped, txq, len, false);
	else
		return edit(replay, record, is_ethernet ? NULL : &header, frame);
	return false;
}

static bool
prepare(struct replay *replay, const struct capfile_record *record, struct frame *frame)
{
	const uint32_t len = record->stored_len;

	if (likely(!replay->edits && record->link_type == CAPFILE_ETHERNET && len >= record->len &&
		   len >= ETH_HLEN)) {
		frame->data = record->data;
		frame->len = len;
		frame->txq = queue_of(replay, choose_side(replay, record->data, len));
		if (likely(vn_fits(frame->txq, record->data, len) &&
			   (!replay->options->segment || len <= frame->txq->port->mtu + ETH_HLEN)))
			return true;
	}
	return prepare_slow(replay, record, frame);
}

int
replay_next(struct replay *replay, struct frame *frame)
{
	struct played played;

	if (unlikely(replay->segments.next < replay->segments.count)) {
		frame->len = segments_make(&replay->segments, replay->segment);
		return 1;
	}
	for (bool found = false; !found;) {
		const int ret = playlist_next(&replay->playlist, &played);

		if (likely(ret == 1)) {
			/* A file's first frame follows the last one's at once. */
			replay->sent_in_file &= !played.first;
			replay->gap = replay->sent_in_file ? replay->gap + played.gap : 0;
			found = prepare(replay, &played.record, frame);
		} else if (ret == PLAYLIST_DAMAGED) {
			skip_damaged(&replay->skipped, queue_of(replay, CLIENT));
		} else if (ret == CAPFILE_STARVED || !next_loop(replay)) {
			return ret;
		}
	}
	frame->time = replay->time += replay->gap;
	replay->gap = 0;
	replay->sent = replay->sent_in_loop = replay->sent_in_file = true;
	return 1;
}

int
replay_close(struct replay *replay)
{
	const struct paths *paths = &replay->options->paths;
	const char *name = paths->count == 1 ? paths->path[0] : "--pcap";
	const uint64_t other_version =
		replay->rewrite[CLIENT].other_version + replay->rewrite[SERVER].other_version;
	const int ret = playlist_close(&replay->playlist);
	const bool skipped = skipped_report(&replay->skipped, name, vn_ports[0]);

	if (other_version)
		vn_log("%s: %" PRIu64
		       " packets kept their addresses, being of the other IP version",
		       name, other_version);
	if (ret == 0 && !replay->sent && (skipped || replay->ended))
		return vn_failure("%s: nothing was sent", name);
	return ret;
}
