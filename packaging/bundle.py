"""Copies shared libraries, with those that they need, to go beside the released compiler.

conda-forge has no static Abseil, which protobuf needs, and builds both for a newer C++ library than
manylinux allows. The compiler has a static one. So the copies no longer ask for libstdc++.so.6 or
its versions, and find those symbols in the compiler, whose link checks that it has them all.
"""

import argparse
import re
import shutil
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

IN_COMPILER = {"libstdc++.so.6", "libz.so.1"}
GLIBC = re.compile(r"(ld-linux.*|lib(c|dl|m|pthread|rt))\.so")

SHT_DYNAMIC, SHT_GNU_VERNEED, SHT_GNU_VERSYM = 6, 0x6FFFFFFE, 0x6FFFFFFF
DT_NEEDED, DT_SONAME = 1, 14
DT_VERSYM, DT_VERNEED, DT_VERNEEDNUM = 0x6FFFFFF0, 0x6FFFFFFE, 0x6FFFFFFF
UNVERSIONED = 1

SECTION = struct.Struct("<IIQQQQIIQQ")
DYNAMIC = struct.Struct("<QQ")
VERNEED = struct.Struct("<HHIII")
VERNAUX = struct.Struct("<IHHII")
VERSYM = struct.Struct("<H")


class Section(NamedTuple):
    name: int
    type: int
    flags: int
    address: int
    offset: int
    size: int
    link: int
    info: int
    alignment: int
    entry_size: int


class Need(NamedTuple):
    """The versions that are asked of one library, each as the fields of its Elf64_Vernaux."""

    file: int
    versions: list[tuple[int, ...]]


class Library:
    """A 64-bit ELF file. Its tables only shrink, so they are rewritten where they are."""

    def __init__(self, path: Path) -> None:
        self.data = bytearray(path.read_bytes())
        self.table, count = struct.unpack_from("<40xQ12xH", self.data)
        headers = self.data[self.table : self.table + count * SECTION.size]
        self.sections = [Section(*fields) for fields in SECTION.iter_unpack(headers)]

    def find(self, kind: int) -> Section:
        [section] = (section for section in self.sections if section.type == kind)
        return section

    def read(self, kind: int) -> bytearray:
        section = self.find(kind)
        return self.data[section.offset : section.offset + section.size]

    def write(self, kind: int, content: bytes) -> None:
        section = self.find(kind)
        self.data[section.offset : section.offset + section.size] = content.ljust(
            section.size, b"\0"
        )

    def string(self, index: int) -> str:
        start = self.sections[self.find(SHT_DYNAMIC).link].offset + index
        return self.data[start : self.data.index(0, start)].decode()

    def names(self, tag: int) -> list[str]:
        entries = DYNAMIC.iter_unpack(self.read(SHT_DYNAMIC))
        return [self.string(value) for key, value in entries if key == tag]

    def needs(self) -> Iterator[Need]:
        table, start = self.read(SHT_GNU_VERNEED), 0
        for _ in range(self.find(SHT_GNU_VERNEED).info):
            _, count, file, first, following = VERNEED.unpack_from(table, start)
            need, position = Need(file, []), start + first
            for _ in range(count):
                *fields, step = VERNAUX.unpack_from(table, position)
                need.versions.append(tuple(fields))
                position += step
            yield need
            start += following

    def set_needs(self, needs: list[Need]) -> None:
        table = b""
        for need in needs:
            size = VERNEED.size + VERNAUX.size * len(need.versions)
            following = 0 if need is needs[-1] else size
            table += VERNEED.pack(1, len(need.versions), need.file, VERNEED.size, following)
            for fields in need.versions:
                table += VERNAUX.pack(*fields, 0 if fields is need.versions[-1] else VERNAUX.size)
        self.write(SHT_GNU_VERNEED, table)
        section = self.find(SHT_GNU_VERNEED)
        header = self.table + SECTION.size * self.sections.index(section)
        SECTION.pack_into(self.data, header, *section._replace(info=len(needs)))

    def detach(self, files: set[str]) -> None:
        """Leaves the symbols of `files` to whatever else defines them."""
        entries = [
            (key, value)
            for key, value in DYNAMIC.iter_unpack(self.read(SHT_DYNAMIC))
            if key != DT_NEEDED or self.string(value) not in files
        ]
        if DT_VERNEED in dict(entries):
            needs = list(self.needs())
            kept = [need for need in needs if self.string(need.file) not in files]
            self.set_needs(kept)
            gone = {fields[2] for need in needs if need not in kept for fields in need.versions}
            indices = (index for [index] in VERSYM.iter_unpack(self.read(SHT_GNU_VERSYM)))
            indices = (UNVERSIONED if index in gone else index for index in indices)
            self.write(SHT_GNU_VERSYM, b"".join(map(VERSYM.pack, indices)))
            entries = [(k, len(kept) if k == DT_VERNEEDNUM else v) for k, v in entries]
            if not kept:
                tags = (DT_VERNEED, DT_VERNEEDNUM, DT_VERSYM)
                entries = [(key, value) for key, value in entries if key not in tags]
        self.write(SHT_DYNAMIC, b"".join(DYNAMIC.pack(*entry) for entry in entries))


def bundle(path: Path, folder: Path) -> None:
    library = Library(path)
    [name] = library.names(DT_SONAME)
    library.detach(IN_COMPILER)
    (folder / name).write_bytes(library.data)
    for needed in library.names(DT_NEEDED):
        if not GLIBC.match(needed) and not (folder / needed).exists():
            bundle(path.with_name(needed), folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--into", type=Path, required=True, help="a folder, which is emptied")
    parser.add_argument("--list", type=Path, required=True, help="a response file for the linker")
    parser.add_argument("libraries", type=Path, nargs="+")
    args = parser.parse_args()
    shutil.rmtree(args.into, ignore_errors=True)
    args.into.mkdir(parents=True)
    for path in args.libraries:
        bundle(path, args.into)
    args.list.write_text("".join(f'"{file}"\n' for file in sorted(args.into.iterdir())))


if __name__ == "__main__":
    main()
