// Each value's deviation from its variable's mean, for COVAR_SCRAMBLED. That form is for few
// samples of many variables, so a work item takes a whole variable.
#include "covariance/samples.cl"

#define ENTRY(type, array, view, sample)                                                           \
    (*(global type*)((array) + (view).offset + (sample) * (view).sampleStep +                      \
                     variable * (view).variableStep))

kernel void subtractMean(global const uchar* samples, const View from, global uchar* deviations,
                         const View to, global uchar* mean, const View meanView, int hasMean,
                         int count, int variables) {
    const int variable = get_global_id(0);
    if (variable >= variables)
        return;
    // The mean is pivot + rest, which together are more precise than any one number.
    pivot_t pivot =
        hasMean ? (pivot_t)ENTRY(RESULT, mean, meanView, 0) : ENTRY(T, samples, from, 0);
    lane rest = 0;
    for (int pass = hasMean ? 2 : 0; pass < 2; ++pass) {
        pivot += rest;
        lane2 sum = 0;
        for (int sample = 0; sample < count; ++sample)
            sum = addCompensated(sum, ENTRY(T, samples, from, sample) - pivot);
        rest = (sum.x + sum.y) / count;
    }
    for (int sample = 0; sample < count; ++sample)
        ENTRY(RESULT, deviations, to, sample) = (ENTRY(T, samples, from, sample) - pivot) - rest;
    if (!hasMean)
        ENTRY(RESULT, mean, meanView, 0) = pivot + rest;
}
