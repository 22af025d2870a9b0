"""Samplers. Each is called as ``sampler(space, count, rng)``, and returns points and their weights.

Σ w f(x) estimates the mean of f under D. A third value, if any, is the sampler's state: a sampler that
carries on from this batch. `halving`, `principal` and `spanning` are parts of `balanced`, and `potential`
and `trace` are parts of `barrier`.
"""
