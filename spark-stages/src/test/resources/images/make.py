"""Writes this folder's images, and expected.json: what Pillow makes of each.

An expected row is the image turned upright, resized on its short side as floats with Pillow's
antialiased bilinear filter, and cropped at the centre, with torchvision's rounding of both.
"""

import json
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

HERE = Path(__file__).parent
HEIGHT, WIDTH = 4, 5


def noise(height: int, width: int, channels: int) -> np.ndarray:
    return np.random.default_rng(height).integers(0, 256, (height, width, channels), dtype=np.uint8)


def expected(name: str, mode: str, short: int) -> dict[str, object]:
    image = ImageOps.exif_transpose(Image.open(HERE / name))
    if image.mode == "I;16":
        planes = [np.asarray(image) / 257] * len(mode)
    else:
        planes = [np.asarray(band) for band in image.convert(mode).split()]
    width, height = (int(short * side / min(image.size)) for side in image.size)
    top, left = round((height - HEIGHT) / 2), round((width - WIDTH) / 2)
    values: list[float] = []
    for plane in planes:
        resized = Image.fromarray(plane.astype(np.float32)).resize(
            (width, height), Image.Resampling.BILINEAR
        )
        crop = np.asarray(resized)[top : top + HEIGHT, left : left + WIDTH]
        values += [round(float(value), 3) for value in crop.flat]
    return {"file": name, "channels": len(mode), "short": short, "values": values}


def main() -> None:
    Image.fromarray(noise(23, 37, 3)).save(HERE / "wide.png")
    Image.fromarray(noise(31, 14, 4)).save(HERE / "alpha.png")
    Image.fromarray(noise(3, 4, 3)).save(HERE / "small.png")
    Image.fromarray(noise(12, 17, 1)[..., 0]).save(HERE / "grey.png")
    Image.fromarray(noise(13, 11, 2)).save(HERE / "grey-alpha.png")
    Image.fromarray(noise(11, 16, 2).view(np.uint16)[..., 0]).save(HERE / "deep.png")
    Image.fromarray(noise(15, 12, 3)).quantize(12).save(HERE / "palette.png")
    Image.fromarray(noise(10, 13, 1)[..., 0]).convert("1").save(HERE / "bits.png")
    patches = Image.fromarray(noise(2, 3, 3)).resize((24, 16), Image.Resampling.NEAREST)
    patches.convert("CMYK").save(HERE / "cmyk.jpg", quality=98)
    patches.convert("L").save(HERE / "grey.jpg", quality=98)
    for turn in range(1, 9):
        exif = Image.Exif()
        exif[0x0112] = turn
        patches.save(HERE / f"turn{turn}.jpg", exif=exif, subsampling=0, optimize=True)
    cases = [
        ("wide.png", "RGB", 5),
        ("wide.png", "RGB", 7),
        ("wide.png", "L", 6),
        ("wide.png", "RGBA", 23),
        ("alpha.png", "RGBA", 6),
        ("alpha.png", "RGB", 5),
        ("small.png", "RGB", 8),
        ("grey.png", "RGB", 5),
        ("grey-alpha.png", "LA", 5),
        ("deep.png", "L", 5),
        ("palette.png", "RGB", 5),
        ("bits.png", "L", 5),
        ("cmyk.jpg", "RGB", 5),
        ("grey.jpg", "L", 5),
    ] + [(f"turn{turn}.jpg", "RGB", 5) for turn in range(1, 9)]
    lines = ",\n".join(json.dumps(expected(*case)) for case in cases)
    (HERE / "expected.json").write_text(f"[\n{lines}\n]\n")


if __name__ == "__main__":
    main()
