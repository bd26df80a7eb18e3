// The loader of the byte step. A 16-bit variable is two columns, its low and its high byte.

INLINE void clearRun(Run* run) {
    UNROLL for (int v = 0; v < RUN; ++v) run->sums[v] = 0;
}

INLINE void foldRun(Run* run) {}

INLINE Marginal marginalOf(const Run* run, int v) {
    const Marginal marginal = {run->sums[v]};
    return marginal;
}

/// Where the samples from `place` on begin, in a line's variable; or, by rows, a line's sample.
INLINE global const uchar* lineAt(const Loader* loader, uint2 place, int line) {
    const Samples samples = loader->samples;
#if BY_COLUMNS
    return samples.data + variableInRun(loader, line, 1) * samples.variableStep +
           (size_t)place.x * PARTS + place.y * PARTS;
#else
    return WRAPPED ? sampleAt(samples, place.x + place.y + line)
                   : sampleAt(samples, place.x) + (place.y + line) * samples.sampleStep;
#endif
}

#if REALIGNS
// Each load costs the cache as much whatever its width, so the words around a line are read as
// aligned pairs, and one more word. That comes last in the unit, though in memory it may come
// first.

INLINE global const uchar* runAt(const Loader* loader, uint2 place, int line) {
    return lineAt(loader, place, line) + (BY_COLUMNS ? 0 : variableInRun(loader, 0, 1) * PARTS);
}

/// How far a line is past a multiple of 8 bytes. Units are 8 samples, so it is the same in them
/// all.
INLINE uint shiftOf(const Loader* loader, uint2 place, int line) {
    return (uint)(size_t)runAt(loader, WRAPPED ? place : (uint2)(0), line) % 8;
}

INLINE uint lastBytesOf(Samples samples) {
    uint word = 0;
    for (int k = 1; k <= (int)((size_t)samples.bufferEnd % 4); ++k)
        word = word << 8 | samples.bufferEnd[-k];
    return word;
}

INLINE uint wordOrLast(const Loader* loader, global const uchar* word) {
    return word + 4 <= loader->samples.bufferEnd ? *(global const uint*)word
                                                 : loader->run.lastBytes;
}

INLINE void fetchLine(const Loader* loader, uint* words, uint2 place, int line, bool edge) {
    const int shift = shiftOf(loader, place, line);
    global const uchar* start = runAt(loader, place, line);
    global const uchar* pairs = start + (shift < 4 ? -shift : 8 - shift);
    global const uchar* single = start + (shift < 4 ? 4 * LINE_WORDS - shift : 4 - shift);
    UNROLL for (int w = 0; w < LINE_WORDS; w += 2) {
        const uint2 pair =
            edge ? (uint2)(wordOrLast(loader, pairs + 4 * w), wordOrLast(loader, pairs + 4 * w + 4))
                 : *(global const uint2*)(pairs + 4 * w);
        words[w] = pair.x, words[w + 1] = pair.y;
    }
    words[LINE_WORDS] = edge ? wordOrLast(loader, single) : *(global const uint*)single;
}

INLINE uint wordOf(const Loader* loader, const Unit* unit, uint2 place, int line, int word) {
    const uint shift = shiftOf(loader, place, line), *words = unit->words[line];
    // A conditional may become an index that is not constant, and take the unit out of registers.
    const uint other =
        bitselect(words[word + 1], words[word ? word - 1 : LINE_WORDS], -(shift / 4));
    return bytesFrom(words[word], other, shift);
}
#else
#define PIECE_WORDS (PIECE * PARTS / 4)

INLINE void fetchLine(const Loader* loader, uint* words, uint2 place, int line, bool edge) {
    global const uchar* start = lineAt(loader, place, line);
    UNROLL for (int w = 0; w < LINE_WORDS; w += PIECE_WORDS) {
        const int index = 4 * w / PARTS;
        global const uchar* piece =
            start + (BY_COLUMNS ? index : variableInRun(loader, index, PIECE)) * PARTS;
        UNROLL for (int k = 0; k < PIECE_WORDS; ++k) words[w + k] = 0;
        // A piece that starts inside a row ends inside it: its length is a multiple of PIECE.
        if (edge && place.x + place.y + (BY_COLUMNS ? index : line) >= loader->end)
            continue;
        if (PIECE_WORDS == 4)
            vstore4(*(global const uint4*)piece, 0, words + w);
        else if (PIECE_WORDS == 2)
            vstore2(*(global const uint2*)piece, 0, words + w);
        else
            words[w] = *(global const uint*)piece;
    }
}

#define wordOf(loader, unit, place, line, word) (unit)->words[line][word]
#endif

INLINE void fetchUnit(JOB_PARAMETERS, const Loader* loader, Unit* unit, uint2 place, bool edge) {
    UNROLL for (int line = 0; line < LINES; ++line)
        fetchLine(loader, unit->words[line], place, line, edge);
#if MASKED
    UNROLL for (int s = 0; s < CELL_SAMPLES; ++s) {
        const uint sample = place.x + place.y + s;
        unit->mask[s] =
            ENTRY_OF(uchar, mask, placeOf(job, edge ? min(sample, loader->end - 1) : sample));
    }
#endif
}

/// Four samples, from `sample` on, of the four columns from `column` on: a word for each column.
INLINE uint4 gatherColumns(const Loader* loader, const Unit* unit, uint2 place, int sample,
                           int column) {
#define WORD(line, word) (wordOf(loader, unit, place, line, word) ^ SIGN_BITS)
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

/// Ones in the bytes of those of the four samples from `sample` of the unit on that count. `left`
/// of the unit's exist.
INLINE uint presentBytes(const Unit* unit, int sample, uint left) {
    uint bytes = sample + 4 <= left ? ~0u : sample >= left ? 0 : (1u << 8 * (left - sample)) - 1;
#if MASKED
    UNROLL for (int k = 0; k < 4; ++k) bytes &= unit->mask[sample + k] ? ~0u : ~(255u << 8 * k);
#endif
    return bytes;
}

INLINE void packUnit(Loader* loader, const Unit* unit, uint2 place, bool edge, bool ownsMarginal,
                     cell cells[RUN / 2][PLANES]) {
    const uint left = edge ? sub_sat(loader->end, place.x + place.y) : CELL_SAMPLES;
    Run* run = &loader->run;
    UNROLL for (int v = 0; v < RUN; v += 4) {
        uint4 early = gatherColumns(loader, unit, place, 0, v),
              late = gatherColumns(loader, unit, place, 4, v);
        if (MASKED || (edge && (SIGN_BITS || REALIGNS))) {
            early &= presentBytes(unit, 0, left);
            late &= presentBytes(unit, 4, left);
        }
        cells[v / 2][0] = (cell)(early.x, early.y, late.x, late.y);
        cells[v / 2 + 1][0] = (cell)(early.z, early.w, late.z, late.w);
        if (ownsMarginal) {
            run->sums[v] += sumOfBytes(early.x, late.x);
            run->sums[v + 1] += sumOfBytes(early.y, late.y);
            run->sums[v + 2] += sumOfBytes(early.z, late.z);
            run->sums[v + 3] += sumOfBytes(early.w, late.w);
        }
    }
}
