"""prepare.py TOKENIZER.json OUTPUT: writes SmolLM2's tokenizer as the tables of tokenizer.c."""

import json
import sys
import unicodedata
from array import array
from itertools import accumulate
from pathlib import Path

OTHER, LETTER, DIGIT, SPACE = range(4)


def classify(character: str) -> int:
    if character in "\t\n\v\f\r\x85":
        return SPACE
    return {"L": LETTER, "N": DIGIT, "Z": SPACE}.get(unicodedata.category(character)[0], OTHER)


# The vocabulary spells each byte as a visible character: its own, or else one from 256 on.
visible = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
hidden = [byte for byte in range(256) if byte not in visible]
byte_of = {chr(x): x for x in visible} | {chr(256 + i): x for i, x in enumerate(hidden)}

model = json.loads(Path(sys.argv[1]).read_bytes())["model"]
ids: dict[str, int] = model["vocab"]
texts = [bytes(byte_of[x] for x in token) for token in sorted(ids, key=ids.__getitem__)]
pairs = [pair.split(" ") if isinstance(pair, str) else pair for pair in model["merges"]]
merges = sorted((ids[a], ids[b], rank, ids[a + b]) for rank, (a, b) in enumerate(pairs))
starts = [0, *accumulate(map(len, texts))]

numbers = array("i", [len(texts), len(merges), starts[-1]])
numbers.extend(ids.get(x, -1) for x in sorted(byte_of, key=byte_of.__getitem__))
numbers.extend(starts)
numbers.extend(x for merge in merges for x in merge)
classes = bytes(classify(chr(code)) for code in range(sys.maxunicode + 1))
Path(sys.argv[2]).write_bytes(numbers.tobytes() + classes + b"".join(texts))
