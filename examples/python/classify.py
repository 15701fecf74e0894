"""Labels the images in a folder, and prints the commonest labels. Broken files are set aside.

Usage: python classify.py IMAGES/ LABELS.csv
Needs: pip install timm
"""

import io
import sys
from typing import Any

import pyarrow as pa

import yoke

MODEL = "resnet18.a1_in1k"


class Classify:
    def __init__(self, device: yoke.Device) -> None:
        import timm

        self.device = device.torch
        self.model = timm.create_model(MODEL, pretrained=True).eval().to(self.device)
        self.prepare = timm.data.create_transform(**timm.data.resolve_model_data_config(self.model))
        self.describe = timm.data.ImageNetInfo().index_to_description

    def __call__(self, batch: pa.RecordBatch) -> dict[str, Any]:
        import torch
        from PIL import Image, ImageOps

        images = [Image.open(io.BytesIO(file)) for file in batch["bytes"].to_pylist()]
        pixels = torch.stack(
            [self.prepare(ImageOps.exif_transpose(it).convert("RGB")) for it in images]
        )
        with torch.inference_mode():
            scores, classes = self.model(pixels.to(self.device)).softmax(dim=1).max(dim=1)
        labels = [self.describe(index) for index in classes.tolist()]
        return {"path": batch["path"], "label": labels, "score": scores}


def driver(cluster: yoke.Cluster) -> None:
    if len(cluster.args) != 2:
        sys.exit(__doc__)
    images = yoke.files(cluster.args[0])
    labels = cluster.with_options(max_failed_items=100).map(Classify, images)
    cluster.write(labels, cluster.args[1])

    counts = cluster.aggregate(labels, by="label", images="count", score=("score", "mean"))
    ranked = cluster.sort(counts, ["images", "label"], descending=[True, False])
    for row in ranked.collect().read_all()[:10].to_pylist():
        print(f"{row['images']:7}  {row['score']:.2f}  {row['label']}")


if __name__ == "__main__":
    yoke.main(driver)
