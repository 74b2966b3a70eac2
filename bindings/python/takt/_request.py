import threading
from collections.abc import Iterator
from ctypes import POINTER, byref, c_void_p, string_at

from . import _structs
from ._calls import Handle, call_in_time, functions, wait_in_slices
from ._results import Answer, Event, Finish, Result, copied

_PROMPT_TOKEN = 2


def _copied_event(event: _structs.Event) -> Event:
    result = None
    if event.result:
        ending = event.result.contents
        embedding = tuple(ending.embedding[: ending.dimensions]) if ending.embedding else None
        result = copied(Result, ending, finish=Finish(ending.finish), embedding=embedding)
    return Event(
        text=string_at(event.text.bytes, event.text.size).decode(),
        token=None if result else event.token,
        logprob=event.logprob,
        top=tuple((each.token, each.logprob) for each in event.top[: event.top_count]),
        is_reasoning=event.is_reasoning,
        is_prompt=event.kind == _PROMPT_TOKEN,
        result=result,
    )


class Request(Handle):
    """An answer as it is written. It holds a place in the model until it ends or is closed."""

    def __init__(self, value: c_void_p) -> None:
        super().__init__(value, "request_free")
        self._reading = threading.Lock()
        self._end: Event | None = None

    def _poll(self, wait_ms: int) -> Event | None:
        with self._reading:
            if self._end:
                return self._end
            with self._use() as request:
                found = POINTER(_structs.Event)()
                if not call_in_time("request_next", request, wait_ms, byref(found)):
                    return None
                event = _copied_event(found.contents)
            if event.result:
                self._end = Event("", None, 0, (), False, False, event.result)
                self.close()
            return event

    def next(self, timeout: float | None = None) -> Event | None:
        """None if `timeout` seconds pass first. After the end, the end again, with no text."""
        return wait_in_slices(self._poll, timeout)

    def __iter__(self) -> Iterator[Event]:
        while event := self.next():
            yield event
            if event.result:
                return

    def read(self) -> Answer:
        """Waits for all that has not been read yet."""
        events = [event for event in self if not event.is_prompt]
        result = events[-1].result
        assert result
        return Answer(
            text="".join(event.text for event in events if not event.is_reasoning),
            reasoning="".join(event.text for event in events if event.is_reasoning),
            tokens=tuple(event.token for event in events if event.token is not None),
            result=result,
        )

    def cancel(self) -> None:
        """From any thread. The remaining events can still be read."""
        if pointer := self._pointer:
            functions["request_cancel"](pointer.value)
