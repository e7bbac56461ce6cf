"""Prints how the host device gains from threads, beside OpenVINO in inference and PyTorch in training.

    python scripts/cpu_scaling.py resnet50.cfg cfg/cifar.cfg

A cell is the median in ms and, in brackets, the gain over one thread. A virtual machine may hide that two of its
cores are one, so a row of as many separate processes, of one thread each, shows what the machine can give.
"""

import argparse
import json
import statistics
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

from cpu_peers import median_ms, openvino_inference, prepare, torch_training


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("infer", type=Path, help="a cfg of which to time one image")
    parser.add_argument("train", type=Path, nargs="?", help="the cfg of a 10-class classifier of which to time a step")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 8, 16])
    parser.add_argument("--seconds", type=float, default=1)
    parser.add_argument("--darknet", default="./darknet", help="this project's binary")
    options = parser.parse_args()

    def darknet(arguments: list[object], threads: int, copies: int = 1) -> float:
        command = [options.darknet, "bench", *arguments, "--device=host", f"--threads={threads}", f"--time={options.seconds}s", "--json"]
        running = [subprocess.Popen([str(word) for word in command], stdout=subprocess.PIPE) for _ in range(copies)]
        return statistics.harmonic_mean([json.loads(each.communicate()[0])["ms"] for each in running]) / copies

    def row(name: str, milliseconds: Callable[[int], float]) -> None:
        times = [milliseconds(threads) for threads in options.threads]
        print(f"| {name} | " + " | ".join(f"{each:.4g} ({times[0] / each:.1f})" for each in times) + " |", flush=True)

    with tempfile.TemporaryDirectory() as folder:
        weights, onnx = Path(folder, "random.weights"), Path(folder, "random.onnx")
        prepare(options.infer, weights, onnx)
        row(f"{options.infer.stem}, separate processes", lambda count: darknet([options.infer, weights], 1, count))
        row(f"{options.infer.stem}, darknet", lambda count: darknet([options.infer, weights], count))
        row(f"{options.infer.stem}, OpenVINO", lambda count: median_ms(openvino_inference(str(onnx), False, count), options.seconds))
    if options.train:
        row(f"{options.train.stem} step, darknet", lambda count: darknet([options.train, "--train"], count))
        row(f"{options.train.stem} step, PyTorch", lambda count: median_ms(torch_training(str(options.train), count), options.seconds))


if __name__ == "__main__":
    main()
