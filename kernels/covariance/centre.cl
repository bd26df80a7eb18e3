// Chooses each variable's centre. Sums about a pivot lose precision as the pivot leaves the mean,
// so the pivot is first guessed from a few samples. The sums then show how good the guess was, and
// the rare poor one has the pass repeated about the true mean, all without the host.
#include "covariance/schedule.cl"

// A group serves CENTRE_COLUMNS variables, each with CENTRE_PARTS work items.
#define CENTRE_COLUMNS 8
#define CENTRE_PARTS (HELPER_GROUP / CENTRE_COLUMNS)
#define GUESS_SAMPLES 256u
#if !NARROW && !VECTOR && STEP == STEP_HALVES
#define HALF_PARTS 1
#else
#define HALF_PARTS 0
#endif

typedef struct {
    uint set, variable, part;
    bool second, exists;
} CentreItem;

INLINE CentreItem centreItem(const Job job) {
    const uint columns = job.variablesX + (CROSS ? job.variablesY : 0);
    const uint groups = (columns + CENTRE_COLUMNS - 1) / CENTRE_COLUMNS;
    const uint column =
        get_group_id(0) % groups * CENTRE_COLUMNS + get_local_id(0) % CENTRE_COLUMNS;
    const bool second = column >= job.variablesX;
    const CentreItem item = {get_group_id(0) / groups, second ? column - job.variablesX : column,
                             get_local_id(0) / CENTRE_COLUMNS, second, column < columns};
    return item;
}

kernel __attribute__((reqd_work_group_size(HELPER_GROUP, 1, 1))) void
guessCentres(KERNEL_JOB_PARAMETERS, global Centre* centres, global int* passes, real weightSum) {
    typedef JOIN(PIVOT, 4) Seen;  // sum, weight, least, greatest
    local Seen parts[HELPER_GROUP];
    const CentreItem item = centreItem(job);
    const Samples samples = samplesOf(JOB_ARGUMENTS, item.set, item.second);

    Seen seen = (Seen)(0, 0, INFINITY, -INFINITY);
    const uint strata = min(GUESS_SAMPLES, samples.count), stride = samples.count / strata;
#pragma unroll 8
    for (uint i = item.part; i < (item.exists ? strata : 0); i += CENTRE_PARTS) {
        // A scattered place in each stratum, so that periodic data cannot mislead the guess.
        const uint sample =
            (uint)((ulong)samples.count * i / GUESS_SAMPLES) + mul_hi(i * i * 0x9e3779b1u, stride);
        const uint chosen = strata < GUESS_SAMPLES ? i : sample;
        const pivot_t value = valueAt(samples, chosen, item.variable),
                      weight = weightAt(placeOf(job, chosen));
        if (weight > 0)
            seen = (Seen)(seen.x + weight * value, seen.y + weight, value < seen.z ? value : seen.z,
                          value > seen.w ? value : seen.w);
    }
    parts[get_local_id(0)] = seen;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item.part != 0 || !item.exists)
        return;

    for (int part = 1; part < CENTRE_PARTS; ++part) {
        const Seen other = parts[part * CENTRE_COLUMNS + get_local_id(0)];
        seen = (Seen)(seen.x + other.x, seen.y + other.y, fmin(seen.z, other.z),
                      fmax(seen.w, other.w));
    }
    // Samples with a share s of the weight can be 1 / sqrt(s) spreads off. If that is more than a
    // pass recovers, zero is the better start.
    const bool isGuessed = seen.y > (WEIGHTED ? 1e-30f * weightSum : 0);
    // Clamping makes the pivot of a constant variable exact.
    const Centre centre = {isGuessed ? fmin(fmax(seen.x / seen.y, seen.z), seen.w) : 0,
                           scaleFor(seen.w - seen.z, 8, 40)};
    centres[centreIndex(job, item.set, item.second, item.variable)] = centre;
    if (item.variable == 0 && !item.second)
        passes[item.set] = 1;
}

/// Asks for one more pass than `done` if a variable of the set was centred or scaled poorly.
kernel __attribute__((reqd_work_group_size(HELPER_GROUP, 1, 1))) void
reviewCentres(KERNEL_JOB_PARAMETERS, global Centre* centres, global int* passes,
              global const Tally* tallies, real weightSum, int done) {
    local Tally parts[HELPER_GROUP];
    const CentreItem item = centreItem(job);
    Tally tally = emptyTally();
    const Slots slots = tallySlots(job, item.set, item.second, item.variable);
    tallies += tallyIndex(slots, item.second, item.variable);
#pragma unroll 4
    for (uint slot = item.part; slot < (item.exists ? slots.count : 0); slot += CENTRE_PARTS)
        tally = addTallies(tally, tallies[(size_t)slot * TALLIES_PER_SLOT]);
    parts[get_local_id(0)] = tally;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item.part != 0 || !item.exists)
        return;

    for (int part = 1; part < CENTRE_PARTS; ++part)
        tally = addTallies(tally, parts[part * CENTRE_COLUMNS + get_local_id(0)]);
    const real weight = weightSum > 0 ? weightSum : samplesOf(JOB_ARGUMENTS, item.set, false).count;
    const real offset = valueOf(tally.sum) / weight, meanSquare = tally.squares / weight;
    if (!isfinite(offset) || (SCALED && tally.largest == 0))
        return;
    // The share of the mean square that subtracting the mean will cancel.
    const bool isCentred = offset * offset <= 0.2f * meanSquare;
    // Half-precision parts overflow at 2^16, and lose bits of a spread under 2^-3.
    const bool isInRange =
        !SCALED || (HALF_PARTS ? tally.largest < 0x1p15f && meanSquare > 0x1p-6f
                               : tally.largest < 0x1p40f && meanSquare > 0x1p-80f);
    if (isCentred && isInRange)
        return;

    global Centre* centre = centres + centreIndex(job, item.set, item.second, item.variable);
    centre->pivot += offset / centre->scale;
    centre->scale = scaleFor(tally.largest / centre->scale, 14, 126);
    atomic_max(passes + item.set, done + 1);
}
