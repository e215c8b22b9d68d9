/* SPDX-License-Identifier: BSD-3-Clause */

/* The physical function's registers. Any that is not named here just keeps what is written. */
#include <sys/mman.h>

#include "model.h"

#define PAGE 4096

static const uint32_t doorbell_pages[] = {RX_QUEUE(0), TX_QUEUE(0)};

static void
open_doorbells(struct nic *nic, bool open)
{
	for (size_t i = 0; open != nic->doorbells_open && i < 2; i++)
		mprotect(nic->bar + doorbell_pages[i], PAGE,
			 open ? PROT_READ | PROT_WRITE : PROT_NONE);
	nic->doorbells_open = open;
}

/*
 * The queues' counters share those pages, where a read cannot clear them. The driver reads them
 * between CRCERRS and MLFC, so they are put there at the first and taken away at the second.
 */
static void
show_queue_counters(struct nic *nic, bool show)
{
	for (size_t i = 0; i < 2; i++)
		for (uint32_t at = doorbell_pages[i]; at < doorbell_pages[i] + PAGE; at += 4)
			if (is_counter(at))
				REG(nic, at) = show ? counter_take(nic, at) : 0;
}

static void
enable_receiver(struct nic *nic, bool on)
{
	/* What waited in the packet buffer is lost. */
	if (nic->near->on && !on)
		nic->near->taken = nic->near->written;
	if (nic->function != &physical_function)
		return;
	nic->near->on = on;
	open_doorbells(nic, on && model.polls);
}

void
pf_set_address(struct nic *nic, unsigned int index, const uint8_t *mac)
{
	REG(nic, RAH(index)) = RAH_AV;
	memcpy(&REG(nic, RAL(index)), mac, 6);
	nic->addresses = MAX(nic->addresses, index + 1);
}

static void
reset(struct nic *nic)
{
	enable_receiver(nic, false);
	memset(nic->registers, 0, BAR_SIZE);
	memset(nic->counters, 0, sizeof(nic->counters));
	for (unsigned int i = 0; i < QUEUES; i++) {
		nic->rx[i].size = nic->tx[i].size = 0;
		nic->rx[i].block = RX_QUEUE(i);
		nic->tx[i].block = TX_QUEUE(i);
	}
	nic->queues = nic->addresses = nic->causes_told = 0;
	REG(nic, STATUS) = (nic->address[strlen(nic->address) - 1] & 1) << STATUS_LAN_ID_SHIFT;
	REG(nic, EEC) = EEC_READY;
	REG(nic, SECTXSTAT) = REG(nic, SECRXSTAT) = SEC_READY;
	REG(nic, HLREG0) = HLREG0_RXCRCSTRP | HLREG0_TXPADEN;
	REG(nic, MAXFRS) = STANDARD_FRAME << MAXFRS_SHIFT;
	REG(nic, AUTOC) = AUTOC_KX4;
	REG(nic, ANLP1) = ANLP1_STARTED;
	pf_set_address(nic, 0, nic->mac);
}

static struct ring *
ring_at(struct nic *nic, uint32_t offset)
{
	if (offset >= RX_QUEUE(0) && offset < RX_QUEUE(QUEUES))
		return &nic->rx[(offset - RX_QUEUE(0)) / QUEUE_BLOCK];
	if (offset >= TX_QUEUE(0) && offset < TX_QUEUE(QUEUES))
		return &nic->tx[(offset - TX_QUEUE(0)) / QUEUE_BLOCK];
	return NULL;
}

static uint32_t
link_status(const struct cable *cable)
{
	const uint32_t speed = cable->mbps >= 10000 ? 3 : cable->mbps >= 1000 ? 2 : 1;

	return LINKS_NEGOTIATED |
	       (cable_has_link(cable) ? LINKS_UP | speed << LINKS_SPEED_SHIFT : 0);
}

static uint32_t
read_register(struct nic *nic, uint32_t offset)
{
	const uint32_t value = REG(nic, offset);

	if (nic->doorbells_open && (offset == CRCERRS || offset == MLFC))
		show_queue_counters(nic, offset == CRCERRS);
	if (is_counter(offset))
		return counter_take(nic, offset);
	if (ring_at(nic, offset) && offset % QUEUE_BLOCK == QUEUE_HEAD)
		return ring_at(nic, offset)->head;
	switch (offset) {
	case LINKS:
		return link_status(nic->cable);
	case SWSM: /* a semaphore, which reading takes */
		REG(nic, SWSM) |= SWSM_SMBI;
		break;
	case EICR:
		REG(nic, EICR) = nic->causes_told = 0;
		break;
	}
	return value;
}

static void
refuse_if(const struct nic *nic, bool asked, const char *feature)
{
	if (asked)
		model_fail("%s: %s is not modelled", nic->address, feature);
}

static void
write_queue_register(struct nic *nic, struct ring *ring, uint32_t offset)
{
	if (offset == QUEUE_TAIL) {
		engine_doorbell();
	} else if (offset == QUEUE_CONTROL) {
		refuse_if(nic, REG(nic, ring->block + offset) & QUEUE_STRIP_VLAN, "VLAN stripping");
		ring_control(nic, ring);
	}
}

/* Returns what the register holds after this is written to it. */
static uint32_t
value_after(const struct nic *nic, uint32_t offset, uint32_t value)
{
	switch (offset) {
	case EERD: /* an EEPROM of zeros, but for the word that makes up its sum */
		return EERD_DONE |
		       ((value >> 2 & 0x3fff) == EEPROM_CHECKSUM_WORD ? EEPROM_SUM << 16 : 0);
	case EEC: /* read bit by bit, it is zeros too */
		return EEC_READY | (value & EEC_REQ ? EEC_REQ | EEC_GNT : 0);
	case MSCA:
		return value & ~MSCA_BUSY;
	case AUTOC:
		return value & ~AUTOC_RESTART;
	case EICR:
		return REG(nic, EICR) & ~value;
	case EIMS:
		return REG(nic, EIMS) | value;
	default:
		return value;
	}
}

static void
write_register(struct nic *nic, uint32_t offset, uint32_t value)
{
	REG(nic, offset) = value_after(nic, offset, value);
	if (ring_at(nic, offset))
		write_queue_register(nic, ring_at(nic, offset), offset % QUEUE_BLOCK);
	for (unsigned int i = nic->addresses; (value & RAH_AV) && i < ADDRESSES; i++)
		if (offset == RAH(i))
			nic->addresses = i + 1;
	switch (offset) {
	case DEVICE_CTRL:
		if (value & CTRL_RESETS)
			reset(nic);
		break;
	case MSCA: /* no PHY answers */
		REG(nic, MSRWD) = UINT32_MAX;
		break;
	case RXCTRL:
		enable_receiver(nic, value & RXCTRL_RXEN);
		break;
	case MRQC:
		rss_load_key(nic);
		break;
	case EIMS:
		interrupt_raise(nic, 0);
		break;
	case EIMC:
		REG(nic, EIMS) &= ~value;
		break;
	case EIMC_EX:
		REG(nic, EIMS) &= ~(value & EICR_VECTORS);
		break;
	case VLNCTRL:
		refuse_if(nic, value & VLNCTRL_VFE, "the VLAN filter");
		break;
	case RX_QUEUE(QUEUES) + QUEUE_CONTROL:
	case TX_QUEUE(QUEUES) + QUEUE_CONTROL:
		refuse_if(nic, value & QUEUE_ENABLE, "a 17th queue");
		break;
	}
}

static void
tick(struct nic *nic)
{
	if (nic->had_link == cable_has_link(nic->cable))
		return;
	nic->had_link = !nic->had_link;
	interrupt_raise(nic, EICR_LSC);
}

const struct function physical_function = {reset, read_register, write_register, tick};
