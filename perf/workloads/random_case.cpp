#include "workloads/random_case.hpp"

#include <opencv2/cvx.hpp>
#include <opencv2/imgproc.hpp>

#include <memory>

namespace workloads {
namespace {

using cv::InputArray;
using cv::noArray;
using cv::OutputArray;

/// Beyond this many operations stock OpenCV takes seconds.
constexpr double maxStockFlops = 2e9;

enum Operation {
    Covariance,
    Columns,
    Masked,
    Scrambled,
    Mahalanobis,
    Project,
    Filter,
    Separable,
    Count
};

struct Draw {
    Operation operation;
    int depth, resultDepth, taps;
    int rows, cols, channels;
    bool isRoi;
};

int logUniform(cv::RNG& rng, double low, double high) {
    return int(std::exp(rng.uniform(std::log(low), std::log(std::max(low, high) + 1))));
}

Draw drawCase(int seed, double maxValues) {
    cv::RNG rng(0x9e3779b97f4a7c15 * (seed + 1));
    const int depths[] = {CV_8U, CV_8U, CV_8S, CV_16U, CV_16S, CV_32S, CV_32F, CV_32F, CV_64F};
    Draw d{Operation(seed % Count),
           depths[rng.uniform(0, 9)],
           rng.uniform(0, 2) ? CV_32F : CV_64F,
           logUniform(rng, 2, 65),
           0,
           0,
           1,
           rng.uniform(0, 2) == 1};
    const double values = logUniform(rng, 256, maxValues);
    if (d.operation == Masked || d.operation >= Filter ||
        (d.operation == Covariance && rng.uniform(0, 2))) {
        d.channels = rng.uniform(d.operation >= Filter ? 1 : 2, 5);
        d.cols = std::max(16, int(std::sqrt(values / d.channels) * rng.uniform(0.7, 1.5)));
        d.rows = std::max(16, int(values / d.channels / d.cols));
        return d;
    }
    d.cols = logUniform(rng, 2, std::min(2048.0, std::sqrt(values)));
    d.rows = int(values / d.cols);
    if (d.operation == Columns || d.operation == Scrambled)
        std::swap(d.rows, d.cols);
    return d;
}

/// A constant argument, on the side where the input is.
class Operand {
public:
    explicit Operand(std::function<cv::Mat()> make) : make_(std::move(make)) {}

    cv::_InputArray like(InputArray input) {
        if (host_.empty())
            host_ = make_();
        if (!input.isUMat())
            return host_;
        if (device_.empty())
            host_.copyTo(device_);
        device_ = cvx::ocl::toCurrentDevice(device_);
        return device_;
    }

private:
    std::function<cv::Mat()> make_;
    cv::Mat host_;
    cv::UMat device_;
};

void addCovariance(Workload& w, const Draw& d) {
    const bool wide = d.operation == Columns || d.operation == Scrambled;
    const int variables = d.channels > 1 ? d.channels : wide ? d.rows : d.cols;
    w.flops = double(d.rows) * d.cols * d.channels * (variables + 1);
    const int flags = d.operation == Scrambled
                          ? cv::COVAR_ROWS
                          : cv::COVAR_NORMAL | (wide ? cv::COVAR_COLS : cv::COVAR_ROWS);
    if (d.operation == Masked) {
        w.cvx = [=, mask = std::make_shared<Operand>([=] {
                        cv::Mat disc = cv::Mat::zeros(d.rows, d.cols, CV_8U);
                        cv::circle(disc, {d.cols / 2, d.rows / 2}, d.rows / 2, 255, cv::FILLED);
                        return disc;
                    })](InputArray in, OutputArray out) {
            cvx::covariance(in, out, noArray(), mask->like(in), noArray(), 1, d.resultDepth);
        };
        return;
    }
    w.cvx = [=](InputArray in, OutputArray out) {
        cvx::calcCovarMatrix(in, out, noArray(), flags, d.resultDepth);
    };
    w.stock = [=](InputArray in, OutputArray out) {
        cv::Mat samples = in.getMat(), mean;
        if (d.channels > 1)
            samples = (d.isRoi ? samples.clone() : samples).reshape(1, d.rows * d.cols);
        cv::calcCovarMatrix(samples, out, mean, flags, d.resultDepth);
    };
}

void addProjection(Workload& w, const Draw& d) {
    const cv::Mat mean = randomMatrix(1, d.cols, d.resultDepth);
    if (d.operation == Mahalanobis) {
        const cv::Mat covar = cv::Mat::eye(d.cols, d.cols, d.resultDepth);
        w.flops = double(d.rows) * d.cols * (d.cols + 1);
        w.cvx = [=, metric = cvx::MahalanobisMetric(mean, covar)](InputArray in, OutputArray out) {
            metric.distances(in, out, d.resultDepth);
        };
        w.stock = [=](InputArray in, OutputArray out) {
            cv::Mat samples, distances(d.rows, 1, CV_64F);
            in.getMat().convertTo(samples, d.resultDepth);
            for (int s = 0; s < d.rows; ++s)
                distances.at<double>(s) = cv::Mahalanobis(samples.row(s), mean, covar);
            distances.copyTo(out);
        };
        return;
    }
    cvx::PCA pca;
    pca.mean = mean;
    pca.eigenvectors = randomMatrix(std::min(d.taps, d.cols), d.cols, d.resultDepth);
    w.flops = 2.0 * d.rows * double(pca.eigenvectors.total());
    w.bytes += double(d.rows) * pca.eigenvectors.rows * CV_ELEM_SIZE(d.resultDepth);
    w.cvx = [=](InputArray in, OutputArray out) { pca.project(in, out); };
    w.stock = [=](InputArray in, OutputArray out) { pca.cv::PCA::project(in).copyTo(out); };
}

void addFilter(Workload& w, const Draw& d) {
    const bool isSeparable = d.operation == Separable;
    cv::Mat kernel = randomMatrix(isSeparable ? 1 : d.taps, d.taps, CV_32F);
    kernel /= cv::sum(kernel)[0];
    w.description += cv::format(", k = %d", d.taps);
    w.bytes *= 2;
    // A transform costs about as much as 100 taps, however large the kernel.
    w.flops = 2.0 * d.rows * d.cols * d.channels *
              std::min(100, isSeparable ? 2 * d.taps : d.taps * d.taps);
    const auto callOf = [=](auto dense, auto separable) {
        return [=](InputArray in, OutputArray out) {
            isSeparable ? separable(in, out, -1, kernel, kernel, {-1, -1}, 0, cv::BORDER_DEFAULT)
                        : dense(in, out, -1, kernel, {-1, -1}, 0, cv::BORDER_DEFAULT);
        };
    };
    w.cvx = callOf(cvx::filter2D, cvx::sepFilter2D);
    w.stock = callOf(cv::filter2D, cv::sepFilter2D);
}

Workload workloadOf(int seed, const Draw& d) {
    static const char* const names[] = {"covariance",  "by columns", "masked",   "scrambled",
                                        "mahalanobis", "project",    "filter2D", "sepFilter2D"};
    Workload w;
    const int type = CV_MAKETYPE(d.depth, d.channels);
    w.name = cv::format("%d %s", seed, names[d.operation]);
    w.description = cv::format("%d x %d %s%s", d.rows, d.cols, cv::typeToString(type).c_str() + 3,
                               d.isRoi ? " ROI" : "");
    if (d.operation < Filter)
        w.description += std::string(" to ") + (cv::depthToString(d.resultDepth) + 3);
    w.bytes = double(d.rows) * d.cols * CV_ELEM_SIZE(type);
    w.makeInput = [=] {
        const int margin = d.isRoi ? 1 : 0;
        return randomMatrix(d.rows + 2 * margin, d.cols + 3 * margin,
                            type)(cv::Rect(margin, margin, d.cols, d.rows));
    };
    (d.operation <= Scrambled ? addCovariance
     : d.operation < Filter   ? addProjection
                              : addFilter)(w, d);
    // Stock OpenCV refuses these depths.
    const bool isUnsupported =
        d.operation != Mahalanobis && d.operation != Project &&
        (d.depth == CV_8S || d.depth == CV_32S ||
         (d.operation < Filter && d.depth == CV_64F && d.resultDepth == CV_32F));
    if (isUnsupported || w.flops > maxStockFlops)
        w.stock = nullptr;
    return w;
}

}  // namespace

RandomCase randomCase(int seed, double maxValues) {
    const Draw odd = drawCase(seed, maxValues);
    const auto rounded = [](int size) { return size < 16 ? size : (size + 8) / 16 * 16; };
    Draw aligned = odd;
    aligned.rows = rounded(odd.rows);
    aligned.cols = rounded(odd.cols);
    aligned.isRoi = false;
    return {workloadOf(seed, odd), workloadOf(seed, aligned)};
}

}  // namespace workloads
