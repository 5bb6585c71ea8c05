"""The symmetric reductions (Ishikawa 2009; Kolmogorov and Zabih 2004)."""

import attrs

import oriframe as of

from .standard_gadget import AuxiliaryFactory, Variables, build_standard_gadget


@attrs.frozen
class Ish(of.TermwiseReduction):
    """Ishikawa's symmetric reduction (HOCR), the fastest to build."""

    paper = "Ishikawa, Higher-order clique reduction in binary graph cut, CVPR 2009"

    def gadget(self, x: Variables, new: AuxiliaryFactory, sign: int) -> of.Expression:
        return build_standard_gadget(x, new, sign)


@attrs.frozen
class Kz(of.TermwiseReduction):
    """Minimum selection: `ish` with the auxiliaries of a positive term complemented."""

    paper = "Kolmogorov and Zabih, What energy functions can be minimized via graph cuts?, 2004"

    def gadget(self, x: Variables, new: AuxiliaryFactory, sign: int) -> of.Expression:
        return build_standard_gadget(x, new if sign < 0 else lambda: 1 - new(), sign)
