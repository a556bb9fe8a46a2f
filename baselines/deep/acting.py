"""A squad at play: its views go into a rollout's arrays, and its network's outputs beside them.

A step of these small networks takes microseconds, as does slicing an array. So each step's part of
each array is sliced once and for all.
"""

import numpy as np
import torch
from pettingzoo import ParallelEnv
from torch import Tensor

from baselines.deep.batches import Array, state_range
from baselines.deep.distinct import distinct_rows
from baselines.deep.policy import Squad

ASIDE = -1  # a place after the last step, for the view or state with which an episode ended

_MANY_ROWS = 128  # from here on, looking for repeats pays
_ROW_BLOCK = 4  # BLAS rounds a row outside a whole block differently, so we leave none there


class States:
    """The global state at each step, scaled by its space, as every squad's critic reads it."""

    def __init__(self, env: ParallelEnv, squad: Squad, length: int, copies: int) -> None:
        self._low, self._span = state_range(env)
        inputs = squad.blank_states(len(self._low), length + 2, copies)
        self._states = inputs[..., : len(self._low)]
        self.rows = torch.from_numpy(inputs).flatten(1, 2)

    def see(self, t: int, states: Array) -> None:
        self._states[t] = ((states - self._low) / self._span)[:, None]


class Actor:
    """Fills its members' part of the team's `logits` (steps, copies, agents, actions)."""

    def __init__(self, squad: Squad, logits: Array, states: States | None) -> None:
        length, copies = logits.shape[:2]
        rows, actions = copies * squad.size, squad.network.blueprint.actions
        self._network, self._members = squad.network, squad.members
        self.memory = squad.network.new_memory(rows)
        self._device = self.memory.device
        can_skip = self.memory.is_cpu and not squad.network.is_recurrent
        self._skips_repeats = can_skip and rows >= _MANY_ROWS and rows % _ROW_BLOCK == 0

        inputs = squad.blank_inputs(length + 2, copies)
        self.views = torch.from_numpy(inputs).flatten(1, 2)
        self._seen_part = np.s_[:, squad.members, : squad.view_size]
        self._seen_at, self._views_at = list(inputs[..., : squad.view_size]), self.views.unbind()
        mine = torch.from_numpy(logits[:, :, squad.members, :actions])
        self._logits_at = mine.view(length, rows, actions).unbind()
        self._states_at = states.rows.unbind() if states else ()

    def see(self, t: int, observations: Array) -> None:
        self._seen_at[t][...] = observations[self._seen_part]

    def think(self, t: int, values: Array | None) -> None:
        """Work out step `t`'s logits, and its `values` (copies, agents) if they are wanted."""
        self._logits_at[t].copy_(self._step(t, self.memory, values))

    def appraise(self, t: int, values: Array) -> None:
        """Only the `values`. The memory stays as it is."""
        self._step(t, self.memory.clone(), values)

    def forget(self, ended: Array) -> None:
        """Clear the memory in the copies whose episodes have `ended`."""
        if self._network.is_recurrent:
            goes_on = torch.from_numpy(~ended).to(self.memory)
            torch.unflatten(self.memory, 2, (len(ended), -1)).mul_(goes_on[:, None, None])

    def _step(self, t: int, memory: Tensor, values: Array | None) -> Tensor:
        views, view_places = self._fed(self._views_at[t])
        states, places = self._fed(self._states_at[t]) if self._states_at else (None, view_places)
        logits, found = self._network.step(views, memory, states, values is not None)
        if values is not None and found is not None:
            found = found if places is None else found.index_select(0, places)
            values[:, self._members] = found.numpy(force=True).reshape(len(values), -1)
        return logits if view_places is None else logits.index_select(0, view_places)

    def _fed(self, rows: Tensor) -> tuple[Tensor, Tensor | None]:
        """What the network gets of `rows`; and if that is not all, each one's place in it."""
        if not self._skips_repeats:
            return rows.to(self._device), None
        firsts, places = distinct_rows(rows)
        firsts = torch.nn.functional.pad(firsts, (0, -len(firsts) % _ROW_BLOCK))
        return rows.index_select(0, firsts), places
