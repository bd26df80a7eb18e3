// The narrow kernel for small sets: a team takes a set from its samples to its results, in one
// launch.
#include "covariance/narrow.cl"
#include "covariance/result.cl"

// A first sample of little weight may be so far off that the mean about it is still a poor pivot.
#define MEAN_PASSES (CENTRE != CENTRE_CHECKED ? 0 : WEIGHTED ? 2 : 1)

/// The first sample that has weight. With a mask or weights there is one set, and so one team.
INLINE uint firstIncluded(JOB_PARAMETERS, local uint* least) {
#if (MASKED || WEIGHTED) && !EXACT
    if (get_local_id(0) == 0)
        *least = job.count;
    barrier(CLK_LOCAL_MEM_FENCE);
    uint sample = get_local_id(0);
    while (sample < job.count && !(weightAt(placeOf(job, sample)) > 0))
        sample += GROUP;
    atomic_min(least, sample);
    barrier(CLK_LOCAL_MEM_FENCE);
    return *least;
#else
    return 0;
#endif
}

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void computeSets(KERNEL_JOB_PARAMETERS,
                                                                           RESULT_PARAMETERS) {
    local TeamSums team;
    local uint least;
    const bool exists = get_global_id(0) / TEAM < job.sets;
    const uint set = exists ? get_global_id(0) / TEAM : 0;
    const Source source = sourceOf(JOB_ARGUMENTS, set);
    const uint2 all = (uint2)(0, exists ? source.packs : 0);
    const real weight = MASKED || WEIGHTED ? weightSum : source.x.count;
    const uint first = firstIncluded(JOB_ARGUMENTS, &least);
    Centre centres[COLUMNS];
    UNROLL for (int i = 0; i < COLUMNS; ++i) {
        centres[i].pivot = EXACT || ABOUT_ZERO ? T_MIN : (pivot_t)valueAt(source.x, first, i);
        centres[i].scale = 1;
    }
    UNROLL for (int pass = 0; pass < MEAN_PASSES; ++pass) {
        sumInTeam(JOB_ARGUMENTS, &source, all, centres, COLUMNS, &team);
        UNROLL for (int i = 0; i < COLUMNS; ++i) recentre(centres + i, teamTally(&team, i), weight);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    sumInTeam(JOB_ARGUMENTS, &source, all, centres, QUANTITIES, &team);
    if (!exists || get_local_id(0) % TEAM >= PRODUCTS)
        return;

    // Only exact sums use the count, and those have no weights.
    const uint count = EXACT ? (uint)weight : 0;
    const real factor = 1 / (RECTS ? source.x.count - targets.ddof : divisor);
    for (int k = get_local_id(0) % TEAM; k < PRODUCTS; k += TEAM) {
        const uint2 at = trianglePosition(k);
        Centre ofRow = centres[0], ofColumn = centres[0];
        UNROLL for (int i = 1; i < COLUMNS; ++i) {
            ofRow = at.x == i ? centres[i] : ofRow;
            ofColumn = at.y == i ? centres[i] : ofColumn;
        }
        const Column a = columnOf(RESULT_ARGUMENTS, teamTotal(&team, at.x), ofRow, weight, count,
                                  set, false, at.x, at.x == at.y);
        const Column b = columnOf(RESULT_ARGUMENTS, teamTotal(&team, at.y), ofColumn, weight, count,
                                  set, false, at.y, false);
        RESULT_AT(covar, targets.covar, set, at.x, at.y) =
            RESULT_AT(covar, targets.covar, set, at.y, at.x) =
                covarianceOf(teamTotal(&team, COLUMNS + k), a, b, count, factor) +
                pullOf(a, b, weight, factor);
    }
}
