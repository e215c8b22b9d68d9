# SPDX-License-Identifier: BSD-3-Clause
"""Usage: rogue.py SOCKET SEED. For the soak: abuse a link's master in one way, until killed."""

import random
import signal
import sys
from pathlib import Path

from abuses import ABUSES, Tenant

# The others pause the master, or read its log.
KINDS = ["silence_in_the_handshake", "most_rings_and_memory", "reconnecting", "chatter_and_chimes",
         "endless_bad_frames"]

ABUSES[random.Random(sys.argv[2]).choice(KINDS)](Tenant(None, None, Path(sys.argv[1])))
print("ready", flush=True)
signal.pause()
