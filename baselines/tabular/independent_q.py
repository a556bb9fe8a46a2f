"""Independent learners: each agent knows its own cell, and takes the others for the world."""

from baselines.config.settings import settings
from baselines.tabular.learner import TabularLearner
from baselines.tabular.q_learning import QPolicy


class IndependentPolicy(QPolicy):
    sees_others = False


@settings
class IndependentQ(TabularLearner):
    """Q-learning on the agent's own position."""

    policy_class = IndependentPolicy
