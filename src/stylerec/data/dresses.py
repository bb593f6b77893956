"""The simulated boutique's dresses: how a persona becomes a cut, a picture and a description."""

from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw

# persona: (usual colours, usual length, usual pattern, a copywriter's words, an occasion)
PERSONAS = {
    "minimalist": ("white grey", "midi", "plain", "clean spare architectural quiet", "a gallery"),
    "romantic": ("pink white", "midi", "dotted", "lace ruffled soft delicate", "a garden wedding"),
    "glamorous": ("gold navy", "maxi", "dotted", "sequined gleaming jewelled lavish", "a gala"),
    "sexy": ("red black", "mini", "plain", "fitted backless slinky daring", "a night out"),
    "edgy": ("black grey", "mini", "zigzag", "leather studded zipped asymmetric", "a concert"),
    "boho": ("rust green", "maxi", "zigzag", "fringed flowing crochet folk", "a festival"),
    "preppy": ("navy green", "midi", "striped", "collared pleated tailored crisp", "a regatta"),
    "casual": ("blue grey", "mini", "striped", "jersey relaxed pocketed easy", "a lazy weekend"),
}
# colour: (paint, what a shopper may call it)
COLOURS = {
    "white": ("#fbfaf5", "ivory"),
    "grey": ("#9a9ea3", "slate"),
    "pink": ("#eea9c0", "blush"),
    "gold": ("#d4a72c", "metallic"),
    "navy": ("#22335f", "midnight"),
    "red": ("#c3203b", "scarlet"),
    "black": ("#1d1d20", "jet"),
    "rust": ("#b3592b", "terracotta"),
    "green": ("#3f7d58", "emerald"),
    "blue": ("#6b9bd1", "sky"),
}
# length: (the hem's height in a picture of 64 pixels, what a shopper may call it)
LENGTHS = {"mini": (41, "short"), "midi": (51, "knee-length"), "maxi": (61, "long")}
PATTERNS = ("plain", "dotted", "striped", "zigzag")


@dataclass(frozen=True)
class Dress:
    colour: str
    length: str
    pattern: str
    sleeves: bool
    flare: int

    @property
    def title(self) -> str:
        return f"{self.pattern.capitalize()} {self.colour} {self.length} dress"


def design(mix: np.ndarray, rng: np.random.Generator) -> Dress:
    """A dress for a mix of personas. Each choice follows one of them, or now and then a whim."""

    def choose(trait: int, options: list[str]) -> str:
        usual = _persona(mix, rng)[trait].split()
        return str(rng.choice(usual if rng.random() < 0.85 else options))

    colour, length = choose(0, list(COLOURS)), choose(1, list(LENGTHS))
    pattern = choose(2, list(PATTERNS))
    return Dress(colour, length, pattern, rng.random() < 0.4, int(rng.integers(9, 20)))


def describe(dress: Dress, mix: np.ndarray, rng: np.random.Generator) -> str:
    """The shop's description. It hints at the personas, and never names them."""
    words = dict.fromkeys(str(rng.choice(_persona(mix, rng)[3].split())) for _ in range(4))
    return f"{', '.join(words).capitalize()}; {'with sleeves' if dress.sleeves else 'sleeveless'}."


def ask_for(dress: Dress, mix: np.ndarray, rng: np.random.Generator) -> str:
    """A shopper's request for the dress, often in other words than the shop's."""
    colour = rng.choice([dress.colour, COLOURS[dress.colour][1]])
    length = rng.choice([dress.length, LENGTHS[dress.length][1]])
    opening = rng.choice(["I need", "Looking for", "Do you have", "Show me"])
    pattern = f", {dress.pattern}," if rng.random() < 0.6 else ""
    return f"{opening} something {length} in {colour}{pattern} for {_persona(mix, rng)[4]}"


def draw(dress: Dress) -> np.ndarray:
    """The dress as 64 × 64 RGB pixels."""
    hem = LENGTHS[dress.length][0]
    shoulder = [(12, 6), (18, 22), (13, 23), (9, 14)] if dress.sleeves else [(8, 4), (9, 14)]
    right = [(0, 10), (4, 4), *shoulder, (6, 25), (dress.flare, hem)]
    outline = [(32 + x, y) for x, y in right] + [(32 - x, y) for x, y in reversed(right)]

    cloth = Image.new("RGB", (64, 64), COLOURS[dress.colour][0])
    pen, ink = ImageDraw.Draw(cloth), "#55524d" if dress.colour == "white" else "#f4f0e6"
    for y in range(6, 64, 8):
        if dress.pattern == "striped":
            pen.line([(0, y), (64, y)], ink, width=2)
        elif dress.pattern == "zigzag":
            pen.line([(x, y + x % 8) for x in range(0, 65, 4)], ink)
        elif dress.pattern == "dotted":
            for x in range(y % 16 // 2, 64, 8):
                pen.circle((x, y), 1.5, ink)

    shape, picture = Image.new("1", (64, 64)), Image.new("RGB", (64, 64), "#e9e6e0")
    ImageDraw.Draw(shape).polygon(outline, fill=1)
    picture.paste(cloth, mask=shape)
    ImageDraw.Draw(picture).polygon(outline, outline="#55524d")
    return np.asarray(picture)


def _persona(mix: np.ndarray, rng: np.random.Generator) -> tuple[str, ...]:
    return list(PERSONAS.values())[rng.choice(len(PERSONAS), p=mix)]
