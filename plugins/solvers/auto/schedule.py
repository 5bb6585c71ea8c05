"""The order and the budgets of a portfolio's turns, and when they end.

This is weighted fair queueing (Demers, Keshav and Shenker 1989): a component's virtual time is its
work divided by its weight, and the turn that would finish first in virtual time is next. Budgets
double, so at most half of a solver's work is lost to restarts.

A weight is the product of the member's own priority, a boost that follows its gains, and for exact
methods a factor that follows the gap. A time limit is filled with turns. Without one, a turn
runs only if it is the first of a method of choice, follows a gain, or fits in a common allowance.
"""

import copy
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import attrs
import numpy as np

import oriframe as of
from oriframe.plugin_api import SAFETY_MARGIN

from . import constants as c

type Member = of.Solver | of.Preprocessor


@attrs.define(eq=False)
class Account:
    """What one member of a portfolio has been given, and what it has achieved."""

    member: Member
    is_exact: bool
    turn_count: int = 0
    budget: float = 0.0
    work: float = 0.0
    #: The work of its first turn, which is also charged for a refusal.
    setup_work: float = 0.0
    virtual_time: float = 0.0
    boost: float = 1.0
    is_gaining: bool = False
    #: The configuration of its last turn on the current model, and the energy after it.
    last_call: tuple[of.Component, float] | None = None


class Turn(NamedTuple):
    """One call of a member."""

    account: Account
    estimate: of.Estimate
    #: Unless it is a heuristic, the factor on its weight that the gap determines.
    gap_factor: float = 1.0

    @property
    def is_search(self) -> bool:
        """Whether it works towards a proof, which it may not reach."""
        return self.account.is_exact and not self.estimate.is_conclusive

    @property
    def is_heuristic(self) -> bool:
        """Whether its purpose is a good labelling."""
        is_solver = isinstance(self.account.member, of.Solver)
        return is_solver and not (self.account.is_exact or self.estimate.is_conclusive)

    @property
    def is_first_choice(self) -> bool:
        """Whether it is the first turn of a method of choice, which the gap has not ruled out."""
        priority, factor = self.estimate.priority, self.gap_factor
        return (
            not self.account.turn_count and priority >= 1 and (factor >= 1 or priority * factor > 1)
        )

    @property
    def weight(self) -> float:
        return self.estimate.priority * self.account.boost * self.gap_factor

    def is_decisive(self, seconds: float) -> bool:
        """Return whether it is likely to solve the model, well within `seconds`."""
        is_timely = c.TIMEOUT_RATIO * self.estimate.work < seconds * c.WORK_PER_SECOND
        return is_timely and self.estimate.is_conclusive and self.estimate.priority >= 1

    def get_rank(self) -> tuple[float, str]:
        """Return its virtual finish time, and a name by which ties are broken."""
        work = self.estimate.work
        if not self.account.turn_count:  # a member that caps its work must not overtake the others
            work = min(work, c.MAX_WORK) + c.LOADING_WORK
        return self.account.virtual_time + work / self.weight, self.account.member.name


class Schedule:
    """Selects the turns on one model, from the members' estimates and their progress."""

    def __init__(self, members: Sequence[Member], model: of.Model) -> None:
        self.structure = of.Structure(model)
        self.energy, self.lower_bound = math.inf, -math.inf
        self._accounts = [Account(member, getattr(member, "exact", False)) for member in members]
        self._estimates: dict[Account, of.Estimate | None] = {}
        self._work = 0.0
        #: The most work that any one member had needed when it gained.
        self._useful_work = 0.0
        #: The fraction of the fixed allowances that belongs to this model.
        self._share = 1.0
        self._has_run_heuristic = False
        #: Whether, at the last selection, a heuristic of choice was yet to have its first turn.
        self._has_pending_choice = True

    def derive(self, model: of.Model, *, is_part: bool = False) -> Schedule:
        """Continue on an equivalent `model`, or on one of several independent parts."""
        derived = copy.copy(self)
        derived._accounts, derived._estimates = list(map(copy.copy, self._accounts)), {}
        if model is self.structure.model:
            return derived
        derived.structure = of.Structure(model)
        for account in derived._accounts:
            if account.is_exact:  # it may now succeed where it has failed
                account.last_call = None
        if is_part:
            share = model.n_variables / self.structure.variable_count
            derived.energy, derived.lower_bound = math.inf, -math.inf
            derived._accounts = [Account(a.member, a.is_exact) for a in self._accounts]
            derived._share, derived._work, derived._useful_work = self._share * share, 0, 0
        return derived

    def remove_account(self, account: Account) -> None:
        """Give `account` no further turn."""
        self._accounts.remove(account)

    @property
    def relative_gap(self) -> float:
        """The gap as a fraction of the energy; `inf` without a feasible labelling or a bound."""
        scale = abs(self.energy) or self.structure.model.cost_statistics.typical_step
        return _divide(self.energy - self.lower_bound, scale)

    def iter_turns(self, names: Sequence[str] | None = None) -> Iterator[Turn]:
        """Yield the next turns of all members, or of those with these `names`, except repeats."""
        accounts: Iterable[Account] = self._accounts
        if names is not None:
            accounts = (a for name in names for a in self._accounts if a.member.name == name)
        for account in accounts:
            if self.energy < math.inf and getattr(account.member, "until_feasible", False):
                continue
            if account not in self._estimates:
                self._estimates[account] = self._request_estimate(account.member, account.budget)
            if (estimate := self._estimates[account]) is None or not estimate.priority:
                continue
            if account.last_call and account.last_call[0] == estimate.component:
                has_new_start = self.energy < account.last_call[1]
                if account.is_exact or estimate.is_conclusive or not has_new_start:
                    continue
            yield Turn(account, estimate)

    def _weigh_by_gap(self, turns: list[Turn]) -> list[Turn]:
        """Favour the turns that serve a proof: the narrower the gap, the likelier is one."""
        if not (priorities := [turn.estimate.priority for turn in turns if turn.is_search]):
            return turns
        gap = max(self.relative_gap, SAFETY_MARGIN)
        max_factor = c.MAX_SEARCH_RATIO * max(t.estimate.priority for t in turns) / max(priorities)
        factor = min((c.NEUTRAL_GAP / gap) ** 2, max_factor) if gap < math.inf else 1
        return [
            t if t.is_heuristic else t._replace(gap_factor=max(factor, self._get_min_factor(t)))
            for t in turns
        ]

    def _get_min_factor(self, turn: Turn) -> float:
        """Return the least `gap_factor` of `turn`. A wide gap hinders only a search."""
        if not turn.is_search:
            return 1
        return c.PRUNING_FACTOR if self._can_prune(turn) else c.MIN_GAP_FACTOR

    def _can_prune(self, turn: Turn) -> bool:
        """Return whether hard constraints may let a search finish despite a wide relative gap."""
        model = self.structure.model
        if not (turn.account.turn_count and turn.estimate.priority >= 1 and model.forbids_jointly):
            return False
        max_gap = c.NARROW_GAP_STEPS * model.cost_statistics.typical_step
        return self.energy == math.inf or self.energy - self.lower_bound <= max_gap

    def _request_estimate(self, member: Member, budget: float) -> of.Estimate | None:
        traits = self.structure.model.traits
        # The core converts sparse labels at little cost, and other types are left to `lower`.
        needs_lowering = (
            traits.factor_types
            and member.name != "lower"
            and (member.accepts.needs_lowering(traits.factor_types - {of.SparseUnary}))
        )
        if needs_lowering or member.accepts.objection(traits):
            return None
        try:
            estimate = member.estimate_work(self.structure, budget)
        except of.OriframeError, MemoryError:
            raise
        except Exception as error:
            raise of.PluginError.from_exception(f"{member.name}.estimate_work", error) from error
        if not isinstance(estimate, of.Estimate | None):
            raise of.PluginError(
                f"{member.name}.estimate_work must return an Estimate or None, not {estimate!r}"
            )
        return estimate

    def select_turn(self, seconds: float) -> tuple[Turn, float] | None:
        """Return the next turn and its timeout, given the `seconds` left; None at the end."""
        quick_names, names = self._select_names(seconds)
        quick_turns = (turn for turn in self.iter_turns(quick_names) if turn.is_decisive(seconds))
        if not (turn := next(quick_turns, None)):
            turns = self._weigh_by_gap(list(self.iter_turns(names)) or list(self.iter_turns()))
            decisive_turns = (turn for turn in turns if turn.is_decisive(seconds))
            turn = min(decisive_turns, key=Turn.get_rank, default=None)
            turn = turn or self._select_long_search(turns, seconds)
        if turn:
            return turn, seconds if self._has_run_heuristic else 0.75 * seconds
        if not turns:
            return None
        heuristics = [turn for turn in turns if turn.is_heuristic]
        choices = [turn for turn in heuristics if turn.is_first_choice]
        leader = min(choices or heuristics, key=lambda t: (-t.weight, t.get_rank()), default=None)
        self._has_pending_choice = bool(choices)
        if seconds < math.inf:
            return self._fit_deadline(turns, leader, seconds)
        turns = [turn for turn in turns if self._is_worthwhile(turn)]
        if leader and not self._has_run_heuristic and self.relative_gap > c.NEGLIGIBLE_GAP:
            turns.append(leader)
        if turn := min(turns, key=Turn.get_rank, default=None):
            self._has_run_heuristic |= turn is leader
        return turn and (turn, seconds)

    def _select_long_search(self, turns: list[Turn], seconds: float) -> Turn | None:
        """Once the gap is small, one long turn of a new search is likelier to close it than many.

        It also spares the other members their set-up and their compilation.
        """
        is_timely = c.TIMEOUT_RATIO * c.BASE_WORK < seconds * c.WORK_PER_SECOND
        if not (is_timely and SAFETY_MARGIN < self.relative_gap < c.SMALL_GAP):
            return None
        long_turns = [
            Turn(turn.account, estimate)
            for turn in turns
            if turn.is_search and turn.is_first_choice and turn.estimate.work < c.BASE_WORK
            if (estimate := self._request_estimate(turn.account.member, c.BASE_WORK))
            and estimate.priority
        ]
        return min(long_turns, key=Turn.get_rank, default=None)

    def _select_names(self, seconds: float) -> tuple[Sequence[str], Sequence[str] | None]:
        """Return the members to ask first, and those to ask next; None stands for all."""
        if self.structure.variable_count <= c.MAX_TINY_VARIABLES:
            return c.QUICK_SOLVERS[::-1], None
        analysis_work = min(c.ANALYSIS_WORK_PER_LINK * self.structure.link_count, c.ANALYSIS_WORK)
        if self._has_run_heuristic or seconds * c.WORK_PER_SECOND > analysis_work:
            return c.QUICK_SOLVERS, None
        # The analysis of the others would take much of the heuristic's time.
        heuristics = (a.member for a in self._accounts if not a.is_exact)
        return c.QUICK_SOLVERS[:-1], sorted({m.name for m in heuristics if m.kind == "solver"})

    def _is_worthwhile(self, turn: Turn) -> bool:
        """Return whether `turn` is worth its work, if there is no time limit."""
        account, estimate, gap = turn.account, turn.estimate, self.relative_gap
        if turn.is_search:
            if account.turn_count and gap <= SAFETY_MARGIN:  # only its rounding error is left
                return False
            is_due = turn.is_first_choice or account.work + estimate.work <= self._limit_search(
                turn
            )
        elif turn.is_first_choice:
            is_due = gap > c.NEGLIGIBLE_GAP or not turn.is_heuristic
        elif self._has_pending_choice and turn.is_heuristic and gap > c.NEAR_GAP:
            return False  # the method of choice may replace all its labels
        else:
            is_due = account.is_gaining and gap > c.SMALL_GAP and not self._has_pending_choice
            is_due &= self._work + estimate.work <= self._share * c.MAX_WORK
        return is_due or self._fits_allowance(turn)

    def _limit_search(self, turn: Turn) -> float:
        """Return the total work that a search gets regardless of the common allowance."""
        if turn.account.is_gaining:
            return self._limit_proof_work(turn.account)
        return self._share * c.SEARCH_WORK * self._can_prune(turn)

    def _limit_proof_work(self, account: Account) -> float:
        """Return the most work that `account` gets for closing the gap."""
        return self._share * c.PROOF_WORK + 8 * account.setup_work

    def _fits_allowance(self, turn: Turn) -> bool:
        """Return whether `turn` adds little to the work so far, or to the work that was useful."""
        account, estimate, gap = turn.account, turn.estimate, self.relative_gap
        weighted_work = estimate.work / min(estimate.priority, 1)
        if estimate.is_conclusive:
            return weighted_work <= self._share * c.PROOF_WORK
        # A wide gap justifies a turn for a heuristic that is nearly a method of choice.
        is_favoured = turn.is_heuristic and gap > c.WIDE_GAP and estimate.priority > 0.5
        trial_work = self._work * (1 if is_favoured else c.TRIAL_FRACTION)
        if not account.turn_count and weighted_work <= min(trial_work, c.MAX_WORK):
            return True
        allowance = self._share * c.BASE_WORK
        if gap > c.SMALL_GAP:
            allowance += min(c.WORK_RATIO * self._useful_work, self._share * c.MAX_WORK)
        if self.energy == math.inf:
            allowance += self._share * self.structure.analyse(_limit_feasibility_work)
        work = estimate.work / min(turn.gap_factor, 1)  # a wide gap makes a search overrun
        return max(self._work + work, account.work + weighted_work) <= allowance

    def _fit_deadline(
        self, turns: list[Turn], leader: Turn | None, seconds: float
    ) -> tuple[Turn, float]:
        """Reserve time for `leader`, the best heuristic, and let its last turn fill the time."""
        turn, available_work = min(turns, key=Turn.get_rank), seconds * c.WORK_PER_SECOND
        leader = leader or turn
        is_urgent = c.TIMEOUT_RATIO * max(turn.estimate.work, leader.estimate.work) > available_work
        if is_urgent and (self._has_pending_choice or not self._has_run_heuristic):
            turn = leader
        if turn is not leader or not turn.is_heuristic:
            work = max(turn.estimate.work, turn.account.budget)
            timeout = c.MIN_TIMEOUT + c.TIMEOUT_RATIO * work / c.WORK_PER_SECOND
            timeout = seconds if turn.estimate.is_conclusive else timeout
            return turn, min(timeout, seconds if self._has_run_heuristic else seconds / 2)
        self._has_run_heuristic = True
        is_last = not any(
            other.is_first_choice and other.is_heuristic for other in turns if other is not turn
        )
        if is_last and 3 * turn.estimate.work > available_work:
            budget = max(2 * available_work, turn.account.budget)
            estimate = self._request_estimate(turn.account.member, budget)
            turn = Turn(turn.account, estimate or turn.estimate)
        # The labels of a relaxation gain more from the next heuristic than from further iterations.
        is_shared = not is_last and getattr(turn.account.member, "gives_bound", False)
        is_shared &= c.TIMEOUT_RATIO * available_work > turn.estimate.work
        return turn, seconds / 2 if is_shared else seconds

    def charge_turn(self, turn: Turn, work: float, solution: of.Solution | None) -> None:
        """Account for a turn that took `work`, and left `solution` as the best; None if refused."""
        account, estimate = turn.account, turn.estimate
        account.setup_work = account.setup_work or estimate.work
        if solution is None:
            work = min(work, account.setup_work)
        self._work += work
        account.work += work
        account.virtual_time += work / turn.weight
        account.turn_count += 1
        account.budget = 2 * max(estimate.work, account.budget, 1)
        account.is_gaining = False
        if solution is not None:
            self._measure_progress(turn, solution)
        account.last_call = estimate.component, self.energy
        self._estimates.pop(account, None)

    def _measure_progress(self, turn: Turn, solution: of.Solution) -> None:
        account, old_energy, old_bound = turn.account, self.energy, self.lower_bound
        self.energy, self.lower_bound = solution.energy, max(solution.lower_bound, old_bound)
        gain = (
            _divide(old_energy - self.energy, abs(self.energy)) if old_energy > self.energy else 0
        )
        closure = 0.0
        if self.lower_bound > old_bound and self.energy < math.inf:
            closure = _divide(self.lower_bound - old_bound, self.energy - old_bound)
        closes_gap = closure >= c.MIN_GAP_CLOSURE
        is_affordable = account.work < self._limit_proof_work(account)
        # A search that has halved the gap may do so again.
        max_gap = c.NEAR_GAP * (2 if account.is_exact and 0.5 <= closure <= 1 else 1)
        nears_proof = closes_gap and self.relative_gap < max_gap and is_affordable
        # Until the methods of choice have run, the labels are too easy to improve.
        is_earned = not self._has_pending_choice and (account.turn_count > 1 or gain < math.inf)
        # A further turn that adds little to the total work needs a smaller gain to justify it.
        min_gain = 2 * c.MIN_GAIN * min(4 * account.budget / max(self._work, 1), 1)
        min_gain = min_gain if account.work < turn.estimate.max_work else c.LARGE_GAIN
        account.is_gaining = nears_proof or (is_earned and gain > min_gain)
        if gain > c.MIN_GAIN:
            earlier_work = self._useful_work if gain < c.SUPERSEDING_GAIN else 0
            self._useful_work = max(earlier_work, min(account.work, turn.estimate.max_work))
        boost = account.boost * (2 if gain or closes_gap else 0.5)
        account.boost = min(max(boost, c.MIN_BOOST), c.MAX_BOOST)


def _limit_feasibility_work(structure: of.Structure) -> float:
    """Return `PROOF_WORK`, or less if that would visit each labelling many times."""
    counts = structure.model.allowed_counts
    bits = np.log2(counts[counts > 1][:64], dtype=np.float64).sum()
    return float(min(c.PROOF_WORK, c.WORK_PER_LABELLING * 2 ** min(bits, 64)))


def _divide(numerator: float, denominator: float) -> float:
    """Return the ratio of two differences of energies; `inf` where it is undefined."""
    return numerator / denominator if 0 < denominator < math.inf else math.inf
