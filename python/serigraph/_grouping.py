"""Merges the copies in a training set, and decides which cases are held out together."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import connected_components, reverse_cuthill_mckee

from serigraph._fingerprints import Fingerprints, Links, sharing_a_key
from serigraph._labels import Labels, as_column
from serigraph._linear.holdout import Holdout
from serigraph._state import Array

_MOST_OF_A_STRATUM = 0.75  # that one family of related cases may hold before it is cut
_N_PARTS = 3  # into which it is then cut
_MOST_BY_PLAIN_RUNS = 0.25  # the share of all cases in one family


def group_numbers(groups: Any, n_cases: int) -> Array | None:
    """Check the user's groups, which may be any labels, and number them."""
    if groups is None:
        return None
    groups = as_column(groups, "groups", n_cases)
    try:
        names, numbers = np.unique(groups, return_inverse=True)
        is_complete = not any(name is None or name != name for name in names.tolist())
    except TypeError:
        is_complete = False
    if not is_complete:
        raise ValueError(
            "groups has missing values, such as NaN, or mixes strings and numbers; "
            "give every case a group, all of one kind"
        )
    return numbers


def consolidate(
    labels: Labels, groups: Array | None, fingerprints: Fingerprints, merges_copies: bool = True
) -> tuple[Array, Labels]:
    """Return the cases to train on, and their labels with final weights and groups.

    A case of no weight is dropped, and exact copies become one case with their total weight.
    """
    kept = np.flatnonzero(labels.weights)
    # Every class keeps a case, and so its column of scores.
    firsts = np.unique(labels.codes, return_index=True)[1]
    weightless = firsts[np.bincount(labels.codes, labels.weights) == 0]
    kept = np.sort(np.r_[kept, weightless])
    weights = labels.weights[kept]
    if merges_copies:
        keys = [fingerprints.hashes, labels.codes, *([] if groups is None else [groups])]
        distinct, weights = _merge([key[kept] for key in keys], weights)
        kept = kept[distinct]

    strata = labels.codes[kept]
    holdout = None if groups is None else replace(Holdout.by_case(strata), groups=groups[kept])
    # Groups that are too few, or that are the classes themselves, leave nothing to compare.
    if holdout is None or len(np.unique(strata[holdout.is_testable])) < 2:
        holdout = find_groups(
            fingerprints[kept] if len(kept) < len(labels) else fingerprints, strata
        )
    return kept, Labels(labels.classes, strata, weights / _usual_weight(weights), holdout)


def find_groups(fingerprints: Fingerprints, strata: Array) -> Holdout:
    """Make a group of each family of copies, near copies and windows that overlap."""
    n_cases, copies = len(strata), fingerprints.copy_links()
    # Plain runs are all that ties together the windows of a signal that seldom changes. Where they
    # tie many cases together, they are common to the kind of signal, and say nothing.
    for trusts_plain_runs in (True, False):
        keys = fingerprints.run_keys if trusts_plain_runs else fingerprints.sure_keys()
        links = np.hstack([copies, *map(sharing_a_key, np.hsplit(keys, 2))])
        if not links.size:
            return Holdout.by_case(strata)
        graph = csr_matrix((np.ones(links.shape[1], bool), tuple(links)), (n_cases, n_cases))
        families = connected_components(graph, directed=False)[1].astype(int)
        is_cut = _dominates_a_stratum(families, strata)
        is_sprawling = (
            trusts_plain_runs and np.bincount(families).max() > _MOST_BY_PLAIN_RUNS * n_cases
        )
        if not (is_cut.any() or is_sprawling):
            return replace(Holdout.by_case(strata), groups=families)

    # This order walks along a chain of windows, so its parts are stretches of time.
    order = reverse_cuthill_mckee(graph)
    order = order[np.argsort(families[order], kind="stable")]
    sizes = np.bincount(families)
    places = np.empty(n_cases, int)
    places[order] = np.arange(n_cases) - (sizes.cumsum() - sizes).repeat(sizes)
    groups = families * _N_PARTS + is_cut * (places * _N_PARTS // sizes[families])
    holdout = Holdout(groups, strata, ~_overlap_across(groups, copies, keys))

    # A class of cases that are all alike cannot be told from copies of one, and is tested by case.
    is_untested = is_cut & (np.bincount(strata, holdout.is_testable)[strata] == 0)
    groups = np.where(is_untested, groups.max() + 1 + np.arange(n_cases), groups)
    return Holdout(groups, strata, holdout.is_separate | is_untested)


def _overlap_across(groups: Array, copies: Links, keys: Array) -> Array:
    """Say which cases have a copy in another group, or share a key with a case of one."""
    order = np.argsort(keys, axis=None)
    ordered, cases = keys.ravel()[order], order // keys.shape[1]
    is_crossing = (ordered[1:] == ordered[:-1]) & (groups[cases[1:]] != groups[cases[:-1]])
    overlaps = np.zeros(len(groups), bool)
    overlaps[cases[np.isin(ordered, ordered[1:][is_crossing]) & (ordered != 0)]] = True
    overlaps[copies[:, groups[copies[0]] != groups[copies[1]]]] = True
    return overlaps


def _dominates_a_stratum(families: Array, strata: Array) -> Array:
    """Say, for each case, whether holding out its family would leave too little of a stratum."""
    pairs = families * (strata.max() + 1) + strata
    _, pair_numbers, counts = np.unique(pairs, return_inverse=True, return_counts=True)
    limits = np.maximum(_MOST_OF_A_STRATUM * np.bincount(strata), 1)
    return np.isin(families, families[counts[pair_numbers] > limits[strata]])


def _merge(keys: list[Array], weights: Array) -> tuple[Array, Array]:
    """Return the first of each set of cases whose keys are all equal, and its total weight."""
    order = np.lexsort(keys)
    is_first = np.r_[True, np.any([key[order[1:]] != key[order[:-1]] for key in keys], axis=0)]
    starts = np.flatnonzero(is_first)
    firsts, totals = order[starts], np.add.reduceat(weights[order], starts)
    return np.sort(firsts), totals[np.argsort(firsts)]


def _usual_weight(weights: Array) -> float:
    """Return the mean, which a few very heavy cases may not raise far."""
    usual = np.minimum(weights, np.quantile(weights, 0.9, method="higher")).mean()
    return float(max(usual, weights.max() / 1e4))
