"""How `pmrl-plus` agents share out two goals: a goal is worthless if another is there first.

An agent learns where a goal lies in its view by arriving there. From then on it sees when another
agent takes that goal, since the goal leaves its view.
"""

from typing import Any, NamedTuple

from baselines import goal_values as gv
from baselines.deep.pmrl_om import Bidder, count_step, move_targets_bid, shape_reward
from baselines.deep.team_record import StepFlags, TeamRecord, time_episode
from baselines.goal_values import UNKNOWN
from hetero_mazes.engine import GOAL, NUM_CHANNELS, SELF, Ints, entry_point, jitable

NOWHERE = -1
_STALLED = 0.2  # of `patience`, in episodes without a quicker one


class Contest(NamedTuple):
    """The settings, one agent's knowledge of its rivals, and its views in a rollout."""

    contested: bool  # or else the bids move as in the paper
    others_pay: bool
    watches_goals: bool  # the views have the maze's own channels, and its goals are shared
    patience: int
    goal_blocks: Ints  # (goals,): where in its view each goal is, or NOWHERE
    rivals_fewest: Ints  # (goals,): the fewest steps in which another took it, or UNKNOWN
    taken_after: Ints  # (envs, goals): the same within the present episode
    views: Any  # (steps + 1, envs, inputs)
    final_views: Any  # the same, where a step ended an episode


@entry_point
def bid_by_contest(bidder: Bidder, flags: StepFlags, record: TeamRecord, contest: Contest) -> None:
    agent, patience = bidder.agent, contest.patience
    for t in range(len(bidder.rewards)):
        for env in range(len(bidder.episodes)):
            episode, ends = count_step(bidder, t, env), bidder.starts[t + 1, env]
            held_before, was_paid = episode.goal, episode.is_paid
            shape_reward(bidder, t, env)
            is_not_targets = episode.is_paid and not was_paid and episode.goal != episode.target
            if is_not_targets and not contest.others_pay:
                bidder.rewards[t, env] = 0.0

            taken_after = contest.taken_after[env]
            for goal in range(len(taken_after) if bidder.starts[t, env] else 0):
                taken_after[goal] = UNKNOWN
            if contest.watches_goals and flags.is_current[t, env]:
                before = contest.views[t, env]
                after = contest.final_views[t, env] if ends else contest.views[t + 1, env]
                if episode.goal != held_before:
                    contest.goal_blocks[episode.goal] = own_block(after)
                note_taken_goals(contest.goal_blocks, before, after, episode.steps, taken_after)

            if ends and flags.is_current[t, env]:
                gv.remember(bidder.values, agent, episode)
                if contest.contested:
                    # While the team still improves, a goal may only seem far for want of practice.
                    stalled = record.stood_for[agent] >= _STALLED * patience
                    _move_all_bids(bidder, contest, env, stalled)
                else:
                    move_targets_bid(bidder, episode)
                time_episode(record, agent, episode.steps, flags.truncated[t, env], patience)


@jitable
def _move_all_bids(bidder: Bidder, contest: Contest, env: int, stalled: bool) -> None:
    """Eq. 10 for every goal. φ is 0 for one that is unknown, or that another took no later."""
    values, agent, rivals = bidder.values, bidder.agent, contest.rivals_fewest
    fewest, rewarded = values.fewest[agent], gv.was_rewarded(bidder.rules, bidder.episodes[env])
    for goal, taken in enumerate(contest.taken_after[env]):
        if taken != UNKNOWN and (rivals[goal] == UNKNOWN or taken < rivals[goal]):
            rivals[goal] = taken
        is_lost = UNKNOWN < taken <= fewest[goal] or (stalled and is_crossed(fewest, rivals, goal))
        phi = fewest[goal] if rewarded and not is_lost else 0  # UNKNOWN is 0 too
        gv.move_bid(values, bidder.rules, agent, goal, phi)


@jitable
def is_crossed(fewest: Ints, rivals: Ints, goal: int) -> bool:
    """Whether another agent is quicker to `goal`, and this one is quicker to some other goal.

    Two agents that each keep to their farthest goal never contest one, although a swap helps both.
    """
    is_quicker_elsewhere = False
    for other in range(len(rivals)):
        is_quicker_elsewhere |= UNKNOWN < fewest[other] < rivals[other]
    return bool(is_quicker_elsewhere and UNKNOWN < rivals[goal] < fewest[goal])


@jitable
def own_block(view: Any) -> int:
    blocks = len(view) // NUM_CHANNELS
    return int(view[SELF * blocks : (SELF + 1) * blocks].argmax())


@jitable
def note_taken_goals(blocks: Ints, before: Any, after: Any, steps: int, taken_after: Ints) -> None:
    size = len(after) // NUM_CHANNELS
    for goal in range(len(blocks)):
        if 0 <= blocks[goal] < size and taken_after[goal] == UNKNOWN:
            entry = GOAL * size + blocks[goal]
            if before[entry] and not after[entry]:
                taken_after[goal] = steps
