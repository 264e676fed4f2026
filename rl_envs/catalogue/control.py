"""Classic control, with the equations, spaces and rewards of Gymnasium's environments of the same names."""

import math
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from rl_envs import checks
from rl_envs.envs.simulated import SimulatedEnv
from rl_envs.jit import compiled
from rl_envs.model.physics import Floats, Noise

GRAVITY = 9.8
RENDER_MODES = ["rgb_array", "human"]


@compiled
def clamp(value: float, low: float, high: float) -> float:
    return low if value < low else high if value > high else value


@compiled
def sin_cos(angle: float) -> tuple[float, float]:
    # Adding 0 keeps the compiler from merging the two into `sincos`, which need not round as Python does.
    return math.sin(angle), math.cos(angle + 0.0)


def box(low: Any, high: Any) -> gym.spaces.Box:
    return gym.spaces.Box(np.array(low, np.float32), np.array(high, np.float32))


def _refuse(env: Any, value: Any) -> None:
    raise AttributeError("this environment's constants are fixed: to change one, use Gymnasium's own")


# For the constants that Gymnasium's environments let users set. A `__setattr__` would slow every step.
FIXED = property(fset=_refuse)


class ControlEnv(SimulatedEnv):
    """Starts are uniform from `low` to `high`, which `reset` takes as options."""

    reset_options = "low", "high"
    scene: str  # a function in `rl_envs.drawing.scenes`

    def _with_options(self, options: dict[str, Any]) -> Any:
        physics = super()._with_options(options)
        if physics.low > physics.high:
            raise ValueError(f"low must be at most high, not {physics.low} and {physics.high}")
        return physics

    def _frame(self, state: list[float]) -> np.ndarray:
        from rl_envs.drawing import scenes

        return getattr(scenes, self.scene)(self._physics, state)


@compiled
class MountainCar(NamedTuple):
    goal_velocity: float
    low: float = -0.6
    high: float = -0.4
    left: float = -1.2
    right: float = 0.6
    goal: float = 0.5
    top_speed: float = 0.07
    thrust: float = 0.001
    gravity: float = 0.0025

    def start(self, state: Floats, noise: Floats) -> None:
        state[0], state[1] = self.low + (self.high - self.low) * noise[0], 0.0

    def move(self, state: Floats, action: int, noise: Floats) -> tuple[float, bool]:
        acceleration = self.thrust * (action - 1) - self.gravity * math.cos(3 * state[0])
        velocity = clamp(state[1] + acceleration, -self.top_speed, self.top_speed)
        position = clamp(state[0] + velocity, self.left, self.right)
        if position == self.left and velocity < 0:
            velocity = 0.0
        state[0], state[1] = position, velocity
        return -1.0, position >= self.goal and velocity >= self.goal_velocity

    def observe(self, state: Floats, out: np.ndarray) -> None:
        out[0], out[1] = state[0], state[1]


class MountainCarEnv(ControlEnv):
    """Sutton and Barto, example 10.1. A car too weak to climb a hill must first back up the other side.

    - States: position, from -1.2 to 0.6, and velocity, from -0.07 to 0.07. The car starts at rest, between
      the reset options `low=-0.6` and `high=-0.4`.
    - Actions: push left, coast and push right.
    - Rewards: -1 a step.
    - Ending: at a position of 0.5 or more.

    Arguments:

    - `goal_velocity`: the least velocity with which reaching the goal counts.
    - `render_mode`: None, "rgb_array" or "human".

    >>> import gymnasium as gym, rl_envs
    >>> env = gym.make("melon/MountainCar-v0")
    >>> env.reset(options={"low": -0.5, "high": -0.5})[0].tolist()
    [-0.5, 0.0]
    """

    metadata = {"render_modes": RENDER_MODES, "render_fps": 30}  # noqa: RUF012
    scene = "mountain_car"
    force = gravity = min_position = max_position = max_speed = goal_position = goal_velocity = FIXED

    def __init__(self, render_mode: str | None = None, goal_velocity: float = 0.0) -> None:
        car = MountainCar(checks.number("goal_velocity", goal_velocity))
        space = box([car.left, -car.top_speed], [car.right, car.top_speed])
        super().__init__(car, 2, Noise(1, 0), space, 3, render_mode)


@compiled
class CartPole(NamedTuple):
    upright_reward: float
    fallen_reward: float
    low: float = -0.05
    high: float = 0.05
    cart_mass: float = 1.0
    pole_mass: float = 0.1
    half_length: float = 0.5
    force: float = 10.0
    dt: float = 0.02
    max_position: float = 2.4
    max_angle: float = math.radians(12)

    def start(self, state: Floats, noise: Floats) -> None:
        for i in range(4):
            state[i] = self.low + (self.high - self.low) * noise[i]

    def move(self, state: Floats, action: int, noise: Floats) -> tuple[float, bool]:
        position, velocity, angle, spin = state[0], state[1], state[2], state[3]
        sin, cos = sin_cos(angle)
        mass, length, dt = self.cart_mass + self.pole_mass, self.half_length, self.dt
        moment = self.pole_mass * length
        # A balanced pole magnifies rounding, so keep this order of operations, which rounds as Gymnasium's.
        push = ((2 * action - 1) * self.force + moment * (spin * spin) * sin) / mass
        angular = (GRAVITY * sin - push * cos) / (length * (4 / 3 - self.pole_mass * (cos * cos) / mass))
        linear = push - moment * angular * cos / mass
        # One step of Euler's method.
        state[0], state[1] = position + dt * velocity, velocity + dt * linear
        state[2], state[3] = angle + dt * spin, spin + dt * angular
        fallen = abs(state[0]) > self.max_position or abs(state[2]) > self.max_angle
        return self.fallen_reward if fallen else self.upright_reward, fallen

    def observe(self, state: Floats, out: np.ndarray) -> None:
        out[0], out[1], out[2], out[3] = state[0], state[1], state[2], state[3]


class CartPoleEnv(ControlEnv):
    """Sutton and Barto, example 3.4. Balance a pole by pushing the cart that it is hinged to.

    - States: the cart's position and velocity, and the pole's angle and angular velocity. Each starts between
      the reset options `low=-0.05` and `high=0.05`.
    - Actions: push left and push right.
    - Rewards: 1 a step, the last included.
    - Ending: when the pole leans more than 12 degrees, or the cart is more than 2.4 from the centre.

    Arguments:

    - `sutton_barto_reward`: pay -1 for the step that ends the episode, and 0 for the others.
    - `render_mode`: None, "rgb_array" or "human".

    >>> import gymnasium as gym, rl_envs
    >>> env = gym.make("melon/CartPole-v1")
    >>> observation, info = env.reset(seed=0)
    >>> env.step(1)[1:3]
    (1.0, False)
    """

    metadata = {"render_modes": RENDER_MODES, "render_fps": 50}  # noqa: RUF012
    scene = "cart_pole"
    gravity = masscart = masspole = total_mass = length = polemass_length = force_mag = tau = FIXED
    kinematics_integrator = theta_threshold_radians = x_threshold = FIXED

    def __init__(self, sutton_barto_reward: bool = False, render_mode: str | None = None) -> None:
        book = checks.flag("sutton_barto_reward", sutton_barto_reward)
        cart = CartPole(0.0, -1.0) if book else CartPole(1.0, 1.0)
        high = np.array([2 * cart.max_position, np.inf, 2 * cart.max_angle, np.inf])
        super().__init__(cart, 4, Noise(4, 0), box(-high, high), 2, render_mode)


@compiled
class Acrobot(NamedTuple):
    """Both links have a mass, a length and a moment of inertia of 1, and their centre of mass half way."""

    low: float = -0.1
    high: float = 0.1
    dt: float = 0.2
    top_speed1: float = 4 * math.pi
    top_speed2: float = 9 * math.pi
    goal: float = 1.0  # the tip's height above the shoulder

    def start(self, state: Floats, noise: Floats) -> None:
        for i in range(4):  # Gymnasium's starts have single precision
            state[i] = float(np.float32(self.low + (self.high - self.low) * noise[i]))

    def move(self, state: Floats, action: int, noise: Floats) -> tuple[float, bool]:
        # One step of the classic Runge-Kutta method.
        torque, dt = action - 1.0, self.dt
        k1 = self.slopes(state, (0.0, 0.0, 0.0, 0.0), 0.0, torque)
        k2 = self.slopes(state, k1, dt / 2, torque)
        k3 = self.slopes(state, k2, dt / 2, torque)
        k4 = self.slopes(state, k3, dt, torque)
        for i in range(4):
            state[i] += dt / 6 * (k1[i] + 2 * k2[i] + 2 * k3[i] + k4[i])
        for i in range(2):
            if abs(state[i]) > math.pi:
                state[i] = (state[i] + math.pi) % math.tau - math.pi
        state[2] = clamp(state[2], -self.top_speed1, self.top_speed1)
        state[3] = clamp(state[3], -self.top_speed2, self.top_speed2)
        reached = -sin_cos(state[0])[1] - math.cos(state[0] + state[1]) > self.goal
        return 0.0 if reached else -1.0, reached

    def slopes(self, state: Floats, along: Floats, time: float, torque: float) -> Floats:
        """The state's derivative at `state + time * along`."""
        angle1, angle2 = state[0] + time * along[0], state[1] + time * along[1]
        spin1, spin2 = state[2] + time * along[2], state[3] + time * along[3]
        sin, cos = sin_cos(angle2)
        # Solve (inertia matrix) @ (accelerations) = (torques on the joints) by Cramer's rule.
        m11, m12, m22 = 3.5 + cos, 1.25 + cos / 2, 1.25
        weight2 = GRAVITY / 2 * math.sin(angle1 + angle2)
        torque1 = sin * spin2 * (spin1 + spin2 / 2) - 1.5 * GRAVITY * math.sin(angle1) - weight2
        torque2 = torque - sin * spin1 * spin1 / 2 - weight2
        det = m11 * m22 - m12 * m12
        return spin1, spin2, (m22 * torque1 - m12 * torque2) / det, (m11 * torque2 - m12 * torque1) / det

    def observe(self, state: Floats, out: np.ndarray) -> None:
        out[1], out[0] = sin_cos(state[0])
        out[3], out[2] = sin_cos(state[1])
        out[4], out[5] = state[2], state[3]


class AcrobotEnv(ControlEnv):
    """Swing up two hanging links, with a motor only at the joint between them.

    - States: the upper link's angle from straight down, the lower one's angle from the upper, and their
      angular velocities. Each starts between the reset options `low=-0.1` and `high=0.1`. An observation has
      each angle's cosine and sine, and then the velocities.
    - Actions: a torque of -1, 0 or 1.
    - Rewards: -1 a step, but 0 for the step that ends the episode.
    - Ending: when the tip is more than one link's length above the fixed joint.

    Arguments:

    - `render_mode`: None, "rgb_array" or "human".

    >>> import gymnasium as gym, rl_envs
    >>> env = gym.make("melon/Acrobot-v1")
    >>> env.reset(options={"low": 0, "high": 0})[0].tolist()
    [1.0, 0.0, 1.0, 0.0, 0.0, 0.0]
    """

    metadata = {"render_modes": RENDER_MODES, "render_fps": 15}  # noqa: RUF012
    scene = "acrobot"
    LINK_LENGTH_1 = LINK_LENGTH_2 = LINK_MASS_1 = LINK_MASS_2 = LINK_COM_POS_1 = LINK_COM_POS_2 = FIXED
    LINK_MOI = MAX_VEL_1 = MAX_VEL_2 = AVAIL_TORQUE = dt = torque_noise_max = book_or_nips = FIXED

    def __init__(self, render_mode: str | None = None) -> None:
        links = Acrobot()
        high = np.array([1, 1, 1, 1, links.top_speed1, links.top_speed2])
        super().__init__(links, 4, Noise(4, 0), box(-high, high), 3, render_mode)
