// What takes the place of labelTiles and joinTiles on a CPU. One item goes through a stripe of
// whole bands in raster order, so most runs simply take an earlier neighbour's parent.
//   GROUP, TILE_ACROSS, SPAN, PTX  as in label.cl
#include "components/label.cl"

/// The run itself if it is a root. No other item may be at work on it.
INLINE uint parentOrSelf(global const uint* parents, uint words, uint run) {
    const uint parent = parents[slotOf(run, words)];
    return parent < ROOT ? parent : run;
}

/// Joins a run to an earlier one. `orphans` has a bit for each run of its word without a parent.
INLINE void attach(global uint* parents, uint words, Link link, uint* orphans) {
    const uint parent = parentOrSelf(parents, words, link.y), bit = 1u << link.x % RUNS;
    global uint* own = parents + slotOf(link.x, words);
    if (*orphans & bit)
        *own = parent;
    else if (*own != parent)
        unite(parents, words, link);
    *orphans &= ~bit;
}

/// `tileRoots` gets a bit for each run that starts as a root. Only those become parents.
kernel __attribute__((reqd_work_group_size(1, 1, 1))) void
labelStripes(global const uchar* src, Plane srcPlane, uint flip, Shape shape, uint stripeBands,
             global Word* words, global uint* parents, global ushort* tileRoots) {
    const uint across = shape.across, top = get_global_id(0) * stripeBands;
    for (uint band = top; band < min(top + stripeBands, shape.words / across); ++band) {
        Word left = 0, aboveLeft = 0;
        for (uint column = 0, index = band * across; column < across; ++column, ++index) {
            const Word own = readWord(src, srcPlane, flip, shape, (int2)(column, band));
            const Word above = band > top ? words[index - across] : 0;
            uint orphans = (1u << popcount(startsOf(own))) - 1;
            const Link sideways = linkLeft(index, own, left);
            if (sideways.x != sideways.y)
                attach(parents, shape.words, sideways, &orphans);
            for (uint links = linksUp(own, above, shape.isDiagonal); links; links &= links - 1)
                attach(parents, shape.words, linkUp(links, index, across, own, above), &orphans);
            words[index] = own;
            tileRoots[index] = orphans;
            for (; orphans; orphans &= orphans - 1)
                parents[slotOf(index * RUNS + lowestPlace(orphans), shape.words)] = ROOT;
            if (shape.isDiagonal)
                unite(parents, shape.words, linkCorner(index, across, own, left, above, aboveLeft));
            left = own;
            aboveLeft = above;
        }
    }
}

/// An item for each seam between two stripes.
kernel __attribute__((reqd_work_group_size(1, 1, 1))) void
joinStripes(Shape shape, uint stripeBands, global const Word* words, global uint* parents) {
    const uint across = shape.across, first = (get_global_id(0) + 1) * stripeBands * across;
    Word left = 0, aboveLeft = 0;
    for (uint index = first; index < first + across; ++index) {
        const Word own = words[index], above = words[index - across];
        for (uint links = linksUp(own, above, shape.isDiagonal); links; links &= links - 1)
            unite(parents, shape.words, linkUp(links, index, across, own, above));
        if (shape.isDiagonal)
            unite(parents, shape.words, linkCorner(index, across, own, left, above, aboveLeft));
        left = own;
        aboveLeft = above;
    }
}
