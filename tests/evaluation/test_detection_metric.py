import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from mmvitpose.evaluation import DetectionMetric
from mmvitpose.structures import Cost, Detections


@pytest.mark.parametrize("seed", range(6))
def test_it_equals_pycocotools_on_the_whole_set(seed):
    rng, metric, truths, guesses = np.random.default_rng(seed), DetectionMetric(), [], []
    metric.dataset_meta = dict(classes=list("abcd"))  # the last is only ever predicted
    for image in rng.permutation(12).tolist():
        boxes = rng.integers(10, 60, (rng.integers(5), 4)).astype(np.float32)
        labels, ignored = rng.integers(3, size=len(boxes)), rng.random(len(boxes)) < 0.2
        near = np.vstack([boxes, boxes]) + rng.integers(-6, 7, (2 * len(boxes), 4))
        classes = np.concatenate([labels, rng.integers(4, size=len(boxes))])
        scores = rng.integers(1, 9, len(near)) / 8
        for box, label, crowd in zip(boxes.tolist(), labels.tolist(), ignored, strict=True):
            truths.append(dict(image_id=image, bbox=box, category_id=label, iscrowd=int(crowd)))
            truths[-1].update(id=len(truths), area=100)
        guesses += [
            dict(image_id=image, bbox=box, category_id=label, score=score)
            for box, label, score in zip(near.tolist(), classes.tolist(), scores, strict=True)
        ]
        for own in (boxes, near):
            own[:, 2:] += own[:, :2]
        found = Detections(near, scores, classes, {}, (16, 16), Cost(image % 2, 1, 0, 0, 0, 0.002))
        sample = dict(sample_idx=image, boxes=boxes, labels=labels, ignored=ignored)
        metric.process(None, [sample | dict(detections=found)])

    coco = COCO()
    coco.dataset = dict(images=[dict(id=n) for n in range(12)], annotations=truths, info={})
    coco.dataset["categories"] = [dict(id=n) for n in range(4)]
    coco.createIndex()
    scorer = COCOeval(coco, coco.loadRes(guesses), "bbox")
    for step in (scorer.evaluate, scorer.accumulate, scorer.summarize):
        step()
    values = metric.compute_metrics(metric.results)
    assert [values["mAP"], values["mAP50"]] == pytest.approx(scorer.stats[:2])
    assert (values["keep_rate"], values["latency_ms"]) == pytest.approx((0.5, 2))
    assert metric.per_class["d"]["AP"] is None
