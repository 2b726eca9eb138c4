import numpy as np
import pytest
from simulated import USUAL, figures
from toy import heads_model, toy_rows

from minbert.data.examples import Examples
from minbert.fit.calibration import HeldOut
from minbert.fit.held_out import Answers
from minbert.fit.pooling import pooled_shares
from minbert.fit.sample import out_of_fold
from minbert.tasks.classification import Classification
from minbert.tasks.quantities import quantities_of


def test_a_biased_model_beats_counting_and_its_intervals_hold(simulate):
    errors, counted, held = [], [], []
    for model in map(simulate, range(30)):
        rows, truth = model.draw(1500)
        (share, low, high), true = figures(model.shares(rows), model.names), truth.mean(0)
        errors.append(abs(share - true))
        counted.append(abs(model.counted - true))
        held.append((low <= true) & (true <= high))
    assert np.mean(errors) < 0.8 * np.mean(counted)
    assert np.mean(held) >= 0.92 and np.mean(held, 0).min() >= 0.9


def test_a_real_shift_is_not_pulled_back_to_the_training_share(simulate):
    found = []
    for model in map(simulate, range(8)):
        rows, truth = model.draw(2000, USUAL * [1, 3, 1])
        found.append(figures(model.shares(rows), model.names)[0, 1] / truth[:, 1].mean())
    assert np.mean(found) == pytest.approx(1, abs=0.1)


def test_peoples_labels_count_as_they_are(simulated):
    rows, truth = simulated.draw(400)
    truth = ~truth  # which the model would never say
    labelled = simulated.labelled(rows, truth)
    assert np.allclose(figures(simulated.shares(labelled), simulated.names), truth.mean(0))
    half = simulated.shares([*labelled[:200], *rows[200:]])
    assert np.allclose(figures(half, simulated.names)[0], 0.5, atol=0.05)
    assert "People's labels on 200 rows count as they are." in half.notes


def test_a_weight_counts_like_repeats_of_its_row_but_narrows_nothing(simulated):
    light, heavy = simulated.draw(300, w=1)[0], simulated.draw(300, USUAL * 1.2, w=3)[0]
    weighted = figures(simulated.shares([*light, *heavy], weight="w"), simulated.names)
    repeated = figures(simulated.shares([*light, *heavy * 3]), simulated.names)
    assert np.allclose(weighted[0], repeated[0], atol=0.005)
    assert weighted[2, 0] - weighted[1, 0] > repeated[2, 0] - repeated[1, 0]
    tiny = [row | {"w": row["w"] / 1e6} for row in [*light, *heavy]]
    assert np.allclose(figures(simulated.shares(tiny, weight="w"), simulated.names), weighted)


def test_figures_are_uncorrected_for_unlike_texts_or_without_a_fair_sample(simulated):
    unlike = simulated.shares(simulated.draw(300, topic=-2)[0])
    simulated.keep(None)
    without = simulated.shares(simulated.draw(300)[0])
    for shares, reason in ((unlike, "texts are unlike"), (without, "no fair sample")):
        assert {(row["low"], row["high"], row["note"]) for row in shares.figures} == {
            (None, None, "uncorrected")
        }
        assert reason in shares.warnings[0] and "--worksheet" in shares.warnings[0]


def test_texts_that_differ_a_little_get_wider_margins_and_a_warning(simulated):
    usual = simulated.shares(simulated.draw(1000)[0])
    mixed = simulated.shares([*simulated.draw(800)[0], *simulated.draw(200, topic=-2)[0]])
    assert not usual.warnings and "may still be too narrow" in mixed.warnings[0]
    narrow, wide = (np.ptp(figures(shares, simulated.names), axis=0).sum() for shares in (usual, mixed))
    assert wide > narrow


def test_it_says_how_many_more_rows_would_halve_the_margin(simulated):
    more = [
        simulated.shares(simulated.draw(rows)[0]).tasks[0].rows_to_halve_the_margin for rows in (1000, 20_000)
    ]
    assert more[0] < 600 < more[1] < 3 * 300  # in an endless table it takes four times the sample


def test_rows_that_were_chosen_for_being_hard_are_no_part_of_the_sample(tiny_encoder):
    hard = [row | {"why": "hard", "mood": "glad"} for row in toy_rows(60, 1)]
    models = [
        heads_model(tiny_encoder, [*toy_rows(fair), *hard], task={"chosen": "why"}) for fair in (90, 10)
    ]
    samples = [model._predictor.spec.tasks["mood"].sample for model in models]
    assert samples[0].rows == 90 and samples[1] is None
    glad = np.mean([row["mood"] == "glad" for row in toy_rows(90)])
    assert samples[0].errors.mean[2] == pytest.approx(glad, abs=0.02)


def test_heads_that_stand_in_for_fine_tuning_get_its_bias():
    chance, kind = np.random.default_rng(0), Classification(classes=["a", "b"])
    odds, folds = chance.normal(0, 2, 1000), np.arange(1000) % 5
    labels = np.where(chance.logistic(size=1000) < odds, "b", "a").tolist()
    rows = Examples([("",)] * 1000, labels, [], np.zeros((1000, 2), int))
    heads = np.stack([0 * odds, odds], 1).astype(np.float32)
    tuned, was_tuned = heads + np.float32([0, 1]), folds == 0
    final = Answers(rows.take(was_tuned), tuned[was_tuned], folds[was_tuned])
    held_out = HeldOut(kind, rows, heads, folds, final, Answers(rows, heads, folds))
    found = out_of_fold(quantities_of(kind), held_out)
    assert len(found.rows) == 1000 and 0.8 < found.worth < 1
    assert found.values.mean(0) == pytest.approx(kind.probabilities(tuned).mean(0), abs=0.01)


def test_pooling_brings_rare_classes_nearer_and_leaves_a_large_sample_alone():
    chance = np.random.default_rng(0)
    true = np.exp(chance.normal(-4, 0.6, 200))
    counted = chance.binomial(300, true) / 300
    assert abs(pooled_shares(counted, np.full(200, 300)) - true).mean() < 0.92 * abs(counted - true).mean()
    shares = np.array([0, 0.013, 0.487, 1])
    assert pooled_shares(shares, np.full(4, 20_000)) == pytest.approx(shares, abs=1e-4)
