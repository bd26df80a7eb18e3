// One pass of the CPU path: sums and products of a set's samples about given pivots.
#pragma once

#include "covariance/cpu_reader.hpp"
#include "covariance/cpu_simd.hpp"

namespace cv::cvx::cov {

/// Variables of x come first, then those of y, in `pivots`, `sums` and `squares`.
struct Sums {
    std::vector<double> sums, squares;
    Mat_<double> products;  ///< Only the upper triangle, unless the shape is a cross-covariance.
};

/// Whether the shape has so few variables that a vector holds several samples.
bool isNarrow(const Shape& shape);

/// Near the mean of each variable, judging from a few samples.
std::vector<double> guessPivots(const SampleSet& set);

/// `pivots` must be exact in `lane`. Up to `threads` threads share the work.
Sums sumAbout(const SampleSet& set, const std::vector<double>& pivots, Lane lane, int threads);

}  // namespace cv::cvx::cov
