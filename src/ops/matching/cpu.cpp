// Scores tiles in doubles: products by convolution, and energies by running sums, by the window
// statistics or, under a mask, by convolution too. The error of a transform is a share of its
// tile's largest pixel, so where that leaves scores unsure they get smaller tiles, and in the end
// are summed tap by tap.
#include "base/tiles.hpp"
#include "image/rows.hpp"
#include "image/strip.hpp"
#include "ops/convolution/cpu/path.hpp"
#include "ops/matching/blocks.hpp"
#include "ops/matching/paths.hpp"
#include "ops/smoothing/job.hpp"

#include <deque>
#include <numeric>

#ifndef CVX_MATCHING_STEPS
#define CVX_MATCHING_STEPS
namespace cv::cvx::matching {

/// Of the finite values.
struct Extremes {
    double least = INFINITY, greatest = -INFINITY;
    bool hasOthers = false;
};

/// Of a tile's sums.
struct Scoring {
    double energyScale =
        1;  ///< What its energies must be multiplied by. Products have filterScale.
    double productError = 0, energyError = 0;
};

/// Of running sums. A variance below `flat` is 0, and any other is sure from `sure` on.
struct Sliding {
    Size window;
    bool isCentred = false;
    double flat = 0, sure = 0;
};

/// In this machine's instruction set. Rows are padded.
struct Steps {
    /// Also makes infinities NaN.
    void (*survey)(double* row, int count, Extremes& extremes);
    /// Adds `a` times `b` times `scale` to `sums`, or sets them to it. Without `b`, that is 1.
    void (*addProducts)(double* sums, bool isFirst, const double* a, const double* b, double scale,
                        int count);
    /// Sets `energies` to each window's variance, or else to its sum of squares. Gives up, with
    /// false, at a variance that may be wrong.
    bool (*slideSums)(const Mat& plane, Mat& energies, Sliding sliding);
    /// Replaces the products by scores, or by NaN where they are unsure.
    bool (*settle)(double* products, const double* energies, int count, const Template& templ,
                   Scoring scoring);
    /// The score of the window of `planes` at `corner`.
    double (*plainScore)(const std::vector<Mat>& planes, Point corner, const Template& templ);
};

}  // namespace cv::cvx::matching
#endif

#define CVX_SIMD_SOURCE "ops/matching/cpu.cpp"
#include "base/simd.hpp"

HWY_BEFORE_NAMESPACE();
namespace cv::cvx::matching::HWY_NAMESPACE {

using namespace cvx::vectors::HWY_NAMESPACE;
using Vector = hn::Vec<Tag<double>>;
constexpr Tag<double> d{};

HWY_INLINE Vector all(double value) {
    return hn::Set(d, value);
}

HWY_INLINE double sumOf(Vector values) {
    return hn::GetLane(hn::SumOfLanes(d, values));
}

HWY_INLINE double greatestOf(Vector values) {
    return hn::GetLane(hn::MaxOfLanes(d, values));
}

void survey(double* row, int count, Extremes& extremes) {
    Vector least = all(extremes.least), greatest = all(extremes.greatest);
    auto isOther = hn::FirstN(d, 0);
    for (int x = 0; x < count; x += int(hn::Lanes(d))) {
        const Vector values = hn::LoadU(d, row + x);
        const auto isInside = hn::FirstN(d, count - x);
        const auto counts = hn::And(hn::Lt(hn::Abs(values), all(INFINITY)), isInside);
        isOther = hn::Or(isOther, hn::AndNot(counts, isInside));
        least = hn::Min(least, hn::IfThenElse(counts, values, least));
        greatest = hn::Max(greatest, hn::IfThenElse(counts, values, greatest));
        hn::StoreU(hn::IfThenElse(counts, values, all(NAN)), d, row + x);
    }
    extremes = {-greatestOf(hn::Neg(least)), greatestOf(greatest),
                extremes.hasOthers || !hn::AllFalse(d, isOther)};
}

void addProducts(double* sums, bool isFirst, const double* a, const double* b, double scale,
                 int count) {
    for (int x = 0; x < count; x += int(hn::Lanes(d))) {
        // What pads a row may be denormal, and slow.
        const auto isInside = hn::FirstN(d, count - x);
        const auto at = [&](const double* row) HWY_ATTR {
            return hn::IfThenElseZero(isInside, hn::LoadU(d, row + x));
        };
        hn::StoreU(
            hn::MulAdd(hn::Mul(at(a), all(scale)), b ? at(b) : all(1), isFirst ? all(0) : at(sums)),
            d, sums + x);
    }
}

bool slideSums(const Mat& plane, Mat& energies, Sliding sliding) {
    const auto [width, height] = sliding.window;
    const int lanes = int(hn::Lanes(d)), cols = plane.cols, count = energies.cols;
    const Vector share = all(1.0 / width / height);
    // The last stands for the rows above the plane.
    Mat lines = Mat::zeros(4, cols + lanes, CV_64F);
    double *const columns = lines.ptr<double>(0), *const columnSquares = lines.ptr<double>(1),
                  *const sums = lines.ptr<double>(2);
    for (int y = 1 - height; y < energies.rows; ++y) {
        const double *const entering = plane.ptr<double>(y + height - 1),
                            *const leaving =
                                y > 0 ? plane.ptr<double>(y - 1) : lines.ptr<double>(3);
        for (int x = 0; x < cols; x += lanes) {
            const Vector in = hn::LoadU(d, entering + x), out = hn::LoadU(d, leaving + x);
            const Vector change = hn::Sub(in, out);
            hn::StoreU(hn::Add(hn::LoadU(d, columns + x), change), d, columns + x);
            hn::StoreU(hn::MulAdd(change, hn::Add(in, out), hn::LoadU(d, columnSquares + x)), d,
                       columnSquares + x);
        }
        if (y < 0)
            continue;
        auto* const row = energies.ptr<double>(y);
        double sum = sums[0] = std::accumulate(columns, columns + width, 0.0);
        double squares = row[0] = std::accumulate(columnSquares, columnSquares + width, 0.0);
        for (int x = 1; x < count; ++x) {
            sums[x] = sum += columns[x + width - 1] - columns[x - 1];
            row[x] = squares += columnSquares[x + width - 1] - columnSquares[x - 1];
        }
        for (int x = 0; sliding.isCentred && x < count; x += lanes) {
            const Vector mean = hn::Mul(hn::LoadU(d, sums + x), share);
            const Vector variance =
                hn::NegMulAdd(mean, mean, hn::Mul(hn::LoadU(d, row + x), share));
            const auto isFlat = hn::Lt(variance, all(sliding.flat));
            const auto isKnown = hn::Or(isFlat, hn::Ge(variance, all(sliding.sure)));
            if (!hn::AllFalse(d, hn::AndNot(isKnown, hn::FirstN(d, count - x))))
                return false;
            hn::StoreU(hn::IfThenZeroElse(isFlat, variance), d, row + x);
        }
    }
    return true;
}

/// The twin of kernels/matching/settle.cl.
bool settle(double* products, const double* energies, int count, const Template& templ,
            Scoring scoring) {
    const bool isDifference = templ.isDifference(), isNormed = templ.isNormed();
    const double norm = templ.norm, gain = templ.gain;
    const Vector least = all(templ.leastEnergy), blank = all(templ.blankScore());
    bool hasUnsure = false;
    for (int x = 0; x < count; x += int(hn::Lanes(d))) {
        const Vector energy = hn::Mul(hn::LoadU(d, energies + x), all(scoring.energyScale));
        const Vector product = hn::Mul(hn::LoadU(d, products + x), all(1 / filterScale));
        const auto isBlank = hn::Le(hn::Add(energy, all(scoring.energyError)), least);
        auto isSure = hn::And(hn::Ge(energy, all(scoring.energyError / energyTolerance)),
                              hn::Lt(energy, all(INFINITY)));
        Vector score;
        if (isDifference) {
            const Vector both = hn::Add(energy, all(norm * norm));
            const Vector difference = hn::NegMulAdd(all(2 * norm), product, both);
            const Vector error = hn::MulAdd(
                both, all(0x1p-47), all(scoring.energyError + 2 * norm * scoring.productError));
            const auto isPerfect = hn::Le(hn::Add(difference, error), least);
            const auto isClose =
                hn::And(hn::Le(error, hn::Mul(difference, all(differenceTolerance))),
                        hn::Lt(difference, all(INFINITY)));
            isSure =
                isNormed ? hn::And(isSure, hn::Or(isPerfect, isClose)) : hn::Or(isPerfect, isClose);
            score = hn::IfThenZeroElse(isPerfect, difference);
            score = !isNormed  ? hn::Mul(score, all(gain))
                    : norm > 0 ? hn::Div(score, hn::Mul(hn::Sqrt(energy), all(norm)))
                               : all(1);
        } else {
            const double leastRoot = scoring.productError / productTolerance;
            isSure = hn::And(isSure, hn::Ge(energy, all(leastRoot * leastRoot)));
            score = isNormed ? hn::Min(hn::Max(hn::Div(product, hn::Sqrt(energy)), all(-1)), all(1))
                             : hn::Mul(hn::Mul(product, all(norm)), all(gain));
        }
        hasUnsure |=
            !hn::AllFalse(d, hn::AndNot(hn::Or(isBlank, isSure), hn::FirstN(d, count - x)));
        hn::StoreU(hn::IfThenElse(isBlank, blank, hn::IfThenElse(isSure, score, all(NAN))), d,
                   products + x);
    }
    return hasUnsure;
}

/// The twin of the function in kernels/matching/taps.cl.
double plainScore(const std::vector<Mat>& planes, Point corner, const Template& templ) {
    const bool isDifference = templ.isDifference();
    // Calls `visit` with vectors of halved pixels less the pivot, and of the template's numbers,
    // which are all zero where they do not count.
    const auto forTaps = [&](size_t c, const auto& visit) HWY_ATTR {
        const Template::Channel& channel = templ.channels[c];
        const Vector pivot =
            all(templ.isCentred() ? planes[c].at<double>(corner + channel.heaviest) / 2 : 0);
        for (int y = 0; y < templ.size.height; ++y) {
            const double *const pixels = planes[c].ptr<double>(corner.y + y) + corner.x,
                                *const mask = channel.mask[y],
                                *const taps = (isDifference ? channel.pixels : channel.kernel)[y];
            for (int x = 0; x < templ.size.width; x += int(hn::Lanes(d))) {
                const Vector share = hn::LoadU(d, mask + x);
                const auto counts =
                    hn::And(hn::Gt(share, all(0)), hn::FirstN(d, templ.size.width - x));
                visit(hn::IfThenElseZero(counts,
                                         hn::MulSub(hn::LoadU(d, pixels + x), all(0.5), pivot)),
                      hn::IfThenElseZero(counts, share),
                      hn::IfThenElseZero(counts, hn::LoadU(d, taps + x)));
            }
        }
    };
    Vector sizes = all(0), gaps = all(0), nans = all(0);
    for (size_t c = 0; c < planes.size(); ++c)
        forTaps(c, [&](Vector value, Vector /*share*/, Vector tap) HWY_ATTR {
            sizes = hn::Max(sizes, hn::Abs(value));
            gaps = hn::Max(gaps, hn::Abs(hn::NegMulAdd(tap, all(0.5), value)));
            nans = hn::MulAdd(value, all(0), nans);
        });
    if (std::isnan(sumOf(nans)))
        return NAN;
    if (greatestOf(sizes) == 0 || (templ.norm == 0 && (templ.isNormed() || !isDifference)))
        return templ.blankScore();

    const auto exponentOf = [](double size) { return std::max(std::ilogb(size), -1020); };
    const int exponent = exponentOf(greatestOf(sizes)), gapExponent = exponentOf(greatestOf(gaps));
    const Vector scale = all(std::ldexp(1.0, -exponent)),
                 gapScale = all(std::ldexp(1.0, -gapExponent));
    Vector products = all(0), energies = all(0);
    for (size_t c = 0; c < planes.size(); ++c) {
        Vector sums = all(0);
        if (templ.isCentred())
            forTaps(c, [&](Vector value, Vector share, Vector /*tap*/)
                           HWY_ATTR { sums = hn::MulAdd(hn::Mul(value, scale), share, sums); });
        const Vector mean = all(sumOf(sums) * templ.channels[c].inverseMaskSum);
        forTaps(c, [&](Vector value, Vector share, Vector tap) HWY_ATTR {
            const Vector centred = hn::MulSub(value, scale, mean), masked = hn::Mul(centred, share);
            const Vector gap =
                hn::Mul(hn::Mul(hn::NegMulAdd(tap, all(0.5), value), gapScale), share);
            energies = hn::MulAdd(masked, masked, energies);
            products =
                isDifference ? hn::MulAdd(gap, gap, products) : hn::MulAdd(tap, centred, products);
        });
    }
    const double product = sumOf(products), ratio = product / std::sqrt(sumOf(energies));
    int normExponent = 0;
    const double norm = std::frexp(templ.norm, &normExponent);
    if (isDifference)
        return templ.isNormed()
                   ? std::ldexp(ratio / norm, 2 * gapExponent + 1 - exponent - normExponent)
                   : std::ldexp(product * templ.gain, 2 * gapExponent + 2);
    return templ.isNormed() ? std::clamp(ratio, -1.0, 1.0)
                            : std::ldexp(product * norm * templ.gain, exponent + 1 + normExponent);
}

Steps steps() {
    return {survey, addProducts, slideSums, settle, plainScore};
}

}  // namespace cv::cvx::matching::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cv::cvx::matching {
namespace {

using namespace image;
using convolution::HostBackend;

HWY_EXPORT(steps);

/// A plane of the template. Blocks need no Filter of it, and making one takes as long as they do.
class Taps {
public:
    explicit Taps(const Mat& plane) : weights(plane), gain(norm(plane, NORM_L1)) {}

    const Filter& filter() const {
        std::call_once(made_, [&] { filter_ = filterOf(weights); });
        return *filter_;
    }

    const Mat weights;
    const double gain;

private:
    mutable std::once_flag made_;
    mutable Filter::Shared filter_;
};

/// Those of one channel.
struct Filters {
    std::shared_ptr<const Taps> kernel, weights, mask;
};

convolution::Problem problemOf(const Template& templ, Size outputs) {
    return {outputs, templ.size, 1, CV_64F, CV_64F, CV_64F};
}

ConvolveAlgorithm algorithmFor(const Template& templ, Size outputs) {
    return convolution::planOnHost(problemOf(templ, outputs), CONVOLVE_AUTO, vectorBytes());
}

/// No plan, unless blocks are quicker than convolution with what it must prepare.
Blocks blocksFor(const Template& templ, Size outputs) {
    const double taps = templ.size.area();
    if (taps < 2048 || 8 * taps < double(outputs.width) * outputs.height)
        return {};
    // In picoseconds for each tap. A template that is kept is prepared for more than one call.
    const double preparation = templ.isKept ? 1e4 : 3e4;
    const Blocks blocks = planBlocks(templ.size, outputs);
    return blocks.cost <
                   convolution::planHostFft(problemOf(templ, outputs)).second + preparation * taps
               ? blocks
               : Blocks();
}

/// Scores one area.
class Tile {
public:
    Tile(const Mat& image, const Template& templ, const std::vector<Filters>& filters, Rect area)
        : templ_(templ), area_(area), algorithm_(algorithmFor(templ, area.size())),
          blocks_(blocksFor(templ, area.size())), products_(temporary()), energies_(temporary()),
          share_(filters.size() > 1 ? temporary() : Mat()) {
        const Source<Mat> source{image, area.tl()};
        for (size_t c = 0; c < filters.size(); ++c) {
            const double peak = read(source, int(c));
            templ.masking == Template::Unmasked ? addUnmasked(filters[c], peak)
                                                : addMasked(filters[c], peak);
            scoring_.productError += noiseOf(*filters[c].kernel) * peak;
            // Only the squares of doubles can underflow.
            scoring_.energyError += image.depth() == CV_64F && peak > 0 ? 1e-280 : 0;
        }
    }

    /// Stores the scores that are sure, and those of the others that are best summed tap by tap.
    /// Returns the bounds of the rest.
    Rect store(const Mat& scores) {
        std::vector<Point> unsure;
        for (int y = 0; y < area_.height; ++y) {
            auto* const row = products_.ptr<double>(y);
            if (!steps_.settle(row, energies_.ptr<double>(y), area_.width, templ_, scoring_) &&
                gaps_.empty())
                continue;
            for (int x = 0; x < area_.width; ++x)
                if (!gaps_.empty() && gaps_.at<double>(y, x) > filterScale / 2)
                    row[x] = NAN;
                else if (std::isnan(row[x]))
                    unsure.emplace_back(x, y);
        }
        // What a pixel of a tile costs, in taps of a plain sum.
        constexpr double pixelCost = 100;
        const auto costsLessThan = [&](double tiles) {
            return double(unsure.size()) * templ_.size.area() <=
                   tiles * pixelCost * double(planes_[0].total());
        };
        Repeats repeats;
        for (const Point shift : {Point(1, 0), Point(0, 1)})
            if (!costsLessThan(0.2))
                takeOutRepeats(unsure, shift, repeats);
        const bool isFew = costsLessThan(4);
        for (size_t i = 0; isFew && i < unsure.size(); ++i)
            products_.at<double>(unsure[i]) = steps_.plainScore(planes_, unsure[i], templ_);
        for (const auto& [window, original] : repeats)
            isFew ? void(products_.at<double>(window) = products_.at<double>(original))
                  : unsure.push_back(window);

        const RowWriter<double> writer(scores, area_, allChannels, 1, 0);
        for (int y = 0; y < area_.height; ++y)
            writer.write(products_.ptr<double>(y), y);
        Rect rest;
        for (size_t i = 0; !isFew && i < unsure.size(); ++i)
            rest |= Rect(unsure[i] + area_.tl(), Size(1, 1));
        return rest;
    }

private:
    /// Windows and those that they equal, in an order in which scores can be copied.
    using Repeats = std::vector<std::pair<Point, Point>>;
    using Targets = std::vector<std::pair<const Taps*, Mat>>;

    Mat temporary() { return backend_.temporary(area_.size(), CV_64F); }

    /// Vectors that start at any pixel may overhang the row.
    Mat temporaryPlane() {
        const Size size = area_.size() + templ_.size - Size(1, 1);
        return backend_.temporary(size + Size(maxLanes, 0), CV_64F).colRange(0, size.width);
    }

    /// Adds a plane, and returns the largest size in it.
    double read(const Source<Mat>& source, int channel) {
        Mat& plane = planes_.emplace_back(temporaryPlane());
        const RowReader<double> reader(source, 0, plane.cols, channel);
        Extremes extremes;
        for (int y = 0; y < plane.rows; ++y) {
            reader.read(y, plane.ptr<double>(y));
            steps_.survey(plane.ptr<double>(y), plane.cols, extremes);
        }
        const auto [least, greatest, hasOthers] = extremes;
        double peak = std::max({greatest, -least, 0.0});
        // An offset changes no coefficient, and pixels within a factor of two lose none exactly.
        if (templ_.isCentred() && least <= greatest && greatest - least <= peak / 2) {
            plane -= least;
            peak = greatest - least;
        }
        isOrdinary_ = peak == 0 || (peak > 1e-100 && peak < 1e100);
        if (hasOthers)
            takeOutGaps(plane, channel);
        return peak;
    }

    /// Makes the NaNs of a plane 0, and counts those that each window has under the mask.
    void takeOutGaps(Mat& plane, int channel) {
        Mat marks = temporaryPlane();
        for (int y = 0; y < plane.rows; ++y) {
            double *const row = plane.ptr<double>(y), *const isGap = marks.ptr<double>(y);
            for (int x = 0; x < plane.cols; ++x) {
                isGap[x] = std::isnan(row[x]);
                row[x] = std::isnan(row[x]) ? 0 : row[x];
            }
        }
        const bool isFirst = gaps_.empty();
        gaps_ = isFirst ? temporary() : gaps_;
        countMarks(marks, channel, isFirst ? gaps_ : share_);
        if (!isFirst)
            add(gaps_, false, share_, {}, 1);
    }

    /// Sets `counts` to at least filterScale where a window has a 1 of `marks` under the mask.
    void countMarks(const Mat& marks, size_t channel, Mat& counts) const {
        if (templ_.masking == Template::Unmasked)
            return void(steps_.slideSums(marks, counts, {templ_.size}));
        const auto supports = templ_.prepared("supports", [&] {
            std::deque<Taps> all;
            for (const Template::Channel& one : templ_.channels)
                all.emplace_back(Mat_<double>((one.mask > 0) & 1));
            return all;
        });
        correlate(marks, {{&(*supports)[channel], counts}});
    }

    /// In a flat area a window equals the one `shift` before it. Where that is `unsure` too, this
    /// moves the pair to the start of `repeats`.
    void takeOutRepeats(std::vector<Point>& unsure, Point shift, Repeats& repeats) {
        Mat_<uchar> isOriginal = Mat::zeros(area_.size(), CV_8U);
        for (const Point window : unsure)
            isOriginal(window) = 1;
        Mat marks = temporaryPlane(), counts = temporary();
        std::vector<Point> equal;
        std::copy_if(unsure.begin(), unsure.end(), std::back_inserter(equal), [&](Point window) {
            return window.x >= shift.x && window.y >= shift.y && isOriginal(window - shift);
        });
        for (size_t channel = 0; channel < planes_.size(); ++channel) {
            const Mat& plane = planes_[channel];
            marks = 0;
            for (int y = shift.y; y < plane.rows; ++y)
                std::transform(plane.ptr<double>(y) + shift.x, plane.ptr<double>(y) + plane.cols,
                               plane.ptr<double>(y - shift.y), marks.ptr<double>(y) + shift.x,
                               [](double a, double b) { return a == b ? 0.0 : 1.0; });
            const auto takeOut = [&](const auto& differs) {
                equal.erase(std::remove_if(equal.begin(), equal.end(), differs), equal.end());
            };
            // One pixel of each tells a faint texture, at little cost.
            const Point heaviest = templ_.channels[channel].heaviest;
            takeOut([&](Point window) { return marks.at<double>(window + heaviest) > 0; });
            if (2 * equal.size() < unsure.size())
                return;
            countMarks(marks, channel, counts);
            takeOut([&](Point window) { return counts.at<double>(window) > filterScale / 2; });
        }
        Repeats found;
        for (const Point window : equal) {
            isOriginal(window) = 0;
            found.emplace_back(window, window - shift);
        }
        repeats.insert(repeats.begin(), found.begin(), found.end());
        unsure.erase(std::remove_if(unsure.begin(), unsure.end(),
                                    [&](Point window) { return !isOriginal(window); }),
                     unsure.end());
    }

    bool takesBlocks() const { return blocks_.count > 0 && isOrdinary_; }

    double noiseOf(const Taps& taps) const {
        return takesBlocks()                ? blocks_.noise() * taps.gain
               : algorithm_ == CONVOLVE_FFT ? matching::noiseOf(taps.filter(), CV_64F)
                                            : 0x1p-53 * (templ_.size.area() + 8) * taps.gain;
    }

    void correlate(const Mat& plane, const Targets& targets) const {
        convolution::Job<Mat> job{{plane, {}}, {}, CV_64F};
        for (const auto& [taps, sums] : targets)
            if (takesBlocks())
                correlateInBlocks(plane, taps->weights, sums, filterScale, blocks_.length);
            else
                job.targets.push_back({&taps->filter(), sums});
        if (!takesBlocks())
            HostBackend::correlate(job, algorithm_);
    }

    void add(Mat& sums, bool isFirst, const Mat& a, const Mat& b, double scale) const {
        for (int y = 0; y < sums.rows; ++y)
            steps_.addProducts(sums.ptr<double>(y), isFirst, a.ptr<double>(y),
                               b.empty() ? nullptr : b.ptr<double>(y), scale, sums.cols);
    }

    const Mat& squaresOf(const Mat& plane) {
        squares_ = squares_.empty() ? temporaryPlane() : squares_;
        add(squares_, true, plane, plane, 1);
        return squares_;
    }

    /// Where the latest channel's share of `sums` goes. The first needs no adding.
    const Mat& shareOf(const Mat& sums) const { return planes_.size() == 1 ? sums : share_; }

    void addShare(Mat& sums) const {
        if (planes_.size() > 1)
            add(sums, false, share_, {}, 1);
    }

    /// Tries running sums, which are far quicker than the window statistics. They are exact for
    /// small integers, but otherwise keep the rounding errors of every pixel that has left.
    bool slideSums(double peak) {
        const Mat& plane = planes_.back();
        const double area = templ_.size.area();
        const bool isExact = templ_.leastEnergy > 0 && 4 * area * peak * peak < 0x1p53;
        if (!isOrdinary_ || !(isExact || templ_.isCentred()))
            return false;
        const double error =
            0x1p-49 * peak * peak * (isExact ? 1 : plane.rows + plane.cols);  // Of a variance.
        Mat energies = shareOf(energies_);
        return steps_.slideSums(plane, energies,
                                {templ_.size, templ_.isCentred(), templ_.leastEnergy / area - error,
                                 2 * error / energyTolerance});
    }

    void addUnmasked(const Filters& filters, double peak) {
        const Mat& plane = planes_.back();
        correlate(plane, {{filters.kernel.get(), shareOf(products_)}});
        addShare(products_);
        const bool isDone = slideSums(peak);
        if (!isDone && templ_.isCentred())
            smoothing::runOnCpu(
                smoothing::Moments<Mat>{{{plane, {}}}, templ_.size, shareOf(energies_), {Mat()}});
        else if (!isDone)
            smoothing::runOnCpu(
                smoothing::Sums<Mat>{{squaresOf(plane), {}}, templ_.size, 1, shareOf(energies_)});
        addShare(energies_);
        scoring_.energyScale = templ_.isCentred() ? templ_.size.area() : 1;
    }

    void addMasked(const Filters& filters, double peak) {
        const Mat& plane = planes_.back();
        const Template::Channel& channel = templ_.channels[planes_.size() - 1];
        correlate(squaresOf(plane), {{filters.weights.get(), shareOf(energies_)}});
        addShare(energies_);
        scoring_.energyScale = 1 / filterScale;
        scoring_.energyError += noiseOf(*filters.weights) * peak * peak * templ_.sumsInEnergy();

        Targets targets{{filters.kernel.get(), shareOf(products_)}};
        if (templ_.isCentred())
            targets.emplace_back(filters.weights.get(),
                                 sums_ = sums_.empty() ? temporary() : sums_);
        if (filters.mask)
            targets.emplace_back(filters.mask.get(),
                                 means_ = means_.empty() ? temporary() : means_);
        correlate(plane, targets);
        addShare(products_);
        const double toMean = channel.inverseMaskSum / filterScale;
        if (filters.mask) {
            add(energies_, false, means_, means_,
                toMean * toMean * channel.weightSum * filterScale);
            add(energies_, false, means_, sums_, -2 * toMean);
        } else if (templ_.isCentred()) {
            add(energies_, false, sums_, sums_, -toMean);
        }
    }

    // From Highway 1.3 on, its macro works only inside a function.
    static Steps bestSteps() { return HWY_DYNAMIC_DISPATCH(steps)(); }

    const Steps steps_ = bestSteps();
    const Template& templ_;
    Rect area_;
    ConvolveAlgorithm algorithm_;
    Blocks blocks_;
    HostBackend backend_;
    std::vector<Mat> planes_;
    Mat products_, energies_;
    Mat gaps_;  ///< At least filterScale where a window has a NaN. Empty if none can.
    Mat share_, sums_, means_, squares_;  ///< Of the latest channel.
    /// Whether doubles hold the squares of that channel with room to spare.
    bool isOrdinary_ = false;
    Scoring scoring_;
};

/// A pair of the FFT's own tiles, or as many as repay their halo.
Size tileFor(const Template& templ, Size outputs) {
    const Size least(192, 96);
    if (algorithmFor(templ, outputs) != CONVOLVE_FFT)
        return {std::max(least.width, 2 * templ.size.width),
                std::max(least.height, 2 * templ.size.height)};
    const Size one =
        convolution::planHostFft(problemOf(templ, outputs)).first - templ.size + Size(1, 1);
    return {2 * one.width * std::max(least.width / (2 * one.width), 1),
            one.height * std::max(least.height / one.height, 1)};
}

}  // namespace

const char* matchOnCpu(const Mat& image, const Template& templ, const Mat& scores) {
    if (Strip strip(scores.size(), templ.size); strip.repaysStacking()) {
        const Mat stacked = strip.stackedOutputs(CV_32F);
        const char* const algorithm = matchOnCpu(strip.stack({image, {}}), templ, stacked);
        strip.unstack(stacked, scores);
        return algorithm;
    }
    const auto filters = templ.prepared("host", [&] {
        std::vector<Filters> all;
        for (const Template::Channel& channel : templ.channels) {
            Filters one = all.empty() ? Filters() : all.back();
            one.kernel = std::make_shared<Taps>(channel.kernel);
            if (templ.masking != Template::Unmasked && (all.empty() || !templ.hasOneMask)) {
                one.weights = std::make_shared<Taps>(channel.weights);
                if (templ.isCentred() && templ.masking == Template::Weighted)
                    one.mask = std::make_shared<Taps>(channel.mask);
            }
            all.push_back(one);
        }
        return all;
    });
    const auto scoreTile = [&](const Rect& tile) {
        for (std::vector<Rect> areas{tile}; !areas.empty();) {
            const Rect rest = Tile(image, templ, *filters, areas.back()).store(scores);
            areas.pop_back();
            const Size half(divUp(rest.width, 2), divUp(rest.height, 2));
            for (int i = 0; !rest.empty() && i < runtime::tileCount(rest.size(), half); ++i)
                areas.push_back(runtime::tileAt(rest.size(), half, i) + rest.tl());
        }
    };
    const bool inBlocks = blocksFor(templ, scores.size()).count > 0;
    runtime::forEachTile(scores.size(), inBlocks ? scores.size() : tileFor(templ, scores.size()),
                         60.0 * double(image.total()) * image.channels(),
                         [&] { return scoreTile; });
    return inBlocks ? "blocks" : convolution::nameOf(algorithmFor(templ, scores.size()));
}

}  // namespace cv::cvx::matching
#endif
