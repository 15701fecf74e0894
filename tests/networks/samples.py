"""Made-up photographs and a tiny classifier, and what Pillow and ONNX Runtime make of such.

As a program: samples.py FOLDER COUNT writes FOLDER/model.onnx, and COUNT files in FOLDER/photos of
which a third are large. It prints what classify must.
"""

import os
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper
from PIL import Image


def photo(random, width, height, mode="RGB"):
    """Patches of colour with grain, which compress about as well as a photograph does."""
    patches = Image.fromarray(random.integers(0, 256, (5, 7, 3), np.uint8))
    smooth = np.asarray(patches.resize((width, height), Image.BICUBIC), np.int16)
    grainy = smooth + random.integers(-14, 15, (height, width, 1), np.int16)
    return Image.fromarray(grainy.clip(0, 255).astype(np.uint8)).convert(mode)


def save_tiny_model(path, side=224, batch="batch", classes=20, **options):
    random = np.random.default_rng(0)
    weights = {
        "filters": random.normal(0, 1, (4, 3, 3, 3)),
        "rows": random.normal(0, 1, (100, classes)),
    }
    pool = [side // 7] * 2
    graph = helper.make_graph(
        [
            helper.make_node("AveragePool", ["x"], ["a"], kernel_shape=pool, strides=pool),
            helper.make_node("Conv", ["a", "filters"], ["b"]),
            helper.make_node("Relu", ["b"], ["c"]),
            helper.make_node("Flatten", ["c"], ["d"]),
            helper.make_node("MatMul", ["d", "rows"], ["y"]),
        ],
        "tiny",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, [batch, 3, side, side])],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, [batch, classes])],
        [numpy_helper.from_array(w.astype(np.float32), name) for name, w in weights.items()],
    )
    opsets = [helper.make_opsetid("", 17)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), path, **options)
    return path


def planes_of(path, side):
    """As torchvision's Resize, CenterCrop, ToTensor and Normalize for ImageNet."""
    image = Image.open(path).convert("RGB")
    width, height = (side * 8 // 7 * size // min(image.size) for size in image.size)
    left, top = round((width - side) / 2), round((height - side) / 2)
    square = image.resize((width, height), Image.BILINEAR).crop(
        (left, top, left + side, top + side)
    )
    planes = (np.asarray(square) / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    return planes.transpose(2, 0, 1).astype(np.float32)


def expected_lines(model, paths, top=5):
    session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
    (wanted,) = session.get_inputs()
    batch = wanted.shape[0] if isinstance(wanted.shape[0], int) else 1
    lines = []
    for path in paths:
        planes = np.stack([planes_of(path, wanted.shape[2])] * batch)
        scores = session.run(None, {wanted.name: planes})[0][0]
        lines.append("\t".join(map(str, [path, *np.argsort(-scores, kind="stable")[:top]])))
    return lines


def main(folder, count):
    random = np.random.default_rng(1)
    kinds = [folder / f"{i}.jpg" for i in range(12)]
    for i, kind in enumerate(kinds):
        width = int((2000 if i % 3 == 0 else 260) * random.uniform(0.7, 1.2))
        photo(random, width, width * 3 // 4).save(kind, quality=90)
    lines = expected_lines(save_tiny_model(folder / "model.onnx"), kinds)
    (folder / "photos").mkdir()
    for i, kind in enumerate(random.integers(0, len(kinds), count)):
        os.link(kinds[kind], folder / f"photos/{i:06}.jpg")
        print(folder / f"photos/{i:06}.jpg", lines[kind].split("\t", 1)[1], sep="\t")


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
