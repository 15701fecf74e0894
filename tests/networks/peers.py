"""convnet beside PyTorch, and classify with a real model: scripts/check-networks."""

import importlib.resources

import numpy as np
import pytest
import skimage.data
import timm
import torch
import torchvision
from launch import run
from PIL import Image
from samples import expected_lines, planes_of

MIXED = ["devices.cpu_threads=1", "balance.policy=equal"]
UNEQUAL = "emulate=[{speed=4e10, link='2GB/s'}, {rank=1, speed=1e10, memory='24MiB'}]"
CLUSTERS = {
    "cpu": ("convnet", {}),
    "20MiB": ("convnet", {"settings": ["devices.memory=20MiB"]}),
    "emulated": ("convnet", {"ranks": 2, "settings": [UNEQUAL]}),
    "pretend GPUs and CPUs": (
        "convnet_on_host",
        {"ranks": 2, "devices": "real", "settings": MIXED, "env": {"CUDA_ON_HOST_DEVICES": "2"}},
    ),
}


def error_of(ours, theirs):
    return float(np.linalg.norm(ours - theirs) / np.linalg.norm(theirs))


@pytest.mark.parametrize("cluster", CLUSTERS)
@pytest.mark.parametrize(("height", "width", "batch"), [(97, 45, 1), (33, 67, 3), (509, 515, 1)])
def test_convnet_agrees_with_pytorch(tmp_path, height, width, batch, cluster):
    program, how = CLUSTERS[cluster]
    if program == "convnet_on_host" and height > 100:
        pytest.skip("pretend GPUs are too slow for that")
    files = {
        name: tmp_path / f"{name}.npy"
        for name in ("save-input", "save-weights", "output", "gradients")
    }
    flags = [word for name, path in files.items() for word in (f"--{name}", path)]
    result = run(
        program, "--height", height, "--width", width, "--batch", batch, *flags, timeout=300, **how
    )
    assert result.exit_code == 0, result.stderr

    network = torchvision.models.vgg.make_layers(torchvision.models.vgg.cfgs["D"])
    torch.nn.utils.vector_to_parameters(
        torch.from_numpy(np.load(files["save-weights"])), network.parameters()
    )
    output = network(torch.from_numpy(np.load(files["save-input"])).permute(0, 3, 1, 2))
    loss = output.square().mean() / 2
    loss.backward()
    gradients = torch.cat([it.grad.flatten() for it in network.parameters()]).numpy()

    errors = (
        error_of(np.load(files["output"]), output.detach().permute(0, 2, 3, 1).numpy()),
        error_of(np.load(files["gradients"]), gradients),
    )
    print(f"relative errors: output {errors[0]:.1e}, gradients {errors[1]:.1e}")
    # Rounding turns a few ReLUs and poolings, each of which moves a gradient by far more.
    assert errors[0] < 1e-5 and errors[1] < 1e-3
    norm = np.linalg.norm(gradients.astype(np.float64))
    assert [float(n) for n in result.stdout.split()[1::2]] == pytest.approx(
        [loss.item(), norm], rel=1e-4
    )


def test_classify_agrees_with_onnx_runtime_on_a_pretrained_resnet_18(tmp_path):
    model = tmp_path / "resnet18.onnx"
    torch.onnx.export(
        timm.create_model("resnet18.a1_in1k", pretrained=True).eval(),
        torch.zeros(2, 3, 224, 224),
        model,
        input_names=["images"],
        dynamic_axes={"images": {0: "batch"}},
        dynamo=False,
    )
    folder = tmp_path / "photos"
    folder.mkdir()
    for path in importlib.resources.files(skimage.data).iterdir():
        if path.name.endswith((".png", ".jpg")):
            image = Image.open(path).convert("RGB")
            for scale in (0.4, 1, 2.3):
                size = [max(1, int(side * scale)) for side in image.size]
                image.resize(size).save(folder / f"{path.stem}-{scale}.jpg", quality=90)
    paths = sorted(folder.iterdir())

    usual = torchvision.models.ResNet18_Weights.IMAGENET1K_V1.transforms()
    for path in paths:
        assert np.abs(planes_of(path, 224) - usual(Image.open(path)).numpy()).max() < 1e-5
    lines = run("classify", model, folder, ranks=2).stdout.decode().splitlines()
    print(f"{len(lines)} photographs")
    assert lines == expected_lines(model, paths)
    # Chelsea is a cat, and ImageNet's cats are 281 to 285.
    assert 281 <= int(lines[paths.index(folder / "chelsea-1.jpg")].split("\t")[1]) <= 285
