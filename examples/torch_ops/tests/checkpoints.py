def packed(codes, dim, order):
    """Nibble i of a word is entry order[i] of its eight."""
    eights = codes.movedim(dim, -1).unflatten(-1, (-1, 8))
    return sum(eights[..., entry] << 4 * i for i, entry in enumerate(order)).movedim(-1, dim).int()
