"""The public clips, at default settings. The shipped weights have seen the passages' people."""

import av
import pytest
from PIL import Image, ImageFilter

from tests.support import portraits


def test_pointing_passages(sidelong, data):
    [scores] = sidelong("evaluate", data / "passages/pointing", "--json").records
    assert scores["named"] >= 47
    assert (scores["false_names"], scores["repeats"]) == (0, 0)


def test_cfp_passages(sidelong, data):
    [scores] = sidelong("evaluate", data / "passages/cfp", "--json").records
    assert scores["named"] >= 30
    assert (scores["false_names"], scores["repeats"]) == (0, 0)


def test_a_crowd_of_strangers_and_an_empty_scene_get_no_name(sidelong, data):
    assert sidelong("enroll", data / "passages/cfp/people").status == 0
    crowd = sidelong("run", data / "video/chokepoint.mp4")
    assert crowd.names == []
    assert 24 <= sum(event["type"] == "left" for event in crowd.records) <= 36  # With reflections.
    assert [event["type"] for event in sidelong("run", data / "video/no-faces.mp4").records] == [
        "camera_up",
        "camera_down",
    ]


def test_one_frame_names_a_signer_in_another_clip_and_nobody_else(sidelong, data, tmp_path):
    with av.open(data / "video/signer-again.mkv") as clip:
        next(clip.decode(video=0)).to_image().save(tmp_path / "frame.png")
    assert sidelong("enroll", tmp_path / "frame.png", "--name", "signer").status == 0
    assert sidelong("run", data / "video/signer-brother.mkv").names == ["signer"]
    assert (
        sidelong("run", data / "video/signer-bird.mkv", data / "video/signer-milk.mkv").names == []
    )


SPOILERS = {
    "blurred": lambda image: image.filter(ImageFilter.GaussianBlur(image.height / 35)),
    "tiny": lambda image: image.resize((image.width // 10, image.height // 10)).resize(image.size),
    "dark": lambda image: image.point(lambda level: level // 20),
}


@pytest.mark.parametrize("spoiler", SPOILERS)
def test_poor_photos_of_strangers_get_no_name_even_from_poor_templates(
    spoiler, sidelong, data, tmp_path
):
    def spoiled(photo, path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with Image.open(photo) as image:
            SPOILERS[spoiler](image.convert("RGB")).save(path)
        return path

    people = sorted((data / "cfp/Data/Images").iterdir())
    for person in people[:60]:
        spoiled(person / "frontal/01.jpg", tmp_path / "people" / person.name / "a.png")
    sidelong("enroll", tmp_path / "people")
    sidelong("enroll", portraits.HOPPER, "--name", "Grace Hopper")
    strangers = [
        spoiled(person / kind / "01.jpg", tmp_path / f"{person.name}-{kind}.png")
        for person in people[60:140]
        for kind in ("frontal", "profile")
    ]
    faces = [
        face
        for record in sidelong("identify", *strangers, "--json").records
        for face in record["faces"]
    ]
    assert len(faces) > 20
    assert [face for face in faces if face["person"]] == []
