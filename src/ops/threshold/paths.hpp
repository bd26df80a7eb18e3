// The two paths of thresholds and percentiles.
#pragma once

#include "device/traits.hpp"

#include <opencv2/core.hpp>

#include <vector>

namespace cv::cvx::levels {

/// What a fixed threshold does to a pixel.
struct Rule {
    /// `type` is one of the five fixed cv::ThresholdTypes.
    Rule(double thresh, double maxval, int type, int depth);

    /// The twins of those in apply.cl. A side that does not keep its pixels takes a value.
    enum Flags { KeepsAbove = 1, KeepsBelow = 2, NanIsAbove = 4 };
    int flags;
    /// The threshold and the values above and below it, in the image's depth, and one of padding.
    Mat values;
};

/// A count for each value of CV_8U or CV_16U.
using Histogram = std::vector<int>;

int otsuLevel(const Histogram& histogram);
int triangleLevel(Histogram histogram);

/// The error for a mask of nothing but zeros.
[[noreturn]] void refuseEmptyMask();

void apply(const UMat& src, const Rule& rule, OutputArray dst, const runtime::DeviceTraits& device);
void apply(const Mat& src, const Rule& rule, OutputArray dst);

Histogram histogramOf(const UMat& src, const runtime::DeviceTraits& device);
Histogram histogramOf(const Mat& src);

/// `quantiles` are from 0 to 1.
void select(const UMat& src, const UMat& mask, const std::vector<double>& quantiles,
            OutputArray values, const runtime::DeviceTraits& device);
void select(const Mat& src, const Mat& mask, const std::vector<double>& quantiles,
            OutputArray values);

}  // namespace cv::cvx::levels
