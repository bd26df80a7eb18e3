// Seeded workloads of shapes and types that nobody tuned for.
#pragma once

#include "workloads/workload.hpp"

#include <memory>

namespace workloads {

/// What all kinds of case draw.
struct Draw {
    int rows, cols, channels, depth;
    bool isRoi;
    int resultDepth;  ///< CV_32F or CV_64F, for the kinds that have this choice.
    cv::RNG rng;      ///< For a kind's own choices. The aligned neighbour gets the same state.

    double values() const { return double(rows) * cols * channels; }
};

enum class Input {
    Image,         ///< Roughly square, of 1 to 4 channels.
    Pixels,        ///< Likewise, of 2 to 4 channels.
    Rows,          ///< One channel, from 2 to 2048 columns, and at least as many rows.
    Columns,       ///< The transpose of that.
    RowsOrPixels,  ///< Either.
};

/// One way to call the library.
struct Kind {
    const char* name;
    Input input;
    double maxValues;  ///< Ten times the operation's largest benchmark.
    /// Sets `cvx`, `flops` and, if stock OpenCV takes the case, `stock`. It adds to `description`
    /// and `bytes`, which start as the input's.
    void (*complete)(Workload& workload, Draw draw);
};

/// Adds an operation's kinds, from a static object in the operation's file.
struct KindRegistration {
    explicit KindRegistration(std::vector<Kind> (*make)()) noexcept;
};

/// Every kind, by name.
const std::vector<Kind>& allKinds();

/// Consecutive seeds go through all kinds.
const Kind& kindOf(int seed);

struct RandomCase {
    Workload odd;      ///< Any size, and half of the time a ROI at an odd place.
    Workload aligned;  ///< The same job on the nearest round size, whole.
};

/// The input has from `minValues` to `maxValues` values, within the kind's own limit. Here a
/// workload has both its bytes and its flops.
RandomCase randomCase(int seed, double minValues, double maxValues);

/// A number from `low` to `high` whose logarithm is uniform.
int logUniform(cv::RNG& rng, double low, double high);

/// "32F" for CV_32F.
std::string depthName(int depth);

/// Stock OpenCV takes an image's pixels as samples only once they are the rows of a matrix.
cv::Mat asRows(const cv::Mat& samples);

/// A further argument of a call, made on first use and kept on the side where the input is.
class Operand {
public:
    explicit Operand(std::function<cv::Mat()> make);

    cv::_InputArray like(cv::InputArray input) const;

private:
    struct State;
    std::shared_ptr<State> state_;
};

}  // namespace workloads
