"""Makes a pack: a zip file that Python runs, with the code beside one xz stream of all data."""

import argparse
import lzma
import sys
import tarfile
import zipfile
from pathlib import Path

from support.harness import ROOT
from support.pack.records import Records

LIMIT = 60_000_000
SOURCES = {
    "test": [
        *(f"support/{name}.py" for name in ("__init__", "binding", "device_process", "tolerance")),
        *(f"support/pack/{name}.py" for name in ("__init__", "records", "replay", "run")),
    ],
    "bench": [
        "tables.py",
        "tensors.py",
        *(
            f"gpu/{name}.py"
            for name in ("__init__", "engines", "manifest", "measure", "networks", "report")
        ),
    ],
}
# Libraries share their runtime and many kernels, which a long memory finds again.
FILTERS = [{"id": lzma.FILTER_LZMA2, "preset": 3, "dict_size": 1 << 26, "nice_len": 273}]


def data_files(folder):
    """Returns the files of `folder`, with like ones together."""
    records = Records(folder / "records")
    tests = sorted(records.files(), key=records.read_name)
    used = dict.fromkeys(path for file in tests for path in records.read_paths(file))
    return [
        *tests,
        *sorted(used, key=lambda path: path.parent),
        *sorted(folder.glob("benchmarks/*")),
    ]


def make(folder, pack):
    """`folder` holds records/, from `pytest --record`, and may hold benchmarks/ from gpu.export."""
    with zipfile.ZipFile(pack, "w") as archive:
        archive.write(Path(__file__).with_name("unpack.py"), "__main__.py")
        for root, names in SOURCES.items():
            for name in names:
                archive.write(ROOT / root / name, name)
        with (
            archive.open("data.tar.xz", "w") as stream,
            lzma.open(stream, "w", filters=FILTERS) as compressed,
            tarfile.open(fileobj=compressed, mode="w", format=tarfile.USTAR_FORMAT) as data,
        ):
            for path in data_files(folder):
                data.add(path, path.relative_to(folder))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("pack", type=Path)
    args = parser.parse_args()
    make(args.folder, args.pack)
    size = args.pack.stat().st_size
    print(f"{args.pack}: {size / 1e6:.1f} MB. Run it with: python3 {args.pack.name}")
    if size > LIMIT:
        sys.exit(f"That is more than the {LIMIT / 1e6:.0f} MB that a pack may take.")


if __name__ == "__main__":
    main()
