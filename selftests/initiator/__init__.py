# SPDX-License-Identifier: GPL-2.0
"""An iSER initiator that a test steers PDU by PDU.

From the bottom up: verbs-agent.c runs in the guest and agent.py drives it; pdu.py and scsi.py
encode; link.py keeps the sequence numbers and checks all that the target sends; session.py
logs in and issues commands in the manner of one of the initiators in profile.py.
"""
