// Subspace iteration with Chebyshev filters (Rutishauser 1970; Zhou and Saad 2007).
//
// A block of vectors, wider than is wanted, is multiplied by a polynomial of the covariance that is
// small on all the eigenvalues below the block's, and is then made orthonormal again. When theory
// says that this is enough, Rayleigh and Ritz's projection gives the components, and their
// residuals decide. Only matrices of the block's width are factorised, always on the host.
#include "ops/projection/subspace.hpp"

#include "arrays/dispatch.hpp"
#include "arrays/verification.hpp"
#include "base/lifetime.hpp"
#include "device/selection.hpp"
#include "ops/projection/affine_map.hpp"
#include "ops/projection/algebra.hpp"
#include "ops/projection/whitening.hpp"

#include <opencv2/cvx/transfer.hpp>

#include <optional>

namespace cv::cvx::projection {
namespace {

/// Of the side that multiplies, in rough microseconds: no clock is read, so that a result has the
/// same bits on every run with one number of threads.
struct Speed {
    double rate;          ///< Multiplications in a microsecond.
    double launch, wait;  ///< What each product of matrices adds, and each round.
    /// Shares of the direct solver's time. Iteration starts if a usual spectrum takes under the
    /// first, and ends at once if the one at hand seems to need over the second.
    double worthwhile, hopeless;
};

/// The microseconds of iterating with a block of some width.
struct Costs {
    Costs(int size, int wanted, int blockWidth, const Speed& speed)
        : width(blockWidth), direct(eigenCost(size)), hopeless(speed.hopeless * direct) {
        const double ofBlock = 1.0 * size * width * width / speed.rate;
        product = speed.launch + ofBlock * size / width;
        round = product + speed.wait + 4 * ofBlock + 0.011 * width * width;
        projection = 140 + 4 * ofBlock + 0.075 * width * width;
        const double products = 2 + 18 / std::acosh(2.0 * width / wanted - 1);
        usual = products * (product + round / 5) + projection;
    }

    int width;
    double product, round, projection;  ///< A round makes the block orthonormal.
    double direct, hopeless;
    double usual;  ///< In all, for a spectrum that falls as 1 / i.
};

/// Those of the best width, or nothing if the direct solver is likely to be sooner done.
std::optional<Costs> plan(int size, int wanted, const Speed& speed) {
    if (wanted > size / 2)
        return {};
    std::optional<Costs> best;
    for (int width = int(alignSize(wanted + 8, productTileSide)); width <= size / 2;
         width += productTileSide)
        if (const Costs costs(size, wanted, width, speed);
            costs.usual < (best ? best->usual : speed.worthwhile * costs.direct))
            best = costs;
    return best;
}

std::optional<Costs> planOnHost(int size, int wanted, int resultDepth) {
    const double threads = std::pow(std::min(getNumThreads(), 8), 0.85);
    // All the digits of doubles take twice the products.
    return plan(size, wanted, {2.5e4 * threads, 20, 0, resultDepth == CV_64F ? 0.25 : 0.5, 0.7});
}

std::optional<Costs> planOnDevice(int size, int wanted, const runtime::DeviceTraits& traits) {
    if (!traits.fp64 || traits.isCpu || traits.maxGroupSize < 16)
        return {};
    const std::optional<Costs> own =
        plan(size, wanted, {6e4 * traits.computeUnits / traits.doubleCost, 7, 90, 0.75, INFINITY});
    const std::optional<Costs> host = planOnHost(size, wanted, CV_32F);
    return own && host && 2 * host->usual < own->usual ? std::nullopt : own;
}

/// a b on the host.
Mat_<double> productOf(const Operand<Mat>& a, const Operand<Mat>& b) {
    Mat product = HostAlgebra::allocate(a.rows(), b.cols());
    HostAlgebra::multiply(a, b, product);
    return product;
}

/// Chebyshev's polynomial for the eigenvalues from `low` to `cut`.
struct Filter {
    double low, cut;
    int degree;

    /// The logarithm of its gain at an eigenvalue. It is at most 0 within the interval.
    double gainAt(double value) const {
        const double growth =
            degree * std::acosh(std::max(1.0, 2 * (value - low) / (cut - low) - 1));
        return growth + std::log((1 + std::exp(-2 * growth)) / 2);
    }
};

template <typename Algebra>
class Iteration {
public:
    using Array = typename Algebra::Array;

    Iteration(const Array& covar, int wanted, int resultDepth, const Costs& costs, Algebra algebra)
        : costs_(costs), wanted_(wanted), width_(costs_.width),
          tolerance_(resultDepth == CV_64F ? 1e-13 : 1e-7), algebra_(std::move(algebra)),
          matrix_(algebra_.allocate(covar.rows, covar.rows)),
          small_(algebra_.allocate(2 * width_, width_)) {
        for (Array* block : {&block_, &image_, &spare_, &older_})
            *block = algebra_.allocate(covar.rows, width_);
        discs_ = algebra_.prepare(covar, matrix_, block_);
    }

    /// For a rehearsal: the transposed matrix times its first columns.
    const Array& sampleProduct() const {
        algebra_.multiply(transposed(matrix_), matrix_.colRange(0, width_), image_);
        return image_;
    }

    /// Nothing if the direct solver would be sooner done, or more accurate.
    std::optional<Spectrum> run() {
        if (!start())
            return {};
        // What the filters since the last projection must gain on the last wanted component.
        double needed = -std::log(tolerance_);
        std::vector<Filter> filters;
        while (spent_ < 2 * costs_.direct && values_[0] <= widestRange * values_[wanted_ - 1]) {
            Outlook outlook = outlookAfter(filters, needed);
            if (costOf(outlook) > costs_.hopeless)
                return {};
            // A projection may show that the work is done, or find large eigenvalues to deflate.
            const bool isSlow = filters.size() >= (projections_ ? 8 : 2) &&
                                costOf(outlook) > costs_.usual + costs_.projection;
            if (outlook.degree <= 0 || isSlow) {
                if (!undoDeflation())
                    return {};
                const double excess = project();
                if (excess <= 1)
                    return Spectrum{components(), discs_.row(0).t()};
                if (!std::isfinite(excess) || !(values_.back() > low_))
                    return {};
                needed = std::log(3 * excess);
                filters.clear();
                outlook = outlookAfter(filters, needed);
                if (costOf(outlook) + costs_.projection > costs_.direct)
                    return {};
            }
            // Rough estimates make poor filters, so the first ones are short.
            const double degree = std::min({outlook.degree, outlook.limit, 4.0 * products_});
            filters.push_back({low_, values_.back(), std::max(2, int(std::ceil(degree)))});
            if (!apply(filters.back()))
                return {};
        }
        return {};
    }

private:
    /// The degree that is still needed, and the most that one filter can have.
    struct Outlook {
        double degree, limit;
    };

    double costOf(const Outlook& outlook) const {
        return outlook.degree * (costs_.product + costs_.round / outlook.limit);
    }

    Outlook outlookAfter(const std::vector<Filter>& filters, double needed) const {
        const double last = values_[wanted_ - 1], cut = values_.back();
        if (!(cut > low_))
            return {0, 2};  // The block spans the whole range of the matrix.
        for (const Filter& filter : filters)
            needed -= filter.gainAt(last) - filter.gainAt(cut);
        const auto rateAt = [&](double value) {
            return std::acosh(std::max(1 + 1e-12, 2 * (value - low_) / (cut - low_) - 1));
        };
        // What is left of the first vector in the others must not grow until it swamps their
        // digits.
        const double room = purity_ + std::log(std::min(1e6, tolerance_ / 1e-15));
        const double limit = std::max(2.0, std::floor(room / rateAt(top_)));
        if (needed <= 0)
            return {0, limit};
        // Each filter gains half as much as its rate promises.
        const double ofOne = std::log(2) / rateAt(last), degree = needed / rateAt(last) + ofOne;
        if (degree <= limit)
            return {degree, limit};
        return {needed / std::max(1e-9, Filter{low_, cut, int(limit)}.gainAt(last)) * limit, limit};
    }

    /// Two steps of the power method, which need no estimates. Gershgorin's discs bound the
    /// spectrum.
    bool start() {
        double high = 0;
        low_ = INFINITY;
        for (int i = 0; i < discs_.cols; ++i) {
            low_ = std::min(low_, 2 * discs_(0, i) - discs_(1, i));
            high = std::max(high, discs_(1, i));
        }
        low_ = std::max(0.0, low_);
        if (!isFinite(discs_) || !(high > low_))
            return false;
        for (int step = 0; step < 2; ++step)
            advance(1 / (high - low_), low_, 0);
        if (!orthonormalise(INFINITY))
            return false;
        purity_ = std::min(purity_, 2 * std::log((top_ - low_) / (values_.back() - low_)));
        return true;
    }

    /// block = scale (deflated - shift I) block + ofOlder (the block before it)
    void advance(double scale, double shift, double ofOlder) {
        algebra_.multiply(transposed(isDeflated() ? deflated_ : matrix_), block_, spare_, scale,
                          -scale * shift, block_, ofOlder, older_);
        std::swap(older_, block_);
        std::swap(block_, spare_);
        spent_ += costs_.product;
        ++products_;
    }

    bool apply(const Filter& filter) {
        const double radius = (filter.cut - filter.low) / 2, centre = filter.low + radius;
        for (int step = 0; step < filter.degree; ++step)
            advance((step ? 2 : 1) / radius, centre, step ? -1 : 0);
        return orthonormalise(purity_ + filter.gainAt(top_));
    }

    /// Replaces the block with its product with the transpose of `rows`.
    void rotate(const Mat& rows) {
        algebra_.multiply(block_, transposed(stored(rows)), spare_);
        std::swap(block_, spare_);
    }

    Array stored(const Mat& rows) const {
        Array array = small_.rowRange(0, rows.rows);
        Algebra::write(rows, array);
        return array;
    }

    /// Turns a Gram matrix into the inverse of its Cholesky factor, and returns the condition
    /// number of its vectors. `shift` lets that succeed however nearly they depend on each other.
    double invertGram(Mat_<double>& gram, double shift) const {
        for (int i = 0; i < width_; ++i)
            gram(i, i) *= 1 + shift;
        const Mat_<double> squares = gram.diag().clone();
        if (!isFinite(gram) || !invertCholesky(gram))
            return NAN;
        double trace = 0;
        for (int i = 0; i < width_; ++i)
            for (int j = 0; j <= i; ++j)
                trace += gram(i, j) * gram(i, j) * squares(j);
        return std::sqrt(trace / width_);
    }

    /// Makes the block orthonormal by Cholesky's method, and estimates its eigenvalues.
    bool orthonormalise(double purity) {
        constexpr double shift = 1e-13, worstCondition = 1e5;
        const Array upper = small_.rowRange(0, width_), lower = small_.rowRange(width_, 2 * width_);
        double condition = INFINITY;
        for (int pass = 0; pass < 4 && condition > worstCondition; ++pass) {
            algebra_.multiply(transposed(block_), block_, upper);
            Mat_<double> gram = Algebra::read(upper);
            condition = invertGram(gram, shift);
            if (std::isnan(condition))
                return false;
            rotate(gram);
            spent_ += costs_.round;
        }
        purity_ = std::min(purity, std::log(1e15 / condition));
        algebra_.multiply(transposed(matrix_), block_, image_);
        algebra_.multiply(transposed(block_), block_, upper);
        algebra_.multiply(transposed(block_), image_, lower);
        projected_ = Algebra::read(small_);
        if (condition > worstCondition || !isFinite(projected_))
            return false;
        values_.resize(width_);
        for (int i = 0; i < width_; ++i)
            values_[i] = projected_(width_ + i, i) / projected_(i, i);
        std::sort(values_.rbegin(), values_.rend());
        top_ = std::min(values_[0], ceiling_);
        return true;
    }

    /// Turns the block into its Ritz vectors. Returns the worst wanted residual over what is
    /// allowed.
    double project() {
        spent_ += costs_.projection;
        ++projections_;
        Mat_<double> whitening = projected_.rowRange(0, width_);
        if (std::isnan(invertGram(whitening, 0)))
            return NAN;
        const Mat_<double> reduced = productOf(
            productOf(whitening, transposed<Mat>(projected_.rowRange(width_, 2 * width_))),
            transposed<Mat>(whitening));
        const Eigen ritz = eigenOf(Mat((reduced + reduced.t()) / 2));
        values_.assign(ritz.values.begin(), ritz.values.end());
        rotate(productOf(ritz.vectors, whitening));

        // The residuals, over the largest value so that their squares have range.
        const Array upper = small_.rowRange(0, width_);
        algebra_.multiply(image_, transposed(upper), older_, 1 / values_[0]);
        algebra_.multiply(block_, stored(Mat::diag(ritz.values)), spare_, -1 / values_[0], 1,
                          older_);
        algebra_.multiply(transposed(spare_), spare_, upper);
        const Mat_<double> squares = Algebra::read(upper);
        if (!isFinite(squares))
            return NAN;
        std::vector<double> residuals(width_);
        double excess = 0;
        for (int i = 0; i < width_; ++i) {
            residuals[i] = std::sqrt(squares(i, i)) * values_[0];
            if (i < wanted_)
                excess = std::max(excess, residuals[i] / std::max(tolerance_ * values_[i],
                                                                  roundingShare * values_[0]));
        }
        if (excess > 1)
            deflate(residuals);
        return excess;
    }

    /// Large eigenvalues keep filters short. For the filters' sake, those whose vectors are known
    /// are lowered to the first that is not, which leaves the leading subspace as it is.
    void deflate(const std::vector<double>& residuals) {
        const double allowed = 1e-6 * values_.back();
        int known = 0;
        while (known < wanted_ && residuals[known] <= allowed &&
               values_[known] > 2 * values_.back())
            ++known;
        const double ceiling = std::max(values_[known], 2 * values_.back());
        if (ceiling < values_[0] / 2) {
            if (deflated_.empty())
                deflated_ = algebra_.allocate(matrix_.rows, matrix_.cols);
            Mat_<double> drops = Mat_<double>::zeros(width_, width_);
            for (int i = 0; i < known; ++i)
                drops(i, i) = ceiling - values_[i];
            algebra_.multiply(block_, stored(drops), spare_);
            algebra_.multiply(spare_, transposed(block_), deflated_, 1, 1, matrix_);
            ceiling_ = ceiling;
        }
        top_ = std::min(values_[0], ceiling_);
    }

    bool isDeflated() const { return std::isfinite(ceiling_); }

    /// Rounding in the deflated matrix blurs the vectors that were known. A short filter of the
    /// matrix itself restores them.
    bool undoDeflation() {
        if (!isDeflated())
            return true;
        ceiling_ = INFINITY;
        return apply({low_, values_.back(), 2});
    }

    Eigen components() const {
        Eigen eigen{Mat_<double>(wanted_, 1), {}};
        std::copy_n(values_.begin(), wanted_, eigen.values.begin());
        transpose(Algebra::read(block_).colRange(0, wanted_), eigen.vectors);
        return eigen;
    }

    /// Of the largest eigenvalue: the residual that the rounding of doubles leaves.
    static constexpr double roundingShare = 1e-14;
    /// Beyond this ratio of wanted eigenvalues, that rounding would cost the least one digits which
    /// the direct solvers may keep.
    static constexpr double widestRange = 1e7;

    const Costs costs_;
    const int wanted_, width_;
    const double tolerance_;  ///< Of a residual, over its eigenvalue.
    Algebra algebra_;
    Array matrix_, deflated_, small_;
    Array block_, image_, spare_,
        older_;                       ///< A vector in each column. The image is matrix x block.
    Mat_<double> discs_, projected_;  ///< The second is block' block, above block' image.

    std::vector<double> values_;  ///< Estimates of the block's eigenvalues, largest first.
    double low_ = 0;              ///< No eigenvalue is lower.
    double ceiling_ =
        INFINITY;        ///< What larger eigenvalues were lowered to in the deflated matrix.
    double top_ = 0;     ///< The largest eigenvalue that the filters meet.
    double purity_ = 0;  ///< -log of what is left of the first eigenvector in the last vectors.
    double spent_ = 0;
    int products_ = 0, projections_ = 0;
};

Spectrum solveDirectly(const Mat& covar, int wanted) {
    if (!isFinite(covar.isContinuous() ? covar : covar.clone()))
        return {};
    return {eigenOf(covar, wanted), covar.diag()};
}

Spectrum solveOnHost(const Mat& covar, int wanted, int resultDepth) {
    const std::optional<Spectrum> found = iterateOnHost(covar, wanted, resultDepth);
    return found ? *found : solveDirectly(covar, wanted);
}

}  // namespace

std::optional<Spectrum> iterateOnHost(const Mat& covar, int wanted, int resultDepth) {
    const std::optional<Costs> costs = planOnHost(covar.rows, wanted, resultDepth);
    return costs ? Iteration(covar, wanted, resultDepth, *costs, HostAlgebra()).run()
                 : std::nullopt;
}

bool paysToIterate(int size, int wanted) {
    const runtime::Device* device = runtime::isExiting ? nullptr : runtime::activeDevice();
    return device && planOnDevice(size, wanted, device->traits());
}

Spectrum spectrumOf(InputArray covar, int wanted, int resultDepth) {
    if (!covar.isUMat())
        return solveOnHost(covar.getMat(), wanted, resultDepth);
    Spectrum spectrum;
    // A rehearsal's noise is no covariance, so the two paths compare one product of it.
    Mat product;
    int width = 0;
    runtime::dispatch(
        true, {product},
        [&](const runtime::DeviceTraits& traits) {
            const std::optional<Costs> costs = planOnDevice(covar.rows(), wanted, traits);
            if (costs) {
                Iteration iteration(runtime::deviceInput(covar), wanted, resultDepth, *costs,
                                    DeviceAlgebra(covar.depth(), traits));
                if (runtime::Rehearsal::active) {
                    runtime::copyOut(runtime::hostInput(iteration.sampleProduct()), product);
                    width = costs->width;
                    return "";
                }
                if (const std::optional<Spectrum> found = iteration.run()) {
                    spectrum = *found;
                    return "block iteration";
                }
            }
            // What the device's iteration could not settle, the host's would not.
            const Mat matrix = runtime::hostInput(covar);
            spectrum =
                costs ? solveDirectly(matrix, wanted) : solveOnHost(matrix, wanted, resultDepth);
            return "eigenvectors on the host";
        },
        [&] {
            const Mat matrix = runtime::hostInput(covar);
            if (runtime::Rehearsal::active)
                runtime::copyOut(productOf(transposed(matrix), matrix.colRange(0, width)), product);
            else
                spectrum = solveOnHost(matrix, wanted, resultDepth);
            return "eigenvectors on the host";
        });
    return spectrum;
}

}  // namespace cv::cvx::projection
