"""Vectors against sentence-transformers', and the cost of grouping.

python -m benchmarks.vectors agree DATA/banking77/test.csv
python -m benchmarks.vectors group
"""

import resource
import time
from pathlib import Path

import numpy as np
import typer

from minbert.embed.embedder import open_embedder
from minbert.embed.similar import link
from minbert.embed.vectors import embed
from minbert.tables import cell_text, open_table

PREFIXES = {
    "sentence-transformers/all-MiniLM-L6-v2": "",
    "sentence-transformers/all-mpnet-base-v2": "",
    "intfloat/e5-small-v2": "query: ",
}
app = typer.Typer(add_completion=False)


@app.command()
def agree(file: Path) -> None:
    """On 26 texts of the file's first column, and four odd ones."""
    from sentence_transformers import SentenceTransformer

    texts = [cell_text(row.cells[0]) for row in open_table(file).rows()]
    texts = [*texts[:: len(texts) // 26][:26], "", "  Crème brûlée\nin 東京 😀 ", "?", " ".join(texts[:200])]
    for name, prefix in PREFIXES.items():
        theirs = SentenceTransformer(name).encode([prefix + text for text in texts], batch_size=1)
        print(f"{name}: {abs(embed(open_embedder(name), texts) - theirs).max():.1e} at most")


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
