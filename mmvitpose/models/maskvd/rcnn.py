"""mmdet's Faster R-CNN heads, set up as in ViTDet, and their three steps at test time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import torch
import torch.nn.functional as F
from mmengine.config import ConfigDict
from mmengine.registry import DefaultScope
from mmengine.structures import InstanceData
from mmengine.utils import apply_to
from torch import Tensor, nn
from torchvision.ops import batched_nms

from mmvitpose.errors import InputError, check_choice
from mmvitpose.models.maskvd.canvas import Shape


class ChannelLayerNorm(nn.LayerNorm):
    def forward(self, maps: Tensor) -> Tensor:
        return super().forward(maps.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)


@dataclass(frozen=True)
class HeadOptions:
    """A model's `rcnn`. Pairs are for training, then for testing."""

    anchor_scale: float = 8  # an anchor's side, in strides of its level
    anchor_ratios: Sequence[float] = (0.5, 1, 2)  # height over width
    proposal_convs: int = 2
    per_level: Sequence[int] = (2000, 1000)  # proposals before NMS
    proposals: Sequence[int] = (1000, 300)
    box_convs: int = 4
    box_width: int = 1024
    samples: int = 512  # proposals that the box head trains on, for each image
    box_loss: Literal["l1", "giou"] = "l1"
    min_score: float = 0.05
    nms: float = 0.5
    max_boxes: int = 100

    def __post_init__(self) -> None:
        if not 0 <= self.min_score < 1:
            raise InputError("`model.rcnn.min_score` is from 0 to below 1.")
        check_choice("`model.rcnn.box_loss`", self.box_loss, ("l1", "giou"))
        if not isinstance(self.anchor_ratios, Sequence) or min(self.anchor_ratios, default=0) <= 0:
            raise InputError("`model.rcnn.anchor_ratios` is a list of factors, as in [0.5,1,2].")
        for name in ("per_level", "proposals"):
            pair = getattr(self, name)
            if not isinstance(pair, Sequence) or len(pair) != 2 or min(pair) < 1:
                raise InputError(f"`model.rcnn.{name}` is two counts: in training and testing.")


def _matching(positive: float, negative: float, count: int, share: float, rpn: bool) -> ConfigDict:
    assigner = dict(type="MaxIoUAssigner", pos_iou_thr=positive, neg_iou_thr=negative)
    assigner.update(min_pos_iou=0.1, match_low_quality=rpn)
    sampler = dict(type="RandomSampler", num=count, pos_fraction=share, add_gt_as_proposals=not rpn)
    return ConfigDict(assigner=assigner, sampler=sampler, allowed_border=-1, pos_weight=-1)


class SparesIgnored:
    """An assigner under which what lies in an ignored box is no background.

    mmdet's own switch also takes away objects there, and fails where an image has no other box.
    """

    def __init__(self, assigner: Any) -> None:
        self.assigner = assigner

    def assign(self, candidates: InstanceData, truths: InstanceData, ignored: InstanceData) -> Any:
        result = self.assigner.assign(candidates, truths)
        if len(ignored) and len(candidates):
            inside = self.assigner.iou_calculator(candidates.priors, ignored.bboxes, mode="iof")
            result.gt_inds[(result.gt_inds == 0) & (inside.amax(1) > 0.5)] = -1
        return result


def _widen(module: nn.Module, inputs: Any, outputs: Any) -> Any:
    """Anchors take the type of these outputs, and half precision cannot count pixels."""
    return apply_to(outputs, torch.is_tensor, Tensor.float)


def _build(config: dict[str, Any]) -> Any:
    from mmdet.registry import MODELS  # slow to import, and only detectors need it

    with DefaultScope.overwrite_default_scope("mmdet"):
        return MODELS.build(ConfigDict(config))


class RCNN(nn.Module):
    """Takes a map (B, C, H, W) for each of `strides`. Boxes are in the canvas's pixels."""

    def __init__(
        self, channels: int, strides: Sequence[int], num_classes: int, options: HeadOptions
    ) -> None:
        super().__init__()
        self.options = options
        self._anchors: tuple[Any, Any] = None, None  # the last test's grids, and theirs
        self.roi_strides = [stride for stride in strides if stride <= 32]
        self.training_proposals, self.test_proposals = (
            ConfigDict(
                nms_pre=before, max_per_img=after, min_bbox_size=0, nms=dict(iou_threshold=0.7)
            )
            for before, after in zip(options.per_level, options.proposals, strict=True)
        )
        anchors = dict(scales=[options.anchor_scale], ratios=options.anchor_ratios, strides=strides)
        self.rpn_head = _build(
            dict(
                type="RPNHead",
                in_channels=channels,
                feat_channels=channels,
                num_convs=options.proposal_convs,
                anchor_generator=dict(type="AnchorGenerator", **anchors),
                loss_bbox=dict(type="L1Loss"),
                train_cfg=_matching(0.7, 0.3, 256, 0.5, rpn=True),
            )
        )
        self.roi_head = _build(self._roi_config(channels, num_classes))
        self.rpn_head.assigner = SparesIgnored(self.rpn_head.assigner)
        self.roi_head.bbox_assigner = SparesIgnored(self.roi_head.bbox_assigner)
        box_head = self.roi_head.bbox_head
        for head in (self.rpn_head, box_head):
            head.register_forward_hook(_widen)
        starts = {box_head.fc_cls: 0.01, box_head.fc_reg: 0.001}
        starts |= {own: 0.01 for own in self.rpn_head.modules() if isinstance(own, nn.Conv2d)}
        for layer, deviation in starts.items():
            nn.init.normal_(layer.weight, std=deviation)
            nn.init.zeros_(layer.bias)

    def _roi_config(self, channels: int, num_classes: int) -> dict[str, Any]:
        options, giou = self.options, self.options.box_loss == "giou"
        return dict(
            type="StandardRoIHead",
            bbox_roi_extractor=dict(
                type="SingleRoIExtractor",
                roi_layer=dict(type="RoIAlign", output_size=7, use_torchvision=True),
                out_channels=channels,
                featmap_strides=self.roi_strides,
                finest_scale=14 * self.roi_strides[0],
            ),
            bbox_head=dict(
                type="ConvFCBBoxHead",
                in_channels=channels,
                conv_out_channels=channels,
                num_shared_convs=options.box_convs,
                num_shared_fcs=1,
                fc_out_channels=options.box_width,
                num_classes=num_classes,
                norm_cfg=dict(type=ChannelLayerNorm, eps=1e-6),
                reg_decoded_bbox=giou,
                loss_bbox=dict(type="GIoULoss", loss_weight=2) if giou else dict(type="L1Loss"),
            ),
            train_cfg=_matching(0.5, 0.5, options.samples, 0.25, rpn=False),
            test_cfg=dict(
                score_thr=options.min_score,
                nms=dict(iou_threshold=options.nms),
                max_per_img=options.max_boxes,
            ),
        )

    def loss(
        self, maps: Sequence[Tensor], truths: Sequence[InstanceData], shapes: Sequence[Shape]
    ) -> dict[str, Any]:
        """Each image's `bboxes`, with their `labels` and whether they are `ignored`."""
        from mmdet.structures import DetDataSample

        samples, objects = list[Any](), list[Any]()
        for truth, shape in zip(truths, shapes, strict=True):
            counted, meta = truth[~truth.ignored], dict(img_shape=shape, pad_shape=shape)
            anything = InstanceData(bboxes=counted.bboxes, labels=0 * counted.labels)
            for own, boxes in ((samples, counted), (objects, anything)):
                own.append(DetDataSample(metainfo=meta, gt_instances=boxes))
                own[-1].ignored_instances = truth[truth.ignored]
        losses, proposals = self.rpn_head.loss_and_predict(maps, objects, self.training_proposals)
        losses |= self.roi_head.loss([own.float() for own in maps], proposals, samples)
        return {name: value for name, value in losses.items() if name.startswith("loss")}

    # Testing, for one image

    def proposal_convs(self) -> list[nn.Conv2d]:
        """Each is 3x3, and followed by a ReLU."""
        return [own for own in self.rpn_head.rpn_conv.modules() if isinstance(own, nn.Conv2d)]

    def anchor_outputs(self, hidden: Tensor) -> Tensor:
        """(..., 5 * anchors): all logits and then all deltas, of those layers' last (..., C)."""
        layers = self.rpn_head.rpn_cls, self.rpn_head.rpn_reg
        outputs = [F.linear(hidden, own.weight.flatten(1), own.bias) for own in layers]
        return torch.cat(outputs, -1).float()

    def propose(self, outputs: Sequence[Tensor], shape: Shape) -> Tensor:
        """(P, 4), from each level's `anchor_outputs` (H, W, 5 * anchors).

        As mmdet's `predict_by_feat`, which would make and sort every anchor for each frame.
        """
        count, config, best = len(self.options.anchor_ratios), self.test_proposals, []
        grids, device = tuple(own.shape[:2] for own in outputs), outputs[0].device
        if self._anchors[0] != (grids, device):
            anchors = self.rpn_head.prior_generator.grid_priors(grids, device=device)
            self._anchors = (grids, device), anchors
        for level, (own, anchors) in enumerate(zip(outputs, self._anchors[1], strict=True)):
            logits, chosen = own[..., :count].flatten().topk(min(config.nms_pre, len(anchors)))
            deltas = own[..., count:].reshape(-1, 4)[chosen]
            best.append((anchors[chosen], deltas, logits, torch.full_like(chosen, level)))
        anchors, deltas, logits, levels = map(torch.cat, zip(*best, strict=True))
        boxes = self.rpn_head.bbox_coder.decode(anchors, deltas, max_shape=shape)
        real = (boxes[:, 2:] > boxes[:, :2]).all(1).nonzero()[:, 0]
        kept = batched_nms(boxes[real], logits[real], levels[real], config.nms.iou_threshold)
        return boxes[real[kept[: config.max_per_img]]]

    def classify(self, maps: Sequence[Tensor], proposals: Tensor) -> Tensor:
        """(P, 5 * classes + 1): the logits, with the background's last, and then the deltas."""
        head = self.roi_head.bbox_head
        if not len(proposals):
            return proposals.new_empty(0, 5 * head.num_classes + 1)
        cuts = self.roi_head.bbox_roi_extractor(maps, F.pad(proposals, (1, 0)))
        return torch.cat(head(cuts), 1)

    def select(self, proposals: Tensor, outputs: Tensor, shape: Shape) -> InstanceData:
        """The final `bboxes`, `scores` and `labels`."""
        head = self.roi_head.bbox_head
        logits, deltas = outputs.split([head.num_classes + 1, 4 * head.num_classes], 1)
        rois, metas = F.pad(proposals, (1, 0)), [dict(img_shape=shape)]
        config = self.roi_head.test_cfg
        return head.predict_by_feat([rois], [logits], [deltas.contiguous()], metas, config)[0]

    def macs_per_proposal(self) -> int:
        layers = self.roi_head.bbox_head.modules()
        uses = [
            (own, 49 if isinstance(own, nn.Conv2d) else isinstance(own, nn.Linear))
            for own in layers
        ]
        return sum(own.weight.numel() * count for own, count in uses if count)
