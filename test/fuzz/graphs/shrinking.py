"""Shrinks a failing case to one in which every node is needed for the failure."""


def shrink(case, fails):
    """Drops runs of nodes, ever shorter, for as long as the rest `fails`.

    What a dropped node computed becomes an input, so that the nodes after it see the same values.
    """
    length = (len(case.nodes) + 1) // 2
    while length > 0:
        start, count = 0, len(case.nodes)
        while start < len(case.nodes):
            rest = case.nodes[:start] + case.nodes[start + length :]
            smaller = case.keep(rest) if rest else None
            if smaller and fails(smaller):
                case = smaller
            else:
                start += length
        if length > 1 or len(case.nodes) == count:
            length //= 2
    return case
