// An independent reference, and the data that covariance algorithms find hard.
#pragma once

#include "device/device.hpp"
#include "support/support.hpp"

#include <memory>

namespace covariance_test {

struct Weights {
    cv::Mat mask, frequencies, reliabilities;
};

struct Reference {
    cv::Mat_<double> covar, mean;
};

/// numpy.cov's definition, in long double, of the rows of a one-channel matrix.
Reference reference(const cv::Mat& samples, int ddof = 1, const Weights& weights = {});

struct ScrambledReference {
    cv::Mat_<double> products, mean, variances;
};

/// The products of the rows' deviations from their mean, in long double.
ScrambledReference scrambledReference(const cv::Mat& samples);

/// Whether each entry is within the contract's bound for its depth of `expected`.
testing::AssertionResult withinContract(cv::InputArray actual, const cv::Mat_<double>& expected,
                                        const cv::Mat_<double>& rowVariances,
                                        const cv::Mat_<double>& columnVariances);

/// Whether a mean is right to its last bits.
testing::AssertionResult meanMatches(cv::InputArray mean, const cv::Mat_<double>& expected,
                                     const cv::Mat_<double>& variances);

/// The whole contract: the bound, exact symmetry, and the mean.
testing::AssertionResult matches(cv::InputArray covar, cv::InputArray mean,
                                 const Reference& expected);

/// Seeded samples in which each variable is hard in a way of its own: a large mean, drift,
/// outliers, a step, a tiny or huge scale, saturation, a constant.
cv::Mat hardSamples(int count, int variables, int depth, uint64_t seed = 1);

/// Plans that the test device can run besides its own.
enum class Hardware { Own, Gpu, Tensor, Small, ByteDots, FewRegisters };

/// Makes planners see `hardware` until the result is destroyed.
std::unique_ptr<cvx::runtime::TraitsOverride> pretend(Hardware hardware);

/// `matrix` as a ROI of a larger UMat that is otherwise full of the highest byte: NaN for floats.
cv::UMat uploadAsRoi(const cv::Mat& matrix, int margin = 1);

enum Form { Rows, Columns, RowsRoi, ColumnsRoi, Image, ImageRoi };

inline bool isByColumns(Form form) {
    return form == Columns || form == ColumnsRoi;
}

/// Uploads a matrix that has a row for each sample, if it is not empty. An image gets `height`
/// rows.
cv::UMat arrange(const cv::Mat& samples, Form form, int height);

}  // namespace covariance_test
