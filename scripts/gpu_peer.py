"""Times a cfg in darknet and in PyTorch with cuDNN on the same GPU, and prints the ratio.

    python3 scripts/gpu_peer.py cfg/cifar.cfg --train
    python3 scripts/gpu_peer.py yolov3.cfg --size 416

PyTorch gets channels-last tensors, cudnn.benchmark, a CUDA graph and, unless --no-compile is given,
torch.compile; its best time counts. It trains in bf16 with fused SGD on one fixed batch, with no sampling or
augmentation. It infers in fp16 with folded batch norm, and uploads bytes and reads the raw outputs back.
"""

import argparse
import json
import statistics
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor, nn
from torch_model import Darknet

Work = Callable[[], None]


class Graphed:
    """Replays work as a CUDA graph."""

    def __init__(self, work: Work, waits: bool) -> None:
        self.work = work  # keeps alive the tensors that the graph reads
        self.waits = waits
        stream = torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            for _ in range(3):
                work()
        torch.cuda.current_stream().wait_stream(stream)
        self.graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(self.graph):
            work()

    def __call__(self) -> None:
        self.graph.replay()
        if self.waits:
            torch.cuda.synchronize()


def training_step(model: Darknet, batch: int, compiled: bool) -> Work:
    images = torch.rand(batch, model.channels, model.size, model.size, device="cuda").contiguous(memory_format=torch.channels_last)
    labels = torch.randint(10, (batch,), device="cuda")
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9, weight_decay=5e-4, fused=True)

    def loss_of(x: Tensor) -> Tensor:
        with torch.autocast("cuda", torch.bfloat16, cache_enabled=False):
            return nn.functional.cross_entropy(model(x)[0], labels)

    forward = torch.compile(loss_of) if compiled else loss_of

    def step() -> None:
        optimizer.zero_grad(set_to_none=True)
        forward(images).backward()
        optimizer.step()

    return Graphed(step, waits=False)


def inference(model: Darknet, batch: int, compiled: bool) -> Work:
    model = model.fold().half().channels_last()
    pictures = torch.randint(256, (batch, model.size, model.size, model.channels), dtype=torch.uint8).pin_memory()

    def outputs_of(x: Tensor) -> list[Tensor]:
        return model(x.permute(0, 3, 1, 2).half() / 255)

    forward = torch.compile(outputs_of) if compiled else outputs_of
    with torch.no_grad():
        results = [torch.empty_like(output, device="cpu", pin_memory=True) for output in forward(pictures.cuda())]

        def run() -> None:
            for result, output in zip(results, forward(pictures.to("cuda", non_blocking=True))):
                result.copy_(output, non_blocking=True)

        return Graphed(run, waits=True)


def milliseconds(work: Work) -> float:
    """Returns the median over five runs of at least 0.3 s each, after one more to warm up."""
    runs: list[float] = []
    count = 10
    for _ in range(6):
        start = time.perf_counter()
        for _ in range(count):
            work()
        torch.cuda.synchronize()
        runs.append((time.perf_counter() - start) / count)
        count = max(count, int(0.3 / runs[-1]))
    return 1000 * statistics.median(runs[1:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cfg", type=Path)
    parser.add_argument("--train", action="store_true")
    parser.add_argument("--batch", type=int, default=0)
    parser.add_argument("--size", type=int, default=0)
    parser.add_argument("--darknet", default="darknet", help="the binary to time")
    parser.add_argument("--no-compile", action="store_true")
    options = parser.parse_args()

    torch.backends.cudnn.benchmark = True
    works: dict[str, Work] = {}
    for name in ("eager",) if options.no_compile else ("eager", "compiled"):
        model = Darknet(options.cfg, options.size).cuda().channels_last()
        batch = options.batch or (int(model.net["batch"]) if options.train else 1)
        works[name] = (training_step if options.train else inference)(model, batch, name == "compiled")
    peer = {name: milliseconds(work) for name, work in works.items()}

    command = [options.darknet, "bench", str(options.cfg), "--json", "--device", "opencl", f"--batch={batch}", f"--size={model.size}"]
    ours = json.loads(subprocess.run(command + ["--train"] * options.train, check=True, stdout=subprocess.PIPE).stdout.splitlines()[-1])
    print(f"{options.cfg.name}, batch {batch}, {'training' if options.train else 'inference'}")
    print(f"  darknet on {ours['device']}: {ours['ms']:.3f} ms")
    for name, took in peer.items():
        print(f"  PyTorch {torch.__version__} on {torch.cuda.get_device_name()}, {name}: {took:.3f} ms")
    print(f"  darknet is {min(peer.values()) / ours['ms']:.2f} times as fast as PyTorch's best")


if __name__ == "__main__":
    main()
