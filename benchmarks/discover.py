"""How well `discover` finds classes that it was not shown, beside k-means and BERTopic on the same vectors.

python -m benchmarks.discover accuracy
python -m benchmarks.discover accuracy --encoder sentence-transformers/all-mpnet-base-v2 --no-untold --no-peer
python -m benchmarks.discover comments
python -m benchmarks.discover new
python -m benchmarks.discover size

Accuracy is that of the best one-to-one matching of groups to classes. A row in no group counts as wrong.
"""

import logging
import resource
import time
from collections import Counter
from functools import cache
from types import SimpleNamespace
from typing import Annotated
from unittest.mock import patch

import numpy as np
import pandas as pd
import typer
from scipy.optimize import linear_sum_assignment
from sklearn.cluster import KMeans

import minbert
from benchmarks.common import data_folder, peak_gigabytes, print_table
from benchmarks.kept import kept_features
from minbert.config.schema import DEFAULT_ENCODER
from minbert.discover.find import CountingEncoder
from minbert.embed.embedder import open_embedder

SETS = (
    "fewshot/banking77",
    "fewshot/clinc150",
    "fewshot/hwu64",
    "suite/news",
    "suite/assistant-scenarios",
)
COMMON = 50  # rows of a theme
app = typer.Typer(add_completion=False)
_encode, _kept = CountingEncoder.__call__, {}


def encode_once(encoder, texts, advance=None):
    """A process uses one encoder, and a text's vector does not depend on its batch."""
    new = [text for text in dict.fromkeys(texts) if text not in _kept]
    _kept.update(zip(new, _encode(encoder, new), strict=True))
    return np.array([_kept[text] for text in texts])


def read(name):
    return pd.read_csv(data_folder() / name, dtype=str, keep_default_na=False)


def labelled(name):
    return read(name).iloc[:, :2].set_axis(["text", "label"], axis=1)


def first_themes(found):
    return pd.Series([names[0] if names else None for names in found.labels])


def matched(labels, groups):
    counts = pd.crosstab(labels.to_numpy(), pd.Series(groups).replace(-1, None).to_numpy()).to_numpy()
    return counts[linear_sum_assignment(counts, maximize=True)].sum() / len(labels)


def bertopic(rows, vectors):
    """With outliers left, and reassigned: each the best on these very rows of eight settings."""
    from bertopic import BERTopic
    from sklearn.neighbors import NearestNeighbors
    from umap import UMAP

    distances, neighbours = NearestNeighbors(n_neighbors=15, metric="cosine").fit(vectors).kneighbors(vectors)
    exact = (neighbours, distances, None)
    umap = UMAP(15, 5, "cosine", min_dist=0, random_state=0, precomputed_knn=exact)  # BERTopic's settings
    reduced = umap.fit_transform(vectors)
    once = SimpleNamespace(fit=lambda *_, **__: None, transform=lambda _: reduced)
    texts, count, left, reassigned = list(rows.text), rows.label.nunique(), [], []
    for smallest in np.unique(
        [max(2, round(share * len(rows) / count)) for share in (0.15, 0.25, 0.35, 0.5)]
    ):
        model = BERTopic(umap_model=once, min_topic_size=int(smallest)).fit(texts, vectors)
        for is_told in (False, True):
            if is_told:
                model.reduce_topics(texts, count + (-1 in model.topics_))
            topics = model.topics_
            left.append(matched(rows.label, topics))
            if -1 in topics:
                topics = model.reduce_outliers(texts, topics, strategy="embeddings", embeddings=vectors)
            reassigned.append(matched(rows.label, topics))
    return max(left), max(reassigned)


@app.command()
def accuracy(
    sets: Annotated[list[str] | None, typer.Argument()] = None,
    encoder: str = DEFAULT_ENCODER,
    seeds: int = 3,
    untold: bool = True,
    peer: bool = True,
):
    """On each set's test texts."""

    def line(name):
        rows = labelled(f"{name}/test.csv")
        count, found = rows.label.nunique(), {}

        def discover(themes):
            runs = [
                minbert.discover(rows, column="text", themes=themes, encoder=encoder, seed=s) for s in each
            ]
            return [matched(rows.label, first_themes(run)) for run in runs], [len(run.themes) for run in runs]

        found["told"], _ = discover(count)
        found["not told"], chosen = discover(None) if untold else ([], [])
        vectors = CountingEncoder(opened(encoder, "auto", "auto"))(list(rows.text))
        k_means = [KMeans(count, n_init=3, random_state=seed).fit_predict(vectors) for seed in each]
        found["k-means"] = [matched(rows.label, groups) for groups in k_means]
        peers = [f"{score:.3f}" for score in bertopic(rows, vectors)] if peer else ["", ""]
        means = [f"{np.mean(x):.3f} ({min(x):.3f} to {max(x):.3f})" if x else "" for x in found.values()]
        return [name, count, *means, *peers, chosen]

    each, opened = range(seeds), cache(open_embedder)
    headings = ["Set", "Classes", "Told", "Not told", "k-means", "BERTopic", "Reassigned", "Themes chosen"]
    with (
        patch.object(CountingEncoder, "__call__", encode_once),
        patch("minbert.api.discovering.open_embedder", opened),
    ):
        print_table(headings, map(line, sets or SETS))


@app.command()
def comments(seeds: int = 5):
    """How many of the common themes that people gave are the commonest in some group."""
    rows = read("patient-comments/comments.csv")
    rows = rows[rows["FFT answer"].str.strip() != ""].reset_index(drop=True)
    ticks = rows.loc[:, "Organisation & efficiency":] != ""
    common = set(ticks.columns[ticks.sum() >= COMMON])
    with patch.object(CountingEncoder, "__call__", encode_once):
        for seed in range(seeds):
            found = minbert.discover(rows[["FFT answer"]], seed=seed)
            commonest = set(ticks.groupby(first_themes(found)).sum().idxmax(axis=1))
            print(f"Seed {seed}: {len(common & commonest)} of {len(common)} in {len(found.themes)} groups.")
            if not seed:
                print("; ".join(theme.name for theme in found.themes))
                print("Missed:", "; ".join(sorted(common - commonest)), flush=True)


@app.command()
def new(draws: int = 10, train: str = "fewshot/banking77/train-10.csv"):
    """Of five classes that a model never saw, how many are the commonest in one of the first eight groups."""
    known, rows, counts = labelled(train), labelled("fewshot/banking77/test.csv"), []
    with kept_features():
        for draw in range(draws):
            withheld = set(np.random.default_rng(draw).choice(sorted(set(known.label)), 5, replace=False))
            task = {"kind": "classification", "text": "text", "label": "label"}
            tasks = {"intent": task | {"train": known[~known.label.isin(withheld)]}}
            model = minbert.train({"tasks": tasks, "train": {"tune": "heads", "report": False}})
            found = minbert.discover(rows, model=model)
            themes = first_themes(found)
            commonest = {Counter(rows.label[themes == t.name]).most_common(1)[0][0] for t in found.themes[:8]}
            counts.append(len(withheld & commonest))
            print(f"Draw {draw}: {counts[-1]}, missing {sorted(map(str, withheld - commonest))}", flush=True)
    print(f"Mean {np.mean(counts):.1f}, and four or more in {sum(c >= 4 for c in counts)} of {draws} draws.")


@app.command()
def size(rows: int = 100_000, encoder: str = DEFAULT_ENCODER):
    """Time and memory, on different texts that are each made of the halves of two Banking77 queries."""
    queries = [text.split() for text in labelled("banking77/train.csv").text]
    pairs = np.random.default_rng(0).integers(len(queries), size=(rows, 2))
    halves = ((queries[a][: len(queries[a]) // 2], queries[b][len(queries[b]) // 2 :]) for a, b in pairs)
    texts, spent = [" ".join(first + second) for first, second in halves], []

    def timed(*arguments):
        start = time.process_time()
        vectors = _encode(*arguments)
        spent.append((time.process_time() - start, len(vectors)))
        return vectors

    start = time.process_time()
    with patch.object(CountingEncoder, "__call__", timed):
        minbert.discover(texts, encoder=encoder)
    (encoding, encoded), peak = np.sum(spent, 0), peak_gigabytes(resource.getrusage(resource.RUSAGE_SELF))
    print(f"{time.process_time() - start:.0f} CPU s, of which {encoding:.0f} encode {encoded:,.0f} passages.")
    print(f"Peak: {peak:.2f} GB.")


if __name__ == "__main__":
    logging.getLogger("minbert").setLevel(logging.ERROR)
    app()
