// Sums and products of up to 8 variables, which fit a work item's registers. The time goes into
// reading, so each item reads PACK samples at once, in 16-byte loads.
#include "covariance/bytes.cl"
#include "covariance/schedule.cl"

#define PRODUCTS (TILE * (TILE + 1) / 2)
#define PACK_WORDS (PACK * TILE * (int)sizeof(T) / 16)

#if EXACT
typedef uint value_t;
typedef EXACT_SUM sum_t;
#else
typedef lane value_t;
typedef lane sum_t;
#endif

/// Short sums, which are folded into totals before they can lose precision or overflow.
typedef struct {
    sum_t all[TILE + PRODUCTS];  // The sums, then the upper triangle of products by column.
} Sums;

INLINE void addSample(Sums* sums, lane* largest, const T* stored, int stride, const Centre* centres,
                      lane weight) {
    value_t values[TILE], weighted[TILE];
    UNROLL for (int i = 0; i < TILE; ++i) {
#if EXACT
        values[i] = (int)stored[i * stride] - T_MIN;
#else
        values[i] = centred(stored[i * stride], centres[i]);
#endif
        if (MASKED || WEIGHTED)
            values[i] = weight > 0 ? values[i] : 0;
        weighted[i] = WEIGHTED ? weight * values[i] : values[i];
        sums->all[i] += weighted[i];
#if SCALED
        largest[i] = fmax(largest[i], fabs(values[i]));
#endif
    }
    UNROLL for (int j = 0; j < TILE; ++j) {
        UNROLL for (int i = 0; i <= j; ++i) {
            sums->all[TILE + j * (j + 1) / 2 + i] += (sum_t)weighted[i] * values[j];
        }
    }
}

#if DOT_BYTES
/// Samples `first` to `first` + 3 of a pack of bytes, four products at a time.
INLINE void addFourSamples(Sums* sums, const uint* words, int first, uint included) {
    uint values[TILE];
    UNROLL for (int i = 0; i < TILE; ++i) {
#define BYTE(s) ((first + s) * TILE + i)
#define PICK_TWO(s)                                                                                \
    pickBytes(words[BYTE(s) / 4], words[BYTE(s + 1) / 4], BYTE(s) % 4 + 16 * (4 + BYTE(s + 1) % 4))
        values[i] = BY_COLUMNS || TILE == 1 ? words[(i * PACK + first) / 4]
                                            : pickBytes(PICK_TWO(0), PICK_TWO(2), 0x5410);
        values[i] = (values[i] ^ SIGN_BITS) & included;
        sums->all[i] = dotBytes(values[i], ONES, sums->all[i]);
        UNROLL for (int k = 0; k <= i; ++k) {
            uint* product = sums->all + TILE + i * (i + 1) / 2 + k;
            *product = dotBytes(values[k], values[i], *product);
        }
    }
}
#endif

INLINE void addSamples(JOB_PARAMETERS, Samples samples, uint first, Sums* sums, lane* largest,
                       const Centre* centres) {
#if PACK > 1
    if (first + PACK <= samples.count) {
        union {
            uint4 words[PACK_WORDS];
            uint quads[4 * PACK_WORDS];
            T values[PACK * TILE];
        } pack;
        global const uchar* start = sampleAt(samples, first);
        const int perVariable = BY_COLUMNS ? PACK_WORDS / TILE : PACK_WORDS;
        UNROLL for (int w = 0; w < PACK_WORDS; ++w) {
            global const uchar* run = start + w / perVariable * samples.variableStep;
            pack.words[w] = ((global const uint4*)run)[w % perVariable];
        }
#if DOT_BYTES
        UNROLL for (int s = 0; s < PACK; s += 4) {
            uint included = 0;
            UNROLL for (int k = 0; k < 4; ++k) included |=
                isIncluded(first + s + k) ? 255u << 8 * k : 0;
            addFourSamples(sums, pack.quads, s, included);
        }
#else
        UNROLL for (int s = 0; s < PACK; ++s) {
            addSample(sums, largest, pack.values + (BY_COLUMNS ? s : s * TILE),
                      BY_COLUMNS ? PACK : 1, centres, weightAt(first + s));
        }
#endif
        return;
    }
#endif
    for (uint sample = first; sample < min(first + PACK, samples.count); ++sample) {
        T stored[TILE];
        UNROLL for (int i = 0; i < TILE; ++i) stored[i] = valueAt(samples, sample, i);
        addSample(sums, largest, stored, 1, centres, weightAt(sample));
    }
}

#define QUANTITIES (TILE + PRODUCTS)
#define REDUCE_PARTS (GROUP < 16 ? 1 : 16)

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void
accumulate(KERNEL_JOB_PARAMETERS, global const Centre* allCentres, global const int* passes,
           int pass, global partial* products, global Tally* tallies) {
    local total shared[QUANTITIES][GROUP + 1];
    local lane sharedLargest[TILE][SCALED ? GROUP : 1];
    const int item = get_local_id(0);
    const Task task = taskOf(job, get_group_id(0));
    if (pass > 0 && passes[task.set] <= pass)
        return;
    const Samples samples = samplesOf(JOB_ARGUMENTS, task.set, false);

    Centre centres[TILE];
    lane largest[TILE];
    total totals[QUANTITIES];
    UNROLL for (int i = 0; i < TILE; ++i) {
        centres[i] = centreOf(job, samples, allCentres, task.set, false, i);
        largest[i] = 0;
    }
    UNROLL for (int q = 0; q < QUANTITIES; ++q) totals[q] = 0;

    const uint2 share = shareOf(task, (samples.count + PACK - 1) / PACK);
    for (uint pack = share.x + item; pack < share.y;) {
        Sums sums = {{0}};
        const uint end = min(share.y, pack + FOLD_SAMPLES / PACK * GROUP);
        for (; pack < end; pack += GROUP)
            addSamples(JOB_ARGUMENTS, samples, pack * PACK, &sums, largest, centres);
        UNROLL for (int q = 0; q < QUANTITIES; ++q) {
            totals[q] = addTerm(totals[q], sums.all[q]);
        }
    }

    UNROLL for (int q = 0; q < QUANTITIES; ++q) shared[q][item] = totals[q];
#if SCALED
    UNROLL for (int i = 0; i < TILE; ++i) sharedLargest[i][item] = largest[i];
#endif
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = item; k < QUANTITIES * REDUCE_PARTS; k += GROUP) {
        const int q = k / REDUCE_PARTS, part = k % REDUCE_PARTS;
        total sum = shared[q][part];
        UNROLL for (int n = 1; n < GROUP / REDUCE_PARTS; ++n) {
            const int i = part + n * REDUCE_PARTS;
            sum = addTotals(sum, shared[q][i]);
            if (SCALED && q < TILE)
                sharedLargest[q][part] = fmax(sharedLargest[q][part], sharedLargest[q][i]);
        }
        shared[q][part] = sum;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = item; k < TILE_AREA; k += GROUP) {
        const int i = k / TILE, j = k % TILE;
        if (i > j)
            continue;
        total product = 0;
        Tally tally = emptyTally();
        UNROLL for (int part = 0; part < REDUCE_PARTS; ++part) {
            product = addTotals(product, shared[TILE + j * (j + 1) / 2 + i][part]);
            tally.sum = addTotals(tally.sum, shared[i][part]);
#if CENTRE == CENTRE_CHECKED
            tally.largest = SCALED ? fmax(tally.largest, sharedLargest[i][part]) : 0;
            tally.squares = valueOf(product);
#endif
        }
        products[get_group_id(0) * TILE_AREA + k] = product;
        if (i == j)
            tallies[get_group_id(0) * TALLIES_PER_SLOT + i] = tally;
    }
}
