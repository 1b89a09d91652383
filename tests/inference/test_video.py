import errno
import json
import resource
import shutil
import signal
import subprocess
import sys
import time
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
import pytest

from mmvitpose import InputError, Prediction, Predictor
from mmvitpose.datasets.video_files import read_timed_video, read_video
from mmvitpose.files import GrowingFile
from mmvitpose.inference.smoothing import Smoother
from mmvitpose.inference.tracking import Tracker
from tests.support import command, failure, lines, write_video


def encode(
    path,
    frames,
    seconds=None,
    rotation=0,
    mirrored=False,
    audio_seconds=0,
    codec="libx264",
    **options,
):
    with av.open(path, "w", container_options=options) as file:
        video = file.add_stream(codec, 10)
        video.height, video.width = frames[0].shape[:2]
        video.codec_context.time_base = Fraction(1, 1000 if seconds else 10)
        video.set_display_rotation(rotation, hflip=mirrored)
        sound = file.add_stream("aac", 8000, layout="mono") if audio_seconds else None
        for number, pixels in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), "bgr24")
            frame.pts = round(1000 * seconds[number]) if seconds else number
            frame.time_base = video.codec_context.time_base
            file.mux(video.encode(frame))
        file.mux(video.encode())
        if sound:
            silence = av.AudioFrame.from_ndarray(
                np.zeros((1, 8000 * audio_seconds), "f"), "fltp", "mono"
            )
            silence.sample_rate, silence.pts = 8000, 0
            file.mux([*sound.encode(silence), *sound.encode()])
    return path


@pytest.fixture
def frames(clip):
    return list(read_video(str(clip[0])))


@pytest.mark.parametrize("quarters", [1, 2, 3])
def test_a_phones_video_is_turned_upright_and_keeps_its_times(trained, frames, quarters):
    seconds = [0.1 * n + 0.03 * (n % 3) for n in range(12)]
    stored = [np.rot90(frame, -quarters) for frame in frames]
    encode("phone.MOV", stored, seconds, rotation=(90 * quarters + 180) % 360 - 180)
    command("predict", trained[1], "phone.MOV", "--out-dir out --boxes whole")
    assert [line["time"] for line in lines()] == pytest.approx(seconds, abs=1e-3)
    drawn = list(read_timed_video("out/drawn/phone.mp4"))
    assert [second for _, second in drawn] == pytest.approx(seconds, abs=1e-3)
    assert np.median(cv2.absdiff(drawn[5][0], frames[5])) < 6


@pytest.mark.parametrize(
    ("name", "options"),
    [("a.mp4", dict(movflags="faststart")), ("a.avi", dict(codec="mpeg4")), ("a.mkv", {})],
)
def test_a_video_that_is_cut_off_fails_after_its_good_frames(trained, name, options):
    noise = list(np.random.default_rng(0).integers(255, size=(40, 48, 64, 3), dtype=np.uint8))
    whole = Path(encode(name, noise, **options)).read_bytes()
    assert len(list(read_video(name))) == 40
    Path(name).write_bytes(whole[: len(whole) // 2])
    assert name in failure("predict", trained[1], name, "--out-dir out --boxes whole")
    *good, last = lines()
    assert 5 < len(good) < 30
    assert "cut off" in last["error"]


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_longer_sound_and_a_long_pause_are_no_damage(frames, name):
    encode(name, frames, [*np.arange(11) / 10, 3], audio_seconds=6)
    assert len(list(read_video(name))) == 12


def test_the_methods_work_together_whatever_the_batch(trained, finished, clip):
    helpers = dict(detector=finished["detection"][1], reid=finished["reid"][1], min_score=0.02)
    alone, together = (
        list(
            Predictor(trained[1], **helpers, smooth=True, precision="fp32", batch_size=size).stream(
                clip[0]
            )
        )
        for size in (1, 7)
    )
    assert sum(len(own.boxes) for own in alone) > 12
    for one, other in zip(alone, together, strict=True):
        assert len(set(one.track_ids)) == len(one.keypoints) == len(one.embeddings)
        np.testing.assert_allclose(one.boxes, other.boxes)
        assert np.isclose(one.keypoint_scores, other.keypoint_scores, atol=1e-4).all()


def test_a_folder_or_arrays_with_a_rate_are_one_video(trained, clip, frames):
    Path("shots").mkdir()
    for number, frame in enumerate(frames, start=1):
        cv2.imwrite(f"shots/frame{number}.png", frame)

    def camera():
        buffer = np.empty_like(frames[0])
        for frame in frames:
            buffer[:] = frame
            yield buffer

    results = [
        np.vstack(
            [own.keypoints for own in Predictor(trained[1], boxes=clip[1]).stream(source, fps=10)]
        )
        for source in (clip[0], "shots", camera())
    ]
    np.testing.assert_array_equal(results[1], results[0])
    np.testing.assert_array_equal(results[2], results[0])


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_run_leaves_valid_results(trained, frames, number):
    write_video("long.mp4", [cv2.resize(own, (64, 48)) for own in frames] * 500)
    options = ["--out-dir", "out", "--boxes", "whole", "--format", "coco", "mot"]
    process = subprocess.Popen(
        [sys.executable, "-m", "mmvitpose", "predict", trained[1], "long.mp4", *options]
    )
    results = Path("out/predictions.jsonl")
    while process.poll() is None and not (results.exists() and results.stat().st_size > 50_000):
        time.sleep(0.02)
    process.send_signal(number)
    assert process.wait(60) == (143 if number == signal.SIGTERM else -9)
    assert [line["frame"] for line in lines()] == [*range(count := len(lines()))]
    assert 50 < count < 6000
    slack = 0 if number == signal.SIGTERM else 15
    assert count - len(json.loads(Path("out/predictions.coco.json").read_text())) <= slack
    with av.open("out/drawn/long.mp4") as file:
        assert abs(count - sum(1 for _ in file.decode(video=0))) <= slack


def test_a_full_disk_leaves_a_file_whole():
    file, limits = GrowingFile(Path("a.json")), resource.getrlimit(resource.RLIMIT_FSIZE)
    file.add("[1", "]")
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
    try:
        with pytest.raises(InputError, match=r"Cannot write a\.json") as raised:
            file.add(",2" * 100_000, "]")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert raised.value.__cause__.errno == errno.EFBIG
    assert json.loads(Path("a.json").read_text()) == [1]


def test_a_browser_plays_the_video(frames):
    if not (program := shutil.which("chromium")):
        pytest.skip("needs chromium")
    from playwright.sync_api import sync_playwright

    write_video("odd.mp4", [cv2.resize(own, (161, 121)) for own in frames])
    Path("page.html").write_text("<video src=odd.mp4 muted autoplay></video>")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program).new_page()
        page.goto(Path("page.html").absolute().as_uri())
        page.wait_for_function("document.querySelector('video').ended")
        facts = page.evaluate("(v => [v.videoWidth, v.duration])(document.querySelector('video'))")
    assert facts == pytest.approx([162, 1.2], abs=0.11)


def sighting(number, xs, scores=1.0, looks=None, rate=10):
    boxes = np.array([[x, 0, x + 20, 60] for x in xs], np.float32).reshape(-1, 4)
    labels = np.full(len(xs), "person")
    found = Prediction("", None, number, number / rate, boxes, np.full(len(xs), scores), labels)
    found.embeddings = looks
    return found


@pytest.mark.parametrize("seed", range(5))
def test_people_who_pass_each_other_keep_their_numbers_in_any_order(seed):
    rng, tracker, numbers = np.random.default_rng(seed), Tracker(0.5), set()
    for step in range(60):
        order = rng.permutation(3)
        xs = np.array([4 * step, 250 - 4 * step, 400]) + rng.normal(0, 0.3, 3)
        tracker(frame := sighting(step, xs[order]))
        numbers.add(tuple(frame.track_ids[order.argsort()]))
    assert len(numbers) == 1


@pytest.mark.parametrize("with_looks", [False, True])
def test_only_looks_follow_people_who_swap_places_while_hidden(with_looks):
    rng, tracker, numbers = np.random.default_rng(0), Tracker(0.5), []
    for step in range(40):
        xs = [0, 50] if step < 15 else [] if step < 30 else [50, 0]
        looks = (np.eye(2, 8) + rng.normal(0, 0.1, (2, 8)))[: len(xs)]
        looks /= np.linalg.norm(looks, axis=1, keepdims=True)
        tracker(frame := sighting(step, xs, looks=looks if with_looks else None))
        numbers.append(frame.track_ids.tolist())
    assert numbers[-1] == ([1, 2] if with_looks else [2, 1])


def test_a_weak_box_continues_a_track_and_starts_none():
    tracker = Tracker(0.5)
    tracker(sighting(0, [0]))
    tracker(frame := sighting(1, [300, 1], scores=0.3))
    assert (frame.track_ids.tolist(), frame.boxes[:, 0].tolist()) == ([1], [1])


def test_the_tracker_forgets_who_has_left():
    tracker = Tracker(0.5)
    for step in range(1000):
        tracker(frame := sighting(step, [step // 5 * 100]))
    assert frame.track_ids.tolist() == [200]
    assert len(tracker._tracks) < 7


@pytest.mark.parametrize("rate", [10, 30, 60])
def test_smoothing_stills_jitter_and_follows_a_fast_limb(rate):
    rng, smoother, errors = np.random.default_rng(0), Smoother(), []
    for step in range(6 * rate):
        truth = np.array([[[10, 10], [10 + 15 * np.sin(2 * np.pi * step / rate), 30]]])
        frame = sighting(step, [0], rate=rate)
        frame.track_ids, frame.keypoints = (
            np.array([1]),
            truth + (noise := rng.normal(0, 0.5, (1, 2, 2))),
        )
        smoother(frame)
        errors.append(np.linalg.norm([noise[0, 0], *(frame.keypoints - truth)[0]], axis=1))
    before, at_rest, moving = np.mean(errors, 0)
    assert at_rest < 0.75 * before
    assert moving < 0.04 * 60  # of the box's height


@pytest.mark.parametrize("quarters", range(4))
def test_a_mirrored_video_is_shown_as_its_matrix_says(frames, quarters):
    encode("a.mp4", frames[:2], rotation=(90 * quarters + 180) % 360 - 180, mirrored=True)
    wanted = np.rot90(frames[0], quarters)[:, ::-1].astype(int)
    assert np.median(abs(next(read_video("a.mp4")) - wanted)) < 6


def test_arrays_and_listed_photos_are_saved_as_one_video(trained, frames):
    for number, frame in enumerate(frames):
        cv2.imwrite(f"{number}.png", frame)
    predictor = Predictor(trained[1], boxes="whole")
    for folder, inputs in (("arrays", iter(frames)), ("files", sorted(Path().glob("*.png")))):
        predictor.save(inputs, folder, fps=5)
        assert [line["frame"] for line in lines(folder)] == [*range(12)]
    assert lines("arrays") == lines("files")


def test_two_streams_in_turn_do_not_mix(finished, frames):
    predictor = Predictor(finished["detection"][1], min_score=0.02, batch_size=1, precision="fp32")
    videos = frames, frames[::-1]
    for pair in zip(*(predictor.stream(own, fps=10) for own in videos), strict=True):
        for found in pair:
            alone = predictor(found.image)  # each is computed whole, as it follows no other
            assert {*map(bytes, alone.boxes)} <= {*map(bytes, found.boxes)}
