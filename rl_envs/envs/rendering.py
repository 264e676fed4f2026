"""Show where an environment is: as text, as an image, or in a window."""

from typing import Any

import numpy as np

from rl_envs.layouts import Grid, fitting
from rl_envs.mdp import MDP

Move = tuple[int, float]  # the latest action and its reward


class Renderer:
    """Renders the states of one model. Matplotlib and pygame load when first needed."""

    def __init__(self, mdp: MDP) -> None:
        self.mdp = mdp
        self._frames: Any = None
        self._window = Window()

    def render(self, mode: str, state: int, last: Move | None, fps: float = 0) -> str | np.ndarray | None:
        if mode == "ansi":
            return self._text(state, last)
        if self._frames is None:
            from rl_envs.drawing.frames import Frames

            self._frames = Frames(self.mdp)
        frame = self._frames.draw(state, last)
        if mode == "human":
            self._window.show(frame, fps)
            return None
        return frame

    def close(self) -> None:
        self._window.close()
        self._frames = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Renderer, (self.mdp,)

    def _text(self, state: int, last: Move | None) -> str:
        mdp, lines = self.mdp, []
        if isinstance(grid := fitting(mdp.layout, mdp.n_states, mdp.n_actions), Grid):
            lines = list(grid.rows)
            row, column = divmod(state, grid.shape[1])
            lines[row] = f"{lines[row][:column]}@{lines[row][column + 1 :]}"
        move = ""
        if last is not None:
            paid = f"cost {0.0 - last[1]:g}" if mdp.costs else f"reward {last[1]:g}"
            move = f", after action {mdp.actions[last[0]]} with {paid}"
        return "\n".join([*lines, f"state {mdp.states[state]}{move}\n"])


class Window:
    """Shows frames on the screen. It opens with the first, and a copy starts closed."""

    def __init__(self) -> None:
        self._clock: Any = None

    def show(self, frame: np.ndarray, fps: float) -> None:
        try:
            import pygame
        except ImportError:
            raise ImportError(
                'a window needs pygame: install the extra with pip install ".[human]"'
            ) from None

        # A process has one window, which another environment may have resized or closed.
        size, window = frame.shape[1::-1], pygame.display.get_surface()
        if window is None or window.get_size() != size:
            pygame.display.init()
            window = pygame.display.set_mode(size)
        window.blit(pygame.surfarray.make_surface(frame.swapaxes(0, 1)), (0, 0))
        pygame.event.pump()
        pygame.display.flip()
        self._clock = self._clock or pygame.time.Clock()
        self._clock.tick(fps)

    def close(self) -> None:
        if self._clock is not None:
            import pygame

            pygame.display.quit()
        self._clock = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Window, ()
