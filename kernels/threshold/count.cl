// Histograms in local memory. The grid's second dimension is the channel for percentiles, and
// otherwise which BINS keys are counted.
//
// Percentiles are selected by radix. Each pass counts the next byte of the keys that begin as one
// of the wanted ones does, and finds that byte of each wanted key.
//   DEPTH  as in keys.cl
//   GROUP  the items of a group
//   CHUNK  the elements that an item takes at a time: 16 bytes, or more for a processor
//   SELECTS  whether it is for percentiles
//   BINS  the counts of a group; for percentiles, 256 for each of the TARGETS
//   KEEPS_APART  whether each group stores a histogram of its own, as atomic sums are slow on a CPU
#include "image/keys.cl"
#include "image/plane.cl"

#define WHOLE_GROUP __attribute__((reqd_work_group_size(GROUP, 1, 1)))

/// Each percentile lies between two pixels. The lower ones are the first targets.
#define PERCENTS 4
#define TARGETS (2 * PERCENTS)

/// Of one channel. It starts as zeros.
typedef struct {
    uint counts[BINS];
    uint ranks[TARGETS];      ///< Among the keys that begin with the prefix.
    ulong prefixes[TARGETS];  ///< The bytes that are known.
    soft fractions[PERCENTS];
} Selection;

/// In the first pass, which needs only the bins before it.
#define NAN_BIN 256

/// The twin of the struct in opencl.cpp. A group takes `share` chunks.
typedef struct {
    int cols, rows, channels, across, share, shift;
} Walk;

/// `areApart` is set if some percentile's two targets differ in their prefixes.
INLINE void count(Bits pixel, const Key* prefixes, bool areApart, int shift, local uint* bins) {
    const Key key = keyOf(pixel);
#if SELECTS
    const bool isFirst = shift == KEY_BITS - 8;
    uint bin = isFirst ? 0 : BINS;
    // Targets with one prefix share the bins of the first of them.
    if (areApart) {
        UNROLL
        for (int target = TARGETS - 1; target >= PERCENTS; --target)
            bin = key >> shift >> 8 == prefixes[target] ? 256 * target : bin;
    }
    if (!isFirst) {
        UNROLL
        for (int target = PERCENTS - 1; target >= 0; --target)
            bin = key >> shift >> 8 == prefixes[target] ? 256 * target : bin;
    }
    bin += key >> shift & 255;
    if (isNan(pixel))
        bin = isFirst ? NAN_BIN : BINS;
#else
    const uint bin = BINS >> KEY_BITS ? key : key - (uint)get_global_id(1) * BINS;
#endif
    if (bin < BINS && GROUP == 1)
        ++bins[bin];
    else if (bin < BINS)
        atomic_inc(bins + bin);
}

/// `mask` may be null.
kernel WITHOUT_VECTORISER WHOLE_GROUP void countKeys(global const uchar* src, Plane srcPlane,
                                                     global const uchar* mask, Plane maskPlane,
                                                     Walk walk, global uint* counts) {
    local uint bins[BINS];
    const uint item = get_local_id(0), channel = SELECTS ? get_global_id(1) : 0;
    counts += get_global_id(1) * (SELECTS ? sizeof(Selection) / 4 : BINS);
    Key prefixes[TARGETS];
    UNROLL
    for (int target = 0; target < TARGETS; ++target)
        prefixes[target] = SELECTS ? ((global const Selection*)counts)->prefixes[target] : 0;
    bool areApart = false;
    UNROLL
    for (int percent = 0; percent < PERCENTS; ++percent)
        areApart |= prefixes[percent] != prefixes[PERCENTS + percent];
    for (uint bin = item; bin < BINS; bin += GROUP)
        bins[bin] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);

    const uint first = groupIndex(0, GROUP) * walk.share + item, across = walk.across;
    uint chunk = first % across, y = first / across;
    for (int done = item; done < walk.share && y < (uint)walk.rows; done += GROUP) {
        const int x = chunk * CHUNK, length = min(walk.cols - x, CHUNK);
        global const Bits* pixels =
            rowOf(const Bits, src, srcPlane, y) + x * walk.channels + channel;
        if (length == CHUNK && walk.channels == 1 && !maskPlane.step &&
            CHUNK * sizeof(Bits) == 16 && isAligned(pixels, 16)) {
            const uint4 loaded = *(global const uint4*)pixels;
            const ulong halves[2] = {as_ulong(loaded.lo), as_ulong(loaded.hi)};
            UNROLL
            for (int i = 0; i < CHUNK; ++i)
                count(halves[2 * i / CHUNK] >> (i * KEY_BITS % 64), prefixes, areApart, walk.shift,
                      bins);
        } else if (length == CHUNK && !maskPlane.step) {
            UNROLL_BY(8)
            for (int i = 0; i < CHUNK; ++i)
                count(pixels[i * walk.channels], prefixes, areApart, walk.shift, bins);
        } else {
            for (int i = 0; i < length; ++i)
                if (!maskPlane.step || rowOf(const uchar, mask, maskPlane, y)[x + i])
                    count(pixels[i * walk.channels], prefixes, areApart, walk.shift, bins);
        }
        if ((chunk += GROUP) >= across) {
            y += chunk / across;
            chunk %= across;
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint bin = item; bin < BINS; bin += GROUP)
        if (KEEPS_APART)
            counts[((ulong)groupIndex(0, GROUP) << (KEY_BITS & 31)) + bin] = bins[bin];
        else if (bins[bin])
            atomic_add(counts + bin, bins[bin]);
}

#if SELECTS

/// As NumPy does it, except that an infinite neighbour does not give NaN.
INLINE soft interpolate(soft low, soft high, soft fraction) {
    const soft gap = softAdd(high, low ^ SOFT_SIGN);
    const soft rest = softAdd(softPowerOfTwo(0), fraction ^ SOFT_SIGN);
    if (softIsNan(fraction) || fraction == 0 || low == high)
        return softIsNan(fraction) ? SOFT_NAN : low;
    if (!softIsFinite(gap))
        return softAdd(softMultiply(low, rest), softMultiply(high, fraction));
    const bool isLow = fraction < softPowerOfTwo(-1);
    return softAdd(isLow ? low : high, softMultiply(gap, isLow ? fraction : rest ^ SOFT_SIGN));
}

/// Sets the two ranks of a percentile, and how far it is from the first to the second.
INLINE void placeAmong(uint total, soft quantile, uint* ranks, global soft* fraction) {
    const soft place = softMultiply(softOfLong(max(total, 1u) - 1, 0), quantile);
    ranks[0] = softSignificand(place) >> min(-softShift(place), 63);
    ranks[1] = min(ranks[0] + 1, max(total, 1u) - 1);
    *fraction = total ? softAdd(place, softOfLong(-(long)ranks[0], 0)) : SOFT_NAN;
}

/// The last of 16 counts, or the one that holds `rank`, which becomes a rank within it.
INLINE uint findAmong16(local const uint* counts, uint* rank) {
    uint sum = 0, before = 0, place = 0;
    UNROLL
    for (int i = 0; i < 15; ++i) {
        sum += counts[i];
        before = sum <= *rank ? sum : before;
        place += sum <= *rank;
    }
    *rank -= before;
    return place;
}

/// A group for each channel. After the last byte it writes `wanted` rows from `firstRow` on.
kernel WITHOUT_VECTORISER WHOLE_GROUP void selectBytes(global Selection* selections, int shift,
                                                       ulong4 quantiles, int firstRow, int wanted,
                                                       global uchar* dst, Plane dstPlane) {
    local uint bins[BINS], sums[BINS / 16];
    global Selection* selection = selections + get_group_id(0);
    const int item = get_local_id(0);
    ulong prefixes[TARGETS];
    UNROLL
    for (int target = 0; target < TARGETS; ++target)
        prefixes[target] = selection->prefixes[target];
    for (int part = item; part < BINS / 16; part += GROUP) {
        uint sum = 0;
        UNROLL
        for (int i = 0; i < 16; ++i)
            sum += bins[16 * part + i] = selection->counts[16 * part + i];
        UNROLL
        for (int i = 0; i < 16; ++i)
            selection->counts[16 * part + i] = 0;
        sums[part] = sum;
    }
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);

    for (int percent = item; percent < PERCENTS; percent += GROUP) {
        uint ranks[2] = {selection->ranks[percent], selection->ranks[PERCENTS + percent]};
        ulong keys[2] = {selection->prefixes[percent], selection->prefixes[PERCENTS + percent]};
        if (shift == KEY_BITS - 8) {
            const soft each[PERCENTS] = {quantiles.x, quantiles.y, quantiles.z, quantiles.w};
            uint total = 0;
            UNROLL
            for (int part = 0; part < 16; ++part)
                total += sums[part];
            placeAmong(total, each[percent], ranks, selection->fractions + percent);
        }
        UNROLL
        for (int side = 0; side < 2; ++side) {
            uint part = 0;
            UNROLL
            for (int target = TARGETS - 1; target >= 0; --target)
                part = prefixes[target] == keys[side] ? 16 * target : part;
            part += findAmong16(sums + part, ranks + side);
            keys[side] =
                keys[side] << 8 | part % 16 * 16 | findAmong16(bins + 16 * part, ranks + side);
            selection->ranks[side * PERCENTS + percent] = ranks[side];
            selection->prefixes[side * PERCENTS + percent] = keys[side];
        }
        if (shift == 0 && percent < wanted)
            rowOf(soft, dst, dstPlane, firstRow + percent)[get_group_id(0)] =
                interpolate(valueOf(keys[0]), valueOf(keys[1]), selection->fractions[percent]);
    }
}

#endif
