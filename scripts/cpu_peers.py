"""Times darknet's host device beside PyTorch, ONNX Runtime, OpenVINO, ncnn, OpenCV and the original Darknet.

    python scripts/cpu_peers.py --train cfg/cifar-small.cfg --infer yolov4-tiny.cfg

Run it with a Python that has torch, onnx, onnxruntime, openvino, nncf, ncnn and pnnx. Every system gets
the same threads, float32 unless its name says int8, random weights, and a process of its own. They take turns for
some rounds, so that a busy machine slows them alike. A figure is the median over the rounds of each round's median.
"""

import argparse
import json
import os
import re
import statistics
import struct
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from torch_model import Darknet

Timer = Callable[[], float]  # runs one round and returns milliseconds


def median_ms(work: Callable[[], object], seconds: float) -> float:
    """Warms up for a fifth of the time, then takes at least three runs."""
    began = time.perf_counter()
    work()
    while time.perf_counter() - began < seconds / 5:
        work()
    times: list[float] = []
    while len(times) < 3 or sum(times) < seconds:
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return 1000 * statistics.median(times)


def torch_training(cfg: str, threads: int) -> Callable[[], object]:
    """One fixed batch, with no loading or augmentation."""
    import torch
    from torch_model import Darknet

    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)
    model = Darknet(Path(cfg)).to(memory_format=torch.channels_last)
    batch = int(model.net["batch"])
    images = torch.rand(batch, model.channels, model.size, model.size).to(memory_format=torch.channels_last)
    labels = torch.randint(10, (batch,))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9, weight_decay=5e-4, fused=True)

    def step() -> None:
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(model(images)[0], labels).backward()
        optimizer.step()

    return step


def torch_inference(cfg: str, threads: int) -> Callable[[], object]:
    import torch
    from torch_model import Darknet

    torch.set_num_threads(threads)
    torch.set_grad_enabled(False)
    model = Darknet(Path(cfg)).fold().to(memory_format=torch.channels_last)
    image = torch.rand(1, model.channels, model.size, model.size).to(memory_format=torch.channels_last)
    return lambda: model(image)


def onnx_inference(model: str, threads: int) -> Callable[[], object]:
    import numpy
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    source = session.get_inputs()[0]
    shape = [size if isinstance(size, int) else 1 for size in source.shape]
    feed = {source.name: numpy.random.rand(*shape).astype(numpy.float32)}
    return lambda: session.run(None, feed)


def openvino_inference(model: str, int8: bool, threads: int) -> Callable[[], object]:
    import numpy
    import openvino

    core = openvino.Core()
    network, stored = core.read_model(model), Path(model).with_suffix(".xml")
    image = numpy.random.rand(*network.input().shape).astype(numpy.float32)
    if int8 and not stored.exists():
        import nncf

        openvino.save_model(nncf.quantize(network, nncf.Dataset([image]), subset_size=1), stored, compress_to_fp16=False)
    settings = {"PERFORMANCE_HINT": "LATENCY", "INFERENCE_NUM_THREADS": threads, "ENABLE_HYPER_THREADING": True}
    if not int8:
        settings["INFERENCE_PRECISION_HINT"] = "f32"
    request = core.compile_model(stored if int8 else network, "CPU", settings).create_infer_request()
    return lambda: request.infer([image], share_inputs=True, share_outputs=True)


def ncnn_inference(model: str, size: int, threads: int) -> Callable[[], object]:
    import ncnn
    import numpy

    stem = model.removesuffix(".pt")
    if not Path(f"{stem}.ncnn.bin").exists():
        converter = Path(sys.executable).with_name("pnnx")
        subprocess.run([converter, model, f"inputshape=[1,3,{size},{size}]", "fp16=0"], check=True, capture_output=True)
    network, image = ncnn.Net(), numpy.random.rand(3, size, size).astype(numpy.float32)
    network.opt.num_threads, network.opt.use_vulkan_compute, network.opt.use_bf16_storage = threads, False, False
    network.load_param(f"{stem}.ncnn.param")
    network.load_model(f"{stem}.ncnn.bin")

    def forward() -> None:
        extractor = network.create_extractor()
        extractor.input(network.input_names()[0], ncnn.Mat(image))
        for name in network.output_names():
            extractor.extract(name)

    return forward


def opencv_inference(cfg: str, weights: str, onnx: str, size: int, threads: int) -> Callable[[], object]:
    """Takes the ONNX file where OpenCV cannot run the cfg, as with a shortcut between two sizes."""
    import cv2
    import numpy

    cv2.setNumThreads(threads)
    image = numpy.random.rand(1, 3, size, size).astype(numpy.float32)

    def forward() -> None:
        network.setInput(image)
        network.forward(outputs)

    try:
        network = cv2.dnn.readNet(weights, cfg)
        outputs = network.getUnconnectedOutLayersNames()
        forward()
    except cv2.error:
        network = cv2.dnn.readNet(onnx)
        outputs = network.getUnconnectedOutLayersNames()
    return forward


def write_weights(model: "Darknet", weights: Path) -> None:
    """Gives a new model its biases, and saves it."""
    import torch
    from torch_model import HEADS

    with weights.open("wb") as file, torch.no_grad():
        file.write(struct.pack("<iiiq", 0, 2, 0, 0))
        for stage, kind, following in zip(model.stages, model.kinds, [*model.kinds[1:], ""]):
            if kind != "convolutional":
                continue
            conv, norm = stage[0], stage[1]
            if conv.bias is None:
                norm.bias.uniform_(-0.1, 0.1)  # equal tensors are exported as aliases, which OpenCV cannot read
            if following in HEADS:
                conv.bias.fill_(-5)  # as in a trained detector, nearly every cell is empty
            arrays = [conv.bias] if conv.bias is not None else [norm.bias, norm.weight, norm.running_mean, norm.running_var]
            for array in [*arrays, conv.weight]:
                file.write(array.detach().numpy().tobytes())


def prepare(cfg: Path, weights: Path, onnx: Path) -> int:
    """Writes one set of random weights as .weights, as ONNX and beside that as TorchScript, and returns the input's side."""
    import torch
    from torch_model import Darknet

    torch.manual_seed(1)
    model = Darknet(cfg).eval()
    write_weights(model, weights)
    image = torch.rand(1, model.channels, model.size, model.size)
    with warnings.catch_warnings(action="ignore"):
        # OpenCV 4.6 reads no later operator set's padding.
        torch.onnx.export(model.fold(), (image,), str(onnx), opset_version=10, dynamo=False)
        torch.jit.trace(model, (image,), strict=False).save(onnx.with_suffix(".pt"))
    return model.size


class Peers:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.options, self.folder = options, folder
        self.environment = {**os.environ, "OMP_NUM_THREADS": str(options.threads), "CI": "true", "NNCF_CI": "1"}  # no telemetry

    def output(self, *command: object) -> str:
        words = [str(word) for word in command]
        done = subprocess.run(words, env=self.environment, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise RuntimeError(f"{words[0]} failed: {done.stderr.strip().splitlines()[-1:]}")
        return done.stdout

    def bench(self, threads: int, *arguments: object) -> Timer:
        common = ["--device", "host", "--threads", threads, "--time", f"{self.options.seconds}s", "--json"]
        return lambda: json.loads(self.output(self.options.darknet, "bench", *arguments, *common))["ms"]

    def ours(self, *arguments: object) -> dict[str, Timer]:
        return {"darknet": self.bench(self.options.threads, *arguments), "darknet, 1 thread": self.bench(1, *arguments)}

    def python(self, interpreter: str, work: Callable[..., object], *arguments: object) -> Timer:
        call = json.dumps([work.__name__, self.options.seconds, *arguments, self.options.threads], default=str)
        return lambda: float(self.output(interpreter, __file__, "--call", call).split()[-1])

    def original(self, cfg: Path) -> Timer:
        """Trains for three steps on noise, and reads their times from the log."""
        images = [self.folder / f"{i}_class{i % 10}.ppm" for i in range(10)]
        for image in images:
            image.write_bytes(b"P6 32 32 255\n" + os.urandom(32 * 32 * 3))
        listed, labels, data, short = (self.folder / name for name in ("train.list", "labels.txt", "noise.data", "short.cfg"))
        listed.write_text("".join(f"{image}\n" for image in images) * 5000)
        labels.write_text("".join(f"class{i}\n" for i in range(10)))
        data.write_text(f"classes=10\ntrain={listed}\nlabels={labels}\nbackup={self.folder}\n")
        short.write_text(re.sub(r"max_batches\s*=.*", "max_batches=3", cfg.read_text()))

        def timer() -> float:
            log = self.output(self.options.original, "classifier", "train", data, short)
            return 1000 * statistics.median(float(time) for time in re.findall(r"rate, ([\d.]+) seconds", log))

        return timer

    def training(self, cfg: Path) -> dict[str, Timer]:
        timers = {**self.ours(cfg, "--train"), "PyTorch": self.python(sys.executable, torch_training, cfg)}
        if self.options.original:
            timers["original Darknet"] = self.original(cfg)
        return timers

    def inference(self, cfg: Path) -> dict[str, Timer]:
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        weights, bare, exported, quantized = (folder / name for name in ("random.weights", "torch.onnx", "darknet.onnx", "darknet.int8"))
        size = prepare(cfg, weights, bare)
        self.output(self.options.darknet, "export", cfg, weights, "--out", exported)
        photos = Path(__file__).parents[1] / "examples"
        self.output(self.options.darknet, "quantize", cfg, weights, "--data", photos, "--out", quantized, "--max-error", 1)
        return {
            **self.ours(cfg, weights),
            "darknet, int8": self.bench(self.options.threads, "--model", quantized),
            "OpenVINO": self.python(sys.executable, openvino_inference, bare, False),
            "OpenVINO, int8": self.python(sys.executable, openvino_inference, bare, True),
            "ncnn": self.python(sys.executable, ncnn_inference, bare.with_suffix(".pt"), size),
            "ONNX Runtime, PyTorch's export": self.python(sys.executable, onnx_inference, bare),
            "ONNX Runtime, darknet's export": self.python(sys.executable, onnx_inference, exported),
            "OpenCV": self.python(self.options.opencv_python, opencv_inference, cfg, weights, bare, size),
            "PyTorch": self.python(sys.executable, torch_inference, cfg),
        }

    def race(self, title: str, timers: dict[str, Timer]) -> None:
        rounds: dict[str, list[float]] = {name: [] for name in timers}
        for _ in range(self.options.rounds):
            for name in list(rounds):
                try:
                    rounds[name].append(timers[name]())
                except (RuntimeError, OSError) as error:
                    if name == "darknet":
                        raise
                    print(f"{title}: left out {name}: {error}", file=sys.stderr)
                    del rounds[name]
        ours = statistics.median(rounds["darknet"])
        for name, times in rounds.items():
            middle = statistics.median(times)
            print(f"| {title} | {name} | {middle:.2f} | {min(times):.2f} to {max(times):.2f} | {middle / ours:.2f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--train", type=Path, nargs="*", default=[], help="cfgs of 10-class classifiers: time a step")
    parser.add_argument("--infer", type=Path, nargs="*", default=[], help="cfgs: time one image")
    parser.add_argument("--darknet", default="./darknet", help="this project's binary")
    parser.add_argument("--original", help="the original's binary, such as Debian's /usr/bin/darknet, for --train")
    parser.add_argument("--opencv-python", default="/usr/bin/python3", help="a Python that has cv2")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=1, help="for each system in each round")
    parser.add_argument("--call", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.call:
        name, seconds, *arguments = json.loads(options.call)
        print(median_ms(globals()[name](*arguments), seconds))
        return
    if not options.train and not options.infer:
        parser.error("name a cfg after --train or --infer")
    print(f"| Work, {options.threads} threads | System | ms | Rounds | Over darknet |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        peers = Peers(options, Path(folder))
        for cfg in options.train:
            peers.race(f"{cfg.name} step", peers.training(cfg))
        for cfg in options.infer:
            peers.race(f"{cfg.name} image", peers.inference(cfg))


if __name__ == "__main__":
    main()
