"""Files made of plain PyTorch layers, under the names that the two code bases give them."""

import os
import pickle
from collections import OrderedDict
from pathlib import Path

import pytest
import torch
import torch.nn.functional as F
from torch import nn

from mmvitpose import InputError, init_model
from mmvitpose.checkpoints import read_checkpoint
from mmvitpose.layers.padded_attention import StretchedPairs
from mmvitpose.models.maskvd.local_heads import proposal_outputs
from mmvitpose.models.maskvd.rcnn import ChannelLayerNorm
from tests.support import assert_matches, scrambled

SMALL = {"model.backbone": dict(img_size=(64, 64), width=16, depth=4, num_heads=2)}
SMALL |= {"model.neck.out_channels": 8, "model.rcnn.box_width": 12, "model.canvas.stretch": None}


def named(**parts):
    return nn.Sequential(OrderedDict(parts))


def heads(classes):
    convs = {f"conv{n}": nn.Conv2d(8, 8, 3, padding=1) for n in range(2)}
    rpn = named(
        conv=named(**convs), objectness_logits=nn.Conv2d(8, 3, 1), anchor_deltas=nn.Conv2d(8, 12, 1)
    )
    box = named(**{f"conv{n}": nn.Conv2d(8, 8, 3, padding=1, bias=False) for n in range(1, 5)})
    for conv in box:
        conv.norm = ChannelLayerNorm(8, 1e-6)
    box.fc1 = nn.Linear(8 * 49, 12)
    last = named(cls_score=nn.Linear(12, classes + 1), bbox_pred=nn.Linear(12, 4 * classes))
    roi = named(box_head=box, box_predictor=last, mask_head=nn.Linear(1, 1))
    return dict(proposal_generator=named(rpn_head=rpn), roi_heads=roi)


def authors_model(classes):
    def stage(width, *first):
        last = nn.Conv2d(width, 8, 1, bias=False), nn.Conv2d(8, 8, 3, padding=1, bias=False)
        return nn.Sequential(
            *first, *(own for conv in last for own in (conv, ChannelLayerNorm(8, 1e-6)))
        )

    def block():
        offsets = nn.ParameterDict({f"{axis}_embedding": torch.randn(7, 8) for axis in "yx"})
        return named(
            input_layer_norm=nn.LayerNorm(16),
            qkv=nn.Linear(16, 48),
            relative_position=offsets,
            projection=nn.Linear(16, 16),
            mlp_layer_norm=nn.LayerNorm(16),
            mlp_1=nn.Linear(16, 64),
            mlp_2=nn.Linear(64, 16),
        )

    up = [nn.ConvTranspose2d(width, width // 2, 2, 2) for width in (16, 8, 16)]
    finest = stage(4, up[0], ChannelLayerNorm(8, 1e-6), nn.GELU(), up[1])
    stages = nn.Sequential(finest, stage(8, up[2]), stage(16), stage(16, nn.MaxPool2d(2)))
    table = nn.ParameterDict(dict(encoding=torch.randn(1, 16, 16)))
    backbone = named(position_encoding=table, blocks=nn.Sequential(*(block() for _ in range(4))))
    parts = dict(embedding=named(conv=nn.Conv2d(3, 16, 16)), pyramid=named(stages=stages))
    return scrambled(named(backbone=backbone, **parts, **heads(classes)))


@torch.no_grad()
@pytest.mark.parametrize("classes", [3, 4])  # the authors' KITTI head has an unused first label
def test_the_authors_layout_gives_its_layers_outputs(classes):
    torch.save((theirs := authors_model(classes)).state_dict(), "theirs.pth")
    model = init_model("maskvd_b_kitti.py", "theirs.pth", cfg_options=SMALL)
    last, ours = theirs.backbone.blocks[3], model.backbone.layers[3]
    assert torch.equal(ours.attn.relative.rows, last.relative_position.y_embedding)
    assert torch.equal(ours.norm2.weight, last.mlp_layer_norm.weight)
    tokens = torch.randn(1, 16, 4, 4)
    maps = model.neck([tokens])
    for own, stage in zip(maps, theirs.pyramid.stages, strict=False):
        assert_matches(own, stage(tokens))

    rpn, roi = theirs.proposal_generator.rpn_head, theirs.roi_heads
    hidden = rpn.conv[1](rpn.conv[0](maps[0]).relu()).relu()
    expected = torch.cat([rpn.objectness_logits(hidden), rpn.anchor_deltas(hidden)], 1)
    assert_matches(proposal_outputs(model.rcnn, maps[0]), expected[0].permute(1, 2, 0))
    hidden = cuts = torch.randn(2, 8, 7, 7)
    for conv in list(roi.box_head)[:4]:
        hidden = conv.norm(conv(hidden)).relu()
    hidden = roi.box_head.fc1(hidden.flatten(1)).relu()
    logits, deltas = model.rcnn.roi_head.bbox_head(cuts)
    assert_matches(logits, roi.box_predictor.cls_score(hidden)[:, -4:])
    assert_matches(deltas, roi.box_predictor.bbox_pred(hidden)[:, -12:])
    with pytest.raises(InputError, match=f"detects {classes} classes, and this config has 30"):
        init_model("maskvd_b_vid.py", "theirs.pth", cfg_options=SMALL)


def test_stretched_pairs_are_the_pairs_of_the_stored_grid_resized():
    relative = scrambled(StretchedPairs((6, 6), 1))
    pairs = torch.tensor([[relative.rows[q - k + 5, 0].item() for k in range(6)] for q in range(6)])
    expected = F.interpolate(pairs[None, None], (4, 4), mode="bicubic")[0, 0]
    assert_matches(relative.by_pair(relative.rows, 3, 4)[..., 0], expected[:3, :3])


class Runs:
    def __reduce__(self):
        return os.mkdir, ("ran",)


@pytest.mark.parametrize("protocol", [2, 4, 5])
def test_detectron2s_pickles_load_and_run_nothing(protocol):
    weights = named(**heads(2)).state_dict() | {"backbone.net.pos_embed": torch.randn(1, 5, 4)}
    arrays = OrderedDict((key, own.numpy()) for key, own in weights.items())
    Path("model.pkl").write_bytes(pickle.dumps(dict(model=arrays, trap=Runs()), protocol))
    found = read_checkpoint("model.pkl").weights
    assert not Path("ran").exists()
    assert torch.equal(found["backbone.pos_embed"], weights["backbone.net.pos_embed"][:, 1:])
    ours, theirs = "rcnn.roi_head.bbox_head.shared_convs.3.ln", "roi_heads.box_head.conv4.norm"
    assert torch.equal(found[f"{ours}.weight"], weights[f"{theirs}.weight"])
