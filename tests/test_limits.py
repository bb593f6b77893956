"""Input past a limit is refused by the real command, under a cap on memory and processor time."""

import struct
import subprocess
import sys
import zlib

import pytest

CAPPED = """
import atexit, resource
resource.setrlimit(resource.RLIMIT_DATA, (4_000_000_000,) * 2)  # with what Arrow only reserves
atexit.register(lambda: print(*(s for s in open("/proc/self/status") if "VmHWM" in s)))
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
from stylerec.book.runner.cli import main
main()
"""
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")


def run(folder, line):
    """What the command printed, and the kB that it held at its peak."""
    command = [sys.executable, "-c", CAPPED, *line.split()]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert "Traceback" not in done.stderr and not (folder / "outputs").exists()
    return done.stdout + done.stderr, int(done.stdout.split()[-2])


def output_of(folder, line, most=1_000_000):
    said, peak = run(folder, line)
    assert peak < most
    return said


@pytest.fixture(scope="module")
def for_check(tmp_path_factory):
    """`check` always loads every library. The input may add 200 MB, up to 1.2 GB in all."""
    (folder := tmp_path_factory.mktemp("tiny")).joinpath("items.csv").write_text("item_id\na")
    return min(run(folder, "check .")[1] + 200_000, 1_200_000)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("6 -p rank 100000", "rank must be from 0 to 500"),
        ("0 -p seed 20270105092300", "seed must be from 0 to 4,000,000,000"),
        ("1 -p ks [5,99999999999]", "ks must be from 1 to 10,000"),
        ("2 -p export_model pixel", "Did you mean pixels"),
        ("6 -p export_model dpp-bays", "Did you mean dpp-bayes"),
    ],
)
def test_a_parameter_out_of_range(tmp_path, line, message):
    assert message in output_of(tmp_path, f"run {line}")


@pytest.mark.parametrize(
    ("n_tags", "message"), [(60, "03_scr: can run"), (9000, "styles past 500")]
)
def test_many_items_with_comma_separated_tags(tmp_path, for_check, n_tags, message):
    tags = [", ".join(f"t{n // step % n_tags}" for step in (1, 7, 401)) for n in range(20_000)]
    rows = "".join(f'{n},Dress,"{cell}"\n' for n, cell in enumerate(tags))
    (tmp_path / "items.csv").write_text("item_id,title,styles\n" + rows)
    clicks = "".join(f"{n % 101},{n % 97}\n" for n in range(4000))
    (tmp_path / "interactions.csv").write_text("user_id,item_id\n" + clicks)
    assert message in output_of(tmp_path, "check .", for_check)


def test_a_picture_of_400_million_pixels(tmp_path, for_check):
    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    packer = zlib.compressobj(1)
    pixels = b"".join(packer.compress(bytes(2501)) for _ in range(20_000)) + packer.flush()
    header = struct.pack(">IIBBBBB", 20_000, 20_000, 1, 0, 0, 0, 0)
    chunks = chunk(b"IHDR", header) + chunk(b"IDAT", pixels) + chunk(b"IEND", b"")
    (tmp_path / "huge.png").write_bytes(b"\x89PNG\r\n\x1a\n" + chunks)
    (tmp_path / "items.csv").write_text("item_id,image\na,huge.png")
    assert "huge.png (row 2: over 250 million pixels)" in output_of(tmp_path, "check .", for_check)
