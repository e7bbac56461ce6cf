"""Writes some layers' outputs as another engine computes them, for check-engines.sh.

Usage: engine_outputs.py opencv|darknet CFG FOLDER HEIGHT,WIDTH,CHANNELS LAYER:VALUES...

FOLDER holds random.weights and input.f32 (channels last), and receives output-LAYER.f32.
"""

import ctypes
import re
import sys
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

DEBIAN_LIBRARY = "/usr/lib/darknet/libdarknet.so"


def up_to(cfg: Path, layer: int, folder: Path) -> Path:
    """Writes the cfg without the sections after a layer, for a batch of one."""
    sections = re.split(r"(?m)^(?=\[)", cfg.read_text())[1:]
    sections[0] = re.sub(r"(?m)^\s*(batch|subdivisions)\s*=.*$", r"\1=1", sections[0])
    shortened = folder / f"up-to-{layer}.cfg"
    shortened.write_text("".join(sections[: layer + 2]))
    return shortened


def opencv(cfg: Path, weights: Path, image: Floats, layers: dict[int, int]) -> list[Floats]:
    import cv2

    net = cv2.dnn.readNetFromDarknet(str(cfg), str(weights))
    net.setInput(image)
    # OpenCV's names end in the section's number. A raw output is a linear layer, so it has one name.
    names = [next(name for name in net.getLayerNames() if name in (f"conv_{i}", f"avgpool_{i}")) for i in layers]
    return list(net.forward(names))


def darknet(cfg: Path, weights: Path, image: Floats, layers: dict[int, int]) -> list[Floats]:
    library = ctypes.CDLL(DEBIAN_LIBRARY)
    library.load_network.restype = ctypes.c_void_p
    library.network_predict.restype = ctypes.POINTER(ctypes.c_float)
    outputs = []
    for layer, count in layers.items():
        net = ctypes.c_void_p(library.load_network(bytes(up_to(cfg, layer, weights.parent)), bytes(weights), 0))
        values = library.network_predict(net, image.ctypes.data_as(ctypes.c_void_p))
        outputs.append(np.ctypeslib.as_array(values, (count,)).copy())
    return outputs


def main() -> None:
    engine, cfg, folder = {"opencv": opencv, "darknet": darknet}[sys.argv[1]], Path(sys.argv[2]), Path(sys.argv[3])
    shape = [int(size) for size in sys.argv[4].split(",")]
    layers = {int(word.split(":")[0]): int(word.split(":")[1]) for word in sys.argv[5:]}
    pixels = np.fromfile(folder / "input.f32", np.float32).reshape(1, *shape)
    image = np.ascontiguousarray(pixels.transpose(0, 3, 1, 2))
    for layer, values in zip(layers, engine(cfg, folder / "random.weights", image, layers)):
        values.tofile(folder / f"output-{layer}.f32")


if __name__ == "__main__":
    main()
