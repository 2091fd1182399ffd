import gc
import weakref
from dataclasses import replace

import pytest

from errdash import InputError
from errdash.evaluation.evaluation import Evaluation
from errdash.options import Options
from errdash.report.data import as_dict
from errdash.study.study import Study
from errdash.ui.store import MB, Gone, Store
from tests.support.data import binary, study_of


class Clock:
    now = 0.0

    def __call__(self):
        return self.now


def study(seed=0):
    return study_of(binary(200_000, seed))  # about 5 MB of data, and a budget of 33 MB for results


@pytest.fixture
def store():
    return Store(45 * MB, idle_seconds=600, clock=Clock())


def test_a_full_store_refuses_and_loses_nothing(store):
    handles = [store.put(study(seed), f"visitor {seed}") for seed in range(2)]
    with pytest.raises(InputError, match="no room"):
        store.put(study(2), "third")
    assert all(store.get(handle).models for handle in handles) and store.used <= store.capacity
    store.forget(handles[0])
    assert store.get(store.put(study(2), "third")).models


def test_handles_are_long_and_an_unknown_one_says_so(store):
    assert len(store.put(study())) >= 22
    with pytest.raises(Gone, match="not on this server"):
        store.get("guess")


def test_idle_data_expire_and_use_keeps_them(store):
    used, idle, pinned = store.put(study()), store.put(study(1)), store.put(study(2), pinned=True)
    for _ in range(2):
        store._clock.now += 400
        store.get(used)
    with pytest.raises(Gone, match="expired after 10 minutes"):
        store.get(idle)
    assert store.get(pinned).models


def test_results_give_way_to_the_study_in_use(store):
    handles = [store.put(study(seed), f"visitor {seed}") for seed in range(2)]
    for handle in handles * 2:
        evaluation = Evaluation.of(store.get(handle), Options())
        assert as_dict(evaluation)["models"][0]["rows"] == 200_000
        assert evaluation.focus.decisions.decided_rows.cache.used > 10 * MB and store.used <= store.capacity
    assert store._entries[handles[0]].study.sources[0].models[0].cache.used == 0


def test_an_edit_leaves_the_old_link_as_it_was(store):
    store.capacity *= 2
    first = study()
    shared = store.put(first, "owner")
    store.get(shared, "colleague")
    edited = store.put(Study((*first.sources, *study(1).sources)), "colleague", replaces=shared)
    assert (len(store.get(shared, "owner").models), len(store.get(edited, "colleague").models)) == (1, 2)


def test_room_is_made_only_from_versions_that_nobody_has_open(store):
    old = store.put(study(), "owner")
    newer = store.put(study(1), "owner", replaces=old)
    other = store.put(study(2), "someone else")
    with pytest.raises(Gone, match="replaced by an edited version"):
        store.get(old)
    assert store.get(newer).models and store.get(other).models


def small(seed):
    return study_of(binary(50, seed)).sources[0]


def put(store, browser, *sources, replaces=None):
    return store.put(Study(sources), f"tab of {browser}", replaces, browser=browser)


def test_forgetting_frees_the_files_but_not_a_colleagues_own(store):
    first, added = small(0), small(1)
    watched, mine = weakref.ref(first.upload), put(store, "owner", first)
    theirs = put(store, "colleague", first, added, replaces=mine)
    del first
    store.forget(mine, "owner")
    gc.collect()
    assert watched() is None and store.get(theirs).sources == (added,)
    with pytest.raises(Gone, match="Forget this data"):
        store.get(mine)
    store.forget(theirs, "colleague")
    assert store.used == 0


def test_a_colleague_deletes_only_what_they_uploaded(store):
    first, added = small(0), small(1)
    mine = put(store, "owner", first)
    store.forget(mine, "colleague")
    both = put(store, "colleague", first, added, replaces=mine)
    only_theirs = put(store, "colleague", added, replaces=both)
    assert store.owned_uploads(only_theirs, "colleague") == {added.upload}
    store.forget(only_theirs, "colleague")
    assert store.get(mine).sources == store.get(both).sources == (first,)
    assert store.files_lost(mine) == 0


def test_a_file_that_a_colleague_reads_again_stays_the_owners(store):
    first = small(0)
    mine = put(store, "owner", first)
    theirs = put(store, "colleague", replace(first, upload=replace(first.upload)), replaces=mine)
    assert not store.owned_uploads(theirs, "colleague")
    store.forget(mine, "owner")
    assert store.used == 0


def test_deleting_a_truth_file_keeps_the_predictions_that_it_was_joined_to(store):
    first = small(0)
    mine = put(store, "owner", first)
    joined = put(store, "colleague", replace(first, truth_file=small(1).upload), replaces=mine)
    store.forget(joined, "colleague")
    (left,) = store.get(joined).sources
    assert left.uploads == (first.upload,) and not left.models and "was deleted" in left.question


def test_only_the_browser_that_removed_a_file_can_step_back(store):
    removed, kept = small(0), small(1)
    both = put(store, "owner", removed, kept)
    shared = put(store, "owner", kept, replaces=both)
    assert store.before_removal(shared, "owner") == both
    assert store.before_removal(shared, "colleague") is None
    emptied = put(store, "colleague", replaces=shared)
    assert store.before_removal(emptied, "colleague") == shared


def test_forgetting_frees_a_file_that_was_removed_earlier(store):
    removed, kept, own = small(0), small(1), small(2)
    watched, both = weakref.ref(removed.upload), put(store, "owner", removed, kept)
    theirs = put(store, "colleague", removed, own, replaces=both)
    latest = put(store, "owner", kept, replaces=both)
    for _ in range(2):  # the version that links the two expires
        store._clock.now += 400
        store.get(latest), store.get(theirs)
    del removed
    store.forget(latest, "owner")
    gc.collect()
    assert watched() is None and store.get(theirs).sources == (own,) and store.files_lost(theirs) == 1


def test_forgetting_reaches_the_later_versions_of_the_same_browser(store):
    first = small(0)
    early = put(store, "owner", first)
    later = put(store, "owner", first, small(1), replaces=early)
    unrelated = put(store, "owner", small(2))
    store.forget(early, "owner")
    with pytest.raises(Gone, match="Forget this data"):
        store.get(later)
    assert store.get(unrelated).models
