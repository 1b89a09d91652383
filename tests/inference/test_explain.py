from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from mmpose.apis import inference_topdown
from PIL import ExifTags, Image
from torch.utils.flop_counter import FlopCounterMode

from mmvitpose import InputError, explain, init_model
from mmvitpose.layers import Attention, record_attention
from mmvitpose.visualization.attention import over_crop
from tests.support import refusal, run, scrambled


@pytest.fixture
def model(transpose):
    return scrambled(init_model(transpose))


def whole_matrices(model, crop):
    """From PyTorch's own attention module, given each layer's weights and input."""
    matrices = []

    def through_pytorch(layer, args, inputs):
        tokens = args[0].flatten(1, -2)
        stock = torch.nn.MultiheadAttention(tokens.shape[2], layer.num_heads, batch_first=True)
        stock.in_proj_weight, stock.in_proj_bias = layer.qkv.weight, layer.qkv.bias
        placed = tokens + inputs.get("positions", 0)
        matrices.append(stock(placed, placed, tokens)[1][0].detach().numpy())

    for block in model.backbone.layers:
        block.attn.register_forward_pre_hook(through_pytorch, with_kwargs=True)
    pixels = torch.from_numpy(crop).permute(2, 0, 1)
    model(model.data_preprocessor(dict(inputs=[pixels]))["inputs"], None)
    return np.stack(matrices)


@pytest.mark.parametrize("kind", ["transpose", "vitpose", "extra tokens"])
def test_areas_are_the_rows_and_columns_under_the_keypoints(kind, model, trained, photo):
    stride, padding = 8, 0
    if kind != "transpose":
        model, stride, padding = init_model(*trained), 16, 2
        model.backbone.extra_tokens = torch.randn(1, 2, 64) if kind == "extra tokens" else None
    (person,) = explain(model, photo[0], [photo[1]])
    (stock,) = inference_topdown(model, str(photo[0]), [photo[1]])
    np.testing.assert_allclose(person.keypoints, stock.pred_instances.keypoints[0], atol=1e-3)

    rows, columns = 96 // stride, 64 // stride
    in_crop = ((person.keypoints - stock.input_center) / stock.input_scale + 0.5) * (63, 95)
    x, y = ((in_crop + 0.5 + padding) // stride).clip(0, (columns - 1, rows - 1)).astype(int).T
    matrices = whole_matrices(model, person.crop)[:, : rows * columns, : rows * columns]
    for area, matrix in ((person.dependency, matrices), (person.affected, matrices.mT)):
        expected = matrix[:, y * columns + x].reshape(2, 17, rows, columns)
        np.testing.assert_allclose(area(layer="all"), expected, rtol=1e-3, atol=1e-6)
        np.testing.assert_array_equal(area(), area(layer=1))
        np.testing.assert_allclose(area("left_wrist")[0], expected[-1, 9], rtol=1e-3, atol=1e-6)
    assert np.allclose(person.dependency().sum((1, 2)), 1) == (kind != "extra tokens")


def test_a_threshold_zeroes_the_weights_up_to_it(model, photo):
    (person,) = explain(model, photo[0])
    maps = person.dependency()
    limit = np.sort(maps, None)[maps.size // 2]
    np.testing.assert_array_equal(person.dependency(threshold=limit), maps * (maps > limit))


def test_an_image_without_boxes_is_the_crop_and_its_points_find_their_cells(model):
    image = cv2.GaussianBlur(
        np.random.default_rng(0).integers(256, size=(96, 64, 3), dtype=np.uint8), (9, 9), 0
    )
    (person,) = explain(model, image)
    assert np.abs(person.crop.astype(int) - image)[1:-1, 1:-1].max() <= 4
    assert person.tokens([(0, 0), (7, 7), (9, 7), (7, 9), (63, 95)]).tolist() == [0, 0, 1, 8, 95]
    assert person.tokens([(x, 0) for x in range(64)]).tolist() == [x // 8 for x in range(64)]
    one_cell = np.zeros(person.grid, np.float32)
    one_cell[3, 5] = 1
    spread = over_crop(one_cell, person)
    centre = [np.average(axis, weights=spread) for axis in np.indices(spread.shape)]
    assert centre == pytest.approx([27.5, 43.5], abs=0.05)


def test_recording_changes_nothing_and_leaves_nothing_behind(model):
    images = torch.randn(2, 3, 96, 64)
    plain = model(images, None)
    with record_attention(model) as matrices:
        assert torch.equal(model(images, None), plain)
    assert len(matrices) == 2
    assert not any(module._forward_pre_hooks for module in model.modules())


def test_a_dependency_area_computes_only_its_own_row(model, photo):
    (person,) = explain(model, photo[0])
    with FlopCounterMode(display=False) as counter:
        person.dependency(["nose"])
    assert counter.get_total_flops() == 2 * 96 * 32  # one query, by 96 keys of 32 channels


def test_attention_of_another_kind_is_not_misreported(model, photo):
    class Sigmoid(Attention):
        def attend(self, query, key, value, mask=None):
            return (query @ key.mT).sigmoid() @ value

    model.backbone.layers[0].attn = Sigmoid(32, 2)
    with pytest.raises(InputError, match=r"Sigmoid .* must define `matrix`"):
        explain(model, photo[0])


def test_the_crop_follows_another_size_of_a_stored_config(trained, photo):
    model = init_model(None, trained[1], cfg_options={"model.backbone.img_size": (128, 96)})
    (person,) = explain(model, photo[0])
    assert (person.crop.shape, person.grid) == ((128, 96, 3), (8, 6))


@pytest.mark.parametrize("name", ["caf\udce9.jpg", "~a.jpg", "x" * 250 + ".jpg"], ids=range(3))
def test_any_file_name_serves(trained, photo, name, capsys):
    Path(name).write_bytes(photo[0].read_bytes())
    run("explain", trained[1], f"./{name}", "--out-dir out")
    assert len(list(Path("out").iterdir())) == len(capsys.readouterr().out.splitlines()) == 2


def test_python_mistakes(model, photo):
    assert explain(model, photo[0], []) == []
    for image, boxes, message in [
        (np.zeros((9, 9, 3)), None, "8-bit"),
        (np.zeros((0, 9, 3), np.uint8), None, "8-bit"),
        (photo[0], [[0, 0, 9, 9, 0.9]], "four finite"),
        (photo[0], [[0, 0, 9, 9], [1]], "rows of four"),
    ]:
        with pytest.raises(InputError, match=message):
            explain(model, image, boxes)
    with pytest.raises(InputError, match="layer cannot be 2"):
        explain(model, photo[0])[0].dependency(layer=2)
    with pytest.raises(InputError, match="eval"):
        explain(model.train(), photo[0])


def test_photos_as_people_save_them_give_the_same_crop(model, photo):
    image, exif = Image.open(photo[0]), Image.Exif()
    image.save("plain.png")
    image.convert("RGBA").save("alpha é.PNG")
    exif[ExifTags.Base.Orientation] = 6
    image.rotate(90, expand=True).save("turned.png", exif=exif)
    cv2.imwrite("deep.tif", cv2.imread("plain.png").astype(np.uint16) * 257)
    (expected,) = explain(model, "plain.png", [photo[1]])
    for name in ("alpha é.PNG", "turned.png", "deep.tif"):
        np.testing.assert_array_equal(explain(model, name, [photo[1]])[0].crop, expected.crop)


def test_the_command_draws_each_box_and_area(trained, photo):
    left, top, right, bottom = map(round, photo[1])
    boxes = f"--box {left} {top} {right} {bottom} --box -5 -5 4 4"
    choice = f"--point {right} {bottom} --area both --layers all --threshold 0.01"
    run("explain", trained[1], photo[0], f"--out-dir some {boxes} {choice}")
    run("explain", trained[1], photo[0], "--out-dir all")
    name = photo[0].name
    written = {str(path).replace(name, "*") for path in Path().glob("*/*")}
    assert written == {
        *("some/*.box1.dependency.jpg", "some/*.box1.affected.jpg", "some/*.html"),
        *("all/*.dependency.jpg", "all/*.html"),
    }
    panel = np.array([256 + 36 + 4, 171 + 4])
    for path, layout in ((f"all/{name}", (4, 5)), (f"some/{name}.box1", (1, 3))):
        assert cv2.imread(f"{path}.dependency.jpg").shape[:2] == tuple(panel * layout + 4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--keypoints nose left_wirst", "Did you mean `left_wrist`?"),
        ("--point 9000 1", "(9000, 1) is outside the crop"),
        ("--point nan 1", "outside the crop"),
        ("--box 50 60 20 30", "not a width and a height"),
        ("--box 9000 0 9100 50", "lies outside the image"),
        ("--box 0 0 inf 50", "finite"),
        ("--box 0 0 3e38 3e38", "far beyond"),
        ("--cfg-options test_dataloader.dataset.pipeline.1.pading=1", "pading"),
        ("--box 0 0 9 9 " * 51, "at most 50 boxes"),
    ],
    ids=lambda value: value[:20],
)
def test_mistakes_write_nothing(trained, photo, options, message):
    assert message in refusal("explain", trained[1], photo[0], "--out-dir out", options)
    assert not Path("out").exists()


def test_files_that_cannot_be_explained(trained, photo):
    Path("cut.jpg").write_bytes(photo[0].read_bytes()[:900])
    assert "Truncated" in refusal("explain", trained[1], "cut.jpg", "--out-dir out")
    assert "does not exist" in refusal("explain", trained[1], "none.jpg", "--out-dir out")
    assert "Cannot write" in refusal("explain", trained[1], photo[0], "--out-dir cut.jpg")
    torch.save(init_model(*trained).state_dict(), "bare.pth")
    assert "--config" in refusal("explain", "bare.pth", photo[0], "--out-dir out")
    run("explain", "bare.pth", photo[0], "--out-dir out --config", trained[0])
    assert Path("out", f"{photo[0].name}.html").exists()
