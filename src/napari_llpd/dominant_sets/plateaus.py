"""Follow a cluster's first dominant set as the regulariser weakens, and find its plateaus."""

from collections.abc import Iterator, Sequence

from ..execution import checkpoint
from .solver import Program, Solution

# A step that sheds less entropy than this, in nats, is flat whatever its neighbours do.
FLAT = 0.02


def plateaus(
    program: Program, schedule: Sequence[tuple[float, float]], entropies: list[float]
) -> Iterator[tuple[int, Solution]]:
    """Solve at each (time, α) in turn, and yield the steps at which the entropy rests.

    It rests where its fall has all but stopped, or is slower than just before and just after,
    which needs no threshold. The last step always counts. Each solution starts from the one
    before, and its entropy is appended to `entropies`.
    """
    x = program.barycentre()
    previous = None
    falls = [0.0, 0.0]
    for step, (time, alpha) in enumerate(schedule):
        checkpoint()
        solution = program.solve(time, alpha, x)
        entropies.append(solution.entropy)
        if previous is not None:
            falls.append(previous.entropy - solution.entropy)
            if falls[-1] < FLAT or falls[-3] > falls[-2] < falls[-1]:
                yield step - 1, previous
        x, previous = solution.x, solution
    if previous is not None:
        yield len(schedule) - 1, previous
