"""Turns the texts in Parquet files into vectors.

Usage: python embed.py DOCS VECTORS/
Needs: pip install sentence-transformers
"""

import sys
from typing import Any

import pyarrow as pa

import yoke

MODEL = "sentence-transformers/all-MiniLM-L6-v2"


class Embed:
    def __init__(self, device: yoke.Device) -> None:
        from sentence_transformers import SentenceTransformer

        self.model = SentenceTransformer(MODEL, device=device.torch)

    def __call__(self, batch: pa.RecordBatch) -> dict[str, Any]:
        texts = batch["text"].to_pylist()
        return {"id": batch["id"], "vector": self.model.encode(texts, batch_size=len(texts))}


def driver(cluster: yoke.Cluster) -> None:
    if len(cluster.args) != 2:
        sys.exit(__doc__)
    docs = yoke.parquet(cluster.args[0], columns=["id", "text"])
    cluster.write(cluster.map(Embed, docs), cluster.args[1])


if __name__ == "__main__":
    yoke.main(driver)
