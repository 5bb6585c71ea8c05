"""GeNIe's XDSL, for networks of table, deterministic and noisy-MAX nodes.

In a table the child changes fastest, then the last parent.
"""

import functools

import attrs
import numpy as np

import oriframe as of
from oriframe.plugin_api import Reals

from .support import networks
from .support.networks import Definition, Variable
from .support.text import make_error
from .support.xml_tree import Element, parse_xml


@attrs.frozen
class XDSL(of.Format):
    """GeNIe's Bayesian networks."""

    suffixes = (".xdsl",)

    def read(self, data: bytes) -> of.Model:
        root = parse_xml(data, "smile")
        nodes = root.get_child("nodes").children
        for element in (*root.children, *nodes):
            if element.tag == "dynamic" or "dynamic" in element.attributes:
                raise make_error(element.line, "dynamic networks are not supported")
        is_from_agrum = _get_application(root).startswith("aGrUM")
        variables, definitions = [], []
        for node in nodes:
            name = node.attributes.get("id", "")
            if node.tag not in _EXPANDERS:
                raise make_error(node.line, f"{node.tag} node {name!r} is not supported")
            states = [state.attributes.get("id", "") for state in node.find_children("state")]
            variables.append(networks.make_variable(node.line, name, states))
            parents = (
                node.get_child("parents").text.split() if node.find_children("parents") else []
            )
            # aGrUM 3.3 writes the first parent fastest. Both orders are normalized, so the table
            # does not show which one another version used.
            if is_from_agrum and len(parents) > 1:
                raise make_error(
                    node.line,
                    f"the axis order of the table of {name!r} is ambiguous: aGrUM writes XDSL "
                    "parents in the opposite order to GeNIe. Save the network as BIF or BIFXML.",
                )
            expand = functools.partial(_EXPANDERS[node.tag], node)
            definitions.append(Definition(node.line, name, parents, expand))
        return networks.build_model(variables, definitions)


def _get_application(root: Element) -> str:
    """Return the name of the program that wrote the file, or "" if it is not recorded."""
    for extensions in root.find_children("extensions"):
        for genie in extensions.find_children("genie"):
            return genie.attributes.get("app", "")
    return ""


def _expand_table(node: Element, scope: list[Variable]) -> Reals:
    table = node.get_child("probabilities")
    return networks.parse_table(table.line, table.text, scope)


def _expand_deterministic(node: Element, scope: list[Variable]) -> Reals:
    results, child = node.get_child("resultingstates"), scope[-1]
    labels = [networks.get_label(results.line, child, state) for state in results.text.split()]
    subject = f"<resultingstates> of {child.name!r}"
    networks.require_count(results.line, len(labels), networks.count_rows(scope), subject)
    table = np.zeros((len(labels), len(child.states)))
    table[np.arange(len(labels)), labels] = 1
    return table


def _expand_noisy_max(node: Element, scope: list[Variable]) -> Reals:
    """Expand a noisy-MAX node (Díez 1993).

    Each parent and the leak draw a state of the child independently, and the child takes the one
    with the lowest index. <parameters> has one distribution per parent state, in the order of
    <strengths>, and then the leak's.
    """
    *parents, child = scope
    element, state_count = node.get_child("parameters"), len(child.states)
    values = np.frombuffer(networks.parse_probabilities(element.line, element.text))
    row_count = sum(len(parent.states) for parent in parents) + 1
    subject = f"<parameters> of {child.name!r}"
    networks.require_count(element.line, len(values), row_count * state_count, subject)
    rows = values.reshape(row_count, state_count)
    table: Reals = rows[-1:]
    start = 0
    for parent, labels in zip(parents, _read_strengths(node, parents), strict=True):
        distributions = rows[start : start + len(labels)]
        start += len(labels)
        if distributions[-1, :-1].any():
            cause = f"{subject}: the distinguished state of {parent.name!r} must have no effect"
            raise make_error(element.line, cause)
        try:
            table = _combine_causes(table, distributions[np.argsort(labels)])
        except FloatingPointError:
            cause = f"the table of {child.name!r} has an entry outside the range of float64"
            raise make_error(element.line, cause) from None
    return table


def _read_strengths(node: Element, parents: list[Variable]) -> list[list[int]]:
    """Return each parent's labels, from the strongest to the distinguished one."""
    if not node.find_children("strengths"):
        return [list(parent.states.values()) for parent in parents]
    element = node.get_child("strengths")
    tokens, orders, start = element.text.split(), [], 0
    expected_count = sum(len(parent.states) for parent in parents)
    networks.require_count(element.line, len(tokens), expected_count, "<strengths>")
    for parent in parents:
        strengths = tokens[start : start + len(parent.states)]
        start += len(strengths)
        if set(strengths) != set(map(str, range(len(strengths)))):
            cause = f"the strengths of {parent.name!r} must be a permutation of its state indices"
            raise make_error(element.line, cause)
        orders.append(list(map(int, strengths)))
    return orders


def _combine_causes(first: Reals, second: Reals) -> Reals:
    """Return the distribution of min(a, b) for each row a of `first` and row b of `second`.

    P(min = k) = P(a = k) P(b >= k) + P(a > k) P(b = k). This has no subtraction, so small
    probabilities keep their relative precision.
    """
    with np.errstate(over="raise", under="raise"):
        combined = first[:, None] * _sum_tails(second)
        combined[..., :-1] += _sum_tails(first)[:, None, 1:] * second[:, :-1]
    return combined.reshape(-1, first.shape[1])


def _sum_tails(rows: Reals) -> Reals:
    return np.cumsum(rows[:, ::-1], axis=1)[:, ::-1]


_EXPANDERS = {
    "cpt": _expand_table,
    "deterministic": _expand_deterministic,
    "noisymax": _expand_noisy_max,
}
