"""Learners with neural networks. docs/deep.md says how to change one, or add one.

one update     learner (the loop), collector, policy, networks, and the algorithm's own file
algorithms     a3c, pmrl_om, ppo, value_decomposition
pmrl-plus      pmrl_plus, with contested_bids, team_record and change_detection
their parts    adam, minibatches, encoders, workers
the plumbing   env_spec, env_batch, state_dicts, distinct, migrations
"""

from hetero_mazes.extras import require_extra

require_extra("deep")
