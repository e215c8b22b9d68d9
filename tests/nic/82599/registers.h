/* SPDX-License-Identifier: BSD-3-Clause */

/* The registers and descriptors that the model has, mostly by the datasheet's names. */
#ifndef NIC_REGISTERS_H
#define NIC_REGISTERS_H

#include <stdint.h>

#define BIT(n) (1U << (n))

#define BAR_SIZE 0x80000

/* General */
#define DEVICE_CTRL 0x0000
#define CTRL_RESETS (BIT(3) | BIT(26))
#define STATUS 0x0008
#define STATUS_LAN_ID_SHIFT 2
#define EEC 0x10010
#define EEC_REQ BIT(6)
#define EEC_GNT BIT(7)
#define EEC_READY (BIT(8) | BIT(9) | 3 << 11) /* present, loaded, and of 1 KiB */
#define EERD 0x10014
#define EERD_DONE BIT(1)
#define EEPROM_CHECKSUM_WORD 0x3f
#define EEPROM_SUM 0xbabaU
#define SWSM 0x10140
#define SWSM_SMBI BIT(0)
#define SECTXSTAT 0x8804
#define SECRXSTAT 0x8d04
#define SEC_READY BIT(0)

/* Interrupts. The low 16 bits of each are vectors, and the rest are other causes. */
#define EICR 0x0800
#define EICR_VECTORS 0xffffU
#define EICR_LSC BIT(20)
#define EIAC 0x0810
#define EIMS 0x0880
#define EIMC 0x0888
#define GPIE 0x0898
#define GPIE_EIAME BIT(30)
#define IVAR(n) (0x0900 + 4 * (n))
#define IVAR_VALID BIT(7)
#define EIMC_EX 0x0ab0
#define EIAM_EX 0x0ad0

/* MAC */
#define HLREG0 0x4240
#define HLREG0_RXCRCSTRP BIT(1)
#define HLREG0_JUMBOEN BIT(2)
#define HLREG0_TXPADEN BIT(10)
#define MSCA 0x425c
#define MSCA_BUSY BIT(30)
#define MSRWD 0x4260
#define MAXFRS 0x4268
#define MAXFRS_SHIFT 16
#define AUTOC 0x42a0
#define AUTOC_RESTART BIT(12)
#define AUTOC_KX4 (BIT(7) | 4 << 13 | BIT(31))
#define LINKS 0x42a4
#define LINKS_SPEED_SHIFT 28
#define LINKS_UP BIT(30)
#define LINKS_NEGOTIATED BIT(31)
#define ANLP1 0x42b0
#define ANLP1_STARTED BIT(16)

/* Filters */
#define RXCTRL 0x3000
#define RXCTRL_RXEN BIT(0)
#define FCTRL 0x5080
#define FCTRL_MPE BIT(8)
#define FCTRL_UPE BIT(9)
#define FCTRL_BAM BIT(10)
#define VLNCTRL 0x5088
#define VLNCTRL_VFE BIT(30)
#define MCSTCTRL 0x5090
#define MCSTCTRL_MFE BIT(2)
#define MTA(n) (0x5200 + 4 * (n))
#define MTA_WORDS 128
#define RAL(n) ((n) < 16 ? 0x5400 + 8 * (n) : 0xa200 + 8 * (n))
#define RAH(n) (RAL(n) + 4)
#define RAH_AV BIT(31)
#define ADDRESSES 128

/* RSS */
#define MRQC 0x5818
#define MRQC_RSSEN BIT(0)
#define MRQC_IPV4_TCP BIT(16)
#define MRQC_IPV4 BIT(17)
#define MRQC_IPV6 BIT(20)
#define MRQC_IPV6_TCP BIT(21)
#define MRQC_IPV4_UDP BIT(22)
#define MRQC_IPV6_UDP BIT(23)
#define RETA 0x5c00
#define RETA_SIZE 128
#define RSSRK 0x5c80

/* Each queue has a block of registers, laid out alike for both directions. */
#define QUEUE_BLOCK 0x40
#define RX_QUEUE(n) (0x1000 + QUEUE_BLOCK * (n))
#define TX_QUEUE(n) (0x6000 + QUEUE_BLOCK * (n))
#define QUEUE_BASE 0x00
#define QUEUE_LENGTH 0x08
#define QUEUE_HEAD 0x10
#define QUEUE_SRRCTL 0x14
#define QUEUE_TAIL 0x18
#define QUEUE_CONTROL 0x28
#define QUEUE_ENABLE BIT(25)
#define QUEUE_STRIP_VLAN BIT(30)
#define QUEUE_COUNTERS 0x30
#define SRRCTL(n) (0x2100 + 4 * (n))
#define SRRCTL_KIB 0x1f
#define SRRCTL_DROP_EN BIT(28)

/* Counters. Those of bytes are two registers wide. */
#define COUNTERS_END 0x8780
#define MPC 0x3fa0
#define CRCERRS 0x4000
#define MLFC 0x4034
#define PRC64 0x405c
#define GPRC 0x4074
#define BPRC 0x4078
#define MPRC 0x407c
#define GPTC 0x4080
#define GORC 0x4088
#define GOTC 0x4090
#define RUC 0x40a4
#define ROC 0x40ac
#define TOR 0x40c0
#define TPR 0x40d0
#define TPT 0x40d4
#define PTC64 0x40d8
#define MPTC 0x40f0
#define BPTC 0x40f4
#define XEC 0x4120
#define QPRC(n) (0x1030 + QUEUE_BLOCK * (n))
#define QBRC(n) (0x1034 + QUEUE_BLOCK * (n))
#define QPRDC(n) (0x1430 + QUEUE_BLOCK * (n))
#define QPTC(n) (0x6030 + QUEUE_BLOCK * (n))
#define QBTC(n) (0x8700 + 8 * (n))
#define RQSMR 0x2300 /* a byte for each queue: the set of those five that it counts in */
#define TQSM 0x8600

union descriptor {
	uint64_t words[2];
	struct {
		uint64_t address;
		uint32_t command, options;
	} data;
	struct {
		uint32_t lengths, unused, command, segments;
	} context;
};

/* A transmit descriptor's "command" */
#define TXD_LENGTH 0xffffU
#define TXD_IPV4 BIT(10) /* these two are a context's */
#define TXD_TCP BIT(11)
#define TXD_TYPE (15U << 20)
#define TXD_TYPE_CONTEXT (2U << 20)
#define TXD_EOP BIT(24)
#define TXD_RS BIT(27)
#define TXD_VLE BIT(30)
#define TXD_TSE BIT(31)

/* Its "options", which a write-back replaces with TXD_DONE */
#define TXD_DONE BIT(0)
#define TXD_CONTEXT(options) ((options) >> 4 & 1)
#define TXD_IXSM BIT(8)
#define TXD_TXSM BIT(9)
#define TXD_PAYLEN_SHIFT 14

/* A receive descriptor's first word, once written back */
#define RXD_IPV4 BIT(4)
#define RXD_IPV4_OPTIONS BIT(5)
#define RXD_IPV6 BIT(6)
#define RXD_TCP BIT(8)
#define RXD_UDP BIT(9)

/* Its second */
#define RXD_DONE BIT(0)
#define RXD_EOP BIT(1)
#define RXD_L4_CHECKED BIT(5)
#define RXD_IP_CHECKED BIT(6)
#define RXD_L4_ERROR BIT(30)
#define RXD_IP_ERROR BIT(31)

#endif
