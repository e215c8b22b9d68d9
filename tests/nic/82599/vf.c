/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A virtual function. It has queues, a few counters and a mailbox. All else it must ask of the
 * host's driver, which is played here by the rules of Linux's, for a function that is not trusted.
 */
#include "model.h"

#define VF_QUEUES 4

#define VFLINKS 0x0010
#define VTEICR 0x0100
#define VTEIMS 0x0108
#define VTEIMC 0x010c
#define VTEIAC 0x0110
#define VTEIAM 0x0114
#define VTIVAR(n) (0x0120 + 4 * (n))
#define VFMBMEM 0x0200
#define VFMAILBOX 0x02fc
#define VF_TX_QUEUE(n) (0x2000 + QUEUE_BLOCK * (n))
#define VFGPRC 0x101c
#define VFGORC 0x1020
#define VFMPRC 0x1034
#define VFGPTC 0x201c
#define VFGOTC 0x2020

#define MAILBOX_REQ BIT(0)
#define MAILBOX_VFU BIT(2)
#define MAILBOX_PFSTS BIT(4)
#define MAILBOX_PFACK BIT(5)
#define MAILBOX_RSTD BIT(7)
#define MAILBOX_VECTOR BIT(0)

#define API_1_3 4
#define MESSAGE_CTS BIT(29)
#define MESSAGE_NACK BIT(30)
#define MESSAGE_ACK BIT(31)

enum message {
	RESET = 1,
	SET_MAC,
	SET_MULTICAST,
	SET_VLAN,
	SET_FRAME_LIMIT,
	SET_MACVLAN,
	NEGOTIATE_API = 8,
	GET_QUEUES,
	SET_XCAST_MODE = 12,
	HOST_PING = 0x100,
};

/* A reset keeps the function's counters, which never clear. */
static void
reset(struct nic *nic)
{
	uint32_t counters[COUNTERS_END / 4];

	memcpy(counters, nic->counters, sizeof(counters));
	physical_function.reset(nic);
	memcpy(nic->counters, counters, sizeof(counters));
	REG(nic, FCTRL) = FCTRL_BAM;
	REG(nic, MCSTCTRL) = MCSTCTRL_MFE;
	REG(nic, GPIE) = GPIE_EIAME;
	nic->mailbox.clear_to_send = false;
	nic->mailbox.status = MAILBOX_RSTD;
	nic->mailbox.resets_seen = nic->near->host_resets;
	nic->near->on = true;
}

/* All functions share one limit. One that asks for jumbo frames that the host lacks goes deaf. */
static bool
set_frame_limit(struct nic *nic, uint32_t limit)
{
	const uint32_t hosts = nic->near->host_mtu + ETHERNET_HEADER + FCS;
	const bool allowed = hosts > STANDARD_FRAME || limit <= STANDARD_FRAME;

	REG(nic, RXCTRL) = allowed ? RXCTRL_RXEN : 0;
	if (allowed) {
		REG(nic, HLREG0) |= HLREG0_JUMBOEN;
		REG(nic, MAXFRS) = MAX(limit, hosts) << MAXFRS_SHIFT;
	}
	return allowed;
}

static void
set_multicast(struct nic *nic, const uint32_t *words)
{
	uint16_t hashes[30];

	memcpy(hashes, words + 1, sizeof(hashes));
	memset(&REG(nic, MTA(0)), 0, MTA_WORDS * sizeof(uint32_t));
	for (unsigned int i = 0; i < MIN(words[0] >> 16 & 0xff, 30U); i++)
		REG(nic, MTA(hashes[i] / 32 % MTA_WORDS)) |= BIT(hashes[i] % 32);
}

/* Returns whether the host agrees. The answer replaces the request. */
static bool
serve(struct nic *nic, uint32_t *words)
{
	if (words[0] == RESET) {
		nic->mailbox.clear_to_send = true;
		words[2] = words[3] = 0;
		memcpy(words + 1, nic->mac, sizeof(nic->mac));
		return true;
	}
	if (!nic->mailbox.clear_to_send)
		return false;
	words[0] |= MESSAGE_CTS;
	switch (words[0] & 0xffff) {
	case SET_MAC:
		pf_set_address(nic, 0, (const uint8_t *)(words + 1));
		return true;
	case SET_MULTICAST:
		set_multicast(nic, words);
		return true;
	case SET_FRAME_LIMIT:
		return set_frame_limit(nic, words[1]);
	case NEGOTIATE_API:
		return words[1] <= API_1_3;
	case GET_QUEUES:
		words[1] = words[2] = VF_QUEUES;
		words[3] = words[4] = 0;
		return true;
	case SET_XCAST_MODE: /* it agrees to promiscuous mode, and does not give it */
	case SET_VLAN:
	case SET_MACVLAN:
		return true;
	default:
		return false;
	}
}

/* The physical function's register that does the work of this one, or 0. */
static uint32_t
translate(uint32_t offset)
{
	const uint32_t queue = offset % 0x1000 / QUEUE_BLOCK;

	if (offset >= RX_QUEUE(0) && offset < RX_QUEUE(VF_QUEUES))
		return offset % QUEUE_BLOCK == QUEUE_SRRCTL ? SRRCTL(queue) : offset;
	if (offset >= VF_TX_QUEUE(0) && offset < VF_TX_QUEUE(VF_QUEUES))
		return TX_QUEUE(queue) + offset % QUEUE_BLOCK;
	switch (offset) {
	case VFLINKS:
		return LINKS;
	case VTEICR:
		return EICR;
	case VTEIMS:
		return EIMS;
	case VTEIMC:
		return EIMC;
	case VTEIAC:
		return EIAC;
	case VTEIAM:
		return EIAM_EX;
	case VTIVAR(0):
	case VTIVAR(1):
		return IVAR(0) + offset - VTIVAR(0);
	default:
		return 0;
	}
}

static uint32_t *
mailbox_word(struct nic *nic, uint32_t offset)
{
	return offset - VFMBMEM < sizeof(nic->mailbox.words)
		       ? &nic->mailbox.words[(offset - VFMBMEM) / 4]
		       : NULL;
}

static uint32_t
read_register(struct nic *nic, uint32_t offset)
{
	const uint32_t status = nic->mailbox.status;

	switch (offset) {
	case VFMAILBOX:
		nic->mailbox.status &= MAILBOX_VFU;
		return status;
	case VFGPRC:
		return nic->counters[QPRC(0) / 4];
	case VFMPRC:
		return nic->counters[MPRC / 4];
	case VFGPTC:
		return nic->counters[GPTC / 4];
	case VFGORC:
	case VFGORC + 4:
		return nic->counters[(QBRC(0) + offset - VFGORC) / 4];
	case VFGOTC:
	case VFGOTC + 4:
		return nic->counters[(QBTC(0) + offset - VFGOTC) / 4];
	}
	if (mailbox_word(nic, offset))
		return *mailbox_word(nic, offset);
	return translate(offset) ? physical_function.read(nic, translate(offset)) : 0;
}

static void
write_register(struct nic *nic, uint32_t offset, uint32_t value)
{
	if (offset == DEVICE_CTRL && (value & CTRL_RESETS)) {
		reset(nic);
	} else if (offset == VFMAILBOX) {
		nic->mailbox.status = (nic->mailbox.status & ~MAILBOX_VFU) | (value & MAILBOX_VFU);
		if (value & MAILBOX_REQ) {
			const bool agreed = serve(nic, nic->mailbox.words);

			nic->mailbox.words[0] |= agreed ? MESSAGE_ACK : MESSAGE_NACK;
			nic->mailbox.status |= MAILBOX_PFACK | MAILBOX_PFSTS;
		}
	} else if (mailbox_word(nic, offset)) {
		*mailbox_word(nic, offset) = value;
	} else if (translate(offset)) {
		physical_function.write(nic, translate(offset), value);
	}
}

/* When the host resets its function, this one's queues stop until its driver starts afresh. */
static void
tick(struct nic *nic)
{
	if (nic->mailbox.resets_seen == nic->near->host_resets)
		return;
	nic->mailbox.resets_seen = nic->near->host_resets;
	for (unsigned int i = 0; i < VF_QUEUES; i++) {
		physical_function.write(nic, RX_QUEUE(i) + QUEUE_CONTROL, 0);
		physical_function.write(nic, TX_QUEUE(i) + QUEUE_CONTROL, 0);
	}
	REG(nic, RXCTRL) = 0;
	nic->mailbox.clear_to_send = false;
	nic->mailbox.words[0] = HOST_PING;
	nic->mailbox.status |= MAILBOX_RSTD | MAILBOX_PFSTS;
	interrupt_raise(nic, MAILBOX_VECTOR);
}

const struct function virtual_function = {reset, read_register, write_register, tick};
