// Totals of the mask and the weights, which the host needs in order to refuse bad ones.
#include "covariance/samples.cl"

#if WEIGHTED
typedef double4 Summary;  // Mirrors WeightTotals in request.hpp.
INLINE Summary merged(Summary a, Summary b) {
    return a + b + (Summary)(0, 0, 0, 2 * a.y * b.y);
}
#else
typedef uint Summary;  // Samples.
#define merged(a, b) ((a) + (b))
#endif

kernel __attribute__((reqd_work_group_size(HELPER_GROUP, 1, 1))) void
summariseWeights(KERNEL_JOB_PARAMETERS, global Summary* summaries) {
    local Summary parts[HELPER_GROUP];
    const uint item = get_local_id(0);
    const uint first = (ulong)job.count * get_group_id(0) / get_num_groups(0);
    const uint end = (ulong)job.count * (get_group_id(0) + 1) / get_num_groups(0);
    Summary sum = 0;
    // Short inner sums keep rounding from growing with the number of samples.
    for (uint start = first + item; start < end; start += 256 * HELPER_GROUP) {
        Summary part = 0;
#pragma unroll 8
        for (uint sample = start; sample < min(end, start + 256 * HELPER_GROUP);
             sample += HELPER_GROUP) {
            const uint2 place = placeOf(job, sample);
#if WEIGHTED
            const double frequency = frequencyAt(place), reliability = reliabilityAt(place);
            const double weight = frequency * reliability;
            const bool isValid = frequency >= 0 && reliability >= 0 && isfinite(weight);
            if (isIncluded(place))
                part = merged(part, (Summary)(isValid ? (double)(weight > 0) : NAN, weight,
                                              weight * reliability,
                                              weight * reliability * (frequency - 1)));
#else
            part += isIncluded(place);
#endif
        }
        sum = merged(sum, part);
    }
    parts[item] = sum;
    for (uint active = HELPER_GROUP / 2; active > 0; active /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (item < active)
            parts[item] = merged(parts[item], parts[item + active]);
    }
    if (item == 0)
        summaries[get_group_id(0)] = parts[0];
}
