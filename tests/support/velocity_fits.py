"""The references for velocity profiles: SciPy's linear program, and Widar3's sample gesture."""

import time

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

from rigs import load_rig
from sessions.names import TrialId
from sessions.session import Trial

TOOLKIT_HEADING = 270
"""The toolkit negates velocities and turns orientation 1 by -90 degrees, which this equals."""


def linear_program(problem):
    """The least misfit and the seconds that it took. Mass flows between neighbouring bins."""
    links, size = problem.spectra.shape
    cells = problem.bins.shape[1]
    rows = (problem.bins + size * np.arange(links)[:, None]).ravel()
    places = rows, np.tile(np.arange(cells), links)
    projection = sparse.coo_array((np.ones(len(rows)), places), shape=(links * size, cells))
    flow = sparse.kron(sparse.eye(links), sparse.eye(size) - sparse.eye(size, k=-1))
    equations = sparse.hstack([projection, flow, -flow]).tocsc()
    costs = np.r_[np.zeros(cells), np.ones(2 * links * size)]
    bounds = np.column_stack([0 * costs, np.where(costs, np.inf, problem.ceiling)])
    began = time.process_time()
    solved = linprog(costs, A_eq=equations, b_eq=problem.spectra.ravel(), bounds=bounds)
    assert solved.success
    return solved.fun, time.process_time() - began


def widar3_sample(folder):
    name = TrialId(1, 1, 1, placement=(1, 1))
    files = {f"wifi/r{k}": folder / f"userA-1-1-1-1-r{k}.dat" for k in range(1, 7)}
    rig = load_rig("widar3")
    return Trial(name, files, lambda version: rig, labels=name.gesture_labels)
