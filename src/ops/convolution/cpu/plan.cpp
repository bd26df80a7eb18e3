// The costs of the algorithms on the CPU path.
#include "ops/convolution/costs.hpp"

namespace cv::cvx::convolution {
namespace {

/// The CPU path's costs, in picoseconds of one core with AVX-512.
struct HostCosts {
    double row = 7000, element = 60, tap = 11.5, farTap = 20, fftPoint = 1000, fftOutput = 400,
           fftCall = 3e6;
    /// Shares of fftPoint: for any transform, for each of its stages, and the least for an output.
    double fftBase = 0.5, fftStage = 1.0 / 32, leastFftShare = 0.4;
    double spillPower = 0.2;  ///< Of the times that a tile exceeds the cache.
    double edgeRows = 0.2;    ///< The first and last row of each column of taps share no loads.
    double nearCacheBytes = 64 << 10, cacheBytes = 1 << 20;
};

/// Bright integers take doubles for exact sums.
double exactnessCost(const Problem& problem) {
    return problem.workDepth == CV_32F && problem.sumsIntegers() &&
                   problem.demands.mostBands(problem.srcDepth, CV_32F) > 1
               ? 2
               : 1;
}

}  // namespace

std::pair<Size, double> planHostFft(const Problem& problem) {
    const HostCosts costs;
    constexpr int longest = 1 << 30;
    const std::vector<Tiling> downs =
        tilings(problem.kernel.height, problem.output.height, longest);
    Size best;
    double least = never;
    for (const Tiling across : tilings(problem.kernel.width, problem.output.width, longest))
        for (const Tiling down : downs) {
            const double points = double(across.length) * down.length;
            const double pairs = std::ceil(0.5 * across.tiles * down.tiles * problem.channels);
            // A point costs more in a longer transform, and more again in a tile beyond the cache.
            const double spill =
                std::max(1.0, 4 * points * bytesOf(problem.workDepth) / costs.cacheBytes);
            const double cost = pairs * points *
                                (costs.fftBase + costs.fftStage * std::log2(points)) *
                                std::pow(spill, costs.spillPower);
            if (cost < least)
                least = cost, best = {across.length, down.length};
        }
    return {best, least * (1 + problem.bankSize) * costs.fftPoint * precision(problem) *
                          exactnessCost(problem) +
                      elements(problem) * problem.bankSize * costs.fftOutput + costs.fftCall};
}

ConvolveAlgorithm planOnHost(const Problem& problem, ConvolveAlgorithm forced, int vectorBytes,
                             double fftSurcharge) {
    if (forced != CONVOLVE_AUTO)
        return forced == CONVOLVE_TENSOR ? CONVOLVE_DIRECT : forced;
    const HostCosts costs;
    // A row is summed in `parts` at once, each in whole vectors, and fewer than four take as long.
    const auto sumCost = [&](const Problem& pass, double taps, int parts) {
        const bool isWide = problem.workDepth == CV_64F || taps > maxHostFloatTaps;
        const int lanes = std::max(1, vectorBytes / (isWide ? 8 : 4));
        const int vectors = divUp(pass.output.width * pass.channels, unsigned(lanes * parts));
        const double floats = 16.0 * std::max(vectors * parts, 4);
        double products = (pass.kernel.height + costs.edgeRows) * pass.kernel.width * costs.tap;
        // A single column uses each load only twice, which shows beyond the first-level cache.
        if (pass.kernel.width == 1 &&
            double(vectors) * vectorBytes * pass.kernel.height > costs.nearCacheBytes)
            products *= costs.farTap / costs.tap;
        return (costs.row + floats * (costs.element + products)) * pass.output.height *
               problem.bankSize;
    };
    Cheapest cheapest;
    cheapest.offer(CONVOLVE_DIRECT, sumCost(problem, area(problem.kernel), 1));
    if (const int taps = problem.kernel.width + problem.kernel.height; problem.isSeparable)
        cheapest.offer(CONVOLVE_SEPARABLE, sumCost(problem.rowPass(), taps, 2) +
                                               sumCost(problem.columnPass(), taps, 1));
    // Planning a transform takes a microsecond, so it must have a chance. The factors of a
    // separable kernel may be small although no memory holds its FFT tile.
    const double leastFftCost =
        costs.fftCall + costs.leastFftShare * elements(problem) * problem.bankSize * costs.fftPoint;
    if (area(problem.kernel) > maxTapsWithoutPlanning && cheapest.cost > leastFftCost &&
        (!problem.isSeparable || area(problem.kernel) < area({maxFftLength, maxFftLength}) / 4))
        // Narrower vectors slow the transforms, which wait on memory, less than the sums.
        cheapest.offer(CONVOLVE_FFT,
                       planHostFft(problem).second * fftSurcharge * std::sqrt(64.0 / vectorBytes));
    return cheapest.algorithm;
}

}  // namespace cv::cvx::convolution
