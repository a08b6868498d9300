"""The operators that need the texts of strings, against Python's own and ONNX Runtime's."""

import re

import numpy as np
import pytest

from support import harness
from support.cases import check, join, node, run
from support.harness import LapidaryError
from support.peer import as_peer_in
from support.values import STRING, type_code

TOKENIZER = "com.microsoft.Tokenizer"
SENTENCES = [
    "The quick, brown fox_1 - jumps!",
    "",
    "  a  b\tc\n",
    "née Müller;;x 😀 12.5e3",
    "aaa abab a",
    "a,b,,c,",
]


def strings(texts, shape=None):
    return np.array(texts, STRING).reshape(np.shape(texts) if shape is None else shape)


def split(texts, delimiter=None, maxsplit=None):
    x = strings(texts)
    limit = -1 if maxsplit is None else maxsplit
    # Unlike Python, the specification removes the white space after the last piece too.
    rows = [(t if delimiter else t.strip()).split(delimiter or None, limit) for t in x.flat]
    width = max(map(len, rows), default=0)
    pieces = strings([row + [""] * (width - len(row)) for row in rows], (*x.shape, width))
    counts = np.int64(list(map(len, rows))).reshape(x.shape)
    return node("StringSplit", [x], [pieces, counts], delimiter=delimiter, maxsplit=maxsplit)


def normalize(texts, expected, **attributes):
    return node("StringNormalizer", [strings(texts)], strings(expected), **attributes)


def cast(x, expected):
    return node("Cast", [x], expected, to=type_code(expected.dtype))


def test_concat_split_and_normalize(check_shapes):
    column, row = strings([["a"], [""], ["é\0z"]]), strings(["", "x" * 5000])
    cases = [
        node("StringConcat", [column, row], column + row),
        node("StringConcat", [strings([]), strings("x")], strings([])),
        split(SENTENCES),
        split(SENTENCES, maxsplit=1),
        split(np.reshape(SENTENCES, (2, 3)), ","),
        split(SENTENCES, "ab", 1),
        split(SENTENCES, " ", 0),
        split("\N{IDEOGRAPHIC SPACE}a\N{NO-BREAK SPACE}\N{ZERO WIDTH SPACE}b\x85", ""),
        split(["", " "]),
        split([], ","),
        normalize(["The", "", "ΟΔΟΣ", "the cat"], ["", "the cat"], stopwords=["THE", "οδος"]),
        normalize(
            [["The", "the", "Öl"]],
            [["THE", "ÖL"]],
            stopwords=["the"],
            is_case_sensitive=1,
            case_change_action="UPPER",
        ),
        normalize([["a", "A"]], [[""]], stopwords=["a"]),
        normalize([], [""]),
        normalize(
            ["Iİ"],
            ["\N{LATIN SMALL LETTER DOTLESS I}i"],
            case_change_action="LOWER",
            locale="tr_TR",
        ),
    ]
    check_shapes(cases)


def test_every_character_changes_case_as_in_python(back_end):
    # The planes beyond the first two have no case.
    characters = [chr(code) for code in range(0x20000) if not 0xD800 <= code < 0xE000]
    # Python has the full mappings. Where one is longer, the simple one is the title case or none.
    upper = [next((m for m in (c.upper(), c.title()) if len(m) == 1), c) for c in characters]
    lower = [c.lower()[0] for c in characters]
    text = ["".join(characters)]
    cases = [
        normalize(text, ["".join(upper)], case_change_action="UPPER"),
        normalize(text, ["".join(lower)], case_change_action="LOWER"),
    ]
    check(cases, back_end)


def spell(number):
    if not np.isfinite(number):
        return {"nan": "NaN", "inf": "INF", "-inf": "-INF"}[str(number)]
    return np.format_float_positional(number, unique=True, trim="0")


def test_numbers_take_the_fewest_digits_and_come_back(back_end):
    random, cases = np.random.default_rng(0), []
    for dtype in (np.float32, np.float64):
        info = np.finfo(dtype)
        x = np.concatenate(
            [
                np.frombuffer(random.bytes(1000 * info.bits // 8), dtype),
                np.ldexp(dtype(1), np.arange(info.minexp - info.nmant, info.maxexp)),
                dtype([0, -0.0, 0.1, 100, 314.15926, info.max, np.inf, -np.inf, np.nan]),
            ]
        )
        texts = strings(list(map(spell, x)))
        cases += [cast(x, texts), cast(texts, x)]
    for dtype in (np.int8, np.uint32, np.int64, np.uint64):
        info = np.iinfo(dtype)
        x = dtype([info.min, 0, info.max - 1, info.max])
        texts = strings(list(map(str, x)))
        cases += [cast(x, texts), cast(texts, x)]
    check(cases, back_end)


def test_the_forms_of_a_numeral(back_end):
    forms = ["1E8", "1e-5", "+.5", "5.", " 7 ", "+INF", "-iNf", "nAn", "1e999", "1e-" + "9" * 30]
    cases = [
        cast(strings(forms), np.float64(list(map(float, forms)))),
        cast(
            strings(["100.5", "-2.718", "1e3", "123e-2", "0e99"]), np.int32([100, -2, 1000, 1, 0])
        ),
        cast(strings(["0", "0.5", "-0.0"]), np.array([False, True, False])),
        cast(np.array([True, False]), strings(["1", "0"])),
        cast(np.float16([0.5, -3]), strings(["0.5", "-3.0"])),
    ]
    check(cases, back_end)


def test_a_text_that_is_no_number_fails_the_run(back_end):
    with pytest.raises(LapidaryError, match="node 'c0_Cast': string 1, '1,5', is no number"):
        run([cast(strings(["1", "1,5"]), np.float32([0, 0]))], back_end)


def tokenize(texts, **attributes):
    x = strings(texts)
    attributes = {"mark": 0, "mincharnum": 1, "pad_value": "#"} | attributes
    return as_peer_in(TOKENIZER, [x], [x.dtype], **attributes)


def test_tokenizer(back_end):
    patterns = [r"[a-zA-Z0-9_]+", r"\b\w\w+\b", r"[^\s,]{2,3}", r"a|ab|(?:ab)+ ?", r"^.|.$", "."]
    patterns += [r"\d+(\.\d*)?(e\d)?|[[:upper:]]\B", r"[à-ü\x{1F600}]+?\S*", r"(a*)*", "none"]
    cases = [tokenize(SENTENCES, tokenexp=pattern) for pattern in patterns]
    cases += [
        tokenize(np.reshape(SENTENCES, (3, 2)), tokenexp=r"\S+", mark=1, mincharnum=3),
        tokenize(SENTENCES, tokenexp="none", mark=1),
        tokenize(SENTENCES, separators=[" ", "[,;]+", "-"], mincharnum=2),
        tokenize(SENTENCES, separators=[""], mark=1),
    ]
    check(cases, back_end, dynamic=True)


def test_full_match(back_end):
    # The last text would take a search that backtracks 2^60 steps for the first pattern.
    x = strings(["", "a", "ab", "abab", "b-", "é", "a\n", "x{,}", "a" * 60])
    cases = [node("RegexFullMatch", [x], np.zeros(x.shape, bool), pattern="(a|a)*c")]
    for pattern in ["", "a|ab", "(?P<n>ab){2,}", r"[]b][a-]", ".", r"a\n?", r"x\{,}", "[^a]?"]:
        expected = np.array([bool(re.fullmatch(pattern, text)) for text in x])
        cases.append(node("RegexFullMatch", [x], expected, pattern=pattern))
    check(cases, back_end)


def test_bad_patterns_are_rejected():
    faults = {"(a": "lacks a )", "[z-a]": "falls", r"\pL": "escape", "(?i)a": "flags"}
    faults |= {"*": "repeats nothing", "(a{1000}){1000}": "too large", "[a": "lacks a ]"}
    x, settings = strings(["a"]), {"mark": 0, "mincharnum": 1, "pad_value": ""}
    cases = [node(TOKENIZER, [x], x, tokenexp=pattern, **settings) for pattern in faults]
    report = harness.rejection(join(cases))
    for pattern, fault in faults.items():
        assert re.search(f"'{re.escape(pattern)}' .*{re.escape(fault)}", report)
