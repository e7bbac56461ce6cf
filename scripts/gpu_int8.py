"""Times networks in 8 bits beside fp16 on a GPU.

    python3 scripts/gpu_int8.py yolov4.cfg:416 resnet50.cfg:256

The weights are random, with batch norms fitted to noise. So every layer's values spread as in a trained
network, and draw as much power. The two precisions take turns, and a figure is the median of the rounds.
"""

import argparse
import json
import statistics
import subprocess
import tempfile
from pathlib import Path

import cv2
import torch
from cpu_peers import write_weights
from torch_model import Darknet


def write_model(cfg: Path, size: int, folder: Path) -> Path:
    """Writes weights and a picture to calibrate on, and returns the former."""
    torch.manual_seed(1)
    model = Darknet(cfg, size)
    for module in model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1
    noise = torch.rand(2, model.channels, size, size)
    with torch.no_grad():
        model(noise)
    cv2.imwrite(str(folder / "noise.png"), (255 * noise[0]).byte().permute(1, 2, 0).numpy())
    weights = folder / f"{cfg.stem}.weights"
    write_weights(model, weights)
    return weights


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("networks", nargs="+", metavar="CFG:SIZE")
    parser.add_argument("--batch", type=int, nargs="+", default=[1, 32])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--tier", default="auto")
    parser.add_argument("--darknet", default="./darknet", help="this project's binary")
    parser.add_argument("--keep", type=Path, help="a folder in which to leave the quantized files")
    options = parser.parse_args()

    def darknet(*arguments: object) -> dict:
        return json.loads(subprocess.check_output([options.darknet, "--json", *map(str, arguments)]))

    for network in options.networks:
        name, size = network.split(":")
        with tempfile.TemporaryDirectory() as folder:
            cfg = Path(name)
            model = Path(options.keep or folder) / f"{cfg.stem}.int8"
            weights = write_model(cfg, int(size), Path(folder))
            sized = ["--set", f"width={size}", "--set", f"height={size}"]
            darknet("quantize", cfg, weights, *sized, "--data", folder, "--out", model, "--max-error", 1)
            for batch in options.batch:
                bench = ["bench", "--model", model, "--device", "opencl", "--tier", options.tier, "--batch", batch, "--time", "500ms"]
                rounds = [[darknet(*bench, "--precision", each) for each in ("fp16", "int8")] for _ in range(options.rounds)]
                wide, narrow = (statistics.median(each["ms"] for each in column) for column in zip(*rounds))
                device = rounds[0][0]["device"]
                print(f"| {cfg.stem} | {size} | {batch} | {wide:.3f} | {narrow:.3f} | {wide / narrow:.2f} | {device} |", flush=True)


if __name__ == "__main__":
    main()
