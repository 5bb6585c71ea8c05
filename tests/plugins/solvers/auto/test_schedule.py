"""The policy of `auto`, on members that declare their work and are never run."""

import math

import attrs
import numpy as np
import pytest

import oriframe as of
from oriframe_plugins.solvers.auto.constants import BASE_WORK, MAX_WORK, PROOF_WORK, WORK_PER_SECOND
from oriframe_plugins.solvers.auto.schedule import Schedule

MODEL = of.Model([1000, 1000], [of.Potts([[0, 1]])])


@attrs.frozen
class Heuristic(of.Solver):
    work: float
    priority: float = 1
    is_conclusive: bool = False
    max_work: float = math.inf

    def estimate_work(self, structure, budget):
        work = max(budget, self.work)
        solver = attrs.evolve(self, work=work)
        return of.Estimate(
            solver, work, "", self.priority, self.is_conclusive, max_work=self.max_work
        )

    def minimise(self, problem, run):
        raise AssertionError("a schedule runs no solver")


class Alternative(Heuristic):
    pass


class Relaxation(Heuristic):
    gives_bound = True


class Prover(Heuristic):
    exact = True


def simulate_turns(members, get_outcome, seconds=math.inf, model=MODEL):
    """Return the name and work of each turn. `get_outcome` gives the energy and the bound."""
    schedule, turns = Schedule(members, model), []
    while seconds > 0 and (selection := schedule.select_turn(seconds)):
        turn, timeout = selection
        work = min(turn.estimate.work, timeout * WORK_PER_SECOND)
        turns.append((turn.account.member.name, work))
        energy, bound = get_outcome([name for name, _ in turns])
        schedule.charge_turn(turn, work, of.Solution(np.zeros(2), bound, energy=energy))
        seconds = (
            seconds - work / WORK_PER_SECOND if timeout < seconds or work < timeout * 1e9 else 0
        )
    return turns


def sum_work(turns, name=None):
    return sum(work for turn_name, work in turns if name in (None, turn_name))


@pytest.mark.parametrize("work", [1e3, 1e7, 1e10])
def test_schedule_without_gains_stops_within_multiple_of_first_turn(work):
    turns = simulate_turns([Heuristic(work), Alternative(work / 8, 0.5)], lambda names: (100, 0))
    assert ("heuristic", work) in turns
    assert sum_work(turns) <= 2.5 * work + BASE_WORK


def test_budget_doubles_until_gains_stop():
    turns = simulate_turns([Heuristic(1e7)], lambda names: (100 - min(len(names), 8), 0))
    assert [work for _, work in turns] == [1e7 * 2**k for k in range(9)]


def test_gains_prolong_solve_only_up_to_max_work():
    turns = simulate_turns([Heuristic(1e8, max_work=3e8)], lambda names: (100 - len(names), 0))
    assert [work for _, work in turns] == [1e8, 2e8, 4e8]


def test_large_gains_prolong_solve_beyond_max_work():
    turns = simulate_turns(
        [Heuristic(1e7, max_work=1)], lambda names: (100 - 5 * len(names[:4]), 0)
    )
    assert len(turns) == 5


def test_gains_prolong_solve_only_up_to_total_limit():
    turns = simulate_turns([Heuristic(1e7)], lambda names: (100 - len(names), 0))
    assert MAX_WORK / 2 < sum_work(turns) <= MAX_WORK


def test_capped_first_turn_does_not_overtake_higher_priority():
    members = [Heuristic(MAX_WORK, 2), Prover(10 * MAX_WORK, 4)]
    assert simulate_turns(members, lambda names: (100, 100))[0][0] == "prover"


def test_minor_heuristic_waits_for_method_of_choice():
    turns = simulate_turns([Heuristic(1e9), Alternative(1e6, 0.5)], lambda names: (100, 0))
    assert [name for name, _ in turns[:2]] == ["heuristic", "alternative"]


def test_cheap_prover_precedes_heuristics_once_gap_is_small():
    members = [Heuristic(1e5, 8), Alternative(1e5, 2), Prover(1e7)]
    for bound, expected in (99.9, "prover"), (90, "alternative"):
        assert simulate_turns(members, lambda names, b=bound: (100, b))[1][0] == expected


def test_wide_gap_rules_out_only_searches_of_lower_priority():
    for priority, is_expected in (4, False), (16, True):
        turns = simulate_turns([Heuristic(1e5), Prover(1e9, priority)], lambda names: (100, 0))
        assert (("prover", 1e9) in turns) == is_expected


def test_relaxation_leaves_time_for_next_heuristic():
    turns = simulate_turns(
        [Relaxation(2e9, 8), Alternative(1e9, 2)], lambda names: (100, 0), seconds=1
    )
    assert turns == [("relaxation", 5e8), ("alternative", 5e8)]


def test_gaining_solver_gets_more_work_and_starves_no_other():
    members = [Heuristic(1e5), Alternative(1e5), Prover(1e5)]
    turns = simulate_turns(
        members, lambda names: (1000 - names.count("alternative"), 0), seconds=10
    )
    for name in "heuristic", "prover":
        assert 1 / 100 < sum_work(turns, name) / sum_work(turns, "alternative") < 1 / 4


def test_prover_continues_only_while_it_closes_small_gap():
    def count_turns(gap, ratio):
        return len(
            simulate_turns([Prover(1e8)], lambda names: (100, 100 - gap * ratio ** len(names)))
        )

    assert count_turns(90, 0.9) < count_turns(1, 0.99) < count_turns(1, 0.5)


@pytest.mark.parametrize("seconds", [1e-6, 1e-3, 0.1, 10])
def test_best_heuristic_runs_under_any_time_limit(seconds):
    members = [Prover(1e9, 100, is_conclusive=True), Alternative(1e5), Heuristic(1e8, 2)]
    turns = simulate_turns(members, lambda names: (100, 0), seconds)
    assert sum_work(turns, "heuristic") >= min(1e8, seconds * WORK_PER_SECOND / 2)


def test_conclusive_method_of_choice_runs_first():
    turn, _ = Schedule([Heuristic(1), Prover(1e12, 1, True)], MODEL).select_turn(math.inf)
    assert turn.account.member.name == "prover"


def test_search_for_feasible_labelling_gets_more_work():
    feasible, infeasible = (
        sum_work(simulate_turns([Heuristic(1e6)], lambda names, e=energy: (e, 0)))
        for energy in (100, math.inf)
    )
    assert infeasible > 10 * feasible


def test_search_for_feasible_labelling_is_short_on_tiny_model():
    model = of.Model([5, 5], [of.Potts([[0, 1]])])
    turns = simulate_turns([Heuristic(1e6)], lambda names: (math.inf, 0), model=model)
    assert sum_work(turns) <= BASE_WORK


def test_search_that_keeps_closing_the_gap_stays_within_proof_work():
    turns = simulate_turns([Prover(1e8)], lambda names: (100, 100 - 0.5 ** len(names)))
    assert PROOF_WORK / 2 < sum_work(turns) <= PROOF_WORK + 8 * 1e8


@pytest.mark.parametrize(("bound", "is_expected"), [(50, True), (99.9, False)])
def test_wide_gap_gives_second_heuristic_a_trial(bound, is_expected):
    turns = simulate_turns(
        [Heuristic(1e9, 2, max_work=1), Alternative(7e8, 0.9)], lambda _: (100, bound)
    )
    assert (("alternative", 7e8) in turns) == is_expected


def test_time_limit_goes_to_unlikely_search_once_gap_is_negligible():
    members = [Relaxation(4e8, 8), Prover(3e9, 0.02)]
    assert ("prover", 3e9) in simulate_turns(members, lambda _: (100, 99.99), seconds=20)[:3]
    assert ("prover", 3e9) not in simulate_turns(members, lambda _: (100, 99), seconds=20)
