"""For scripts/check-python. It runs in a Python that has PyTorch, and no yoke."""

import csv
import os
import shutil
import site
import sys
from pathlib import Path

import many_scripts
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hosts import namespace_hosts
from huggingface_hub.constants import HF_HOME
from launch import ROOT, execute
from PIL import Image

# `execute` takes away the cache that would hold the models.
CLEAN = {"PYTHONPATH": "", "CUDA_VISIBLE_DEVICES": "", "HF_HOME": HF_HOME}
ORIGINS = {"wheel": os.environ["YOKE_WHEEL"], "git": f"git+file://{ROOT}"}


def succeed(*command, timeout=1800, **options):
    result = execute(command, CLEAN, timeout, **options)
    assert result.exit_code == 0, result.stderr
    return result


@pytest.fixture(scope="module", params=ORIGINS)
def programs(request, tmp_path_factory):
    """The bin/ of a fresh environment, which borrows only PyTorch and the models' libraries."""
    venv = tmp_path_factory.mktemp("venv")
    succeed(sys.executable, "-m", "venv", venv)
    pip = ["env", "--unset=XDG_CACHE_HOME", venv / "bin/pip"]  # ccache needs its cache
    succeed(*pip, "install", ORIGINS[request.param], cwd=venv)
    [packages] = venv.glob("lib/python3.??/site-packages")
    (packages / "peers.pth").write_text(site.getsitepackages()[0])
    return venv / "bin"


@pytest.fixture(scope="module")
def docs(tmp_path_factory):
    """Their folder, and sentence-transformers' own vectors."""
    from sentence_transformers import SentenceTransformer

    folder = tmp_path_factory.mktemp("docs")
    texts = many_scripts.texts(5000)
    pq.write_table(pa.table({"id": range(len(texts)), "text": texts}), folder / "0.parquet")
    return folder, SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2").encode(texts)


@pytest.mark.parametrize("host_count", [1, 2])
def test_embed(programs, docs, tmp_path, host_count):
    folder, expected = docs
    script = shutil.copy(ROOT / "examples/python/embed.py", tmp_path)
    command = [programs / "python", script, folder, tmp_path / "vectors"]
    if host_count == 1:
        succeed(*command)
    else:
        with namespace_hosts(tmp_path, 2) as hosts:
            # Those hosts have no network, and the model is in the cache by now.
            launcher = hosts.launcher([1, 1], [programs / "yoke", "run"])
            result = succeed(*launcher, "-x", "HF_HUB_OFFLINE=1", "--", *command)
            assert "on 2 devices" in result.stderr
    table = pq.read_table(tmp_path / "vectors")
    assert table["id"].to_pylist() == list(range(len(expected)))
    found = table["vector"].combine_chunks().flatten().to_numpy().reshape(expected.shape)
    lengths = np.linalg.norm(found, axis=1) * np.linalg.norm(expected, axis=1)
    cosines = (found * expected).sum(axis=1) / lengths
    print(f"the least cosine is {cosines.min():.7f}")
    assert cosines.min() >= 0.9999


def test_classify(programs, tmp_path):
    import timm

    rng = np.random.default_rng(1)
    (tmp_path / "images").mkdir()
    paths = [tmp_path / f"images/{i}.png" for i in range(8)]
    for path in paths:
        Image.fromarray(rng.integers(0, 256, (4, 4, 3), np.uint8)).resize((300, 240)).save(path)
    (tmp_path / "images/broken.png").write_bytes(b"no image")
    script = shutil.copy(ROOT / "examples/python/classify.py", tmp_path)
    result = succeed(programs / "python", script, tmp_path / "images", tmp_path / "labels.csv")
    assert "broken.png" in result.messages[0]

    model = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
    prepare = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    describe = timm.data.ImageNetInfo().index_to_description
    with (tmp_path / "labels.csv").open() as file:
        assert [(Path(row["path"]), row["label"]) for row in csv.DictReader(file)] == [
            (path, describe(int(model(prepare(Image.open(path))[None]).argmax()))) for path in paths
        ]


def test_the_extra_brings_a_launcher(programs, tmp_path):
    succeed(programs / "pip", "install", "yoke[openmpi]")
    (tmp_path / "job.py").write_text(
        "import yoke\n"
        "yoke.main(lambda c: c.write(c.map(lambda batch: batch, yoke.range(3)), '-'))\n"
    )
    (tmp_path / "list").write_text("a\nb\n")
    launcher = [
        programs / "yoke",
        "run",
        "-np",
        "2",
        "--allow-run-as-root",
        "--oversubscribe",
        "--",
    ]
    result = succeed(*launcher, programs / "python", tmp_path / "job.py")
    assert (result.stdout, "on 2 devices" in result.stderr) == (b'"id"\n0\n1\n2\n', True)
    each = [programs / "yoke", "each", "--lines", tmp_path / "list", "--", "echo", "{}"]
    assert succeed(*launcher, *each).stdout == b"a\nb\n"
