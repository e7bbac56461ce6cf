#!/usr/bin/env python3
"""Checks `darknet eval`'s mAP against a separate computation on `darknet detect`'s boxes.

    scripts/check_map.py DARKNET CFG WEIGHTS FOLDER_OR_LIST [FLAG...]

Labels lie beside the images. The flags go to both commands. It needs only Python.
"""

import json
import subprocess
import sys
from collections import defaultdict
from fractions import Fraction
from pathlib import Path
from typing import Any

Box = tuple[float, ...]  # centre and size


def iou(a: Box, b: Box) -> float:
    w, h = (max(0.0, min(a[i] + a[i + 2] / 2, b[i] + b[i + 2] / 2) - max(a[i] - a[i + 2] / 2, b[i] - b[i + 2] / 2)) for i in (0, 1))
    return w * h / (a[2] * a[3] + b[2] * b[3] - w * h)


def average_precision(images: list[dict[str, Any]], wanted: int, threshold: float, points: int) -> float:
    labels: dict[str, list[Box]] = defaultdict(list)
    found: list[tuple[float, str, Box]] = []
    for image in images:
        source = image["source"]
        for words in map(str.split, Path(source).with_suffix(".txt").read_text().splitlines()):
            if words and int(words[0]) == wanted:
                labels[source].append(tuple(map(float, words[1:])))
        found += [(d["probability"], source, tuple(d[k] for k in "xywh")) for d in image["detections"] if d["class"] == wanted]
    total = sum(map(len, labels.values()))
    claimed: set[tuple[str, int]] = set()
    curve: list[tuple[int, float]] = []  # labels found, and precision
    for rank, (_, source, box) in enumerate(sorted(found, key=lambda f: -f[0]), 1):
        overlap, index = max(((iou(box, label), -i) for i, label in enumerate(labels[source])), default=(0.0, 0))
        if overlap > threshold and (source, index) not in claimed:
            claimed.add((source, index))
            curve.append((len(claimed), len(claimed) / rank))
    recalls = [Fraction(i, points - 1) for i in range(points)] if points else [Fraction(i + 1, total) for i in range(total)]
    best = (max((precision for count, precision in curve if count >= recall * total), default=0.0) for recall in recalls)
    return sum(best) / max(len(recalls), 1)


def main() -> int:
    if len(sys.argv) < 5:
        print(__doc__, file=sys.stderr)
        return 2
    darknet, cfg, weights, images_path, *flags = sys.argv[1:]

    def run(command: str, *arguments: str) -> list[dict[str, Any]]:
        line = [darknet, command, cfg, weights, "--json", *flags, *arguments]
        return [json.loads(result) for result in subprocess.run(line, check=True, stdout=subprocess.PIPE).stdout.splitlines()]

    images = run("detect", "--thresh", "0.005", images_path)
    agree = True
    for threshold, points in ((0.5, 0), (0.5, 11), (0.5, 101), (0.75, 0)):
        (ours,) = run("eval", "--data", images_path, "--iou", str(threshold), "--points", str(points))
        classes = range(len(ours["classes"]))
        here = sum(average_precision(images, wanted, threshold, points) for wanted in classes) / len(classes)
        there = ours[f"map{round(100 * threshold)}"]
        agree = agree and abs(here - there) < 1e-4
        print(f"IoU {threshold}, {points or 'all'} points: darknet eval {there:.6f}, this script {here:.6f}")
    return 0 if agree else 1


if __name__ == "__main__":
    sys.exit(main())
