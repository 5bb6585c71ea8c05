"""Parsing and serialization code that several formats share. It defines no component."""
