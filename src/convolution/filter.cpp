#include "convolution/filter.hpp"

#include "runtime/arrays.hpp"

#include <cstring>
#include <list>

namespace cv::cvx::convolution {
namespace {

/// The shares of the error bounds that separating a kernel may use.
constexpr double floatResidual = 1e-6, doubleResidual = 2e-13;

constexpr size_t maxWeights = 1 << 28;

bool haveEqualBytes(const Mat& a, const Mat& b) {
    if (a.type() != b.type() || a.size() != b.size())
        return false;
    for (int y = 0; y < a.rows; ++y)
        if (std::memcmp(a.ptr(y), b.ptr(y), a.cols * a.elemSize()) != 0)
            return false;
    return true;
}

/// The filters of the latest calls. Comparing weights is far cheaper than hashing them, as unequal
/// ones differ early.
class RecentFilters {
public:
    template <typename Make>
    static Filter::Shared get(const Mat& first, const Mat& second, bool flip, Make make) {
        // Never destroyed: drivers may be unloaded before static destructors run.
        static auto& recent = *new RecentFilters;
        std::list<Entry>& entries = recent.entries_;
        std::unique_lock lock(recent.mutex_);
        for (auto entry = entries.begin(); entry != entries.end(); ++entry)
            if (entry->flip == flip && haveEqualBytes(entry->first, first) &&
                haveEqualBytes(entry->second, second)) {
                entries.splice(entries.begin(), entries, entry);
                return entry->filter;
            }
        lock.unlock();
        Entry entry{first.clone(), second.clone(), flip, make()};
        lock.lock();
        entries.push_front(entry);
        if (entries.size() > capacity)
            entries.pop_back();
        return entry.filter;
    }

private:
    static constexpr size_t capacity = 8;
    struct Entry {
        Mat first, second;
        bool flip;
        Filter::Shared filter;
    };
    std::mutex mutex_;
    std::list<Entry> entries_;
};

Mat hostKernel(InputArray kernel, const char* name) {
    if (kernel.empty())
        CV_Error(Error::StsBadArg, format("%s is empty; give it at least one weight", name));
    if (kernel.isMatVector() || kernel.isUMatVector() || kernel.dims() > 2 ||
        kernel.channels() != 1 || kernel.depth() > CV_64F)
        CV_Error(Error::StsUnsupportedFormat,
                 format("%s must be one two-dimensional matrix with one channel, of depth CV_8U to "
                        "CV_64F; split or convert it",
                        name));
    if (kernel.total() > maxWeights)
        CV_Error(Error::StsOutOfRange,
                 format("%s has %zu weights, and the limit is 2^28; crop it, or use sepFilter2D",
                        name, kernel.total()));
    return runtime::hostInput(kernel);
}

Mat finiteWeights(const Mat& kernel, const char* name) {
    Mat weights;
    runtime::convertOnHost(kernel, weights, CV_64F);
    for (int y = 0; y < weights.rows; ++y)
        for (int x = 0; x < weights.cols; ++x)
            if (!std::isfinite(weights.at<double>(y, x)))
                CV_Error(Error::StsBadArg,
                         format("%s is %g in row %d, column %d; every weight must be finite", name,
                                weights.at<double>(y, x), y, x));
    if (!std::isfinite(norm(weights, NORM_L1)))
        CV_Error(Error::StsBadArg, format("the sum of %s is not finite; scale it down", name));
    return weights;
}

Filter::Shared lineFilter(const Mat& kernel, const char* name, bool asRow) {
    if (kernel.rows != 1 && kernel.cols != 1)
        CV_Error(
            Error::StsBadSize,
            format("%s has %d rows and %d columns; give one row or one column, or use filter2D",
                   name, kernel.rows, kernel.cols));
    const Mat weights = finiteWeights(kernel, name);
    return std::make_shared<Filter>(weights.reshape(1, asRow ? 1 : int(weights.total())));
}

}  // namespace

Filter::Shared Filter::of(InputArray kernel, const char* name, bool flip) {
    const Mat host = hostKernel(kernel, name);
    return RecentFilters::get(host, {}, flip, [&] {
        Mat weights = finiteWeights(host, name);
        if (flip)
            std::reverse(weights.ptr<double>(), weights.ptr<double>() + weights.total());
        return std::make_shared<Filter>(weights);
    });
}

Filter::Shared Filter::ofFactors(InputArray kernelX, InputArray kernelY) {
    const Mat x = hostKernel(kernelX, "kernelX"), y = hostKernel(kernelY, "kernelY");
    return RecentFilters::get(x, y, false, [&] {
        Shared row = lineFilter(x, "kernelX", true);
        return std::make_shared<Filter>(row, lineFilter(y, "kernelY", false));
    });
}

Filter::Filter(Mat weights)
    : size_(weights.size()), weights_(std::move(weights)), sum_(cv::sum(weights_)[0]),
      gain_(norm(weights_, NORM_L1)) {
    bool hasPositive = false, hasNegative = false;
    std::for_each_n(weights_.ptr<double>(), weights_.total(), [&](double weight) {
        hasPositive |= weight > 0;
        hasNegative |= weight < 0;
        leastWeight_ = weight == 0 ? leastWeight_ : std::min(leastWeight_, std::abs(weight));
    });
    hasOneSign_ = !hasPositive || !hasNegative;
    if (size_.height > 1 && size_.width > 1)
        factorise();
}

Filter::Filter(Shared row, Shared column)
    : size_(row->size_.width, column->size_.height), sum_(row->sum_ * column->sum_),
      gain_(row->gain_ * column->gain_), leastWeight_(row->leastWeight_ * column->leastWeight_),
      hasOneSign_(row->hasOneSign_ && column->hasOneSign_), isProduct_(true), row_(std::move(row)),
      column_(std::move(column)) {}

void Filter::factorise() {
    const double* const all = weights_.ptr<double>();
    const auto pivot =
        std::max_element(all, all + weights_.total(),
                         [](double a, double b) { return std::abs(a) < std::abs(b); }) -
        all;
    const Mat row = weights_.row(int(pivot / size_.width)).clone();
    Mat_<double> column = weights_.col(int(pivot % size_.width)).clone();
    for (double& factor : column)
        factor = gain_ > 0 ? factor / all[pivot] : 0;
    // Most kernels show in their first rows that they are no product.
    for (int y = 0; y < size_.height && isSeparable(CV_32F); ++y)
        for (int x = 0; x < size_.width; ++x) {
            const double weight = weights_.at<double>(y, x);
            const double error = std::abs(weight - column(y) * row.at<double>(x));
            residual_ += error;
            if (error > tapResidual_ * std::abs(weight))
                tapResidual_ = weight == 0 ? DBL_MAX : error / std::abs(weight);
        }
    row_ = std::make_shared<Filter>(row);
    column_ = std::make_shared<Filter>(column);
}

const Mat& Filter::weights() const {
    std::call_once(multiplied_, [&] {
        if (weights_.empty())
            gemm(column_->weights_, row_->weights_, 1, noArray(), 0, weights_);
    });
    return weights_;
}

bool Filter::fitsFloat() const {
    return (gain_ == 0 || (gain_ > 1e-20 && gain_ < 1e15)) &&
           (!row_ || (row_->fitsFloat() && column_->fitsFloat()));
}

bool Filter::isSeparable(int workDepth) const {
    return residual_ <= gain_ * (workDepth == CV_64F ? doubleResidual : floatResidual);
}

bool Filter::isSeparableTapByTap(int workDepth) const {
    // The error enters a quotient twice.
    return 2 * tapResidual_ <= (workDepth == CV_64F ? doubleResidual : floatResidual);
}

const Filter& Filter::unit() {
    static const auto& filter = *new Filter(Mat::ones(1, 1, CV_64F));
    return filter;
}

}  // namespace cv::cvx::convolution
