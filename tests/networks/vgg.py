"""VGG-16's convolutional layers and their gradients in NumPy, in double precision."""

from dataclasses import dataclass

import numpy as np

BLOCKS = [(2, 1), (2, 2), (3, 4), (3, 8), (3, 8)]


def convolutions(channels):
    """Each one's input channels, output channels, and whether a pooling follows."""
    before = 3
    for count, widening in BLOCKS:
        for i in range(count):
            yield before, channels * widening, i == count - 1
            before = channels * widening


def split(parameters, channels):
    """Filters and biases in turn, as PyTorch lists them."""
    shapes = [s for c, k, _ in convolutions(channels) for s in ((k, c, 3, 3), (k,))]
    parts = np.split(parameters, np.cumsum([np.prod(shape) for shape in shapes])[:-1])
    return [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]


def random_parameters(random, channels):
    parts = []
    for c, k, _ in convolutions(channels):
        parts += [random.normal(0, (2 / (9 * c)) ** 0.5, k * c * 9), random.normal(0.05, 0.1, k)]
    return np.concatenate(parts).astype(np.float32)


def neighbourhoods(x):
    padded = np.pad(x, ((0, 0), (1, 1), (1, 1), (0, 0)))
    return np.lib.stride_tricks.sliding_window_view(padded, (3, 3), axis=(1, 2))


def pools(y):
    """As (image, row, column, channel, place in the pool)."""
    n, h, w, c = y.shape
    even = y[:, : h // 2 * 2, : w // 2 * 2].reshape(n, h // 2, 2, w // 2, 2, c)
    return even.transpose(0, 1, 3, 5, 2, 4).reshape(n, h // 2, w // 2, c, 4)


@dataclass
class Step:
    output: np.ndarray
    loss: float
    gradients: np.ndarray
    #: How close any ReLU or pooling came to deciding otherwise.
    margin: float


def take_step(images, parameters, channels):
    parts = split(parameters.astype(np.float64), channels)
    x, tape, margin = images.astype(np.float64), [], np.inf
    for i, (_, _, is_pooled) in enumerate(convolutions(channels)):
        z = np.tensordot(neighbourhoods(x), parts[2 * i], ((3, 4, 5), (1, 2, 3))) + parts[2 * i + 1]
        tape.append((x, z, is_pooled))
        x, margin = np.maximum(z, 0), min(margin, np.abs(z).min())
        if is_pooled:
            ranked = np.sort(pools(x))
            x = ranked[..., 3]
            margin = min(margin, (x - ranked[..., 2]).min(initial=np.inf, where=x > 0))

    gradient, gradients = x / x.size, []
    for (before, z, is_pooled), filters in zip(tape[::-1], parts[-2::-2], strict=True):
        if is_pooled:
            winners = np.take_along_axis(
                pools(np.arange(z.size).reshape(z.shape)), pools(z).argmax(4)[..., None], 4
            )
            spread = np.zeros(z.size)
            spread[winners.ravel()] = gradient.ravel()
            gradient = spread.reshape(z.shape)
        gradient = gradient * (z > 0)
        gradients[:0] = [
            np.tensordot(gradient, neighbourhoods(before), ((0, 1, 2), (0, 1, 2))),
            gradient.sum((0, 1, 2)),
        ]
        turned = filters[:, :, ::-1, ::-1]
        gradient = np.tensordot(neighbourhoods(gradient), turned, ((3, 4, 5), (0, 2, 3)))
    return Step(x, (x**2).mean() / 2, np.concatenate([g.ravel() for g in gradients]), margin)
