"""The parameters that planners share, as `help()` shows them."""

from rl_envs.docstrings import explaining

planner = explaining("""
    - `problem`: an MDP, an environment that has a model, or a toy-text `P`.
    - `policy`: (S,) actions, (S, A) probabilities, either for each step of a horizon, "uniform", a
      mapping or function from state to an action or to {action: probability}, a result, a learner, or
      anything with Stable-Baselines3's `predict`. It needs an action only in the states that it can reach.
    - `gamma`: the discount. The default is 1 for a horizon or an average, else the model's, else 0.99.
    - `horizon`: count only so many steps. The default is no limit.
    - `average`: give the reward per step, over the horizon or else in the long run.
    - `tol`: the greatest error allowed in any value. A PrecisionWarning says if rounding forbids it.
    - `initial`: (S,) values to start from, or an earlier result. They change the time, not the answer.
    - `terminal_values`: what each state is worth at the horizon: (S,) values, an earlier result, or a mapping
      by label. The default is 0, and an episode that has ended gets none.
    - `progress`: show a progress bar on standard error, once a second has passed.
    - `deterministic`: take a learner or a `predict` object as greedy. If False, use its probabilities.
    - `callback`: called as `callback(k, V)` with the values after iteration k, from 1.
    - `in_place`: update states in order, so that each sees the new values of those before it.
""")
