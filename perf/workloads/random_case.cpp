#include "workloads/random_case.hpp"

#include <opencv2/cvx.hpp>

#include <cstring>

namespace workloads {
namespace {

/// Beyond this many operations stock OpenCV takes seconds.
constexpr double maxStockFlops = 2e9;

/// Ten times the largest benchmark.
constexpr double maxBytes = 8.2e9;

std::vector<std::vector<Kind> (*)()>& makers() {
    static std::vector<std::vector<Kind> (*)()> registered;
    return registered;
}

Draw drawCase(int seed, double minValues, double maxValues) {
    const Kind& kind = kindOf(seed);
    cv::RNG rng(0x9e3779b97f4a7c15 * (seed + 1));
    const int depths[] = {CV_8U, CV_8U, CV_8S, CV_16U, CV_16S, CV_32S, CV_32F, CV_32F, CV_64F};
    Draw d{0,
           0,
           1,
           depths[rng.uniform(0, 9)],
           rng.uniform(0, 2) == 1,
           rng.uniform(0, 2) ? CV_32F : CV_64F,
           {}};
    const double shrink =
        std::min({maxValues, kind.maxValues, maxBytes / CV_ELEM_SIZE(d.depth)}) / maxValues;
    const double values = logUniform(rng, std::max(256.0, minValues * shrink), maxValues * shrink);
    if (kind.input == Input::Image || kind.input == Input::Pixels ||
        (kind.input == Input::RowsOrPixels && rng.uniform(0, 2))) {
        d.channels = rng.uniform(kind.input == Input::Image ? 1 : 2, 5);
        d.cols = std::max(16, int(std::sqrt(values / d.channels) * rng.uniform(0.7, 1.5)));
        d.rows = std::max(16, int(values / d.channels / d.cols));
    } else {
        d.cols = logUniform(rng, 2, std::min(2048.0, std::sqrt(values) - 1));
        d.rows = int(values / d.cols);
        if (kind.input == Input::Columns)
            std::swap(d.rows, d.cols);
    }
    d.rng = rng;
    return d;
}

Workload workloadOf(int seed, const Draw& d) {
    Workload w;
    const int type = CV_MAKETYPE(d.depth, d.channels);
    w.name = cv::format("%d %s", seed, kindOf(seed).name);
    w.description = cv::format("%d x %d %s%s", d.rows, d.cols, cv::typeToString(type).c_str() + 3,
                               d.isRoi ? " ROI" : "");
    w.bytes = d.values() * CV_ELEM_SIZE1(type);
    w.makeInput = [=] {
        const int margin = d.isRoi ? 1 : 0;
        return randomMatrix(d.rows + 2 * margin, d.cols + 3 * margin,
                            type)(cv::Rect(margin, margin, d.cols, d.rows));
    };
    kindOf(seed).complete(w, d);
    if (w.flops > maxStockFlops)
        w.stock = nullptr;
    return w;
}

}  // namespace

KindRegistration::KindRegistration(std::vector<Kind> (*make)()) noexcept {
    makers().push_back(make);
}

const std::vector<Kind>& allKinds() {
    static const std::vector<Kind> list = [] {
        std::vector<Kind> joined;
        for (const auto make : makers())
            for (const Kind& kind : make())
                joined.push_back(kind);
        // The order of registration is the linker's, and a seed must mean one case everywhere.
        std::sort(joined.begin(), joined.end(),
                  [](const Kind& a, const Kind& b) { return std::strcmp(a.name, b.name) < 0; });
        return joined;
    }();
    return list;
}

const Kind& kindOf(int seed) {
    return allKinds()[seed % allKinds().size()];
}

RandomCase randomCase(int seed, double minValues, double maxValues) {
    const Draw odd = drawCase(seed, minValues, maxValues);
    const auto rounded = [](int size) { return size < 16 ? size : (size + 8) / 16 * 16; };
    Draw aligned = odd;
    aligned.rows = rounded(odd.rows);
    aligned.cols = rounded(odd.cols);
    aligned.isRoi = false;
    return {workloadOf(seed, odd), workloadOf(seed, aligned)};
}

int logUniform(cv::RNG& rng, double low, double high) {
    return int(std::exp(rng.uniform(std::log(low), std::log(std::max(low, high) + 1))));
}

std::string depthName(int depth) {
    return cv::depthToString(depth) + 3;
}

cv::Mat asRows(const cv::Mat& samples) {
    if (samples.channels() == 1)
        return samples;
    return (samples.isContinuous() ? samples : samples.clone()).reshape(1, int(samples.total()));
}

struct Operand::State {
    std::function<cv::Mat()> make;
    cv::Mat host;
    cv::UMat device;
};

Operand::Operand(std::function<cv::Mat()> make)
    : state_(std::make_shared<State>(State{std::move(make), {}, {}})) {}

cv::_InputArray Operand::like(cv::InputArray input) const {
    if (state_->host.empty())
        state_->host = state_->make();
    if (!input.isUMat())
        return state_->host;
    if (state_->device.empty())
        state_->host.copyTo(state_->device);
    state_->device = cvx::ocl::toCurrentDevice(state_->device);
    return state_->device;
}

}  // namespace workloads
