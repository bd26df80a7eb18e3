// Copies that bring scattered samples into dense rows. Each may write up to moveSlack bytes past
// the last row.
#pragma once

#include "covariance/cpu_simd.hpp"

namespace cv::cvx::cov {

constexpr size_t moveSlack = 16;

/// Interleaves `variables` runs, `step` bytes apart, of `samples` elements each.
void transposeRuns(const uint8_t* runs, size_t step, int variables, int samples,
                   size_t elementBytes, uint8_t* rows);

/// Copies `count` of the rows that lie `step` bytes apart: those of `picks`, or if it is null the
/// first.
void gatherRows(const uint8_t* source, size_t step, const uint16_t* picks, int count,
                size_t rowBytes, uint8_t* rows);

}  // namespace cv::cvx::cov
