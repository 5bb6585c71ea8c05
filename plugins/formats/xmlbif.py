"""XMLBIF 0.3 (Cozman 1998). In a TABLE the child changes fastest, then the last GIVEN."""

import functools

import attrs

import oriframe as of

from ..algorithms.conversion import extract_conditional_tables
from .support import networks
from .support.networks import Definition, Variable
from .support.text import make_error
from .support.xml_tree import Element, parse_xml


@attrs.frozen
class XMLBIF(of.Format):
    """Bayesian networks in XMLBIF."""

    suffixes = (".xmlbif", ".bifxml", ".xml")
    stores = frozenset({"names"})

    def read(self, data: bytes) -> of.Model:
        root = parse_xml(data, "bif")
        if (version := root.attributes.get("version", "")).startswith(("0.1", "0.2")):
            raise make_error(root.line, f"XMLBIF version {version} is not supported, only 0.3")
        variables, definitions = [], []
        for element in root.get_child("network").children:
            if element.tag == "variable":
                variables.append(_read_variable(element))
            elif element.tag in ("definition", "probability"):
                definitions.append(_read_definition(element))
            elif element.tag not in ("name", "property"):
                raise make_error(element.line, f"<{element.tag}> is not supported in <network>")
        return networks.build_model(variables, definitions)

    def write(self, model: of.Model) -> bytes:
        from xml.etree import ElementTree  # imported here to keep it out of the start-up time

        tables = extract_conditional_tables(model)
        names, states = networks.format_names(model, lambda s: s.isprintable() and s == s.strip())
        root = ElementTree.Element("BIF", VERSION="0.3")
        add_element = ElementTree.SubElement
        network = add_element(root, "NETWORK")
        add_element(network, "NAME").text = "unknown"
        for name, state_names in zip(names, states, strict=True):
            variable = add_element(network, "VARIABLE", TYPE="nature")
            add_element(variable, "NAME").text = name
            for state in state_names:
                add_element(variable, "OUTCOME").text = state
        for (*parents, child), probabilities in tables:
            definition = add_element(network, "DEFINITION")
            add_element(definition, "FOR").text = names[child]
            for parent in parents:
                add_element(definition, "GIVEN").text = names[parent]
            entries = probabilities.ravel().tolist()
            add_element(definition, "TABLE").text = " ".join(map(repr, entries))
        ElementTree.indent(root)
        return bytes(ElementTree.tostring(root, "utf-8", xml_declaration=True)) + b"\n"


def _read_variable(element: Element) -> Variable:
    name = element.get_child("name").text.strip()
    kinds = [child.text for child in element.find_children("type")]
    for kind in (element.attributes.get("type", "nature"), *kinds):
        if kind.strip().lower() not in ("nature", "chance", "discrete"):
            raise make_error(element.line, f"{kind.strip()[:40]} node {name!r} is not supported")
    states = [child.text.strip() for child in element.find_children("outcome", "value")]
    return networks.make_variable(element.line, name, states)


def _read_definition(element: Element) -> Definition:
    for line, tag, *_ in element.children:
        if tag not in ("for", "given", "table", "property"):
            raise make_error(line, f"<{tag}> is not supported in <{element.tag}>")
    parents = [child.text.strip() for child in element.find_children("given")]
    table = element.get_child("table")
    expand = functools.partial(networks.parse_table, table.line, table.text)
    return Definition(element.line, element.get_child("for").text.strip(), parents, expand)
