"""XML elements with line numbers, from the standard library's Expat parser."""

from typing import NamedTuple, NoReturn
from xml.parsers import expat

import oriframe as of

from .text import make_error


class Element(NamedTuple):
    """An element, with its tag and attribute names in lower case."""

    line: int
    tag: str
    attributes: dict[str, str]
    children: list[Element]
    text_chunks: list[str]

    @property
    def text(self) -> str:
        """The character data. An element that is read as text must have no children."""
        if self.children:
            line, tag, *_ = self.children[0]
            raise make_error(line, f"<{tag}> is not supported in <{self.tag}>")
        return "".join(self.text_chunks)

    def find_children(self, *tags: str) -> list[Element]:
        """Return the children that have one of `tags`."""
        return [child for child in self.children if child.tag in tags]

    def get_child(self, tag: str) -> Element:
        """Return the child that has `tag`; there must be exactly one."""
        if len(children := self.find_children(tag)) != 1:
            raise make_error(self.line, f"<{self.tag}> must have one <{tag}>, not {len(children)}")
        return children[0]


def parse_xml(data: bytes, root_tag: str) -> Element:
    """Return the root element, which must have `root_tag`.

    Expat takes the encoding from the document. Entity declarations are rejected, so nothing is
    expanded, and an external DTD is never opened.
    """
    parser = expat.ParserCreate()
    document = Element(1, "", {}, [], [])
    stack = [document]

    def start_element(tag: str, attributes: dict[str, str]) -> None:
        attributes = {name.lower(): value for name, value in attributes.items()}
        element = Element(parser.CurrentLineNumber, tag.lower(), attributes, [], [])
        stack[-1].children.append(element)
        stack.append(element)

    def append_text(text: str) -> None:
        stack[-1].text_chunks.append(text)

    def reject_entity(name: str, *_: object) -> NoReturn:
        raise make_error(parser.CurrentLineNumber, f"the XML entity {name[:40]!r} is not supported")

    parser.buffer_text = True
    parser.specified_attributes = True  # a DTD's defaults would be copied into every element
    parser.StartElementHandler = start_element
    parser.EndElementHandler = lambda _: stack.pop()
    parser.CharacterDataHandler = append_text
    # Keeping a comment's line breaks keeps the line numbers of the text after it.
    parser.CommentHandler = lambda comment: append_text("\n" * comment.count("\n"))
    parser.EntityDeclHandler = parser.SkippedEntityHandler = reject_entity
    try:
        parser.Parse(data, True)
    except of.OriframeError:
        raise
    except expat.ExpatError as error:
        cause = f"invalid XML at column {error.offset + 1}: {expat.ErrorString(error.code)}"
        raise make_error(error.lineno, cause) from None
    except (LookupError, ValueError) as error:
        cause = f"the declared encoding is not supported ({error}). Save the file as UTF-8."
        raise make_error(1, cause) from None
    (root,) = document.children
    if root.tag != root_tag:
        raise make_error(root.line, f"expected the root <{root_tag}>, not <{root.tag[:40]}>")
    return root
