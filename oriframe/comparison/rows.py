"""`Row`: the result of one solve in a comparison."""

import math

import attrs

#: Option values by path, as tables show them.
type Options = dict[str, bool | int | float | str]


@attrs.frozen
class Row:
    """The result of one pipeline on one model with one seed.

    Attributes
    ----------
    model, pipeline : str
        Their names.
    status : str
        The result's status, or "error" if there is no result.
    energy, lower_bound, gap, seconds : float
        The result's values; NaN after an error.
    proved : float
        The fraction of the variables that are persistent.
    error : str
        The first line of the error message, if any.
    trace : list of [float, float, float]
        Seconds, energy and lower bound at each improvement and at the end.
    seed : int
        The seed of the solve.
    reused : bool
        Whether the row was loaded from a journal. Equality ignores it.
    options : dict
        The value of each overridden or swept option that the pipeline has, by path. A value that is
        no number or boolean is given as text.
    tolerance : float
        The result's tolerance. Energies that differ by no more than this are tied.
    """

    model: str
    pipeline: str
    status: str = "error"
    energy: float = math.nan
    lower_bound: float = math.nan
    gap: float = math.nan
    seconds: float = math.nan
    proved: float = math.nan
    error: str = ""
    trace: list[list[float]] = attrs.field(factory=list, repr=False)
    seed: int = 0
    reused: bool = attrs.field(default=False, eq=False)
    options: Options = attrs.field(factory=dict)
    tolerance: float = attrs.field(default=0.0, repr=False)

    @property
    def variant(self) -> str:
        """The pipeline's name with its `options`, as in ``"trws (iterations=10)"``."""
        return format_variant(self.pipeline, self.options)


def format_variant(pipeline_name: str, options: Options) -> str:
    """Return the name of a pipeline with overridden `options`."""
    assignments = ", ".join(f"{path}={value}" for path, value in options.items())
    return f"{pipeline_name} ({assignments})" if options else pipeline_name
