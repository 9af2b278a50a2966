"""Telling the threads of a run that it has ended, so that they send an endpoint no more paid requests."""

from contextvars import ContextVar
from threading import Event

# A thread that works for a run sets this to the run's own event. Elsewhere it is None.
run_has_ended: ContextVar[Event | None] = ContextVar("run_has_ended", default=None)
