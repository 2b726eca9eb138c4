import shutil
from collections import Counter
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from toy import journal, summary, toy_plan, toy_rows, weights, write_csv

import minbert
from minbert.config.schema import DEFAULT_ENCODER
from minbert.errors import Interrupted, MinbertError
from minbert.finetune.learner import Learner
from minbert.finetune.loop import Loop
from minbert.finetune.targets import Taught
from minbert.predict.loading import open_predictor
from minbert.runtime.processes import Processes
from minbert.store.stored import read_spec
from minbert.workflows import student
from minbert.workflows.configs import load_config
from minbert.workflows.distill import distillation
from minbert.workflows.unlabelled import Unlabelled

QUICK = {"train.steps": 12, "train.learning_rate": 2e-3, "train.report": False, "train.precision": "fp32"}
SET = [word for key, value in QUICK.items() for word in ("--set", f"{key}={value}")]


def test_a_student_is_smaller_and_ends_with_a_table_of_both(trained, tmp_path, cli):
    ran = cli("distill", trained, "--out", tmp_path / "student", *SET, "--set", "train.steps=200")
    assert "Rows a second" in ran.out and "2 layers" in ran.out and "1 layers" not in ran.out
    assert summary(tmp_path / "student")["dev"]["overall"] > 0.9
    assert not any(".layers.1." in key for key in weights(tmp_path / "student"))
    assert (tmp_path / "student/comparison.html").is_file()


def test_a_target_is_half_label_and_half_teacher_or_the_teachers_alone(trained):
    tasks = toy_plan(trained.parent / "data/minbert.toml").corpus.tasks
    labelled = {name: type(t)(**vars(t) | {"train": t.train.take(np.arange(5))}) for name, t in tasks.items()}
    rows = np.array([3, 9, 3])
    targets = Taught(labelled, tasks, open_predictor(trained), Processes()).of(dict.fromkeys(tasks, rows))
    mood, price = tasks["mood"], tasks["price"]
    model = minbert.load(trained)
    said = [p["prediction"] for p in model.predict([price.train.texts[i] for i in rows], "price")]
    wanted = [(said[0] + price.train.labels[3]) / 2, said[1], (said[0] + price.train.labels[3]) / 2]
    np.testing.assert_allclose(targets["price"] * price.kind.scale + price.kind.shift, wanted, rtol=1e-3)
    np.testing.assert_allclose(targets["mood"].sum(1), 1, rtol=1e-5)
    assert targets["mood"][0, mood.kind.classes.index(mood.train.labels[3])] > 0.5
    assert ((targets["pets"] > 0) & (targets["pets"] < 1)).all()


def test_a_stopped_run_ends_the_same_and_the_teacher_reads_no_row_twice(trained, tmp_path, monkeypatch):
    changes, asked, ask = QUICK | {"train.steps": 80, "train.checkpoint_every": 30}, Counter(), Taught._ask
    minbert.distill(trained, tmp_path / "whole", set=changes)

    def counting(self, rows):
        asked.update((task, row) for task, own in rows.items() for row in own.tolist())
        ask(self, rows)

    def stopping(self, save=Loop._save):
        save(self)
        if self.clock.step == 30:
            raise Interrupted(2, "Stopped.")

    monkeypatch.setattr(Taught, "_ask", counting)
    monkeypatch.setattr(Loop, "_save", stopping)
    with pytest.raises(Interrupted):
        minbert.distill(trained, tmp_path / "parts", set=changes)
    minbert.distill(trained, tmp_path / "parts", set=changes, resume=True)
    whole, parts = weights(tmp_path / "whole"), weights(tmp_path / "parts")
    assert all(torch.equal(whole[key], parts[key]) for key in whole)
    assert journal(tmp_path / "whole") == journal(tmp_path / "parts")
    assert set(asked.values()) == {1} and len(asked) < summary(tmp_path / "parts")["examples"]


def test_unlabelled_rows_teach_what_the_labels_alone_do_not(trained, tiny_encoder, tmp_path, cli):
    few = write_csv(tmp_path / "few.csv", [row | {"text": f"the {row['mood']}"} for row in toy_rows(9)])
    dev = toy_rows(41, 100)
    texts = [{"text": row["text"]} for row in [*toy_rows(600, 55), *dev[:3]]]
    arguments = [*SET, "--encoder", tiny_encoder, "--set", "train.steps=150", "--set", "train.only=mood"]
    arguments += [
        "--set",
        f"tasks.mood.train={few}",
        "--unlabelled",
        write_csv(tmp_path / "inbox.csv", texts),
    ]
    ran = cli("distill", trained, "--out", tmp_path / "student", *arguments)
    assert "mood: 600 unlabelled rows from inbox.csv, leaving out 3 that repeat dev or test rows." in ran.err
    assert summary(tmp_path / "student")["dev"]["tasks"]["mood"]["score"] > 0.9


def test_a_time_budget_leaves_out_the_teachers_time(trained, monkeypatch):
    """On a clock where a step takes one second, and the teacher a hundred more."""
    now, step = [0.0], Learner.step

    def slow_step(self, moment):
        result = step(self, moment)
        self.targets.seconds = 100.0 * (moment.step + 1)
        now[0] += 101
        return result

    monkeypatch.setattr(Learner, "step", slow_step)
    monkeypatch.setattr("minbert.finetune.loop.time", SimpleNamespace(perf_counter=lambda: now[0]))
    found = minbert.distill(trained, time="6s", set={"train.report": False}).summary
    assert (found["steps"], found["train_seconds"], found["teacher_seconds"]) == (6, 6, 600)


def test_moved_data_is_named_by_a_config(trained, tmp_path, cli):
    teacher = shutil.copytree(trained, tmp_path / "teacher")
    stored = teacher / "config.toml"
    stored.write_text(stored.read_text().replace(".csv", "-gone.csv"))
    assert "--config" in cli("distill", teacher, "--out", tmp_path / "student", code=2).err
    cli(
        "distill",
        teacher,
        "--out",
        tmp_path / "student",
        "--config",
        trained.parent / "data/minbert.toml",
        *SET,
    )
    assert minbert.load(tmp_path / "student").tasks == ["mood", "pets", "price"]


def test_what_cannot_be_distilled_is_refused(trained, exported, tmp_path, cli):
    def refusal(*arguments, teacher=trained):
        return cli("distill", teacher, "--out", tmp_path / "student", *arguments, code=2).err

    new_class = write_csv(tmp_path / "new.csv", [*toy_rows(30), toy_rows(1, 3)[0] | {"mood": "odd"}])
    other_columns = write_csv(tmp_path / "other.csv", [{"message": "good dog"}])
    assert "Give --encoder" in refusal(teacher=exported)
    assert 'does not know the label "odd"' in refusal("--set", f"tasks.mood.train={new_class}")
    assert "--column" in refusal("--unlabelled", other_columns)
    assert 'names the task "moods"' in refusal("--unlabelled", f"moods={other_columns}")
    assert "has only 2" in refusal("--layers", 3)
    assert not (tmp_path / "student").exists()


def test_the_default_length_covers_the_unlabelled_rows(trained, tmp_path):
    more = Unlabelled([write_csv(tmp_path / "inbox.csv", toy_rows(4000, 55))])
    run = distillation(trained, [load_config(trained / "config.toml")], {"train.only": "mood"}, more)
    plan = run.plan(run.config)
    assert plan.total_steps == plan.config.train.steps == round(3 * len(plan.tasks["mood"].train) / 32) > 200


@pytest.mark.parametrize(
    ("shape", "tokens", "is_reachable", "layers"),
    [
        ({}, 5, True, None),
        ({}, 5, False, 6),
        ({}, 14, True, 6),
        ({"vocabulary": 250_000}, 5, True, 6),
        ({"layers": 6, "hidden": 384}, 5, True, 3),
    ],
    ids=["large", "offline", "not English", "multilingual", "small"],
)
def test_the_default_student(trained, monkeypatch, shape, tokens, is_reachable, layers):
    spec = read_spec(trained)
    shape = spec.shape.model_copy(update={"layers": 12, "hidden": 768} | shape)
    tokenizer = SimpleNamespace(inner=Mock(encode=Mock(return_value=[0] * tokens)))
    monkeypatch.setattr(student, "read_tokenizer", lambda *_: tokenizer)
    monkeypatch.setattr(
        student.Published, "find", Mock(side_effect=None if is_reachable else MinbertError("No."))
    )
    chosen = student.student_encoder(trained, spec.model_copy(update={"shape": shape}), {}, None)
    own = {"encoder": str(trained), "encoder_layers": layers}
    assert chosen == (own if layers else {"encoder": DEFAULT_ENCODER})


def test_a_resumed_run_keeps_the_student_that_it_began_with(trained, tmp_path):
    minbert.distill(trained, tmp_path / "student", layers=2, set=QUICK)
    configs = [load_config(trained / "config.toml")]
    assert distillation(trained, configs, QUICK, Unlabelled()).config.encoder_layers == 1
    assert (
        distillation(trained, configs, QUICK, Unlabelled(), tmp_path / "student").config.encoder_layers == 2
    )
