"""Pictures of a model, bare or with values. They use Matplotlib's figures and none of pyplot's state."""

from rl_envs.drawing import arms, graph, grid, track, variables
from rl_envs.drawing.style import Marks, Picture
from rl_envs.layouts import Grid, Track, Variables, fitting
from rl_envs.mdp import MDP
from rl_envs.model.labels import Combinations

__all__ = ["Marks", "Picture", "draw"]


def draw(mdp: MDP, marks: Marks | None = None) -> Picture:
    """The picture that suits the model's layout or, where it has none, its variables or its size."""
    layout = fitting(mdp.layout, mdp.n_states, mdp.n_actions)
    if layout is None and isinstance(mdp.states, Combinations):
        layout = Variables(mdp.states.names, tuple(map(tuple, mdp.states.values)))
    if marks and mdp.costs:
        marks = marks._replace(V=0.0 - marks.V, Q=None if marks.Q is None else 0.0 - marks.Q, measure="cost")
    if isinstance(layout, Grid):
        return grid.draw(layout, marks)
    if isinstance(layout, Track):
        return track.draw(mdp, layout, marks)
    if isinstance(layout, Variables):
        return variables.draw(mdp, layout, marks)
    if mdp.n_states == 1:
        return arms.draw(mdp, marks)
    return graph.draw(mdp, layout, marks) or variables.draw(mdp, None, marks)
