"""Vectors against sentence-transformers', and the cost of grouping.

python -m benchmarks.vectors agree DATA/banking77/test.csv
python -m benchmarks.vectors group
"""

import resource
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import typer

from minbert.embed.embedder import open_embedder
from minbert.embed.similar import link
from minbert.embed.vectors import embed
from minbert.tables import cell_text, open_table

ENCODERS = (
    "sentence-transformers/all-MiniLM-L6-v2",
    "sentence-transformers/distiluse-base-multilingual-cased-v2",
    "intfloat/e5-small-v2",
)
SMALL = "google/bert_uncased_L-2_H-128_A-2"
app = typer.Typer(add_completion=False)


def saved_variants(folder: Path):
    """A small encoder as the library saves it, with each of the settings that change a vector."""
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.base.modules import Dense, Normalize, Transformer
    from sentence_transformers.sentence_transformer.modules import Pooling

    prompt = {"prompts": {"query": "Find this: "}, "default_prompt_name": "query"}
    every_mode = ("cls", "max", "mean", "mean_sqrt_len_tokens", "weightedmean", "lasttoken")
    cased = {"processor_kwargs": {"do_lower_case": False}, "do_lower_case": True}
    variants = {
        "dense": ({}, [Pooling(128, "cls"), Dense(128, 48), Normalize(), Dense(48, 16, False, None)], {}),
        "every pooling, without the prompt": ({}, [Pooling(128, every_mode, include_prompt=False)], prompt),
        "default prompt": ({}, [Pooling(128)], prompt),
        "classification prompt": ({}, [Pooling(128)], {"prompts": {"classification": "Classify: "}}),
        "lower case": (cased, [Pooling(128)], {}),
        "maximum length": ({"max_seq_length": 12}, [Pooling(128)], {}),
        "truncate_dim": ({}, [Pooling(128)], {"truncate_dim": 32}),
    }
    for name, (first, rest, settings) in variants.items():
        model = SentenceTransformer(modules=[Transformer(SMALL, **first), *rest], **settings)
        model.save(str(folder / name), create_model_card=False)
        yield str(folder / name)


@app.command()
def agree(file: Path) -> None:
    """On 26 texts of the file's first column, and four odd ones."""
    from sentence_transformers import SentenceTransformer

    texts = [cell_text(row.cells[0]) for row in open_table(file).rows()]
    texts = [*texts[:: len(texts) // 26][:26], "", "  Crème brûlée\nin 東京 😀 ", "?", " ".join(texts[:200])]
    with TemporaryDirectory() as folder:
        for name in (*saved_variants(Path(folder)), *ENCODERS):
            theirs = SentenceTransformer(name).encode(texts, batch_size=1, normalize_embeddings=True)
            print(f"{Path(name).name}: {abs(embed(open_embedder(name), texts) - theirs).max():.1e} at most")


@app.command()
def group(rows: int = 100_000, alike: int = 10_000, width: int = 384) -> None:
    """On random vectors, of which `alike`, spread among the rest, are near one another."""
    chance = np.random.default_rng(0)
    vectors = chance.standard_normal((rows, width), np.float32)
    vectors[chance.choice(rows, alike, replace=False)] += 5 * chance.standard_normal(width, np.float32)
    vectors /= np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None]
    started = time.process_time()
    sizes = np.bincount(link(vectors, 0.9))
    seconds, peak = time.process_time() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(f"Groups of {sizes[sizes > 1].tolist()} rows, in {seconds:.0f} CPU seconds and {peak / 1e3:.0f} MB")


if __name__ == "__main__":
    app()
