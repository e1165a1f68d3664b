"""What cells show. Past the allowance it is dropped here, where that costs the notebook nothing."""

import io
from typing import Any

from jupyter_client.jsonutil import json_default
from jupyter_client.session import Session

from grader.execution import wire
from grader.execution.kernel.channel import Channel

_ALWAYS_SENT = frozenset({"status", "execute_reply", "error"})
_SHOWN = frozenset({"stream", "display_data", "update_display_data", "execute_result", "clear_output"})
_CELLS_THAT_MAY_FLOOD = 20
_MAX_PRINTED = 400_000


class FramedSession(Session):
    """Sends Jupyter's messages as frames, and gathers what is printed between them."""

    def __init__(self, channel: Channel) -> None:
        super().__init__(key=b"", username="student")
        self._channel = channel
        self.allowance = 0
        self._spent = 0
        self._in_cell = False
        self._printable = 0
        self._printed: list[str] = []
        self._stream = "stdout"

    def open_cell(self) -> None:
        self._in_cell = True
        self._printable = min(self.allowance // _CELLS_THAT_MAY_FLOOD, _MAX_PRINTED)

    def close_cell(self) -> None:
        self._in_cell = False
        self._printable = 0
        self._printed.clear()

    def print(self, stream: str, text: str) -> None:
        if self._printable <= 0:
            return
        if stream != self._stream:
            self._send_printed()
            self._stream = stream
        self._printed.append(text[: self._printable])
        self._printable -= len(text)
        if self._printable <= 0:
            self._printed.append("\n[The rest of what this cell printed is left out.]\n")

    def send(self, stream: Any, msg_or_type: Any, content: Any = None, *_: Any, **__: Any) -> dict[str, Any]:
        if isinstance(msg_or_type, str):
            kind = msg_or_type
        else:
            kind, content = msg_or_type["header"]["msg_type"], msg_or_type["content"]
        if kind in _ALWAYS_SENT or kind in _SHOWN:
            self._send_printed()
            self._send(kind, content)
        return {"content": content}

    def _send_printed(self) -> None:
        printed, self._printed = self._printed, []
        if printed:
            self._send("stream", {"name": self._stream, "text": "".join(printed)})

    def _send(self, kind: str, content: dict[str, Any]) -> None:
        if not self._in_cell or (kind in _SHOWN and self._spent >= self.allowance):
            return
        if "data" in content:
            data = {
                mime: json_default(it) if isinstance(it, bytes) else it
                for mime, it in content["data"].items()
            }
            content = {**content, "data": data}
        text = wire.to_json({"msg_type": kind, "content": content})
        if kind in _SHOWN:
            too_intricate = text.count(b"[") + text.count(b"{") > wire.MAX_CONTAINERS
            if too_intricate or len(text) > min(self.allowance - self._spent, wire.MAX_JSON_BYTES):
                return
            self._spent += len(text) + 400
        self._channel.send(text)


class PrintedStream(io.TextIOBase):
    """`sys.stdout` or `sys.stderr`."""

    encoding = "utf-8"

    def __init__(self, session: FramedSession, name: str) -> None:
        self._session = session
        self.name = name

    def writable(self) -> bool:
        return True

    def write(self, text: str) -> int:
        if not isinstance(text, str):
            raise TypeError(f"write() argument must be str, not {type(text).__name__}")
        self._session.print(self.name, text)
        return len(text)

    def close(self) -> None:
        """Later cells must still be able to print."""

    def reconfigure(self, **_: object) -> None:
        """Scripts call this to choose an encoding."""
