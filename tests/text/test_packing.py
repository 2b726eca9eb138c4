from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tiny import WORDS

from minbert.text.packing import make_batches
from minbert.text.tokenizer import Tokenizer

TEXT = st.lists(st.sampled_from(WORDS[:3]), max_size=20).map(" ".join)
PAIRS = st.lists(st.tuples(TEXT, TEXT), max_size=8)
INPUTS = st.fixed_dictionaries(
    {"single": st.lists(st.tuples(TEXT), max_size=8), "joint": PAIRS, "apart": PAIRS}
)


@pytest.fixture(scope="module")
def tokenizer(tiny_encoder):
    return Tokenizer.from_folder(tiny_encoder, 16)


def batches(tokenizer, inputs, max_tokens=10_000, **options):
    return list(make_batches(tokenizer, inputs, apart={"apart"}, max_tokens=max_tokens, **options))


def unpack(packed):
    bounds = np.cumsum(packed.lengths)[:-1]
    pairs = zip(np.split(packed.ids, bounds), np.split(packed.types, bounds), strict=True)
    return [(ids.tolist(), types.tolist()) for ids, types in pairs]


def graded(count):
    """Distinct texts of 1 to 12 words."""
    return [(" ".join([WORDS[i // 12]] * (1 + i % 12)),) for i in range(count)]


@settings(max_examples=60, deadline=None, derandomize=True)
@given(inputs=INPUTS, max_tokens=st.integers(1, 200), processes=st.integers(1, 4))
def test_each_row_is_covered_once_by_its_own_tokens(tokenizer, inputs, max_tokens, processes):
    covered = Counter()
    for process in range(processes):
        for batch in batches(tokenizer, inputs, max_tokens, share=(process, processes)):
            sequences = unpack(batch.tokens)
            used = {int(index) for indices in batch.sequences.values() for index in indices.flat}
            assert used == set(range(len(sequences)))
            for task, rows in batch.rows.items():
                for row, indices in zip(rows, batch.sequences[task], strict=True):
                    texts = inputs[task][row]
                    expected = tokenizer.encode([(t,) for t in texts] if task == "apart" else [texts])
                    assert [sequences[i] for i in indices] == [(e.ids, e.types) for e in expected]
                    covered[task, row] += 1
    assert covered == {(task, row): 1 for task, rows in inputs.items() for row in range(len(rows))}


def test_a_repeated_text_is_encoded_once(tokenizer):
    inputs = {
        "one": [("good",), ("bad",), ("good",)],
        "two": [("good",)],
        "apart": [("bad", "good"), ("good", "good")],
        "joint": [("bad", "good"), ("bad", "good")],
    }
    (batch,) = batches(tokenizer, inputs)
    assert batch.tokens.lengths.tolist() == [3, 3, 5]
    shapes = {task: indices.shape for task, indices in batch.sequences.items()}
    assert shapes == {"one": (3, 1), "two": (1, 1), "apart": (2, 2), "joint": (2, 1)}


@pytest.mark.parametrize("max_tokens", [40, 100, 500])
def test_batches_are_few_even_and_sorted(tokenizer, max_tokens):
    found = batches(tokenizer, {"task": graded(120)}, max_tokens)
    sizes = [len(batch.tokens.ids) for batch in found]
    lengths = [length for batch in found for length in batch.tokens.lengths]
    assert len(found) == -(-sum(sizes) // max_tokens)
    assert max(sizes) < max_tokens + max(lengths)
    assert max(sizes) - min(sizes) < 2 * max(lengths)
    assert lengths == sorted(lengths)


def test_a_row_over_the_limit_gets_a_batch_of_its_own(tokenizer):
    found = batches(tokenizer, {"apart": [("good", "bad"), ("dog", "cat")]}, max_tokens=1)
    assert [batch.tokens.lengths.tolist() for batch in found] == [[3, 3], [3, 3]]


def test_processes_get_about_as_many_tokens(tokenizer):
    shares = [batches(tokenizer, {"task": graded(100)}, share=(i, 3)) for i in range(3)]
    sizes = [len(batch.tokens.ids) for (batch,) in shares]
    assert max(sizes) - min(sizes) <= tokenizer.max_length


def test_nothing_to_cover_gives_no_batch(tokenizer):
    assert batches(tokenizer, {}) == []
    assert batches(tokenizer, {"task": []}) == []
    assert batches(tokenizer, {"task": [("good",)]}, share=(1, 2)) == []


def test_cut_sequences_are_counted(tokenizer):
    (batch,) = batches(tokenizer, {"task": [("good " * 14,), ("good " * 15,), ("bad " * 99, "dog")]})
    assert batch.cut == 2
    assert batch.tokens.lengths.tolist() == [16, 16, 16]
