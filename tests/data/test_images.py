import numpy as np
import pytest
from PIL import Image

from stylerec.data import read_folder
from stylerec.data.images import open_picture
from stylerec.errors import StyleRecError
from stylerec.personas.pictures import squares

RED = Image.new("RGB", (8, 4), (200, 30, 30))


@pytest.mark.parametrize(
    ("file", "image", "options", "colour"),
    [
        ("grey.jpg", Image.new("L", (8, 4), 90), {}, (90, 90, 90)),
        ("deep.png", Image.new("I;16", (8, 4), 90 * 257), {}, (90, 90, 90)),
        ("palette.gif", RED.quantize(), {}, (200, 30, 30)),
        ("clear palette.png", RED.quantize(), {"transparency": 0}, (255, 255, 255)),
        ("half clear.png", Image.new("RGBA", (8, 4), (0, 0, 0, 128)), {}, (127, 127, 127)),
        ("print.jpg", RED.convert("CMYK"), {}, (200, 30, 30)),
        ("web.webp", RED, {}, (200, 30, 30)),
    ],
)
def test_a_picture_has_the_colour_that_a_person_sees(tmp_path, file, image, options, colour):
    image.save(tmp_path / file, **options)
    seen = open_picture(tmp_path / file)
    assert seen.size == (8, 4) and seen.getpixel((2, 2)) == pytest.approx(colour, abs=4)


def test_a_huge_photo_comes_upright_and_small(tmp_path):
    photo = Image.new("L", (16_000, 12_000))
    photo.paste(255, (0, 0, 8000, 12_000))  # the left half, which a turn to the right puts on top
    (exif := Image.Exif())[0x0112] = 6
    photo.save(tmp_path / "huge.jpg", exif=exif)
    seen = np.asarray(open_picture(tmp_path / "huge.jpg"))
    assert seen.shape == (1024, 768, 3) and seen[:500].min() > 250 and seen[524:].max() < 5


@pytest.mark.parametrize("file", ["turned.jpg", "clear.png"])
def test_an_opened_picture_is_seen_as_its_file_is(tmp_path, file):
    pixels = np.random.default_rng(0).integers(256, size=(30, 50, 4), dtype=np.uint8)
    (exif := Image.Exif())[0x0112] = 6
    picture = Image.fromarray(pixels if file == "clear.png" else pixels[..., :3])
    picture.save(tmp_path / file, exif=exif)
    with Image.open(tmp_path / file) as opened:
        for _ in ("as opened", "loaded"):
            assert np.array_equal(open_picture(opened), open_picture(tmp_path / file))
            opened.load()
        assert opened.size == (50, 30) and open_picture(opened).size == (30, 50)


def test_a_sliver_still_makes_a_square():
    assert squares([Image.new("RGB", (1000, 1))], 28).shape == (1, 28, 28, 3)


def test_bad_pictures_are_listed_by_name_and_the_rest_are_kept(tmp_path):
    Image.effect_noise((200, 200), 50).save(tmp_path / "good.jpg")
    (tmp_path / "cut.jpg").write_bytes((tmp_path / "good.jpg").read_bytes()[:3000])
    (tmp_path / "page.png").write_text("<html>")
    (tmp_path / "items.csv").write_text(
        "item_id,image\na,good.jpg\nb,cut.jpg\nc,page.png\nd,x.png\ne,"
    )
    shop = read_folder(tmp_path)
    assert list(shop.pictures) == ["a"] and str(tmp_path) not in shop.about
    for listed in (
        "cut.jpg (row 3: not a",
        "page.png (row 4: not a",
        "x.png (row 5: no such file)",
    ):
        assert listed in shop.about
    with pytest.raises(StyleRecError, match="item 'd'"):
        shop.picture("d")
