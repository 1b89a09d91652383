"""A plain ViTPose as transformers' `VitPoseForPoseEstimation` loads it."""

import json
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from safetensors.torch import save_file

from mmvitpose.checkpoints import to_plain
from mmvitpose.checkpoints.onnx_files import METADATA_KEY, new_metadata
from mmvitpose.checkpoints.weights import POSITIONS, Weights, rename, without
from mmvitpose.config.tree import nested_dicts
from mmvitpose.console import say
from mmvitpose.engine.stored_config import input_steps
from mmvitpose.engine.trained_models import init_model
from mmvitpose.errors import InputError
from mmvitpose.files import staged
from mmvitpose.layers import Attention, Block
from mmvitpose.models import BatchPreprocessor, ClassicHead, SimpleHead, ViT

FILES = ("config.json", "preprocessor_config.json", "model.safetensors")
_NAMES = [
    (r"patch_embed\.proj", "embeddings.patch_embeddings.projection"),
    ("pos_embed", "embeddings.position_embeddings"),
    (r"^backbone\.layers", "backbone.encoder.layer"),
    (r"attn\.proj", "attention.output.dense"),
    (r"attn\.", "attention.attention."),
    ("norm1", "layernorm_before"),
    ("norm2", "layernorm_after"),
    (r"^backbone\.norm", "backbone.layernorm"),
    *((rf"deconv_layers\.{3 * n}", f"deconv{n + 1}") for n in range(2)),
    *((rf"deconv_layers\.{3 * n + 1}", f"batchnorm{n + 1}") for n in range(2)),
    ("final_layer", "conv"),
]


def export_for_transformers(model: Any, folder: Path) -> None:
    _check_plain(model)
    with staged(folder) as draft:
        save_file(_weights(model), draft / FILES[2], metadata=dict(format="pt"))
        for name, content in zip(FILES, (_config(model), _processor(model)), strict=False):
            (draft / name).write_text(json.dumps(content, indent=2) + "\n")
        images = torch.randn(2, 3, *model.backbone.img_size)
        with torch.no_grad():
            found, wanted = (own(images, None) for own in (init_model(None, draft), model))
        if not torch.allclose(found, wanted, atol=1e-4):
            raise InputError("The files give other heatmaps than the model, so were not saved.")
        say("Checked: the files load, and give the model's heatmaps.")


def _check_plain(model: Any) -> None:
    backbone, head = (getattr(model, name, model) for name in ("backbone", "head"))
    if type(backbone) is not ViT or type(head) not in (ClassicHead, SimpleHead):
        raise InputError(
            "Only a ViTPose of our ViT and its two decoders has a Hugging Face layout."
        )
    embedding, (block, *_) = backbone.patch_embed, backbone.layers
    sizes = [tuple(own.shape[1:]) for own in head.parameters() if own.ndim == 4]
    faults = {
        "several decoders": hasattr(model, "heads"),
        "a neck": model.with_neck,
        "windows or relative positions": any(
            type(own.attn) is not Attention for own in backbone.layers
        ),
        "layer scale": type(block) is not Block or backbone.layer_scale,
        "extra tokens": backbone.extra_tokens is not None,
        "overlapping patches, or a padding other than 2": (embedding.stride, embedding.padding)
        != (embedding.patch_size, 2),
        "a size that is no multiple of the patch's": embedding.grid(backbone.img_size)
        != tuple(side // embedding.patch_size for side in backbone.img_size),
        "a fractional `mlp_ratio`": backbone.mlp_ratio % 1,
        "a decoder of other sizes": type(head) is ClassicHead
        and sizes != [(256, 4, 4)] * 2 + [(256, 1, 1)],
        "a decoding other than UDP": not (model.has_batched_head and head.udp),
        "input in another form": type(model.data_preprocessor) is not BatchPreprocessor
        or not model.data_preprocessor.bgr_to_rgb,
    }
    if found := [name for name, has in faults.items() if has]:
        raise InputError(f"transformers' ViTPose cannot have {' or '.join(found)}. Export to ONNX.")


def _weights(model: Any) -> Weights:
    weights = without(model.state_dict(), r"^distiller\.")
    # Its table has a first slot, which is added to all the others.
    weights[POSITIONS] = F.pad(weights[POSITIONS].flatten(1, 2), (0, 0, 1, 0))
    for key in [key for key in weights if ".qkv." in key]:
        parts = zip(("query", "key", "value"), weights.pop(key).chunk(3), strict=True)
        weights |= {key.replace("qkv", name): part for name, part in parts}
    return {key: own.clone().contiguous() for key, own in rename(weights, _NAMES).items()}


def _config(model: Any) -> dict[str, Any]:
    backbone, meta, settings = model.backbone, model.dataset_meta, model.cfg.model.to_dict()
    for _, entry in nested_dicts(settings):
        for key in ("init_cfg", "distiller", "dataset"):  # they name files, or what is now merged
            entry.pop(key, None)
    steps = input_steps(model.cfg.test_dataloader.dataset)
    ours = dict(model=settings, test_dataloader=dict(dataset=steps))
    names = dict(enumerate(map(str, meta["keypoint_id2name"].values())))
    return {
        "architectures": ["VitPoseForPoseEstimation"],
        "model_type": "vitpose",
        "backbone_config": dict(
            model_type="vitpose_backbone",
            image_size=backbone.img_size,
            patch_size=[backbone.patch_embed.patch_size] * 2,
            hidden_size=backbone.width,
            num_hidden_layers=len(backbone.layers),
            num_attention_heads=backbone.num_heads,
            mlp_ratio=int(backbone.mlp_ratio),
            layer_norm_eps=backbone.norm.eps,
            out_indices=[len(backbone.layers)],
        ),
        "use_simple_decoder": type(model.head) is SimpleHead,
        "scale_factor": getattr(model.head, "upsample", 4),
        "id2label": names,
        "label2id": {name: index for index, name in names.items()},
        "edges": to_plain(meta["skeleton_links"]),
        METADATA_KEY: new_metadata(config=ours, dataset_meta=meta),
    }


def _processor(model: Any) -> dict[str, Any]:
    gain, offset = (own.flatten() for own in model.data_preprocessor.buffers())
    height, width = model.backbone.img_size
    return dict(
        image_processor_type="VitPoseImageProcessor",
        size=dict(height=height, width=width),
        image_mean=(-offset / gain / 255).tolist(),
        image_std=(1 / gain / 255).tolist(),
    )
