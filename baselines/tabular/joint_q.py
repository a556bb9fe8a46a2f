"""Joint-state learners: each agent's state is everyone's cell, but it chooses only its own action."""

from baselines.settings import settings
from baselines.tabular.learner import TabularLearner
from baselines.tabular.q_learning import QPolicy


@settings
class JointQ(TabularLearner):
    """Q-learning on the positions of all agents."""

    policy_class = QPolicy
