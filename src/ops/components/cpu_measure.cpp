// Removing and measuring, in the arithmetic of kernels/components/measure.cl.
#include "arrays/arrays.hpp"
#include "base/threads.hpp"
#include "image/keys.hpp"
#include "ops/components/paths.hpp"
#include "ops/components/summaries.hpp"

#include <array>
#include <cmath>

namespace cv::cvx::components {
namespace {

/// Pixels of one label in a row.
struct Run {
    int label, first, end;
};

template <typename Label>
void findRuns(const Label* labels, int cols, std::vector<Run>& runs) {
    runs.clear();
    for (int first = 0, end = 0; first < cols; first = end) {
        constexpr int block = 8;
        const auto differsInBlock = [&] {
            unsigned difference = 0;
            for (int i = 0; i < block; ++i)
                difference |= labels[end + i] ^ labels[first];
            return difference != 0;
        };
        while (end + block <= cols && !differsInBlock())
            end += block;
        while (end < cols && labels[end] == labels[first])
            ++end;
        runs.push_back({labels[first], first, end});
    }
}

/// Calls `add(cache, y, runs)` for each row, on several threads. Throws for a label out of range.
template <typename Summary, typename Add>
void summariseRows(const Mat& labels, int count, int passes, Summaries<Summary>& summaries,
                   const Add& add) {
    std::mutex mutex;
    unsigned worst = 0;
    runtime::inParallel(labels.rows, 4.0 * passes * double(labels.total()), [&](const Range& rows) {
        typename Summaries<Summary>::Cache cache(summaries);
        std::vector<Run> runs;
        unsigned largest = 0;
        for (int y = rows.start; y < rows.end; ++y) {
            if (labels.depth() == CV_16U)
                findRuns(labels.ptr<ushort>(y), labels.cols, runs);
            else
                findRuns(labels.ptr<int>(y), labels.cols, runs);
            for (const Run& run : runs)
                largest = std::max(largest, unsigned(run.label));
            if (largest < unsigned(count))
                add(cache, y, runs);
        }
        cache.finish();
        const std::lock_guard lock(mutex);
        worst = std::max(worst, largest);
    });
    checkWorstLabel(worst < unsigned(count) ? 0 : int(worst), count);
}

struct Area {
    int pixels = 0;
    bool isAtEdge = false;

    void merge(const Area& other) {
        pixels += other.pixels;
        isAtEdge |= other.isAtEdge;
    }
};

template <typename Label>
void renumber(const Mat& labels, const int* numbers, Mat dst) {
    runtime::inParallel(labels.rows, 2.0 * double(labels.total()), [&](const Range& rows) {
        for (int y = rows.start; y < rows.end; ++y)
            std::transform(labels.ptr<Label>(y), labels.ptr<Label>(y) + labels.cols,
                           dst.ptr<Label>(y), [=](Label label) { return Label(numbers[label]); });
    });
}

/// An integer of 192 bits in two's complement.
class Wide {
public:
    /// Adds `value` times 2 to the power of 32 `place`.
    Wide& add(uint64_t value, int place = 0) {
        for (int i = place; i < size && value; ++i) {
            const uint64_t sum = uint64_t(digits_[i]) + uint32_t(value);
            digits_[i] = uint32_t(sum);
            value = (value >> 32) + (sum >> 32);
        }
        return *this;
    }

    Wide operator*(const Wide& other) const {
        Wide product;
        for (int i = 0; i < size; ++i)
            for (int j = 0; digits_[i] && i + j < size; ++j)
                product.add(uint64_t(digits_[i]) * other.digits_[j], i + j);
        return product;
    }

    /// The difference, rounded once.
    double minus(const Wide& other) const {
        Wide difference = Wide(*this).add(1);
        for (int i = 0; i < size; ++i)
            difference.add(~other.digits_[i], i);
        const auto& digits = difference.digits_;
        if (digits.back() >> 31)
            return -other.minus(*this);
        int top = size - 1;
        while (top > 2 && digits[top] == 0)
            --top;
        // The leading 64 bits, of which the last stands for all that follow.
        uint64_t leading = uint64_t(digits[top - 1]) << 32 | digits[top - 2];
        int dropped = 32 * (top - 2);
        bool isInexact = std::any_of(&digits[0], &digits[top - 2], [](uint32_t d) { return d; });
        for (uint64_t rest = digits[top]; rest; rest >>= 1, ++dropped) {
            isInexact |= leading & 1;
            leading = leading >> 1 | rest << 63;
        }
        return std::ldexp(double(leading | isInexact), dropped);
    }

private:
    static constexpr int size = 6;
    std::array<uint32_t, size> digits_{};
};

/// Of a label and a pair of channels. All but the products are of the first channel.
struct Moments {
    uint64_t least = UINT64_MAX, most = 0, area = 0;
    /// Sums of 32-bit digits, whose carries wait until the end.
    uint64_t sums[2] = {}, products[6] = {};

    void merge(const Moments& other) {
        least = std::min(least, other.least);
        most = std::max(most, other.most);
        area += other.area;
        for (int i = 0; i < 2; ++i)
            sums[i] += other.sums[i];
        for (int i = 0; i < 6; ++i)
            products[i] += other.products[i];
    }

    /// For integers below 2^63.
    void addWide(uint64_t a, uint64_t b) {
        const uint64_t aLow = uint32_t(a), aHigh = a >> 32, bLow = uint32_t(b), bHigh = b >> 32;
        const uint64_t parts[] = {aLow * bLow, aLow * bHigh + aHigh * bLow, aHigh * bHigh};
        sums[0] += aLow;
        sums[1] += aHigh;
        for (int i = 0; i < 3; ++i) {
            products[2 * i] += uint32_t(parts[i]);
            products[2 * i + 1] += parts[i] >> 32;
        }
    }

    Wide sum() const { return Wide().add(sums[0]).add(sums[1], 1); }
    Wide sumOfProducts() const {
        Wide total;
        for (int i = 0; i < 6; ++i)
            total.add(products[i], (i + 1) / 2);
        return total;
    }
};

/// What depends on the type of the pixels.
struct Encoding {
    double (*valueOf)(uint64_t key);
    bool isFloat;
    uint64_t bias;  ///< Makes every integer positive.

    /// NaN if there is one among the values, or no value.
    Vec2d extremesOf(const Moments& moments) const {
        const Vec2d extremes(valueOf(moments.least), valueOf(moments.most));
        const bool isUndefined =
            moments.least > moments.most || std::isnan(extremes[0]) || std::isnan(extremes[1]);
        return isUndefined ? Vec2d::all(NAN) : extremes;
    }

    bool areFinite(const Moments& moments) const {
        const Vec2d extremes = extremesOf(moments);
        return !isFloat || (std::isfinite(extremes[0]) && std::isfinite(extremes[1]));
    }

    /// The power of two that takes finite values to integers.
    int scaleOf(const Moments& moments) const {
        if (!isFloat || !areFinite(moments))
            return 0;
        const Vec2d extremes = extremesOf(moments);
        return 61 - std::ilogb(std::max({-extremes[0], extremes[1], DBL_MIN}));
    }
};

/// Multiplies by a power of two that may be beyond the range of a double, and cuts off the
/// fraction.
struct Scaler {
    explicit Scaler(int scale = 0)
        : first(std::ldexp(1, scale / 2)), second(std::ldexp(1, scale - scale / 2)) {}

    uint64_t operator()(double value) const {
        const double scaled = value * first * second;
        return std::abs(scaled) < 0x1p62 ? int64_t(scaled) : 0;
    }

    double first, second;
};

/// The summaries of a label are in the order of the planes of measure.cl.
template <typename T>
Encoding summariseMoments(const Mat& labels, const Mat& pixels, const Measurement& request,
                          Summaries<Moments>& summaries) {
    using Keys = image::Keys<T>;
    constexpr bool isFloat = !std::is_integral_v<T>;
    constexpr uint64_t bias = isFloat ? uint64_t(1) << 62 : Keys::zero;
    const Encoding encoding{[](uint64_t key) { return Keys::value(key); }, isFloat, bias};
    const int channels = pixels.channels(), count = request.count,
              pairs = request.pairsOf(channels);
    const bool wantsProducts = request.covars.needed();

    const auto addExtremes = [&](auto& cache, int y, const auto& runs) {
        for (const auto& [label, first, end] : runs)
            for (int i = 0; i < channels; ++i) {
                Moments& moments = cache[size_t(label) * pairs + i];
                uint64_t least = moments.least, most = moments.most;
                const T* const row = pixels.ptr<T>(y) + i;
                for (int x = first; x < end; ++x) {
                    least = std::min<uint64_t>(least, Keys::of(row[x * channels]));
                    most = std::max<uint64_t>(most, Keys::of(row[x * channels]));
                }
                moments.least = least;
                moments.most = most;
            }
    };
    // Floats need their extremes before they can be summed, and integers only if they are wanted.
    if (isFloat)
        summariseRows(labels, count, channels, summaries, addExtremes);
    const bool addsExtremes = !isFloat && (request.minima.needed() || request.maxima.needed());
    std::vector<Scaler> scalers;
    for (size_t k = 0; isFloat && k < size_t(count) * channels; ++k)
        scalers.emplace_back(encoding.scaleOf(summaries[k / channels * pairs + k % channels]));

    const auto sumRun = [&](const T* row, const Run& run, int i, int j) {
        Moments moments;
        moments.area = run.end - run.first;
        if (!isFloat && !wantsProducts) {
            for (int x = run.first; x < run.end; ++x)
                moments.sums[0] += Keys::of(row[x * channels + i]);
            return moments;
        }
        for (int x = run.first; x < run.end; ++x) {
            const T a = row[x * channels + i], b = row[x * channels + j];
            if constexpr (isFloat) {
                const Scaler* own = &scalers[size_t(run.label) * channels];
                moments.addWide(bias + own[i](a), bias + own[j](b));
            } else if constexpr (sizeof(T) == 4) {
                moments.addWide(Keys::of(a), Keys::of(b));
            } else {
                moments.sums[0] += Keys::of(a);
                moments.products[0] += Keys::of(a) * Keys::of(b);
            }
        }
        return moments;
    };
    summariseRows(labels, count, pairs, summaries, [&](auto& cache, int y, const auto& runs) {
        if (addsExtremes)
            addExtremes(cache, y, runs);
        for (const Run& run : runs)
            for (int pair = 0, i = 1, j = 0; pair < pairs; ++pair) {
                const bool isOwn = pair < channels;
                cache[size_t(run.label) * pairs + pair].merge(
                    sumRun(pixels.ptr<T>(y), run, isOwn ? pair : i, isOwn ? pair : j));
                if (!isOwn && ++j == i)
                    ++i, j = 0;
            }
    });
    return encoding;
}

}  // namespace

int remove(const Mat& labels, const Removal& request, OutputArray dst) {
    Summaries<Area> areas(request.count);
    summariseRows(labels, request.count, 1, areas, [&](auto& cache, int y, const auto& runs) {
        const bool isEdge = y == 0 || y == labels.rows - 1;
        for (const auto& [label, first, end] : runs)
            cache[label].merge({end - first, isEdge || first == 0 || end == labels.cols});
    });
    std::vector<int> numbers(request.count);
    int left = 1;
    for (int label = 1; label < request.count; ++label)
        if (const Area& area = areas[label]; area.pixels >= request.minArea &&
                                             area.pixels <= request.maxArea &&
                                             !(request.atEdge && area.isAtEdge))
            numbers[label] = left++;

    const runtime::HostOutput output(dst, labels.size(), labels.type(), {labels});
    (labels.depth() == CV_16U ? renumber<ushort> : renumber<int>)(labels, numbers.data(),
                                                                  output.array());
    output.commit();
    return left;
}

void measure(const Mat& labels, const Mat& pixels, const Measurement& request) {
    const int count = request.count, channels = pixels.channels();
    const int pairs = request.pairsOf(channels), ddof = request.ddof;
    Summaries<Moments> summaries(size_t(count) * pairs);
    Encoding encoding{};
    image::withDepth(pixels.depth(), [&](auto zero) {
        encoding = summariseMoments<decltype(zero)>(labels, pixels, request, summaries);
    });

    Mat_<int> areas(count, 1);
    Mat_<double> sums(count, channels), minima(count, channels), maxima(count, channels),
        means(count, channels), covars(request.covars.needed() ? count * channels : 0, channels);
    const auto finish = [&](int label, int i) {
        const auto momentsOf = [&](int pair) { return summaries[size_t(label) * pairs + pair]; };
        const Moments own = momentsOf(i);
        const int64 area = areas(label) = int(own.area);
        const Vec2d extremes = encoding.extremesOf(own);
        const int scale = encoding.scaleOf(own);
        const double sum = area == 0 || encoding.areFinite(own)
                               ? own.sum().minus(Wide().add(area) * Wide().add(encoding.bias))
                               : extremes[0] + extremes[1];
        sums(label, i) = std::isnan(sum) ? NAN : std::ldexp(sum, -scale);
        minima(label, i) = extremes[0];
        maxima(label, i) = extremes[1];
        means(label, i) =
            area == 0 || std::isnan(sum) ? NAN : std::ldexp(sum / double(area), -scale);
        for (int j = 0; j <= i && covars.data; ++j) {
            const Moments other = momentsOf(j);
            const Moments pair = momentsOf(j == i ? i : channels + i * (i - 1) / 2 + j);
            const double scatter =
                (Wide().add(area) * pair.sumOfProducts()).minus(own.sum() * other.sum());
            covars(label * channels + i, j) = covars(label * channels + j, i) =
                area > ddof && encoding.areFinite(own) && encoding.areFinite(other)
                    ? std::ldexp(scatter / double(area * (area - ddof)),
                                 -scale - encoding.scaleOf(other))
                    : NAN;
        }
    };
    runtime::inParallel(count, 1e3 * count * pairs, [&](const Range& range) {
        for (int label = range.start; label < range.end; ++label)
            for (int i = 0; i < channels; ++i)
                finish(label, i);
    });
    runtime::deliver(areas, request.areas);
    runtime::deliver(sums, request.sums);
    runtime::deliver(minima, request.minima);
    runtime::deliver(maxima, request.maxima);
    runtime::deliver(means, request.means);
    runtime::deliver(covars, request.covars);
}

}  // namespace cv::cvx::components
