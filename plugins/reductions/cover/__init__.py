"""Pairwise covers: auxiliaries that replace a pair of variables in many terms at once."""
