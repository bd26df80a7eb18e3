// Connected components. Groups unite the runs of their tiles in local memory, a second kernel joins
// the tiles, and a third numbers the roots. Only the last step touches each pixel again.
//   GROUP  the items of a group
//   TILE_ACROSS  the words side by side in its tile
//   SPAN  the columns that an item of paintLabels writes: 4 to 32
//   PTX  whether the device is NVIDIA's, and its own rules may be relied on
#include "common/soft_double.cl"
#include "components/runs.cl"
#include "components/summary.cl"
#include "image/group_scan.cl"

// These processors define plain loads and stores of a word as atomic, and serve many of them at
// once.
#if PTX || defined(__x86_64__) || defined(__aarch64__)
#define WORDS_ARE_ATOMIC 1
#else
#define WORDS_ARE_ATOMIC 0
#endif

#define SPACE local
#define NAMED(name) name##InTile
#include "components/forest.cl"

#define SPACE global
#define NAMED(name) name
#include "components/forest.cl"

/// A bit for each of 16 bytes that is not 0.
INLINE uint bitsOfBytes(uint4 bytes) {
    const uint4 set = (((bytes & 0x7f7f7f7f) + 0x7f7f7f7f) | bytes) & 0x80808080;
    const uint4 nibbles = set * 0x00204081 >> 28;
    return nibbles.x | nibbles.y << 4 | nibbles.z << 8 | nibbles.w << 12;
}

INLINE uint readBits(global const uchar* pixels, int count) {
    if (count >= 32 && isAligned(pixels, 16))
        return bitsOfBytes(((global const uint4*)pixels)[0]) |
               bitsOfBytes(((global const uint4*)pixels)[1]) << 16;
    if (count >= 32)
        return bitsOfBytes(as_uint4(vload16(0, pixels))) | bitsOfBytes(as_uint4(vload16(1, pixels)))
                                                               << 16;
    uint bits = 0;
    for (int x = 0; x < count; ++x)
        bits |= (uint)(pixels[x] != 0) << x;
    return bits;
}

/// The word at a column and a band.
INLINE Word readWord(global const uchar* src, Plane srcPlane, uint flip, Shape shape, int2 place) {
    const int x = place.x * 32, y = place.y * shape.bandRows;
    global const uchar* pixels = rowOf(const uchar, src, srcPlane, y) + x;
    Word word = 0;
    word.x = readBits(pixels, shape.cols - x) ^ flip;
    if (shape.bandRows == 1)
        word.y = word.x;
    else if (y + 1 < shape.rows)
        word.y = readBits(pixels + srcPlane.step, shape.cols - x) ^ flip;
    return word & columnsOf(shape, x);
}

/// Whether a link to the left follows from that of the band above.
INLINE bool isJoinedAbove(Word own, Word left, Word above, Word aboveLeft) {
    return own.x & above.y & (left.x & aboveLeft.y) >> 31;
}

/// Leaves each run pointing at the first one that it is connected to within its tile. `tileRoots`
/// gets a bit for each such first run. `flip` is all ones to label the zeros, else 0.
kernel WHOLE_GROUP void labelTiles(global const uchar* src, Plane srcPlane, uint flip, Shape shape,
                                   global Word* words, global uint* parents,
                                   global ushort* tileRoots) {
    local Word tile[GROUP];
    local uint forest[RUNS * GROUP];
    const uint item = get_local_id(0);
    const int2 place = placeInTiles(shape, item);
    Word own = 0;
    if (isInside(shape, place))
        own = readWord(src, srcPlane, flip, shape, place);
    tile[item] = own;
    barrier(CLK_LOCAL_MEM_FENCE);

    // A run's first link upwards is its parent. Most have no other, and so need no union.
    const bool hasLeft = item % TILE_ACROSS != 0, hasAbove = item >= TILE_ACROSS;
    const Word above = hasAbove ? tile[item - TILE_ACROSS] : 0, left = hasLeft ? tile[item - 1] : 0;
    const uint runs = popcount(startsOf(own));
    for (uint k = 0; k < runs; ++k)
        forest[k * GROUP + item] = ROOT;
    uint others = 0;
    for (uint links = linksUp(own, above, shape.isDiagonal), last = ROOT; links;
         links &= links - 1) {
        const Link link = linkUp(links, item, TILE_ACROSS, own, above);
        if (link.x == last)
            others |= lowestBit(links);
        else
            forest[slotOf(last = link.x, GROUP)] = link.y;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    // All items together halve the paths at each step, where a union would walk them alone.
    for (uint k = 0; k < runs; ++k)
        findRootInTile(forest, GROUP, item * RUNS + k);
    for (; others; others &= others - 1)
        uniteInTile(forest, GROUP, linkUp(others, item, TILE_ACROSS, own, above));
    const Word aboveLeft = hasLeft && hasAbove ? tile[item - TILE_ACROSS - 1] : 0;
    if (!isJoinedAbove(own, left, above, aboveLeft))
        uniteInTile(forest, GROUP, linkLeft(item, own, left));
    if (shape.isDiagonal)
        uniteInTile(forest, GROUP, linkCorner(item, TILE_ACROSS, own, left, above, aboveLeft));
    barrier(CLK_LOCAL_MEM_FENCE);

    if (isInside(shape, place)) {
        const uint index = place.y * shape.across + place.x;
        const uint corner = index - item / TILE_ACROSS * shape.across - item % TILE_ACROSS;
        uint roots = 0;
        for (uint k = 0; k < runs; ++k) {
            const uint root = findRootInTile(forest, GROUP, item * RUNS + k), owner = root / RUNS;
            const uint word = corner + owner / TILE_ACROSS * shape.across + owner % TILE_ACROSS;
            const bool isRoot = root == item * RUNS + k;
            parents[k * shape.words + index] = isRoot ? ROOT : word * RUNS + root % RUNS;
            roots |= (uint)isRoot << k;
        }
        words[index] = own;
        tileRoots[index] = roots;
    }
}

/// The first `topItems` take two columns each of the seams above tiles. After them, two items take
/// each word that is right of a seam.
kernel WHOLE_GROUP void joinTiles(Shape shape, uint topItems, global const Word* words,
                                  global uint* parents) {
    local Link taken[GROUP];
    local uint owners[GROUP];
    const uint item = get_local_id(0), task = get_global_id(0), across = shape.across;
    const uint bands = shape.words / across, side = (task - topItems) / 2, seam = task / 16;
    const bool isTop = task < topItems;
    const uint column = isTop ? seam % across : (side / bands + 1) * TILE_ACROSS;
    const uint band = isTop ? (seam / across + 1) * TILE_DOWN : side % bands;
    const uint part = isTop ? task % 16 : (task - topItems) % 2;
    Link link = 0;
    if (column < across) {
        const uint index = band * across + column;
        const Word own = words[index], left = column > 0 ? words[index - 1] : 0;
        const Word above = band > 0 ? words[index - across] : 0;
        const Word aboveLeft = column > 0 && band > 0 ? words[index - across - 1] : 0;
        if (part == 0 && shape.isDiagonal)
            link = linkCorner(index, across, own, left, above, aboveLeft);
        else if (part == 1 && !isTop && !isJoinedAbove(own, left, above, aboveLeft))
            link = linkLeft(index, own, left);
        const uint columns = isTop ? 3u << 2 * part : 0;
        for (uint links = linksUp(own, above, shape.isDiagonal) & columns; links;
             links &= links - 1) {
            unite(parents, shape.words, link);
            link = linkUp(links, index, across, own, above);
        }
    }
    // Many links join the same two roots of tiles. One item does it for the others.
    if (link.x != link.y) {
        const Link ancestors =
            (Link)(parentOf(parents, shape.words, link.x), parentOf(parents, shape.words, link.y));
        link = ancestors < ROOT ? ancestors : link;
    }
    taken[item] = link;
    owners[item] = GROUP;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (link.x != link.y) {
        const uint slot = ((link.x * 0x9e3779b1 + link.y) * 0x9e3779b1 >> 16) % GROUP;
        const uint owner = atomic_cmpxchg(owners + slot, GROUP, item);
        if (owner == GROUP || any(taken[owner] != link))
            unite(parents, shape.words, link);
    }
}

/// Points a word's roots of tiles at the roots of the image, and returns those that are both.
INLINE uint flatten(global uint* parents, uint words, uint index, uint tileRoots) {
    uint roots = 0;
    for (; tileRoots; tileRoots &= tileRoots - 1) {
        const uint run = index * RUNS + lowestPlace(tileRoots);
        const uint root = findRoot(parents, words, run);
        if (root == run)
            roots |= lowestBit(tileRoots);
        else
            shorten(parents, words, run, root);
    }
    return roots;
}

/// A root's data becomes its rank among those of its group's words, whose number goes to `counts`.
kernel WHOLE_GROUP void numberRoots(Shape shape, global const ushort* tileRoots,
                                    global uint* parents, global uint* counts) {
    local uint sums[GROUP];
    const uint index = get_global_id(0);
    uint roots =
        flatten(parents, shape.words, index, index < (uint)shape.words ? tileRoots[index] : 0);
    uint rank = sumBefore(popcount(roots), sums);
    for (; roots; roots &= roots - 1)
        atomic_xchg(parents + lowestPlace(roots) * shape.words + index, ROOT + rank++);
    if (get_local_id(0) == GROUP - 1)
        counts[index / GROUP] = rank;
}

INLINE uint labelOf(uint run, Shape shape, global const uint* parents, global const uint* before) {
    const uint rank = dataOfRoot(parents, shape.words, &run);
    return before[run / (RUNS * GROUP)] + rank + 1;
}

/// Stores up to four labels.
INLINE void writeLabels(global uchar* row, bool isShort, int x, int cols, uint4 labels) {
    global ushort* shorts = (global ushort*)row + x;
    global uint* ints = (global uint*)row + x;
    if (x + 4 <= cols && !isShort && isAligned(ints, 16)) {
        *(global uint4*)ints = labels;
    } else if (x + 4 <= cols && isShort && isAligned(shorts, 8)) {
        *(global ushort4*)shorts = convert_ushort4(labels);
    } else {
        const uint each[4] = {labels.x, labels.y, labels.z, labels.w};
        UNROLL
        for (int i = 0; i < 4; ++i) {
            if (x + i < cols && isShort)
                shorts[i] = each[i];
            else if (x + i < cols)
                ints[i] = each[i];
        }
    }
}

/// A whole word in a processor's vectors.
INLINE void writeOneLabel(global uint* labels, uint bits, uint label) {
    const uint8 columns = (uint8)(1, 2, 4, 8, 16, 32, 64, 128);
    UNROLL
    for (int i = 0; i < 4; ++i)
        vstore8(label & as_uint8((bits >> 8 * i & columns) != 0), i, labels);
}

kernel WHOLE_GROUP void paintLabels(Shape shape, global const Word* words,
                                    global const uint* parents, global const uint* before,
                                    global uchar* dst, Plane dstPlane, int isShort) {
    const uint index = get_global_id(0) / (32 / SPAN),
               first = get_global_id(0) % (32 / SPAN) * SPAN;
    if (index >= (uint)shape.words)
        return;
    const int left = index % shape.across * 32, y = index / shape.across * shape.bandRows;
    global uchar* row = rowOf(uchar, dst, dstPlane, y);
    const Word word = words[index];
    const uint starts = startsOf(word), filled = word.x | word.y;
    const bool hasSecond = shape.bandRows == 2 && y + 1 < shape.rows;
    if (SPAN == 32 && left + 32 <= shape.cols && !isShort) {
        const uint label = starts ? labelOf(index * RUNS, shape, parents, before) : 0;
        uint alike = 1;
        while (alike < popcount(starts) &&
               labelOf(index * RUNS + alike, shape, parents, before) == label)
            ++alike;
        if (alike >= popcount(starts)) {
            writeOneLabel((global uint*)row + left, word.x, label);
            if (hasSecond)
                writeOneLabel((global uint*)(row + dstPlane.step) + left, word.y, label);
            return;
        }
    }
    const uint4 columns = (uint4)(1, 2, 4, 8);
    uint known = ROOT, label = 0;
    for (uint bit = first; bit < first + SPAN; bit += 4) {
        uint ofPair[2];  // Two columns cannot have two runs.
        UNROLL
        for (int pair = 0; pair < 2; ++pair) {
            const uint run = runAt(index, starts, 2u << (bit + 2 * pair));
            if ((filled >> (bit + 2 * pair) & 3) && run != known)
                label = labelOf(known = run, shape, parents, before);
            ofPair[pair] = label;
        }
        const uint4 labels = (uint4)(ofPair[0], ofPair[0], ofPair[1], ofPair[1]);
        writeLabels(row, isShort, left + bit, shape.cols,
                    labels & as_uint4((word.x >> bit & columns) != 0));
        if (hasSecond)
            writeLabels(row + dstPlane.step, isShort, left + bit, shape.cols,
                        labels & as_uint4((word.y >> bit & columns) != 0));
    }
}

/// The summary of a component's shape.
enum { LEFT, TOP, RIGHT, BOTTOM, AREA, SUM_X, SUM_Y = SUM_X + 2, SHAPE_WORDS = SUM_Y + 2 };

INLINE uint sumOfPlaces(uint bits) {
    return popcount(bits & 0xaaaaaaaa) + 2 * popcount(bits & 0xcccccccc) +
           4 * popcount(bits & 0xf0f0f0f0) + 8 * popcount(bits & 0xff00ff00) +
           16 * popcount(bits & 0xffff0000);
}

/// For the pixels of two rows from (x, y) on.
INLINE void addShape(Summaries summaries, uint label, uint2 pixels, uint x, uint y) {
    const uint filled = pixels.x | pixels.y, area = popcount(pixels.x) + popcount(pixels.y);
    const ulong sumX = (ulong)area * x + sumOfPlaces(pixels.x) + sumOfPlaces(pixels.y);
    const ulong sumY = (ulong)area * y + popcount(pixels.y);
    const uint summary[SHAPE_WORDS] = {~(x + lowestPlace(filled)),
                                       ~(y + !pixels.x),
                                       x + 31 - clz(filled),
                                       y + (pixels.y != 0),
                                       area,
                                       sumX,
                                       sumX >> 32,
                                       sumY,
                                       sumY >> 32};
    if (filled)
        addSummary(summaries, label, summary);
}

kernel WHOLE_GROUP void summariseShapes(Shape shape, global const Word* words,
                                        global const uint* parents, global const uint* before,
                                        global uint* table) {
    local uint cache[CACHE_WORDS(SHAPE_WORDS)];
    const Summaries summaries = {table, cache, AREA, SHAPE_WORDS};
    openSummaries(summaries);
    const int2 place = placeInTiles(shape, get_local_id(0));
    if (isInside(shape, place)) {
        const uint index = place.y * shape.across + place.x;
        const int x = place.x * 32, y = place.y * shape.bandRows;
        const uint columns = columnsOf(shape, x);
        const uint2 inside =
            (uint2)(columns, shape.bandRows == 2 && y + 1 < shape.rows ? columns : 0);
        const Word word = words[index] & inside;
        addShape(summaries, 0, inside & ~word, x, y);

        // Runs of the first run's label, which are most of them in noise, are added together.
        uint first = 0, ofFirst = 0;
        for (uint rest = word.x | word.y, run = index * RUNS; rest; ++run) {
            const uint bits = firstRunOf(rest), label = labelOf(run, shape, parents, before);
            rest ^= bits;
            first = first ? first : label;
            if (label == first)
                ofFirst |= bits;
            else
                addShape(summaries, label, word & bits, x, y);
        }
        addShape(summaries, first, word & ofFirst, x, y);
    }
    closeSummaries(summaries);
}

/// Either output may be null.
kernel WHOLE_GROUP void finishShapes(global const uint* table, int count, global uchar* stats,
                                     Plane statsPlane, global uchar* centroids,
                                     Plane centroidsPlane) {
    const int label = get_global_id(0);
    if (label >= count)
        return;
    global const uint* summary = table + (size_t)label * SHAPE_WORDS;
    const uint area = summary[AREA], left = ~summary[LEFT], top = ~summary[TOP];
    if (statsPlane.step) {
        global int* row = rowOf(int, stats, statsPlane, label);
        row[0] = left;
        row[1] = min(top, (uint)INT_MAX);
        row[2] = area ? summary[RIGHT] - left + 1 : 0;
        row[3] = area ? summary[BOTTOM] - top + 1 : 0;
        row[4] = area;
    }
    for (int axis = 0; axis < 2 && centroidsPlane.step; ++axis) {
        const long sum = upsample(summary[SUM_X + 2 * axis + 1], summary[SUM_X + 2 * axis]);
        rowOf(soft, centroids, centroidsPlane, label)[axis] =
            softDivide(softOfLong(sum, 0), softOfLong(area, 0));
    }
}

/// A root's data becomes 1 if its component reaches the image's edge.
kernel WHOLE_GROUP void markOutside(Shape shape, global const Word* words,
                                    global const ushort* tileRoots, global uint* parents) {
    const uint index = get_global_id(0);
    if (index >= (uint)shape.words)
        return;
    flatten(parents, shape.words, index, tileRoots[index]);
    const int x = index % shape.across * 32, y = index / shape.across * shape.bandRows;
    const Word word = words[index];
    const uint sides = (x == 0) | (shape.cols - x <= 32 ? 1u << (shape.cols - x - 1) : 0);
    const uint atEdge = ((word.x | word.y) & sides) | (y == 0 || y == shape.rows - 1 ? word.x : 0) |
                        (y + shape.bandRows == shape.rows ? word.y : 0);
    for (uint rest = word.x | word.y, run = index * RUNS; rest & atEdge; ++run) {
        if (firstRunOf(rest) & atEdge)
            atomic_or(parents + slotOf(findRoot(parents, shape.words, run), shape.words), 1);
        rest ^= firstRunOf(rest);
    }
}

INLINE void writeBits(global uchar* pixels, int count, uint bits) {
    UNROLL
    for (int x = 0; x < 32; x += 16) {
        const uint4 nibbles = (uint4)(bits >> x) >> (uint4)(0, 4, 8, 12) & 15;
        const uint4 bytes = (nibbles * 0x00204081 & 0x01010101) * 255;
        if (x + 16 <= count && isAligned(pixels, 16))
            *(global uint4*)(pixels + x) = bytes;
        else if (x + 16 <= count)
            vstore16(as_uchar16(bytes), 0, pixels + x);
        else
            for (int i = x; i < count; ++i)
                pixels[i] = -(bits >> i & 1);
    }
}

kernel WHOLE_GROUP void paintFilled(Shape shape, global const Word* words,
                                    global const uint* parents, global uchar* dst, Plane dstPlane) {
    const uint index = get_global_id(0);
    if (index >= (uint)shape.words)
        return;
    const int x = index % shape.across * 32, y = index / shape.across * shape.bandRows;
    const Word word = words[index];
    uint outside = 0;
    for (uint rest = word.x | word.y, run = index * RUNS; rest; ++run) {
        uint root = run;
        outside |= dataOfRoot(parents, shape.words, &root) ? firstRunOf(rest) : 0;
        rest ^= firstRunOf(rest);
    }
    global uchar* pixels = rowOf(uchar, dst, dstPlane, y) + x;
    writeBits(pixels, shape.cols - x, ~(word.x & outside));
    if (shape.bandRows == 2 && y + 1 < shape.rows)
        writeBits(pixels + dstPlane.step, shape.cols - x, ~(word.y & outside));
}
