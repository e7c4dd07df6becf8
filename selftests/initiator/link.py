# SPDX-License-Identifier: GPL-2.0
"""Tags and sequence numbers on one connection, and the checks on all that the target sends."""

import itertools
from collections.abc import Sequence

from . import pdu
from .agent import PATIENCE, ClosedError, Connection
from .pdu import NO_TAG, HelloReply, Op, ProtocolError, Request, Response

SERIAL = 2**32
# Close to the wrap, so that every session of some length crosses it.
FIRST_CMDSN = SERIAL - 20


def serial_distance(start: int, end: int) -> int:
    return (end - start + SERIAL // 2) % SERIAL - SERIAL // 2


class Link:
    """Sends whatever it is given. Raises ProtocolError, in any wait, when the target errs."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.cmdsn = self.max_cmdsn = FIRST_CMDSN
        self.exp_statsn: int | None = None
        self.answers_pings = True
        self.may_invalidate = False
        self.data_limit = 8192
        self.received: list[Response | HelloReply] = []
        self.pings: list[Response] = []
        self.unclaimed: list[Response] = []
        self._tags = itertools.count(1)
        self._sent: dict[int, Request] = {}
        connection.on_message = self._receive

    @property
    def window(self) -> int:
        """How many more commands the target allows."""
        return serial_distance(self.cmdsn, self.max_cmdsn) + 1

    def number(self, request: Request) -> Request:
        """Give the request the tag and sequence numbers that it lacks."""
        if request.itt is None:
            request.itt = next(self._tags)
        if request.cmdsn is None:
            request.cmdsn = self.cmdsn
            self.cmdsn = (self.cmdsn + (not request.immediate)) % SERIAL
        if request.exp_statsn is None:
            request.exp_statsn = self.exp_statsn
        if request.opcode != Op.DATA_OUT:
            self._sent[request.itt] = request
        return request

    def send(self, request: Request) -> Request:
        self.connection.send(bytes(self.number(request)))
        return request

    def defer(self, request: Request) -> Request:
        self.connection.defer(bytes(self.number(request)))
        return request

    def relay(self, requests: Sequence[Request], at_once: int) -> None:
        """Send so many now, and one more the moment each answer arrives."""
        for request in requests[:at_once]:
            self.number(request)
        for request in requests[at_once:]:
            self.defer(request)
        for request in requests[:at_once]:
            self.send(request)

    def answered(self, request: Request) -> Response | None:
        return next((r for r in self.unclaimed if r.answers == request.itt), None)

    def reply(self, request: Request, timeout: float = PATIENCE) -> Response:
        """Wait for the response to a request, or for its Reject."""
        what = f"the answer to opcode {request.opcode:#x} with tag {request.itt}"
        self.connection.wait(lambda: self.answered(request), what, timeout)
        response = self.answered(request)
        assert response
        self.unclaimed.remove(response)
        return response

    def ask(self, request: Request) -> Response:
        return self.reply(self.send(request))

    def ping(self, data: bytes = b"") -> Response:
        """Once this returns, the target has seen all that was sent before."""
        response = self.ask(pdu.nop_out(data))
        if response.opcode != Op.NOP_IN:
            raise ProtocolError(f"a ping was answered by {response}")
        return response

    def survives(self) -> bool:
        """Whether the connection outlives all that was sent so far."""
        try:
            self.ping()
        except ClosedError:
            return False
        return True

    def hello(self, message: bytes) -> HelloReply:
        count = len(self.received)
        self.connection.send(message)
        self.connection.wait(lambda: self.received[count:], "HelloReply")
        reply = self.received[count]
        if not isinstance(reply, HelloReply):
            raise ProtocolError(f"Hello was answered by {reply}")
        return reply

    def _receive(self, message: bytes, invalidated_key: int) -> None:
        if message[0] & 0xF0 == pdu.ISER_HELLO_REPLY:
            self.received.append(HelloReply.parse(message))
            return
        response = Response(message, invalidated_key)
        self.received.append(response)
        if len(response.data) > self.data_limit:
            raise ProtocolError(f"more than the {self.data_limit} bytes agreed: {response}")
        self._check_invalidation(response)
        unsolicited = response.opcode == Op.NOP_IN and response.itt == NO_TAG
        # The numbers in a failed Login Response mean nothing.
        if response.opcode != Op.LOGIN_RESPONSE or not response.login_status:
            self._follow_numbers(response, advances=not unsolicited)
        if not unsolicited:
            self.unclaimed.append(response)
        elif response.ttt != NO_TAG:
            self.pings.append(response)
            if self.answers_pings:
                self.send(pdu.nop_out(itt=NO_TAG, ttt=response.ttt))

    def _follow_numbers(self, response: Response, *, advances: bool) -> None:
        if self.exp_statsn not in (None, response.statsn):
            raise ProtocolError(f"expected StatSN {self.exp_statsn:#x}: {response}")
        self.exp_statsn = (response.statsn + advances) % SERIAL
        if serial_distance(self.max_cmdsn, response.max_cmdsn) > 0:
            self.max_cmdsn = response.max_cmdsn

    def _check_invalidation(self, response: Response) -> None:
        if not response.invalidated_key:
            return
        request = self._sent.get(response.itt)
        stag = request and (request.read_stag or request.write_stag)
        allowed = self.may_invalidate and response.opcode == Op.SCSI_RESPONSE
        if not (allowed and stag and stag.key == response.invalidated_key):
            raise ProtocolError(f"key {response.invalidated_key:#x} was invalidated by {response}")
