"""Fails if a dialect can report an error that no lit test expects.

A diagnostic is a statement that calls `emitError` or `emitOpError`. It is tested if one
`expected-error` has all the string literals of that statement, in their order.
"""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
LITERAL = r'"((?:[^"\\]|\\.)*)"'
DIAGNOSTIC = re.compile(rf'\bemit(?:Op)?Error\((?:{LITERAL}|[^";])*;')
EXPECTATION = re.compile(r"expected-error[^{]*\{\{(.*)\}\}")


def is_tested(statement: str, expected: list[str]) -> bool:
    words = [literal.replace('\\"', '"').strip() for literal in re.findall(LITERAL, statement)]
    pattern = re.compile(".*".join(map(re.escape, words)))
    return any(words) and any(pattern.search(message) for message in expected)


def main() -> int:
    tests = ROOT.glob("test/lit/dialects/**/*.mlir")
    expected = [message for file in tests for message in EXPECTATION.findall(file.read_text())]
    count = untested = 0
    for file in sorted(ROOT.glob("dialects/**/*")):
        text = file.read_text() if file.suffix in (".cpp", ".h", ".td") else ""
        for statement in DIAGNOSTIC.finditer(text):
            count += 1
            if not is_tested(statement[0], expected):
                untested += 1
                line = text.count("\n", 0, statement.start()) + 1
                print(f"{file.relative_to(ROOT)}:{line}: error: no test expects this diagnostic")
    print(f"{count - untested} of the dialects' {count} diagnostics are tested")
    return int(untested > 0 or count == 0)


if __name__ == "__main__":
    sys.exit(main())
