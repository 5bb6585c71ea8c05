"""The constants of the schedule. The benchmark suite `regret` measures their effect."""

#: The definition of the work unit, by which a time limit is converted to work.
WORK_PER_SECOND = 1e9
#: A smaller relative change of the energy is no gain.
MIN_GAIN = 1e-3
#: A member that has had its `Estimate.max_work` continues only after a relative gain of this size.
LARGE_GAIN = 0.03
#: After a relative gain of this size, the work of the earlier turns no longer counts as useful.
SUPERSEDING_GAIN = 0.5
#: A first turn is ranked as if it took this much more, since its kernels must be loaded.
LOADING_WORK = 2e6
#: Below the first relative gap no heuristic is due, and below the second none is due twice.
NEGLIGIBLE_GAP, SMALL_GAP = 1e-3, 5e-3
#: Above this relative gap, a heuristic that is nearly a method of choice gets a turn.
WIDE_GAP = 0.08
#: An exact method's weight is multiplied by (NEUTRAL_GAP / relative gap)^2, or at least the factor.
NEUTRAL_GAP, MIN_GAP_FACTOR = 0.04, 1 / 4
#: That lifts the priority of no search above this multiple of the highest priority of any member.
MAX_SEARCH_RATIO = 10
#: Without a time limit, the total work may always reach this.
BASE_WORK = 1.5e8
#: While a gain is possible, it may also reach this multiple of the most work that one has needed.
WORK_RATIO = 2.5
#: Neither that multiple nor the gains of a heuristic take the total work beyond this.
MAX_WORK = 2e10
#: Beyond the allowance, a member gets a first turn that adds at most this fraction to the work.
TRIAL_FRACTION = 1 / 8
#: The further work that is allowed while a proof is near, or no labelling is feasible.
PROOF_WORK = 4e9
#: The search for a feasible labelling gets at most this much of it for each possible labelling.
WORK_PER_LABELLING = 1e4
#: A proof is near if the relative gap is below this, and the last turn closed a part of it.
NEAR_GAP, MIN_GAP_CLOSURE = 0.02, 0.2
#: Under hard constraints, a search can prune if the gap is at most so many typical cost steps.
NARROW_GAP_STEPS = 48
#: It then has this much work of its own, and its weight is multiplied by at least the factor.
SEARCH_WORK, PRUNING_FACTOR = 1.2e9, 4
#: Under a time limit, a turn is cut off at this multiple of its estimate, plus so many seconds.
TIMEOUT_RATIO, MIN_TIMEOUT = 4, 0.02
#: A solver's share doubles after a gain and halves otherwise, between these factors.
MIN_BOOST, MAX_BOOST = 1 / 8, 2
#: Persistent variables are removed from the model if they are at least this fraction.
MIN_FIXED_FRACTION = 0.01
#: These are asked first, since their estimates are quick and often make the others unnecessary.
QUICK_SOLVERS = "tree", "graphcut", "elimination"
#: Up to this many variables the last is asked first, so that only its kernels are compiled.
MAX_TINY_VARIABLES = 16
#: If a time limit allows less work than both of these, a heuristic precedes the full analysis.
ANALYSIS_WORK_PER_LINK, ANALYSIS_WORK = 4000, 1e8
#: If it allows less than this, `icm` precedes even the estimates on a frustrated model.
GREEDY_WORK_PER_LINK = 300
#: The memory limit of the flows that `expansion` recycles.
MAX_FLOW_BYTES = 2**31
#: From this size, expansion moves alone follow the updates of a model that was not proved.
MIN_MOVE_UPDATE_VARIABLES = 2**12
