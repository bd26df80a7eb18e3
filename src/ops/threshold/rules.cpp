// From the arguments, or a histogram, to what is done with each pixel. Both paths share this.
#include "image/source.hpp"
#include "ops/threshold/paths.hpp"

#include <opencv2/imgproc.hpp>

namespace cv::cvx::levels {
namespace {

/// The first and the last value that occur.
std::pair<int, int> rangeOf(const Histogram& histogram) {
    const auto occurs = [](int count) { return count > 0; };
    return {std::find_if(histogram.begin(), histogram.end(), occurs) - histogram.begin(),
            histogram.rend() - std::find_if(histogram.rbegin(), histogram.rend(), occurs) - 1};
}

}  // namespace

Rule::Rule(double thresh, double maxval, int type, int depth) {
    constexpr int flagsOfType[] = {0, NanIsAbove, KeepsBelow, KeepsAbove, KeepsBelow | NanIsAbove};
    flags = flagsOfType[type];
    const double above = type == THRESH_BINARY ? maxval : type == THRESH_TRUNC ? thresh : 0;
    double below = type == THRESH_BINARY_INV ? maxval : 0;
    // An integer cannot hold a threshold that all pixels are above.
    constexpr double lowest[] = {0, SCHAR_MIN, 0, SHRT_MIN, INT_MIN};
    if (depth < CV_32F && thresh < lowest[depth]) {
        below = above;
        flags = flags & KeepsAbove ? KeepsAbove | KeepsBelow : 0;
    }
    values = image::constantPixel({thresh, above, below, 0}, CV_MAKETYPE(depth, 4));
}

// Levels that split the pixels alike have equal variances but for rounding, which then decides
// among them. So to choose as OpenCV does, this keeps to its order of operations.
int otsuLevel(const Histogram& histogram) {
    const auto [first, last] = rangeOf(histogram);
    // Doubles would hold these sums exactly too.
    int64 pixels = 0, sum = 0;
    for (int level = first; level <= last; ++level) {
        pixels += histogram[level];
        sum += int64(level) * histogram[level];
    }
    const double share = 1 / double(pixels), mean = double(sum) * share;

    int best = 0;
    double darkShare = 0, darkMean = 0, largestVariance = 0;
    for (int level = first; level <= last; ++level) {
        const double added = histogram[level] * share;
        const double meanBefore = darkMean;
        darkMean *= darkShare;
        darkShare += added;
        const double brightShare = 1 - darkShare;
        const auto [less, more] = std::minmax(darkShare, brightShare);
        if (less < FLT_EPSILON || more > 1.0 - FLT_EPSILON)
            continue;
        darkMean = (darkMean + level * added) / darkShare;
        const double gap = darkMean - (mean - darkShare * darkMean) / brightShare;
        const double variance = darkShare * brightShare * gap * gap;
        if (variance > largestVariance) {
            largestVariance = variance;
            best = level;
        }
        // An empty bin that changed nothing shows that no more of them will.
        while (added == 0 && darkMean == meanBefore && histogram[level + 1] == 0)
            ++level;
    }
    return best;
}

// A line runs from the peak to the end of the longer tail. The level is next to the bin that lies
// furthest below it.
int triangleLevel(Histogram histogram) {
    const int top = int(histogram.size()) - 1;
    const auto [first, last] = rangeOf(histogram);
    int peak = int(std::max_element(histogram.begin(), histogram.end()) - histogram.begin());
    int foot = std::max(first - 1, 0);
    const int rightFoot = std::min(last + 1, top);
    const bool isMirrored = peak - foot < rightFoot - peak;
    if (isMirrored) {
        std::reverse(histogram.begin(), histogram.end());
        foot = top - rightFoot;
        peak = top - peak;
    }
    int best = foot;
    int64 deepest = 0;
    for (int level = foot + 1; level <= peak; ++level) {
        const int64 depth = int64(histogram[peak]) * level - int64(peak - foot) * histogram[level];
        if (depth > deepest) {
            deepest = depth;
            best = level;
        }
    }
    return isMirrored ? top - best + 1 : best - 1;
}

}  // namespace cv::cvx::levels
