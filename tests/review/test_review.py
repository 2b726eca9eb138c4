import json
import shutil
import subprocess
import sys

import numpy as np
import pandas
import pytest
from safetensors.numpy import load_file
from toy import STRAYS, TASKS, summary, toy_rows, write_csv

import minbert
from minbert.fit.reviews import TrialDistances
from minbert.predict.torch_backend import TorchBackend
from minbert.review import centres
from minbert.review.drift import Drift
from minbert.review.threshold import DOUBTFUL, UNLIKE, UNSUPPORTED, reason
from minbert.store.review import Review, Threshold
from minbert.store.stored import CENTRES_FILE, read_spec

ROWS = toy_rows(200, seed=77)
TEXTS = [row["text"] for row in ROWS]


def column(answers, key):
    return np.array([answer[key] for answer in answers])


def test_each_reason_in_its_turn():
    threshold = Threshold(confidence=0.8, answered=0.5, precision=0.97)
    review = Review(target_precision=0.95, threshold=threshold, centres=b"..")
    cases = {(0.8, 0.95): "", (0.79, 0.5): DOUBTFUL, (0.99, 0.96): UNLIKE, (0.1, 0.96): UNLIKE}
    for (confidence, novelty), expected in cases.items():
        assert reason(review, confidence, novelty) == expected
    assert reason(review.model_copy(update={"most_novelty": 0.6}), 0.99, 0.7) == UNLIKE


def test_ordinary_rows_pass_and_keep_the_target_and_strays_do_not(reviewed):
    model = minbert.load(reviewed)
    answers = model.predict(TEXTS, "mood")
    passes = ~column(answers, "review")
    assert (
        passes.mean() > 0.7 and (column(answers, "prediction") == column(ROWS, "mood"))[passes].mean() >= 0.9
    )
    assert column(answers, "novelty").mean() == pytest.approx(0.5, abs=0.15)
    strays = model.predict(STRAYS, "mood")
    assert set(column(strays, "review_reason")) == {UNLIKE} and column(strays, "novelty").max() <= 1


def test_a_target_that_the_rows_cannot_support_sends_all_to_review(reviewed):
    model = minbert.load(reviewed)
    answers = model.predict(TEXTS[:20], "pets")
    assert column(answers, "review").all() and UNSUPPORTED in column(answers, "review_reason")
    assert (
        "cannot support a precision of 99%" in model._repr_html_()
        and "at least 230 held-out rows" in model._repr_html_()
    )


def test_a_task_without_a_target_answers_as_before(trained):
    assert list(minbert.load(trained).predict(["a dog"], "mood")[0]) == ["prediction", "confidence"]
    assert not (trained / CENTRES_FILE).exists() and "review" not in summary(trained)


def test_a_regression_takes_no_target(toy):
    with pytest.raises(minbert.MinbertError, match="takes no target_precision"):
        minbert.check(toy(["price"]), set={"tasks.price.target_precision": 0.9})


def test_files_and_frames_agree_with_python(reviewed, tmp_path, cli):
    texts, model = TEXTS[:30] + STRAYS[:2], minbert.load(reviewed)
    expected = pandas.DataFrame(model.predict(texts, "mood")).add_prefix("mood_")
    rows = write_csv(tmp_path / "inbox.csv", [{"text": text} for text in texts])
    printed = cli("predict", reviewed, rows, "--task", "mood")
    assert f"mood: {expected['mood_review'].sum()} of 32 rows are marked for review" in printed.err
    frame = model.predict_table(pandas.DataFrame({"text": texts}), "mood")
    for found in (pandas.DataFrame(map(json.loads, printed.out.splitlines())), frame):
        pandas.testing.assert_frame_equal(found.drop(columns="text"), expected, check_dtype=False)
    assert frame["mood_review"].dtype == model.predict_table(frame[["text"]][:0])["mood_review"].dtype == bool


def test_novelty_costs_no_second_pass(reviewed, monkeypatch):
    sequences, real = [], TorchBackend.outputs
    monkeypatch.setattr(
        TorchBackend, "outputs", lambda s, b: sequences.extend(b.tokens.lengths) or real(s, b)
    )
    minbert.load(reviewed).predict_table(pandas.DataFrame({"text": STRAYS}))
    assert len(sequences) == len(STRAYS)


@pytest.mark.parametrize(("texts", "warns"), [(TEXTS, False), (STRAYS, True), (STRAYS[:5], False)])
def test_predict_warns_of_a_batch_unlike_training(reviewed, tmp_path, cli, texts, warns):
    rows = write_csv(tmp_path / "inbox.csv", [{"text": text} for text in texts])
    assert ("precision is void" in cli("predict", reviewed, rows).err) == warns


def test_drift_forgets_all_but_the_latest_rows():
    drift = Drift("mood", Review(target_precision=0.9), latest=50)
    drift.add([{"novelty": 1.0, "review": True, "review_reason": UNLIKE}] * 80)
    assert drift.is_alarming
    drift.add([{"novelty": 0.5, "review": False, "review_reason": ""}] * 40)
    assert not drift.is_alarming and drift.share == 0.2


def test_an_export_marks_the_same_rows_without_torch(reviewed, tmp_path):
    texts, model = TEXTS[:10] + STRAYS[:2], minbert.load(reviewed)
    folder = model.export(tmp_path / "export").folder
    program = (
        "import json, sys; sys.modules['torch'] = None; import minbert;"
        "print(json.dumps(minbert.load(sys.argv[1]).predict(sys.argv[2:], 'mood', explain=True)))"
    )
    found = json.loads(subprocess.check_output([sys.executable, "-c", program, folder, *texts]))
    expected = model.predict(texts, "mood")
    assert list(column(found, "review_reason")) == list(column(expected, "review_reason"))
    assert column(found, "novelty") == pytest.approx(column(expected, "novelty"), abs=0.01)


def test_int8_fits_its_own_threshold(reviewed, tmp_path):
    model, rows = minbert.load(reviewed), ROWS[:90]
    with pytest.raises(minbert.MinbertError, match="must be fitted again"):
        model.export(tmp_path / "unchecked", int8=True, unchecked=True)
    folder = model.export(tmp_path / "int8", int8=True, dev={"mood": rows}).folder
    before, after = (read_spec(path).reviews["mood"] for path in (reviewed, folder))
    assert (
        after.rows > before.rows and after.threshold != before.threshold and after.centres == before.centres
    )


def test_damaged_centres_are_named(reviewed, tmp_path):
    path = shutil.copytree(reviewed, tmp_path / "copy") / CENTRES_FILE
    path.write_bytes(path.read_bytes()[:-1] + b"?")
    with pytest.raises(minbert.MinbertError, match=r"novelty\.safetensors is missing or damaged"):
        minbert.load(path.parent)


def test_centres_are_few_and_none_is_a_single_text():
    """With a dimension a text, a centre shows how many texts it is the mean of."""
    groups = np.concatenate([np.zeros(100, int), [1, 1, 1, 2, 3, 3, 4]])
    found = centres.cluster_means(np.eye(len(groups), dtype=np.float32)[:, None], groups)
    assert (found > 0).sum(1).min() >= centres.FEWEST_TEXTS and len(
        found
    ) <= 100 // centres.TEXTS_A_CENTRE + 2


def test_the_cap_holds_however_many_rows_and_classes_there_are(tiny_encoder, tmp_path, monkeypatch):
    monkeypatch.setattr(centres, "MOST_TEXTS", 200)
    monkeypatch.setattr(centres, "MOST_CLASSES", 5)
    rows = [{"text": row["text"], "label": i % 40} for i, row in enumerate(toy_rows(800))]
    task = {
        "kind": "classification",
        "train": rows,
        "text": "text",
        "label": "label",
        "target_precision": 0.9,
    }
    config = {"encoder": str(tiny_encoder), "tasks": {"a": task}, "train": {"tune": "heads", "report": False}}
    (stored,) = load_file(minbert.train(config, tmp_path / "model").folder / CENTRES_FILE).values()
    assert stored.dtype == np.float16 and 1 < len(stored) <= 200 // centres.TEXTS_A_CENTRE + 5 + 1


@pytest.mark.parametrize("head", [{}, {"type": "vector", "pooling": "mean", "pair": "apart"}])
def test_a_pair_is_novel_if_one_of_its_texts_is(toy, head):
    changes = {"tasks.dear.target_precision": 0.6, "tasks.dear.head": head}
    model = minbert.train(toy(["dear"]), set=changes)
    usual = model.predict([(row["text"], row["other"]) for row in ROWS[:40]])
    odd = model.predict(list(zip(TEXTS, STRAYS, strict=False)))
    assert column(usual, "novelty").mean() < 0.7 < 0.9 < column(odd, "novelty").mean()


def test_an_added_task_leaves_the_old_marks_as_they_were(reviewed, toy):
    config = toy(["dear"])
    changes = {"tasks.dear.target_precision": 0.6, "encoder": str(reviewed.resolve())}
    grown = minbert.add_task(reviewed, config, set=changes)
    assert grown.predict(TEXTS[:9], "mood") == minbert.load(reviewed).predict(TEXTS[:9], "mood")
    assert list(grown.summary["review"]) == ["mood", "pets", "dear"]
    assert "novelty" in grown.predict([("a dog", "two")], "dear")[0]


def test_descriptions_alone_support_no_target(tiny_encoder):
    task = {"kind": "classification", "text": "text", "descriptions": {"up": "good", "down": "bad"}}
    model = minbert.train({"encoder": str(tiny_encoder), "tasks": {"a": task | {"target_precision": 0.9}}})
    assert model.predict(["good"])[0]["review_reason"] == UNSUPPORTED
    assert "no held-out labelled rows" in model._repr_html_()


@pytest.mark.parametrize(("tune", "rows_from_trials"), [("encoder", 60), ("heads", 0)])
def test_after_fine_tuning_novelty_is_ranked_among_rows_that_trials_held_out(
    tiny_encoder, monkeypatch, tune, rows_from_trials
):
    found, real = [], TrialDistances.add

    def noted(self, name, frozen, trial, held_out):
        assert trial is not frozen and len(held_out) == 30
        real(self, name, frozen, trial, held_out)
        found[:] = self.of[name].values()

    monkeypatch.setattr(TrialDistances, "add", noted)
    task = TASKS["mood"] | {"train": ROWS[:60], "target_precision": 0.9}
    train = {"tune": tune, "folds": 2, "report": False}
    model = minbert.train({"encoder": str(tiny_encoder), "tasks": {"mood": task}, "train": train})
    stored = model._predictor.spec.reviews["mood"].distances
    assert len(found) == rows_from_trials and len(stored) == centres.QUANTILES
    if found:
        assert np.median(stored) == pytest.approx(np.median(found), abs=1e-4)
