"""The only component names that the core knows. Each is looked up in the registry."""

#: The solver of a pipeline that names none.
DEFAULT_SOLVER = "auto"
#: The reduction for terms that another reduction leaves: it has a gadget for every term.
DEFAULT_REDUCTION = "ish"
#: The reduction that `quadratize` applies unless it is given another.
DEFAULT_QUADRATIZATION = "balanced"
#: The reduction that takes an objective, and that precedes a solver which needs one.
DEFAULT_ORI_REDUCTION = "ori"
#: The format of an evidence file whose suffix names none.
DEFAULT_FORMAT = "uai"
