"""Working with other machines."""

from __future__ import annotations

from contextlib import suppress

from memctl.errors import MemctlError
from memctl.facade.client import Client
from memctl.reflex import clock
from memctl.review import sync
from memctl.search import brief
from memctl.store import nights
from memctl.store.remote import Remote


class Sharing(Client):
    """The network is used only once a clone has joined or synced."""

    def sync(self, *, queued: bool = False) -> sync.Synced | None:
        """Converge with the remote, from now on. `queued` gives way to a sync that waits."""
        remote = Remote(self.store)
        if not remote.is_on:
            self._caller.check_owner("start syncing")
            remote.turn_on()
        if self.store.journal.get(clock.SCHEDULED, "") and not self.store.config.night.machine:
            nights.claim(self.store, shared=True, take_over=False)
        result = sync.sync_queued(self.store) if queued else sync.sync(self.store)
        if result and result.received:
            brief.refresh(self.store)
        return result

    def catch_up(self, *, send: bool = False) -> None:
        """Take in other machines' work, and perhaps send ours, if syncing is on and can be done."""
        if Remote(self.store).is_on:
            with suppress(MemctlError):
                sync.sync(self.store, send=send)

    def claim_night(self, *, take_over: bool = False) -> None:
        """Make this the machine that is expected to run the night."""
        self.catch_up()
        with self._changing("schedule the night"):
            nights.claim(self.store, shared=Remote(self.store).is_on, take_over=take_over)
