# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True
# cython: initializedcheck=False
"""The compiled kernel. `_plain.py` has the same functions in Python, and says what each returns."""

from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memmove, memset

import numpy as np

cdef enum:
    MATCH, SUBSTITUTION, DELETION, INSERTION

cdef enum:
    BLOCK = 64  # Reference phones that one machine word aligns at once.
    FIRST_SLACK = 2  # Diagonals tried on each side before the exact band is known.

cdef int64_t UNREACHABLE = (<int64_t>1) << 60


cdef struct Slot:
    uint64_t key
    int64_t value


cdef class Table:
    """A hash table from (number, character) to a number, in which -1 means absent."""

    cdef uint64_t[:, ::1] memory
    cdef Slot* slots
    cdef uint64_t mask
    cdef int64_t size

    def __cinit__(self):
        self.allocate(1 << 12)

    cdef int allocate(self, uint64_t capacity) except -1:
        self.memory = np.full((capacity, 2), np.iinfo(np.uint64).max, np.uint64)
        self.slots = <Slot*>&self.memory[0, 0]
        self.mask = capacity - 1

    cdef int insert(self, uint64_t key, int64_t value) except -1:
        cdef uint64_t[:, ::1] old
        cdef Py_ssize_t index
        self.size += 1
        if <uint64_t>self.size * 4 > self.mask:
            old = self.memory
            self.allocate((self.mask + 1) * 2)
            for index in range(old.shape[0]):
                if <int64_t>old[index, 1] >= 0:
                    find(self.slots, self.mask, old[index, 0])[0] = Slot(old[index, 0], old[index, 1])
        find(self.slots, self.mask, key)[0] = Slot(key, value)


cdef inline Slot* find(Slot* slots, uint64_t mask, uint64_t key) noexcept:
    cdef uint64_t index = (key * 0x9E3779B97F4A7C15ULL >> 32) & mask
    while slots[index].key != key and slots[index].value >= 0:
        index = (index + 1) & mask
    return &slots[index]


def cut(list texts, start, step):
    cdef Py_ssize_t count = len(texts), characters = sum(map(len, texts))
    ids_array, offsets_array = np.empty(characters + 1, np.int32), np.zeros(count + 1, np.int64)
    cdef int32_t[::1] ids = ids_array
    cdef int64_t[::1] offsets = offsets_array

    # `moves` remembers the state machine. `trie` gives every piece, and each prefix, a number.
    cdef Table moves = Table(), trie = Table()
    states, state_numbers, edges = [start], {start: 0}, [(0, "")]

    cdef Py_ssize_t index, last = 0
    cdef int64_t move, node, child
    cdef uint64_t key
    cdef bint starts_piece
    cdef Py_UCS4 character
    cdef str text
    for index in range(count):
        text = texts[index]
        move = node = 0
        for character in text:
            key = <uint64_t>(move >> 1) << 21 | <uint64_t>character
            child = find(moves.slots, moves.mask, key).value
            if child < 0:
                is_cut, state = step(states[move >> 1], character)
                if state not in state_numbers:
                    state_numbers[state] = len(states)
                    states.append(state)
                child = state_numbers[state] * 2 + bool(is_cut)
                moves.insert(key, child)
            move = child
            # No branch on `starts_piece`: it is the one that a processor cannot predict.
            starts_piece = move & (node != 0)
            last += starts_piece
            node &= starts_piece - 1
            key = <uint64_t>node << 21 | <uint64_t>character
            child = find(trie.slots, trie.mask, key).value
            if child < 0:
                child = len(edges)
                edges.append((node, character))
                trie.insert(key, child)
            ids[last] = node = child
        last += node != 0
        offsets[index + 1] = last
    return (ids_array[:last], offsets_array, *_number_pieces(ids, offsets, edges))


cdef tuple _number_pieces(int32_t[::1] ids, int64_t[::1] offsets, list edges):
    """Replace trie nodes by piece numbers, in order of first appearance."""
    cdef int32_t[::1] numbers = np.full(len(edges), -1, np.int32)
    counts_array = np.zeros(len(edges), np.int64)
    cdef int64_t[::1] counts = counts_array
    cdef Py_ssize_t text, position
    cdef int32_t node
    pieces, firsts = [], []
    for text in range(offsets.shape[0] - 1):
        for position in range(offsets[text], offsets[text + 1]):
            node = ids[position]
            if numbers[node] < 0:
                numbers[node] = len(pieces)
                pieces.append(_spell(node, edges))
                firsts.append(text)
            ids[position] = numbers[node]
            counts[numbers[node]] += 1
    return pieces, counts_array[: len(pieces)].tolist(), firsts


cdef str _spell(int32_t node, list edges):
    backwards = []
    while node:
        node, character = edges[node]
        backwards.append(character)
    return "".join(reversed(backwards))


def expand(
    const int32_t[::1] ids, const int64_t[::1] offsets,
    const int32_t[::1] parts, const int64_t[::1] part_offsets,
):
    cdef Py_ssize_t text, position, part, size = 0
    for position in range(ids.shape[0]):
        size += part_offsets[ids[position] + 1] - part_offsets[ids[position]]
    phones_array, ends_array = np.empty(size, np.int32), np.zeros(offsets.shape[0], np.int64)
    cdef int32_t[::1] phones = phones_array
    cdef int64_t[::1] ends = ends_array
    size = 0
    for text in range(offsets.shape[0] - 1):
        for position in range(offsets[text], offsets[text + 1]):
            part = part_offsets[ids[position]]
            if part + 1 == part_offsets[ids[position] + 1]:
                phones[size] = parts[part]
                size += 1
                continue
            for part in range(part, part_offsets[ids[position] + 1]):
                phones[size] = parts[part]
                size += 1
        ends[text + 1] = size
    return phones_array, ends_array


cdef struct Column:
    uint64_t level  # Rows whose distance equals that of the cell up and to the left.
    uint64_t rising  # Rows whose distance is one more than that of the cell above.
    uint64_t gains  # Rows whose distance is one more than that of the cell to the left.


cdef void sweep(
    const int32_t* ref, Py_ssize_t rows, const int32_t* hyp, Py_ssize_t width,
    uint64_t* rows_of, const int8_t* above, int8_t* below, Column* columns,
) noexcept nogil:
    """Myers' bit-parallel edit distance for up to BLOCK rows.

    `above` and `below` hold the differences along the rows that border the block.
    """
    cdef uint64_t rising = ~(<uint64_t>0), falling = 0, equal, level, gains, drops, drop_in
    cdef Py_ssize_t i, j
    for i in range(rows):
        rows_of[ref[i]] |= (<uint64_t>1) << i
    for j in range(width):
        drop_in = above[j] < 0
        equal = rows_of[hyp[j]] | drop_in
        level = (((equal & rising) + rising) ^ rising) | equal | falling
        gains = falling | ~(level | rising)
        drops = rising & level
        columns[j].gains = gains
        below[j] = <int8_t>(gains >> 63) - <int8_t>(drops >> 63)
        gains = gains << 1 | <uint64_t>(above[j] > 0)
        drops = drops << 1 | drop_in
        rising = drops | ~(level | gains)
        falling = gains & level
        columns[j].level = level
        columns[j].rising = rising
    for i in range(rows):
        rows_of[ref[i]] = 0


cdef Py_ssize_t trace(
    const int32_t* ref, Py_ssize_t n, const int32_t* hyp, Py_ssize_t m,
    uint64_t* rows_of, int8_t* borders, Column* columns, uint8_t* path, int64_t* edits,
    bint gaps_first,
) noexcept nogil:
    """Write one pair's steps to `path`, which has room for n + m, and return their number.

    Only the blocks' borders are kept. Each block is swept again when the way back reaches it.
    """
    cdef Py_ssize_t blocks = (n + BLOCK - 1) // BLOCK, block, top, i = n, j = m, free = n + m
    cdef uint64_t row
    cdef uint8_t step
    memset(borders, 1, m)
    for block in range(blocks - 1):
        sweep(ref + block * BLOCK, BLOCK, hyp, m, rows_of,
              borders + block * m, borders + (block + 1) * m, columns)
    for block in range(blocks - 1, -1, -1):
        top = block * BLOCK
        sweep(ref + top, i - top, hyp, j, rows_of,
              borders + block * m, borders + (block + 1) * m, columns)
        while i > top:
            row = (<uint64_t>1) << (i - 1 - top)
            if gaps_first and j and (columns[j - 1].gains | columns[j - 1].rising) & row:
                step = INSERTION if columns[j - 1].gains & row else DELETION
            elif j and ref[i - 1] == hyp[j - 1]:
                step = MATCH
            elif j and not columns[j - 1].level & row:
                step = SUBSTITUTION
            elif not j or columns[j - 1].rising & row:
                step = DELETION
            else:
                step = INSERTION
            i -= step != INSERTION
            j -= step != DELETION
            free -= 1
            path[free] = step
            if step != MATCH:
                edits[step - 1] += 1
    free -= j
    memset(path + free, INSERTION, j)
    edits[INSERTION - 1] += j
    memmove(path, path + free, n + m - free)
    return n + m - free


def align(
    const int32_t[::1] refs, const int64_t[::1] ref_offsets,
    const int32_t[::1] hyps, const int64_t[::1] hyp_offsets, Py_ssize_t symbols,
    bint gaps_first=False,
):
    cdef Py_ssize_t count = ref_offsets.shape[0] - 1, pair, size = 0
    heights, widths = np.diff(ref_offsets) // BLOCK + 2, np.diff(hyp_offsets) + 1
    cdef int8_t[::1] borders = np.empty((heights * widths).max(initial=1), np.int8)
    cdef uint64_t[:, ::1] columns = np.empty((widths.max(initial=1), 3), np.uint64)
    cdef uint64_t[::1] rows_of = np.zeros(symbols + 1, np.uint64)
    steps_array = np.empty(refs.shape[0] + hyps.shape[0] + 1, np.uint8)
    ends_array, edits_array = np.zeros(count + 1, np.int64), np.zeros((count, 3), np.int64)
    cdef uint8_t[::1] steps = steps_array
    cdef int64_t[::1] ends = ends_array
    cdef int64_t[:, ::1] edits = edits_array
    with nogil:
        for pair in range(count):
            size += trace(
                &refs[ref_offsets[pair]], ref_offsets[pair + 1] - ref_offsets[pair],
                &hyps[hyp_offsets[pair]], hyp_offsets[pair + 1] - hyp_offsets[pair],
                &rows_of[0], &borders[0], <Column*>&columns[0, 0], &steps[size], &edits[pair, 0],
                gaps_first,
            )
            ends[pair + 1] = size
    return steps_array[:size], ends_array, edits_array


cdef struct Costs:
    const int32_t* classes
    const int32_t* substitutions
    const int32_t* deletions
    const int32_t* insertions
    Py_ssize_t class_count


cdef struct Cell:
    int64_t total
    int64_t insertion
    int32_t phone
    int32_t phone_class


cdef int64_t banded_distance(
    const int32_t* ref, Py_ssize_t n, Cell* row, Py_ssize_t m, Costs* costs, Py_ssize_t slack,
) noexcept nogil:
    """The cheapest path that strays at most `slack` diagonals outside the two corners' own."""
    cdef Py_ssize_t left = slack + max(n - m, 0), right = slack + max(m - n, 0), i, j, first
    cdef int64_t diagonal, beside, best, deletion
    cdef const int32_t* substitutions
    cdef int32_t phone
    row[0].total = 0
    for j in range(1, m + 1):
        row[j].total = row[j - 1].total + row[j].insertion if j <= right else UNREACHABLE
    for i in range(1, n + 1):
        phone = ref[i - 1]
        substitutions = costs.substitutions + costs.classes[phone] * costs.class_count
        deletion = costs.deletions[costs.classes[phone]]
        first = max(i - left, 1)
        diagonal = row[first - 1].total
        beside = row[first - 1].total = diagonal + deletion if i <= left else UNREACHABLE
        for j in range(first, min(i + right, m) + 1):
            best = diagonal + (substitutions[row[j].phone_class] & -<int32_t>(row[j].phone != phone))
            diagonal = row[j].total
            beside = row[j].total = min(min(best, diagonal + deletion), beside + row[j].insertion)
    return row[m].total


def distance(
    const int32_t[::1] refs, const int64_t[::1] ref_offsets,
    const int32_t[::1] hyps, const int64_t[::1] hyp_offsets,
    const int32_t[::1] classes, const int32_t[:, ::1] substitutions,
    const int32_t[::1] deletions, const int32_t[::1] insertions,
):
    cdef Py_ssize_t count = ref_offsets.shape[0] - 1, pair, n, m, j, slack
    cdef int64_t[:, ::1] memory = np.empty((np.diff(hyp_offsets).max(initial=0) + 1, 3), np.int64)
    cdef Cell* row = <Cell*>&memory[0, 0]
    cdef Costs costs = Costs(
        &classes[0], &substitutions[0, 0], &deletions[0], &insertions[0], deletions.shape[0]
    )
    cdef int64_t cheapest_gap = min(np.min(deletions), np.min(insertions)), found
    totals_array = np.zeros(count, np.int64)
    cdef int64_t[::1] totals = totals_array
    with nogil:
        for pair in range(count):
            n = ref_offsets[pair + 1] - ref_offsets[pair]
            m = hyp_offsets[pair + 1] - hyp_offsets[pair]
            for j in range(1, m + 1):
                row[j].phone = hyps[hyp_offsets[pair] + j - 1]
                row[j].phone_class = classes[row[j].phone]
                row[j].insertion = insertions[row[j].phone_class]
            found = banded_distance(&refs[ref_offsets[pair]], n, row, m, &costs, FIRST_SLACK)
            # Each diagonal strayed takes two more gaps, so `found` bounds how far a better path goes.
            slack = (found // cheapest_gap - max(n - m, m - n)) // 2 if cheapest_gap else n + m
            if slack > FIRST_SLACK:
                found = banded_distance(&refs[ref_offsets[pair]], n, row, m, &costs, slack)
            totals[pair] = found
    return totals_array
