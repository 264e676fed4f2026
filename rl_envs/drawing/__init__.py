"""Pictures of a problem, bare or with values. They use Matplotlib's figures and none of pyplot's state."""

from collections.abc import Sequence

from rl_envs.drawing import arms, graph, grid, track, variables
from rl_envs.drawing.picture import Board, Marks, Picture, View
from rl_envs.layouts import Grid, Track, Variables
from rl_envs.mdp import MDP

__all__ = ["Board", "Marks", "Picture", "View", "draw"]

PLAIN = View()


def draw(problem: MDP | Board, frames: Sequence[Marks] = (), view: View = PLAIN) -> Picture:
    """The picture that suits the layout or, where there is none, the size. It shows the last of `frames`."""
    board = Board.of(problem) if isinstance(problem, MDP) else problem
    picture = None
    if not (view.slices or isinstance(board.layout, Variables)):
        if isinstance(board.layout, Grid):
            picture = grid.draw(board.layout, frames, view, board.compass)
        elif isinstance(board.layout, Track) and board.model:
            picture = track.draw(board.model, board.layout, frames, view)
        elif len(board.states) == 1:
            picture = arms.draw(board, frames, view)
        elif board.model and not isinstance(board.layout, Track):
            picture = graph.draw(board.model, board.layout, frames, view)
    picture = picture or variables.draw(board, frames, view)
    if frames:
        picture.paint(frames[-1])
    return picture
