// The inner loops of the CPU path, compiled for each instruction set and chosen at run time.
#pragma once

#include <cstddef>
#include <cstdint>

namespace cv::cvx::cov {

/// What a panel holds. A word of Pairs is two consecutive samples of a variable, 16 bits each.
enum class Lane { Pairs, Float, Double };

/// Rows of words, aligned and padded to whole vectors.
struct Panel {
    void* words;
    size_t pitch;  ///< In words.
    int rows, width;
};

/// The most rows of a panel. Sums of so many are exact for bytes, and accurate enough for floats.
constexpr int maxPanelRows = 128;

/// The most variables that addLagged takes.
constexpr int maxLags = 8;

struct Simd {
    int lanes;  ///< Words in a vector.

    /// Fills `panel` with (value - pivot) * root, from `samples` samples `step` bytes apart.
    /// `pivots` are words. `roots` has a double for each sample, and is null unless the lane is
    /// Double.
    void (*centre)(int depth, const uint8_t* values, size_t step, int samples, const void* pivots,
                   const double* roots, const Panel& panel);

    /// Adds each column's sum, weighted by `roots` if given, and its sum of squares.
    void (*addTallies)(const Panel& panel, const double* roots, double* sums, double* squares);

    /// Adds a' b to `products`: at least its upper triangle if a is b.
    void (*addProducts)(const Panel& a, const Panel& b, double* products, size_t pitch);

    /// Adds `samples` times `matrix` to `products`, for a multiple of four rows of `samples`. A
    /// triangular matrix has only zeros below its diagonal.
    void (*addMapped)(const Panel& samples, const Panel& matrix, bool isTriangular,
                      double* products, size_t pitch);

    /// For a panel whose rows each hold `lanes` whole samples: adds word k to sums[k], and its
    /// product with word k + lag to sums[(1 + lag) * width + k]. Reads up to maxLags words past the
    /// panel.
    void (*addLagged)(const Panel& panel, double* sums);
};

const Simd& simd(Lane lane);

/// Interleaves `variables` runs, `step` bytes apart, of `samples` elements each into dense rows.
/// May write up to transposeSlack bytes past the last row.
void transposeRuns(const uint8_t* runs, size_t step, int variables, int samples,
                   size_t elementBytes, uint8_t* rows);
constexpr size_t transposeSlack = 16;

}  // namespace cv::cvx::cov
