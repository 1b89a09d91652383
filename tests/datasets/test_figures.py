import dataclasses

import numpy as np

from mmvitpose.datasets.figures import PARTS, Figure, Identity, Pose, Scene, random_scene


def test_visible_joints_lie_on_their_own_figure_and_the_nose_is_where_it_is_drawn():
    flags, noses = [], []
    for seed in range(30):
        scene = random_scene(np.random.default_rng(seed))
        for index in range(len(scene.figures)):
            label = scene.label(index)
            keypoints = np.reshape(label["keypoints"], (17, 3))
            flags.extend(keypoints[:, 2])
            left, top, width, height = label["bbox"]
            for x, y, _ in keypoints[keypoints[:, 2] > 0]:
                assert left - 1 <= x <= left + width
                assert top - 1 <= y <= top + height
            x, y, flag = keypoints[0].round().astype(int)
            if flag == 2 and PARTS[scene.parts[y, x]] == "head":
                noses.append(scene.image[y, x])
    assert set(flags) == {0, 1, 2}
    assert np.median(noses, axis=0).tolist() == [60, 60, 200]


def test_the_same_seed_draws_the_same_scene():
    first, again, other = (random_scene(np.random.default_rng(seed)).image for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_a_figure_moves_with_its_labels_and_parts():
    rng = np.random.default_rng(0)
    figure = Figure(Identity.random(rng), Pose.random(rng), (100, 100), 120)
    scenes = [Scene(np.zeros((220, 240, 3), np.uint8)) for _ in range(2)]
    scenes[0].add_figure(figure)
    scenes[1].add_figure(dataclasses.replace(figure, centre=(130, 100)))
    assert set(np.unique(scenes[0].parts)) == set(range(len(PARTS)))
    assert np.array_equal(np.roll(scenes[0].parts, 30, axis=1), scenes[1].parts)
    moved = np.subtract(scenes[1].label(0)["keypoints"], scenes[0].label(0)["keypoints"])
    np.testing.assert_allclose(moved.reshape(17, 3), [[30, 0, 0]] * 17, atol=0.011)
