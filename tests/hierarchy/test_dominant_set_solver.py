import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from napari_llpd.hierarchy.heat_kernel import heat_kernel
from napari_llpd.hierarchy.plateaus import plateaus
from napari_llpd.hierarchy.similarity import factorise
from napari_llpd.hierarchy.solver import Program
from tests.hierarchy.grids import dense_kernel, dense_similarity, grid

N = 30
WIDTH = 0.4
SEEDS = range(5)


class Problem:
    """A random program in factors, and as the paper's dense matrices."""

    def __init__(self, seed):
        points = np.random.default_rng(seed).random((N, 3))
        self.lattice = grid(5, 6, seed)
        heat = heat_kernel(self.lattice, N)
        factors = factorise(points, WIDTH, tolerance=1e-12)
        self.program = Program.of(factors, self.lattice.masses, heat)
        self.similarity = dense_similarity(points, WIDTH)
        self.slowest = heat.rates[1]

    def matrix(self, time, alpha):
        return self.similarity - alpha * (np.eye(N) - dense_kernel(self.lattice, time))

    def concavity_bound(self, time):
        return np.linalg.eigvalsh(self.similarity)[-1] / (1 - np.exp(-self.slowest * time))

    def solve(self, time, alpha, start=None):
        return solve(self.program, time, alpha / N, start)


def solve(program, time, alpha, start=None):
    start = program.barycentre() if start is None else start
    return program.solve(time, alpha, start, tolerance=1e-12, max_steps=100_000).x


def assert_kkt(matrix, x):
    surplus = matrix @ x - x @ matrix @ x
    assert x.min() >= 0
    assert x.sum() == pytest.approx(1)
    assert_allclose(surplus[x > 0], 0, atol=1e-8)
    assert np.all(surplus[x == 0] < 1e-8)


def test_factors_meet_their_tolerance_with_few_rows():
    points = np.random.default_rng(0).random((400, 2))
    factors = factorise(points, WIDTH, tolerance=0.01)
    assert len(factors) < 40
    assert_allclose(factors.T @ factors - np.eye(400), dense_similarity(points, WIDTH), atol=0.01)


def test_a_clique_of_three_is_dominant_over_a_pair():
    points = np.array([[0.0], [0], [0], [9], [9]])
    x = solve(Program.of(factorise(points, 1), np.ones(5)), 0.0, 0.0)
    assert_allclose(x, [1 / 3, 1 / 3, 1 / 3, 0, 0])


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(("time", "alpha"), [(0.0, 0.0), (0.5, 1.0), (3.0, 4.0), (20.0, 30.0)])
def test_solutions_meet_the_kkt_conditions(seed, time, alpha):
    problem = Problem(seed)
    x = problem.solve(time, alpha)
    assert_kkt(problem.matrix(time, alpha), x)
    assert alpha > 1 or (x == 0).any()


@pytest.mark.parametrize("seed", SEEDS)
def test_inside_a_cluster_the_regulariser_is_the_kernels_own_laplacian(seed):
    problem, inside = Problem(seed), np.arange(N) < 18
    kernel = dense_kernel(problem.lattice, 2.0)[:18, :18]
    matrix = problem.similarity[:18, :18] - 2 * (np.diag(kernel.sum(axis=1)) - kernel)
    assert_kkt(matrix, solve(problem.program.part(inside), 2.0, 2 / N))


def test_without_a_kernel_the_regulariser_is_alpha_times_the_identity():
    points = np.random.default_rng(0).random((N, 3))
    program = Program.of(factorise(points, WIDTH, tolerance=1e-12), np.ones(N))
    assert_kkt(dense_similarity(points, WIDTH) - 2 * np.eye(N), solve(program, 1.0, 2 / N))


@pytest.mark.parametrize("seed", SEEDS)
def test_a_concave_program_agrees_with_replicator_dynamics(seed):
    problem = Problem(seed)
    time = 1 / problem.slowest
    alpha = 1.01 * problem.concavity_bound(time)
    matrix = problem.matrix(time, alpha)
    matrix -= matrix.min()
    x = np.full(N, 1 / N)
    for _ in range(5000):
        x *= matrix @ x
        x /= x.sum()
    assert_allclose(problem.solve(time, alpha), x, atol=1e-6)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("time", [0.5, 10.0])
def test_above_the_first_bound_the_program_is_strictly_concave(seed, time):
    problem = Problem(seed)
    alpha = 1.001 * problem.concavity_bound(time)
    along_simplex = np.linalg.svd(np.ones((1, N)))[2][1:]
    curvature = along_simplex @ problem.matrix(time, alpha) @ along_simplex.T
    assert np.linalg.eigvalsh(curvature)[-1] < 0

    corners = np.eye(N)[::3]
    assert np.ptp([problem.solve(time, alpha, x) for x in corners], axis=0).max() < 1e-8
    assert np.ptp([problem.solve(time, 0.0, x) for x in corners], axis=0).max() > 0.01


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("time", [0.5, 10.0])
def test_above_the_second_bound_the_solution_is_interior(seed, time):
    problem = Problem(seed)
    alpha = 1.001 * N * problem.concavity_bound(time)
    assert problem.solve(time, alpha, np.eye(N)[0]).min() > 0


@pytest.mark.parametrize("seed", SEEDS)
def test_three_clouds_give_three_plateaus(seed):
    """Figure 2: all the points, then the two nearer clouds, then one cloud."""
    clouds = np.repeat([0, 1, 2], [110, 100, 90])
    centres = np.array([[0, 0], [1, 0], [4, 0]])
    points = np.random.default_rng(seed).normal(centres[clouds], 0.08)
    program = Program.of(factorise(points, 1.2, tolerance=1e-6), np.ones(300))
    # Without a kernel time has no effect, so it can label the course with α.
    schedule = [(alpha, alpha) for alpha in 3 * 0.9 ** np.arange(55)]
    course = []
    two, one = [solution for _, solution in plateaus(program, schedule, course)][:2]

    assert course[0][1] == pytest.approx(0, abs=0.01)
    assert_array_equal(two.x > 0, clouds < 2)
    assert two.entropy == pytest.approx(np.log(210 / 300), abs=0.05)
    assert one.x[clouds == 0].min() > 0
    assert one.x[clouds == 0].sum() > 0.95
    assert one.entropy == pytest.approx(np.log(110 / 300), abs=0.15)
