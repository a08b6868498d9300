"""Executed tests of the operators, against oracles that share no code with the compiler."""
