# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True
# cython: initializedcheck=False
"""The compiled kernel. `_plain.py` has the same functions in Python, and says what each returns."""

from cpython cimport array
from cpython.unicode cimport PyUnicode_DATA, PyUnicode_KIND
from libc.stdint cimport INT64_MAX, int8_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy, memmove, memset

import array

import numpy as np

cdef enum:
    MATCH, SUBSTITUTION, DELETION, INSERTION

cdef enum:
    BLOCK = 64  # Reference phones that one machine word aligns at once.
    FIRST_SLACK = 2  # Diagonals tried on each side before the exact band is known.
    PADDING = 16  # Empty columns beside a hypothesis, so that a narrow band's rows are all alike.

# These are quicker to make than NumPy's arrays, which matters when one pair is scored.
cdef array.array BYTES = array.array("B"), IDS = array.array("i"), LONGS = array.array("q")


cdef struct Slot:
    uint32_t state
    uint32_t character
    uint32_t following
    uint32_t value


cdef uint32_t EMPTY = 0xFFFFFFFFu, SPREAD = 0x9E3779B1u


cdef class Transitions:
    """A hash table from a state and a character to the following state and a value.

    A state is held as its number times SPREAD, which is its own hash.
    """

    cdef uint32_t[:, ::1] memory
    cdef Slot* slots
    cdef uint32_t mask
    cdef Py_ssize_t size

    def __cinit__(self):
        self.allocate(1 << 14)

    cdef int allocate(self, Py_ssize_t capacity) except -1:
        self.memory = np.full((capacity, 4), EMPTY, np.uint32)
        self.slots = <Slot*>&self.memory[0, 0]
        self.mask = capacity - 1

    cdef int insert(
        self, uint32_t state, uint32_t character, uint32_t number, uint32_t value
    ) except -1:
        cdef uint32_t[:, ::1] old
        cdef Slot* kept
        cdef Py_ssize_t index
        self.size += 1
        if self.size * 4 > self.mask:
            old = self.memory
            self.allocate(2 * old.shape[0])
            for index in range(old.shape[0]):
                kept = <Slot*>&old[index, 0]
                if kept.character != EMPTY:
                    find(self.slots, self.mask, kept.state, kept.character)[0] = kept[0]
        kept = find(self.slots, self.mask, state, character)
        kept[0] = Slot(state, character, number * SPREAD, value)


cdef inline Slot* find(Slot* slots, uint32_t mask, uint32_t state, uint32_t character) noexcept:
    cdef uint32_t index = (state + (character * SPREAD >> 8)) & mask
    while slots[index].character != character or slots[index].state != state:
        if slots[index].character == EMPTY:
            break
        index = (index + 1) & mask
    return &slots[index]


cdef struct Node:
    int32_t parent
    int32_t character
    int32_t size  # Its number of phones, or -1 until it is met as a whole piece.
    int32_t phones  # Its only phone, or else where its phones start in `parts`.
    int32_t piece
    int32_t flags


ctypedef fused Character:
    uint8_t
    uint16_t
    uint32_t


cdef class Scanner:
    # `moves` remembers the state machine. `trie` gives every piece, and each prefix, a node.
    cdef Transitions moves, trie
    cdef array.array nodes, parts
    cdef object step, describe
    cdef list states
    cdef dict state_numbers

    def __init__(self, start, step, describe):
        self.moves, self.trie = Transitions(), Transitions()
        self.nodes, self.parts = array.array("i", [0, 0, -1, 0, 0, 0]), array.array("i")
        self.step, self.describe = step, describe
        self.states, self.state_numbers = [start], {start: 0}

    def __len__(self):
        return self.trie.size + self.moves.size

    def scan(self, list texts):
        cdef Py_ssize_t count = len(texts), characters = 0, index, last = 0
        cdef str text
        for text in texts:
            characters += len(text)
        cdef array.array pieces = array.clone(IDS, characters + 1, False)
        cdef array.array offsets = array.clone(LONGS, count + 1, True)
        cdef int32_t* nodes = <int32_t*>pieces.data.as_voidptr
        cdef void* data
        for index in range(count):
            text = texts[index]
            data = PyUnicode_DATA(text)
            if PyUnicode_KIND(text) == 1:
                last += cut(self, <uint8_t*>data, len(text), nodes + last)
            elif PyUnicode_KIND(text) == 2:
                last += cut(self, <uint16_t*>data, len(text), nodes + last)
            else:
                last += cut(self, <uint32_t*>data, len(text), nodes + last)
            offsets.data.as_longlongs[index + 1] = last
        array.resize(pieces, last)
        return self.expand(pieces, offsets)

    cdef tuple expand(self, array.array pieces, array.array piece_offsets):
        """Replace each node by its piece's number, and gather the pieces' phones."""
        cdef Py_ssize_t count = len(piece_offsets) - 1, total = len(pieces)
        cdef Py_ssize_t text, position, start, size = 0, longest = 0
        cdef array.array phones = array.clone(IDS, total, False)
        cdef array.array offsets = array.clone(LONGS, count + 1, True)
        cdef int* ids = pieces.data.as_ints
        cdef int* found = phones.data.as_ints
        cdef long long* ends = piece_offsets.data.as_longlongs
        cdef Node* nodes = <Node*>self.nodes.data.as_voidptr
        cdef Node* node
        cdef int32_t flags = 0
        for text in range(count):
            start = size
            for position in range(ends[text], ends[text + 1]):
                node = nodes + ids[position]
                if node.size < 0:
                    self.learn_piece(node)
                if node.size == 1:
                    found[size] = node.phones
                elif node.size:
                    if size + node.size + total - position > len(phones):
                        array.resize(phones, (size + node.size + total - position) * 5 // 4)
                        found = phones.data.as_ints
                    memcpy(found + size, self.parts.data.as_ints + node.phones,
                           node.size * sizeof(int))
                size += node.size
                flags |= node.flags
                ids[position] = node.piece
            offsets.data.as_longlongs[text + 1] = size
            longest = max(longest, size - start)
        array.resize(phones, size)
        return pieces, piece_offsets, phones, offsets, flags, longest

    cdef int learn_move(self, uint32_t state, uint32_t character, Py_ssize_t number) except -1:
        is_cut, following = self.step(self.states[number], chr(character))
        if following not in self.state_numbers:
            self.states.append(following)
            self.state_numbers[following] = len(self.states) - 1
        number = self.state_numbers[following]
        self.moves.insert(state, character, number, 2 * number + bool(is_cut))

    cdef int learn_node(self, uint32_t state, uint32_t character, int32_t parent) except -1:
        cdef Py_ssize_t number = len(self.nodes) * sizeof(int32_t) // sizeof(Node)
        cdef Node node = Node(parent, character, -1, 0, 0, 0)
        array.extend_buffer(self.nodes, <char*>&node, sizeof(Node) // sizeof(int32_t))
        self.trie.insert(state, character, number, number)

    cdef int learn_piece(self, Node* node) except -1:
        cdef Node* root = <Node*>self.nodes.data.as_voidptr
        cdef Node* prefix = node
        backwards = []
        while prefix != root:
            backwards.append(chr(prefix.character))
            prefix = root + prefix.parent
        node.piece, phones, node.flags = self.describe("".join(reversed(backwards)))
        node.phones = phones[0] if len(phones) == 1 else len(self.parts)
        self.parts.extend(phones)
        node.size = len(phones)


cdef Py_ssize_t cut(Scanner scanner, Character* text, Py_ssize_t size, int32_t* nodes) except -1:
    """Write the node of each of one text's pieces, and return their number."""
    cdef Slot* moves = scanner.moves.slots
    cdef Slot* trie = scanner.trie.slots
    cdef uint32_t moves_mask = scanner.moves.mask, trie_mask = scanner.trie.mask
    cdef uint32_t state = 0, move = 0, prefix = 0, character, starts_piece
    cdef Py_ssize_t position, last = 0
    cdef Slot* slot
    for position in range(size):
        character = text[position]
        slot = find(moves, moves_mask, state, character)
        if slot.character == EMPTY:
            scanner.learn_move(state, character, move >> 1)
            moves, moves_mask = scanner.moves.slots, scanner.moves.mask
            slot = find(moves, moves_mask, state, character)
        state, move = slot.following, slot.value
        # No branch on `starts_piece`: it is the one that a processor cannot predict.
        starts_piece = move & (position != 0)
        last += starts_piece
        prefix &= starts_piece - 1
        slot = find(trie, trie_mask, prefix, character)
        if slot.character == EMPTY:
            scanner.learn_node(prefix, character, nodes[last] if prefix else 0)
            trie, trie_mask = scanner.trie.slots, scanner.trie.mask
            slot = find(trie, trie_mask, prefix, character)
        prefix, nodes[last] = slot.following, slot.value
    return last + (size != 0)


def count(array.array ids, array.array offsets, array.array flags, uint8_t wanted):
    cdef array.array counts = array.clone(LONGS, len(flags), True)
    cdef long long* seen = counts.data.as_longlongs
    cdef long long* ends = offsets.data.as_longlongs
    cdef const int* items = ids.data.as_ints
    cdef const uint8_t* flags_of = flags.data.as_uchars
    cdef Py_ssize_t text = 0, position
    cdef int item
    firsts = []
    for position in range(len(ids)):
        item = items[position]
        seen[item] += 1
        if seen[item] == 1 and flags_of[item] & wanted:
            while ends[text + 1] <= position:
                text += 1
            firsts.append((item, text))
    return [(item, seen[item], text) for item, text in firsts]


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


cdef inline int64_t edit_distance(
    const int32_t* ref, Py_ssize_t n, const int32_t* hyp, Py_ssize_t m,
    uint64_t* rows_of, int8_t* border,
) noexcept nogil:
    """As `sweep`, but it keeps only the last row's differences, and adds them up."""
    cdef uint64_t rising, falling, equal, level, gains, drops, drop_in, rise_in
    cdef Py_ssize_t top = 0, last, i, j
    cdef int64_t total = n
    memset(border, 1, m)
    while top < n:
        last = min(n - top, BLOCK) - 1
        for i in range(last + 1):
            rows_of[ref[top + i]] |= (<uint64_t>1) << i
        rising, falling = ~(<uint64_t>0), 0
        for j in range(m):
            drop_in, rise_in = border[j] < 0, border[j] > 0
            equal = rows_of[hyp[j]] | drop_in
            level = (((equal & rising) + rising) ^ rising) | equal | falling
            gains = falling | ~(level | rising)
            drops = rising & level
            border[j] = <int8_t>(gains >> last & 1) - <int8_t>(drops >> last & 1)
            gains = gains << 1 | rise_in
            rising = drops << 1 | drop_in | ~(level | gains)
            falling = gains & level
        for i in range(last + 1):
            rows_of[ref[top + i]] = 0
        top += BLOCK
    for j in range(m):
        total += border[j]
    return total


cdef struct Prices:
    const int32_t* classes
    const int32_t* deletions
    const int32_t* insertions
    const int32_t* savings  # How much less a substitution costs than its deletion and insertion.
    Py_ssize_t width  # The number of classes, and one more for the padding, which saves nothing.
    int64_t cheapest_gap


cdef class CostModel:
    cdef const int32_t[::1] classes, deletions, insertions
    cdef const int32_t[:, ::1] savings
    cdef Prices prices

    def __init__(self, classes, substitutions, deletions, insertions):
        self.classes, self.deletions, self.insertions = classes, deletions, insertions
        savings = np.zeros((len(deletions), len(deletions) + 1), np.int32)
        savings[:, : len(deletions)] = deletions[:, None] - substitutions + insertions
        self.savings = savings
        self.prices = Prices(
            &self.classes[0], &self.deletions[0], &self.insertions[0], &self.savings[0, 0],
            savings.shape[1], min(deletions.min(), insertions.min()),
        )


cdef inline int64_t pair_cost(const Prices* prices, int32_t said, int32_t heard) noexcept nogil:
    cdef int32_t row = prices.classes[said], column = prices.classes[heard]
    cdef int64_t gaps = prices.deletions[row] + prices.insertions[column]
    return (gaps - prices.savings[row * prices.width + column]) * (said != heard)


cdef inline int64_t greatest_saving(
    const int32_t* ref, Py_ssize_t n, const int32_t* hyp, Py_ssize_t m, const int32_t* classes,
    int64_t* row, const Prices* prices, Py_ssize_t slack,
) noexcept nogil:
    """The most that pairing phones saves, within `slack` diagonals of the two corners' own.

    Counting savings makes gaps free, so a cell outside the band needs no special value.
    """
    cdef Py_ssize_t left = slack + max(n - m, 0), right = slack + max(m - n, 0), i, j, first, stop
    cdef int64_t diagonal, above, best, own
    cdef const int32_t* savings
    cdef int32_t said
    memset(row - PADDING - 1, 0, (m + 2 * PADDING + 1) * sizeof(int64_t))
    for i in range(n):
        said = prices.classes[ref[i]]
        savings = prices.savings + said * prices.width
        own = prices.deletions[said] + prices.insertions[said]
        first, stop = max(i - left, -PADDING), min(i + right + 1, m + PADDING)
        best = diagonal = row[first - 1]
        if savings[said] == own:
            for j in range(first, stop):
                above = row[j]
                row[j] = best = max(max(diagonal + savings[classes[j]], above), best)
                diagonal = above
        else:  # Unlike phones of this class cost something, so equal ones must be told apart.
            for j in range(first, stop):
                above = row[j]
                diagonal += own if 0 <= j < m and hyp[j] == ref[i] else savings[classes[j]]
                row[j] = best = max(max(diagonal, above), best)
                diagonal = above
    return row[m - 1]


cdef inline Py_ssize_t slack_for(
    int64_t cost, Py_ssize_t n, Py_ssize_t m, const Prices* prices
) noexcept nogil:
    """Each diagonal strayed takes two more gaps, so a cost bounds how far a path can go."""
    if not prices.cheapest_gap:
        return n + m
    return (cost // prices.cheapest_gap - max(n - m, m - n)) // 2


cdef inline int64_t least_cost(
    const int32_t* ref, Py_ssize_t n, const int32_t* hyp, Py_ssize_t m, const Prices* prices,
    int64_t* memory,
) noexcept nogil:
    """`memory` has `room_for(m)` numbers."""
    cdef int64_t* row = memory + PADDING + 1
    cdef int32_t* classes = <int32_t*>(row + m + PADDING) + PADDING
    cdef int64_t gaps = 0, cost
    cdef Py_ssize_t i, slack
    for i in range(n):
        gaps += prices.deletions[prices.classes[ref[i]]]
    for i in range(m):
        classes[i] = prices.classes[hyp[i]]
        gaps += prices.insertions[classes[i]]
    for i in range(PADDING):
        classes[-1 - i] = classes[m + i] = prices.width - 1
    cost = gaps - greatest_saving(ref, n, hyp, m, classes, row, prices, FIRST_SLACK)
    slack = slack_for(cost, n, m, prices)
    if slack > FIRST_SLACK:
        cost = gaps - greatest_saving(ref, n, hyp, m, classes, row, prices, slack)
    return cost


cdef inline Py_ssize_t room_for(Py_ssize_t m) noexcept nogil:
    return 2 * (m + 2 * PADDING + 1)


def measure(
    array.array refs, array.array ref_offsets, array.array hyps, array.array hyp_offsets,
    Py_ssize_t symbols, CostModel model,
):
    cdef Py_ssize_t count = len(ref_offsets) - 1, pair, n, m, widest = 0
    cdef const long long* ref_ends = ref_offsets.data.as_longlongs
    cdef const long long* hyp_ends = hyp_offsets.data.as_longlongs
    for pair in range(count):
        widest = max(widest, hyp_ends[pair + 1] - hyp_ends[pair])
    cdef array.array edits = array.clone(LONGS, count, False)
    cdef array.array costs = array.clone(LONGS, count, True)
    cdef array.array scratch = array.clone(LONGS, symbols + room_for(widest), True)
    cdef uint64_t* rows_of = <uint64_t*>scratch.data.as_voidptr
    cdef int64_t* memory = <int64_t*>rows_of + symbols
    cdef const Prices* prices = NULL if model is None else &model.prices
    cdef const int32_t* ref
    cdef const int32_t* hyp
    cdef int64_t found, total_edits = 0, total_cost = 0
    with nogil:
        for pair in range(count):
            ref = <int32_t*>refs.data.as_voidptr + ref_ends[pair]
            hyp = <int32_t*>hyps.data.as_voidptr + hyp_ends[pair]
            n, m = ref_ends[pair + 1] - ref_ends[pair], hyp_ends[pair + 1] - hyp_ends[pair]
            found = edit_distance(ref, n, hyp, m, rows_of, <int8_t*>memory)
            edits.data.as_longlongs[pair] = found
            total_edits += found
            if prices and found:
                costs.data.as_longlongs[pair] = found = least_cost(ref, n, hyp, m, prices, memory)
                total_cost += found
    return edits, costs, total_edits, total_cost


def distance(
    const int32_t[::1] refs, const int64_t[::1] ref_offsets,
    const int32_t[::1] hyps, const int64_t[::1] hyp_offsets,
    classes, substitutions, deletions, insertions,
):
    cdef CostModel model = CostModel(classes, substitutions, deletions, insertions)
    cdef Py_ssize_t count = ref_offsets.shape[0] - 1, pair
    cdef int64_t[::1] memory = np.empty(room_for(np.diff(hyp_offsets).max(initial=0)), np.int64)
    totals_array = np.zeros(count, np.int64)
    cdef int64_t[::1] totals = totals_array
    with nogil:
        for pair in range(count):
            totals[pair] = least_cost(
                &refs[ref_offsets[pair]], ref_offsets[pair + 1] - ref_offsets[pair],
                &hyps[hyp_offsets[pair]], hyp_offsets[pair + 1] - hyp_offsets[pair],
                &model.prices, &memory[0],
            )
    return totals_array


cdef struct Parts:
    int64_t rank  # The path's cost times 2**32, plus that of its deletions.
    int64_t inserted


cdef inline Parts cheaper(Parts one, Parts other) noexcept nogil:
    if other.rank < one.rank or (other.rank == one.rank and other.inserted < one.inserted):
        return other
    return one


cdef Parts cheapest_parts(
    const int32_t* ref, Py_ssize_t n, const int32_t* hyp, Py_ssize_t m, const Prices* prices,
    Py_ssize_t slack, Parts* row,
) noexcept nogil:
    cdef Py_ssize_t left = slack + max(n - m, 0), right = slack + max(m - n, 0), i, j, first
    cdef Parts unreachable = Parts(INT64_MAX // 2, 0), diagonal, beside, best
    cdef int64_t deletion, insertion
    row[0] = Parts(0, 0)
    for j in range(1, m + 1):
        insertion = prices.insertions[prices.classes[hyp[j - 1]]]
        beside = Parts(row[j - 1].rank + (insertion << 32), row[j - 1].inserted + insertion)
        row[j] = beside if j <= right else unreachable
    for i in range(1, n + 1):
        deletion = prices.deletions[prices.classes[ref[i - 1]]]
        deletion += deletion << 32
        first = max(i - left, 1)
        diagonal = row[first - 1]
        beside = Parts(diagonal.rank + deletion, diagonal.inserted) if i <= left else unreachable
        row[first - 1] = beside
        for j in range(first, min(i + right, m) + 1):
            insertion = prices.insertions[prices.classes[hyp[j - 1]]]
            diagonal.rank += pair_cost(prices, ref[i - 1], hyp[j - 1]) << 32
            best = cheaper(diagonal, Parts(row[j].rank + deletion, row[j].inserted))
            diagonal = row[j]
            beside = Parts(beside.rank + (insertion << 32), beside.inserted + insertion)
            row[j] = beside = cheaper(best, beside)
    return row[m]


def cost_parts(
    const int32_t[::1] refs, const int64_t[::1] ref_offsets,
    const int32_t[::1] hyps, const int64_t[::1] hyp_offsets,
    CostModel model not None, const int64_t[::1] least_costs,
):
    cdef Py_ssize_t pair, n, m
    cdef int64_t[:, ::1] row = np.empty((np.diff(hyp_offsets).max(initial=0) + 1, 2), np.int64)
    cdef int64_t total = 0, deleted = 0, inserted = 0
    cdef Parts parts
    with nogil:
        for pair in range(least_costs.shape[0]):
            n = ref_offsets[pair + 1] - ref_offsets[pair]
            m = hyp_offsets[pair + 1] - hyp_offsets[pair]
            parts = cheapest_parts(
                &refs[ref_offsets[pair]], n, &hyps[hyp_offsets[pair]], m, &model.prices,
                slack_for(least_costs[pair], n, m, &model.prices), <Parts*>&row[0, 0],
            )
            total += parts.rank >> 32
            deleted += parts.rank & 0xFFFFFFFFLL
            inserted += parts.inserted
    return total - deleted - inserted, deleted, inserted


cdef int64_t UNREACHED = INT64_MAX
cdef int64_t VOWEL_WITH_CONSONANT = 1 << 24  # More than the features of any utterance can cost.


cdef class PhoneticAligner:
    """Finds the best of a pair's shortest alignments, and visits only the cells that lie on one.

    Both sides are reversed, so that the bit-parallel sweeps show which steps keep a path from the
    start of the utterance shortest. A cell's rank is its cost times 4, plus the step into it.
    """

    cdef const Prices* prices
    cdef const uint8_t[::1] kinds
    cdef int32_t[::1] ref, hyp
    cdef uint64_t[::1] rows_of
    cdef uint64_t[:, ::1] columns
    cdef int8_t[::1] borders
    cdef int64_t[:, ::1] ranks
    cdef int64_t[::1] row_starts
    cdef array.array choices  # Two bits a cell, row after row.

    def __init__(self, CostModel model not None, kinds, heights, widths):
        cdef Py_ssize_t tallest = heights.max(initial=0) + 1, widest = widths.max(initial=0) + 1
        self.prices, self.kinds = &model.prices, kinds
        self.ref, self.hyp = np.empty(tallest, np.int32), np.empty(widest, np.int32)
        self.rows_of = np.zeros(len(kinds) + 1, np.uint64)
        self.columns = np.empty((widest, 3), np.uint64)
        self.borders = np.empty(((heights // BLOCK + 2) * (widths + 1)).max(initial=1), np.int8)
        self.ranks = np.full((2, widest), UNREACHED, np.int64)
        self.row_starts = np.empty(tallest, np.int64)
        self.choices = array.clone(BYTES, 1 << 12, False)

    cdef int choose(self, Py_ssize_t n, Py_ssize_t m) except -1:
        """Note the best step into each cell that lies on a shortest path."""
        cdef const int32_t* ref = &self.ref[0]
        cdef const int32_t* hyp = &self.hyp[0]
        cdef const uint8_t* kinds = &self.kinds[0]
        cdef const Prices* prices = self.prices
        cdef Column* columns = <Column*>&self.columns[0, 0]
        cdef int8_t* borders = &self.borders[0]
        cdef int64_t* ranks = &self.ranks[0, 0]
        cdef int64_t* below = &self.ranks[1, 0]
        cdef Py_ssize_t block, top, i, j, low = m, high = m, next_low, next_high, size = 0
        cdef int64_t rank, cost, deletion = 0
        cdef uint64_t row = 0
        cdef uint8_t* choices
        cdef uint8_t packed = 0
        memset(borders, 1, m)
        for block in range((n - 1) // BLOCK):
            sweep(ref + block * BLOCK, BLOCK, hyp, m, &self.rows_of[0],
                  borders + block * m, borders + (block + 1) * m, columns)
        ranks[m] = 0
        for i in range(n, -1, -1):
            if i:
                block = (i - 1) // BLOCK
                top = block * BLOCK
                if i == n or i - top == BLOCK:
                    sweep(ref + top, i - top, hyp, high, &self.rows_of[0],
                          borders + block * m, borders + (block + 1) * m, columns)
                row = (<uint64_t>1) << (i - 1 - top)
                deletion = 4 * prices.deletions[prices.classes[ref[i - 1]]] + DELETION
            if (size + high) // 4 >= len(self.choices):
                array.resize_smart(self.choices, (size + high) // 4 + 1)
            choices = self.choices.data.as_uchars
            self.row_starts[i] = size + high
            j, next_low, next_high = high, m, 0
            while j >= low:
                rank, ranks[j] = ranks[j], UNREACHED
                packed = (packed if size & 3 else 0) | (rank & 3) << 2 * (size & 3)
                choices[size >> 2] = packed
                size += 1
                if rank != UNREACHED:
                    rank &= ~3
                    if j and (not i or columns[j - 1].gains & row):
                        cost = prices.insertions[prices.classes[hyp[j - 1]]]
                        ranks[j - 1] = min(ranks[j - 1], rank + 4 * cost + INSERTION)
                        low = min(low, j - 1)
                    if i and (not j or columns[j - 1].rising & row):
                        below[j] = min(below[j], rank + deletion)
                        next_low, next_high = j, max(next_high, j)
                    if i and j and (ref[i - 1] == hyp[j - 1]) | (not columns[j - 1].level & row):
                        cost = pair_cost(prices, ref[i - 1], hyp[j - 1])
                        cost += VOWEL_WITH_CONSONANT * (kinds[ref[i - 1]] | kinds[hyp[j - 1]] == 3)
                        below[j - 1] = rank + 4 * cost + (ref[i - 1] != hyp[j - 1])
                        next_low, next_high = j - 1, max(next_high, j - 1)
                j -= 1
            ranks, below, low, high = below, ranks, next_low, next_high

    cdef Py_ssize_t trace(
        self, const int32_t* ref, Py_ssize_t n, const int32_t* hyp, Py_ssize_t m,
        uint8_t* path, int64_t* edits,
    ) except -1:
        """Write one pair's steps to `path`, which has room for n + m, and return their number."""
        cdef Py_ssize_t i, j, cell, free = n + m
        cdef int64_t counts[4]
        cdef uint8_t step
        for i in range(n):
            self.ref[i] = ref[n - 1 - i]
        for j in range(m):
            self.hyp[j] = hyp[m - 1 - j]
        self.choose(n, m)
        memset(counts, 0, sizeof(counts))
        i = j = 0
        while i < n or j < m:
            cell = self.row_starts[i] - j
            step = self.choices.data.as_uchars[cell >> 2] >> 2 * (cell & 3) & 3
            i += step != INSERTION
            j += step != DELETION
            free -= 1
            path[free] = step
            counts[step] += 1
        memcpy(edits, counts + SUBSTITUTION, 3 * sizeof(int64_t))
        memmove(path, path + free, n + m - free)
        return n + m - free


def align_phonetically(
    const int32_t[::1] refs, const int64_t[::1] ref_offsets,
    const int32_t[::1] hyps, const int64_t[::1] hyp_offsets, CostModel model, kinds,
):
    cdef Py_ssize_t count = ref_offsets.shape[0] - 1, pair, size = 0
    cdef PhoneticAligner aligner = PhoneticAligner(
        model, kinds, np.diff(ref_offsets), np.diff(hyp_offsets)
    )
    steps_array = np.empty(refs.shape[0] + hyps.shape[0] + 1, np.uint8)
    ends_array, edits_array = np.zeros(count + 1, np.int64), np.zeros((count, 3), np.int64)
    cdef uint8_t[::1] steps = steps_array
    cdef int64_t[::1] ends = ends_array
    cdef int64_t[:, ::1] edits = edits_array
    for pair in range(count):
        size += aligner.trace(
            &refs[ref_offsets[pair]], ref_offsets[pair + 1] - ref_offsets[pair],
            &hyps[hyp_offsets[pair]], hyp_offsets[pair + 1] - hyp_offsets[pair],
            &steps[size], &edits[pair, 0],
        )
        ends[pair + 1] = size
    return steps_array[:size], ends_array, edits_array
