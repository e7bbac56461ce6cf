version: 1
cfg: detector.cfg
start_weights: stored/detector.weights
data: colours.data
examples: 8
batch: 8
seed: 1
dialect: alexeyab
device: AMD EPYC
kernels: avx2
precision: fp32
labels: [blue, red]
beside: [.cfg, .names]
status: finished
result:
    best_score: 1
    best_step: 60
    device_bytes: 1429096
    loss: 0.02764718801187533
    metric: mAP@0.50
    score: 1
    step: 60
    step_seconds: 0.336955376
    test_images: 2
settings: |+
    [net]
    width=16
    height=16
    channels=3
    dialect=alexeyab
    saturation=1.5
    exposure=1.5
    hue=0.1
    batch=8
    max_batches=100
    adam=1
    b2=0.99
    decay=0
    learning_rate=0.0055
    policy=linear
    steps=0,0.08,1
    scales=0,1,0.01
    bn_momentum=0.9
    shuffle=1

    [convolutional]
    batch_normalize=1
    filters=8
    size=3
    stride=1
    pad=1
    activation=leaky

    [maxpool]
    size=2
    stride=2

    [convolutional]
    batch_normalize=1
    filters=8
    size=3
    stride=1
    pad=1
    activation=mish

    [shortcut]
    from=-2

    [convolutional]
    filters=12
    size=3
    stride=2
    pad=1
    activation=leaky

    [convolutional]
    filters=7
    size=3
    stride=1
    pad=1
    activation=linear

    [yolo]
    mask=0
    anchors=7,7
    num=1
    classes=2
    jitter=0.1
    iou_loss=ciou

