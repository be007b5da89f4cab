"""Follow a cluster's first dominant set as the regulariser weakens, and find its plateaus."""

from collections.abc import Iterator, Sequence

from ..runtime import checkpoint
from .constants import DISTINCT, EVEN, FLAT, STRIDE
from .solver import Program, Solution


def plateaus(
    program: Program, schedule: Sequence[tuple[float, float]], course: list[tuple[float, float]]
) -> Iterator[tuple[int, Solution]]:
    """Solve at each (time, α) in turn, and yield the steps at which a smaller set rests.

    It rests where the fall in entropy has all but stopped, or is slower than just before and just
    after. The last step always counts. Each solution starts from the one before, and its (time,
    entropy) is appended to `course`.
    """
    step, last = 0, len(schedule) - 1
    solution = program.solve(*schedule[0], program.barycentre())
    course.append((schedule[0][0], solution.entropy))
    falls, ceiling = [0.0, 0.0], 0.0
    while step < last:
        checkpoint()
        whole = solution.n_members == len(solution.x)
        ahead = min(step + (STRIDE if whole and solution.entropy > -EVEN else 1), last)
        following = program.solve(*schedule[ahead], solution.x)
        course.append((schedule[ahead][0], following.entropy))
        falls.append(solution.entropy - following.entropy)
        rests = falls[-1] < FLAT or falls[-3] > falls[-2] < falls[-1]
        if rests and not whole and solution.entropy < ceiling:
            yield step, solution
            ceiling = solution.entropy - DISTINCT
        step, solution = ahead, following
    if solution.n_members < len(solution.x):
        yield last, solution
