"""The page, in headless Chromium, against the arrays and pictures that Python gives."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from mmvitpose import explain, init_model
from mmvitpose.visualization import save_page
from mmvitpose.visualization.attention import overlay
from tests.support import scrambled

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on the PATH")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def opened(browser, tmp_path):
    """Opens explanations as a page, which must raise no error and fetch nothing."""
    page, problems, path = browser.new_page(), [], tmp_path / "page.html"
    page.set_default_timeout(15_000)
    page.on("pageerror", lambda error: problems.append(error))
    page.on("console", lambda said: said.type == "error" and problems.append(said.text))
    page.on("request", lambda sent: sent.url == path.as_uri() or problems.append(sent.url))

    def open_page(*args, **options):
        save_page(*args, path=path, **options)
        page.goto(path.as_uri())
        page.wait_for_selector("body[aria-busy=false]")
        return page

    yield open_page
    page.close()
    assert not problems


def assert_shows(page, expected):
    shown = page.evaluate("Array.from(values)")
    np.testing.assert_allclose(shown, expected.ravel(), rtol=5e-3, atol=1e-7)


@pytest.mark.parametrize("kind", ["queries and keys", "whole matrix", "windows"])
def test_every_control_shows_pythons_map(kind, opened, transpose, tiny, photo):
    windows = {"model.backbone.attention": dict(window=(3, 2), shift=True, pool=True)}
    config = transpose if kind == "queries and keys" else tiny
    model = scrambled(init_model(config, cfg_options=windows if kind == "windows" else None))
    people = explain(model, photo[0], [[5, 5, 90, 70], photo[1]])
    page = opened(people, title="two people")
    assert ("logSums" in page.locator("script.crop").first.text_content()) == (config == transpose)
    assert_shows(page, people[0].dependency(["nose"]))

    page.get_by_role("button", name="left_knee").click()
    assert_shows(page, people[0].dependency(["left_knee"]))
    page.get_by_label("Box").select_option(index=1)
    page.wait_for_selector("body[aria-busy=false]")
    person = people[1]
    assert_shows(page, person.dependency(["left_knee"]))
    page.get_by_label("Layer 2 of 2").press("ArrowLeft")
    assert_shows(page, person.dependency(["left_knee"], layer=0))
    page.get_by_label("Affected").check()
    assert_shows(page, person.affected(["left_knee"], layer=0))

    view, size = page.locator("#view"), np.array(person.crop.shape[1::-1])
    box, pixel = view.bounding_box(), np.array([35, 20])
    x, y = (pixel + 0.5) / size * (box["width"], box["height"])
    view.click(position=dict(x=x, y=y))
    for step in (0, person.cells.stride):
        point = person.corners[0] + (pixel + np.array([0, step])) / (size - 1) * np.ptp(
            person.corners, axis=0
        )
        assert_shows(page, person.affected([point], layer=0))
        assert "({:.0f}, {:.0f})".format(*point) in page.locator("#summary").text_content()
        view.press("ArrowDown")


def test_it_draws_what_the_pictures_do(opened, trained, photo):
    (person,) = explain(init_model(*trained), photo[0], [photo[1]])
    values = person.affected(["nose"])[0]
    threshold = round(float(np.median(values)), 5)
    page = opened([person], title="", area="affected", threshold=threshold)
    pixels = page.evaluate("Array.from(crop.context.getImageData(0, 0, 64, 96).data)")
    drawn = np.reshape(pixels, (96, 64, 4))[..., 2::-1]
    differences = np.abs(drawn - overlay(values, person, threshold))
    assert np.percentile(differences, 99) <= 3
    assert page.get_by_label("Box").is_hidden()


def test_names_stay_text(opened, trained, photo):
    names = ["</script><script>throw 1</script>", "<img src=x onerror=alert(1)>", "<!-- data -->"]
    names += ["左の手首 \u2028 \"'&amp;`${1}\\", "<!--<script>"]
    (person,) = explain(init_model(*trained), photo[0])
    person = replace(person, names=[*names, *person.names[len(names) :]])
    page = opened([person], title="".join(names))
    assert page.locator("#keypoints button").all_text_contents() == person.names
    assert page.locator("h1").text_content() == "".join(names)
    assert page.locator("#summary").text_content().startswith(names[0])
    assert page.locator("img").count() == 0


def test_a_class_token_and_two_models(opened, reid, photo):
    models = [scrambled(init_model(reid, cfg_options={"model.backbone.depth": n})) for n in (4, 3)]
    first, second = (replace(explain(model, photo[0])[0], title="<b>") for model in models)
    page = opened([first, second], title="")
    assert_shows(page, first.dependency())
    page.get_by_label("Box").select_option(index=1)
    page.wait_for_selector("body[aria-busy=false]")
    assert_shows(page, second.dependency())
    assert page.locator("option").all_text_contents() == ["<b>"] * 2
