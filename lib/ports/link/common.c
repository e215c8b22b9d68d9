/* SPDX-License-Identifier: BSD-3-Clause */
#include <jansson.h>

#include "link.h"
#include "vecring/core/config.h"
#include "vecring/core/wire.h"
#include "vecring/pmd/port.h"

static bool
has_prefix(const char *name)
{
	return strncasecmp(name, VECRING_PREFIX, strlen(VECRING_PREFIX)) == 0;
}

bool
vn_link_claims(const char *name)
{
	return has_prefix(name) || strncmp(name, "net_vecring", strlen("net_vecring")) == 0 ||
	       strncmp(name, "eth_vecring", strlen("eth_vecring")) == 0;
}

/* Give the arguments the driver's form, in which they name the domain and the link. */
static int
expand(struct vn_port_spec *spec)
{
	char text[VN_MAX_PORT_NAME + VN_MAX_PORT_ARGUMENTS], arguments[VN_MAX_PORT_ARGUMENTS];
	struct vecring_error error;

	memcpy(spec->device, VECRING_PREFIX, sizeof(VECRING_PREFIX) - 1);
	snprintf(text, sizeof(text), "%s%s%s", spec->name, spec->arguments[0] ? "," : "",
		 spec->arguments);
	if (vecring_config_expand(arguments, sizeof(arguments), text, &error) < 0)
		return vn_section_reject(spec->section, NULL, "%s", error.text);
	return vn_port_spec_set_arguments(spec, arguments) ? 0 : vn_no_memory();
}

/* The name gives the domain and the link, which keys could then change unseen. */
static void
warn_of_renaming(const struct vn_port_spec *spec, const struct vecring_config *config)
{
	const struct vn_location at = spec->section->location;
	char name[VN_MAX_PORT_NAME];

	snprintf(name, sizeof(name), VECRING_PREFIX "%s/%s", config->domain, config->link);
	if (at.file && !spec->section->is_copy && strcmp(name, spec->device) != 0)
		vn_log("%s:%u: %s is really %s, as its keys have it", at.file, at.line, spec->name,
		       name);
}

/* A key that the link does not know may be a slip for one of the program's. */
static int
refuse_argument(const struct vn_port_spec *spec, const struct vn_entry *entry, const char *problem)
{
	const int ret = vn_section_reject(spec->section, entry, "%s", problem);
	const struct vn_schema *schema = spec->schema;
	char names[512] = "label";

	if (!entry || !schema || vecring_config_keys_match(entry->key, entry->key))
		return ret;
	for (const struct vn_option *key = schema->port_keys; key && key->name; key++)
		snprintf(strchr(names, '\0'), sizeof(names) - strlen(names), ", %s", key->name);
	if (vn_option_find(schema->options, entry->key) ||
	    vn_option_find(vn_common_options, entry->key))
		vn_log("%s is an option of the whole program: in a file, put it above the first section",
		       entry->key);
	else if (schema->port_keys)
		vn_log("a port also takes these keys: %s, bond", names);
	return ret;
}

int
vn_link_parse(struct vn_port_spec *spec)
{
	const int named = has_prefix(spec->name) ? 2 : 0; /* arguments that come from the name */
	const int ret = named ? expand(spec) : 0;
	struct vecring_config config;
	struct vecring_error error;

	if (ret < 0)
		return ret;
	if (vecring_config_parse(&config, spec->arguments, &error) < 0)
		return refuse_argument(spec,
				       vn_section_rest_entry(spec->section, error.argument - named),
				       error.text);
	vn_section_warn_of_repeats(spec->section, vecring_config_keys_match);
	if (named)
		warn_of_renaming(spec, &config);
	return 0;
}

int
vn_link_validate(const struct vn_port_spec *spec, bool late __rte_unused)
{
	struct vecring_config config;

	vecring_config_parse(&config, spec->arguments, &(struct vecring_error){0});
	if (config.lines * vn_port_policy.queues > VECRING_MAX_TOTAL_LINES)
		return vn_bad_key(spec->section, "lines queues",
				  "%s: its rings pass the limit of %u lines in all: lower "
				  "lines= or --queues",
				  spec->name, VECRING_MAX_TOTAL_LINES);
	return 0;
}

bool
vn_link_shares_device(const struct vn_port_spec *a, const struct vn_port_spec *b)
{
	struct vecring_config first, second;

	vecring_config_parse(&first, a->arguments, &(struct vecring_error){0});
	vecring_config_parse(&second, b->arguments, &(struct vecring_error){0});
	return vecring_config_same_link(&first, &second);
}

uint16_t
vn_link_receive_any(struct vn_queue *rxq, struct rte_mbuf **mbufs, uint16_t wanted)
{
	struct vecring_rxq *own = rxq->frame_context;
	const uint32_t max_len = atomic_exchange(&own->max_len, VECRING_MAX_FRAME);
	const uint16_t count = vn_receive_uncounted(rxq, mbufs, wanted);

	own->max_len = max_len;
	return count;
}

void
vn_link_describe(const struct rte_pmd_vecring_status *status, json_t *object)
{
	json_object_set_new(object, "vecring",
			    json_pack("{s:s++, s:s, s:b, s:i, s:i, s:f, s:f}", "link",
				      status->domain, "/", status->link, "state", status->state,
				      "master", status->master, "peer_pid", status->peer_pid,
				      "peer_queues", status->peer_queues, "rx_fill",
				      status->rx_fill, "tx_fill", status->tx_fill));
}
