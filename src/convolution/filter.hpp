#pragma once

#include "runtime/lru_cache.hpp"

#include <opencv2/core.hpp>

#include <memory>
#include <mutex>

namespace cv::cvx::convolution {

/// A key for Filter::prepared: a letter for the kind of form, and what it depends on.
inline std::string formKey(char form, std::initializer_list<int> parameters) {
    std::string key(1, form);
    key.append(reinterpret_cast<const char*>(parameters.begin()), parameters.size() * sizeof(int));
    return key;
}

/// The checked weights of a correlation, what is known of them, and the forms in which algorithms
/// want them. It never changes, so threads may share it.
class Filter {
public:
    using Shared = std::shared_ptr<const Filter>;

    /// The filter for a caller's argument called `name`, flipped if `flip` is set. Throws if that
    /// is no kernel. Recent filters are kept, so equal weights are prepared once.
    static Shared of(InputArray kernel, const char* name, bool flip);
    /// The same for the product of a column and a row, each given as either.
    static Shared ofFactors(InputArray kernelX, InputArray kernelY);

    /// `weights` are finite and CV_64FC1.
    explicit Filter(Mat weights);
    Filter(Shared row, Shared column);

    Size size() const { return size_; }
    /// Continuous and CV_64FC1.
    const Mat& weights() const;
    double sum() const { return sum_; }
    /// The sum of the weights' absolute values.
    double gain() const { return gain_; }
    /// A power of two near the gain, by which the weights can be divided exactly.
    double roundedGain() const { return gain_ > 0 ? std::ldexp(1.0, std::ilogb(gain_)) : 1; }
    /// Whether floats have the range for the weights and their products with ordinary pixels.
    bool fitsFloat() const;

    /// Whether no two weights have opposite signs.
    bool hasOneSign() const { return hasOneSign_; }
    /// The least absolute value of a weight that is not zero.
    double leastWeight() const { return leastWeight_; }

    /// Whether it was given as a column and a row.
    bool isProduct() const { return isProduct_; }
    /// Whether column() x row() is close enough to the weights for results of `workDepth`.
    bool isSeparable(int workDepth) const;
    /// The same for each weight on its own, which a sum over only some of them needs.
    bool isSeparableTapByTap(int workDepth) const;
    const Filter& row() const { return row_ ? *row_ : size_.height == 1 ? *this : unit(); }
    const Filter& column() const { return row_ ? *column_ : size_.height == 1 ? unit() : *this; }

    /// The filter that copies an image.
    static const Filter& unit();

    /// The result of `make()`, kept under `key`, which must tell types apart.
    template <typename Make>
    auto prepared(const std::string& key, Make make) const {
        using Form = const decltype(make());
        return std::static_pointer_cast<Form>(
            forms_.get(key, [&] { return std::make_shared<Form>(make()); }));
    }

private:
    void factorise();

    Size size_;
    mutable Mat weights_;  ///< A product of factors may be huge, and is made only if it is needed.
    mutable std::once_flag multiplied_;
    double sum_, gain_;
    double leastWeight_ = INFINITY;
    bool hasOneSign_ = true, isProduct_ = false;
    Shared row_, column_;
    double residual_ = 0;     ///< The gain of the weights less their factors' product.
    double tapResidual_ = 0;  ///< The largest share of one weight that the product is off by.
    mutable runtime::LruCache<std::shared_ptr<const void>> forms_{16};
};

}  // namespace cv::cvx::convolution
