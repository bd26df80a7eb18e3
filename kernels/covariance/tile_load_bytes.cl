// The loader of the byte step. A 16-bit variable is two columns, its low and its high byte.

INLINE void clearRun(Run* run) {
    UNROLL for (int v = 0; v < RUN; ++v) run->sums[v] = 0;
}

INLINE void foldRun(Run* run) {}

INLINE Tally tallyOf(const Run* run, int v) {
    const Tally tally = {run->sums[v]};
    return tally;
}

/// Loads `count` elements into a line of zeros, from element `index` of the line on.
INLINE void loadPiece(global const uchar* source, uint* line, int index, int count) {
    const int bytes = count * PARTS, place = index * PARTS;
    if (bytes == 16)
        vstore4(*(global const uint4*)source, 0, line + place / 4);
    else if (bytes == 8)
        vstore2(*(global const uint2*)source, 0, line + place / 4);
    else if (bytes == 4)
        line[place / 4] = *(global const uint*)source;
    else
        line[place / 4] |= (uint)(bytes == 2 ? *(global const ushort*)source : *source)
                           << place % 4 * 8;
}

INLINE void loadAround(global const uchar* source, Unit* unit, int line) {
    const uint shift = (size_t)source % 4;
    unit->shifts |= shift << 2 * line;
    UNROLL for (int w = 0; w < LINE_WORDS + REALIGNS; ++w) {
        unit->words[line][w] = ((global const uint*)(source - shift))[w];
    }
}

INLINE uint wordOf(const Unit* unit, int line, int word) {
#if REALIGNS
    const uint choice = 0x3210 + 0x1111 * (unit->shifts >> 2 * line & 3);
    return pickBytes(unit->words[line][word], unit->words[line][word + 1], choice) ^ SIGN_BITS;
#else
    return unit->words[line][word] ^ SIGN_BITS;
#endif
}

INLINE void fetchUnit(JOB_PARAMETERS, const Loader* loader, Unit* unit, uint2 place, bool edge) {
    const Samples samples = loader->samples;
    const uint first = place.x + place.y, end = loader->end;
    unit->shifts = 0;
    UNROLL for (int l = 0; l < LINES; ++l) {
        uint* line = unit->words[l];
        UNROLL for (int w = 0; w < LINE_WORDS + REALIGNS; ++w) line[w] = 0;
#if BY_COLUMNS
        global const uchar* source =
            samples.data + variableInRun(loader, l, 1) * samples.variableStep;
        if (REALIGNS && !edge) {
            loadAround(source + (size_t)place.x * PARTS + place.y * PARTS, unit, l);
            continue;
        }
        UNROLL for (int s = 0; s < CELL_SAMPLES; s += PIECE) {
            // A piece that starts inside a row ends inside it: its length is a multiple of PIECE.
            if (!edge || first + s < end)
                loadPiece(source + (size_t)place.x * PARTS + (place.y + s) * PARTS, line, s, PIECE);
        }
#else
        global const uchar* source =
            WRAPPED ? sampleAt(samples, first + l)
                    : sampleAt(samples, place.x) + (place.y + l) * samples.sampleStep;
        if (REALIGNS && !edge) {
            loadAround(source + variableInRun(loader, 0, 1) * PARTS, unit, l);
            continue;
        }
        UNROLL for (int v = 0; v < RUN / PARTS; v += PIECE) {
            if (!edge || first + l < end)
                loadPiece(source + variableInRun(loader, v, PIECE) * PARTS, line, v, PIECE);
        }
#endif
    }
}

/// Four samples, from `sample` on, of the four columns from `column` on: a word for each column.
INLINE uint4 gatherColumns(const Unit* unit, int sample, int column) {
#define WORD(line, word) wordOf(unit, line, word)
#if !BY_COLUMNS
    const uint a = WORD(sample, column / 4), b = WORD(sample + 1, column / 4);
    const uint c = WORD(sample + 2, column / 4), d = WORD(sample + 3, column / 4);
    const uint lowAB = pickBytes(a, b, 0x5140), highAB = pickBytes(a, b, 0x7362);
    const uint lowCD = pickBytes(c, d, 0x5140), highCD = pickBytes(c, d, 0x7362);
    return (uint4)(pickBytes(lowAB, lowCD, 0x5410), pickBytes(lowAB, lowCD, 0x7632),
                   pickBytes(highAB, highCD, 0x5410), pickBytes(highAB, highCD, 0x7632));
#elif PARTS == 1
    return (uint4)(WORD(column, sample / 4), WORD(column + 1, sample / 4),
                   WORD(column + 2, sample / 4), WORD(column + 3, sample / 4));
#else
    const uint a = WORD(column / 2, sample / 2), b = WORD(column / 2, sample / 2 + 1);
    const uint c = WORD(column / 2 + 1, sample / 2), d = WORD(column / 2 + 1, sample / 2 + 1);
    return (uint4)(pickBytes(a, b, 0x6420), pickBytes(a, b, 0x7531), pickBytes(c, d, 0x6420),
                   pickBytes(c, d, 0x7531));
#endif
}

/// Ones in the bytes of those of the four samples from `first` on that come before `end`.
INLINE uint presentBytes(uint first, uint end) {
    return first + 4 <= end ? ~0u : first >= end ? 0 : (1u << 8 * (end - first)) - 1;
}

INLINE void packUnit(Loader* loader, const Unit* unit, uint2 place, bool edge, bool tallies,
                     cell cells[RUN / 2][PLANES]) {
    const uint first = place.x + place.y, end = loader->end;
    Run* run = &loader->run;
    UNROLL for (int v = 0; v < RUN; v += 4) {
        uint4 early = gatherColumns(unit, 0, v), late = gatherColumns(unit, 4, v);
        if (edge && SIGN_BITS) {
            early &= presentBytes(first, end);
            late &= presentBytes(first + 4, end);
        }
        cells[v / 2][0] = (cell)(early.x, early.y, late.x, late.y);
        cells[v / 2 + 1][0] = (cell)(early.z, early.w, late.z, late.w);
        if (tallies) {
#define SUM_BYTES(part) dotBytes(early.part, ONES, dotBytes(late.part, ONES, 0))
            run->sums[v] += SUM_BYTES(x);
            run->sums[v + 1] += SUM_BYTES(y);
            run->sums[v + 2] += SUM_BYTES(z);
            run->sums[v + 3] += SUM_BYTES(w);
        }
    }
}
