// Histograms and percentiles on the CPU.
#include "arrays/arrays.hpp"
#include "arrays/host_scratch.hpp"
#include "base/threads.hpp"
#include "image/keys.hpp"
#include "ops/threshold/paths.hpp"

#include <cmath>
#include <mutex>
#include <numeric>

namespace cv::cvx::levels {
namespace {

/// One channel's pixels under a mask, which may be empty. Bins count the first 16 bits of their
/// keys.
template <typename T>
struct Channel {
    using Keys = image::Keys<T>;
    using Key = typename Keys::Key;
    static constexpr int shift = std::max(Keys::bits - 16, 0), bins = 1 << (Keys::bits - shift);

    const Mat &src, &mask;
    int channel;

    /// Calls `visit(x % 4, key)` for those that are not NaN.
    template <typename Visit>
    void eachKey(const Range& rows, const Visit& visit) const {
        const int channels = src.channels(), cols = src.cols;
        for (int y = rows.start; y < rows.end; ++y) {
            const T* const pixels = src.ptr<T>(y) + channel;
            const uchar* const used = mask.empty() ? nullptr : mask.ptr(y);
            const auto take = [&](int x, T pixel) {
                if (!std::isnan(pixel))
                    visit(x, Keys::of(pixel));
            };
            int x = 0;
            for (; !used && channels == 1 && x + 4 <= cols; x += 4)
                for (int i = 0; i < 4; ++i)
                    take(i, pixels[x + i]);
            for (; x < cols; ++x)
                if (!used || used[x])
                    take(x % 4, pixels[x * channels]);
        }
    }

    int stripes() const { return runtime::threadsFor(4.0 * double(src.total())); }

    /// Calls `run` with each stripe's rows and number.
    template <typename Run>
    void eachStripe(int count, const Run& run) const {
        const auto startOf = [&](int stripe) { return int(int64(src.rows) * stripe / count); };
        runtime::parallelFor({0, count}, [&](const Range& own) {
            for (int stripe = own.start; stripe < own.end; ++stripe)
                run(Range(startOf(stripe), startOf(stripe + 1)), stripe);
        });
    }

    Histogram histogram() const {
        // Equal neighbours would wait for each other's increments.
        constexpr size_t copies = sizeof(T) == 1 ? 4 : 1, ofStripe = copies * bins;
        const int count = stripes();
        const runtime::HostScratch memory(count * ofStripe * sizeof(int));
        int* const counts = memory.as<int>();
        eachStripe(count, [&](const Range& rows, int stripe) {
            int* const own = counts + stripe * ofStripe;
            std::fill_n(own, ofStripe, 0);
            eachKey(rows,
                    [own](unsigned x, Key key) { ++own[x % copies * bins + (key >> shift)]; });
        });
        Histogram total(bins);
        runtime::inParallel(bins, 8.0 * count * ofStripe, [&](const Range& own) {
            int* const sums = &total[own.start];
            for (size_t copy = 0; copy < count * copies; ++copy)
                std::transform(sums, sums + own.size(), counts + copy * bins + own.start, sums,
                               std::plus());
        });
        return total;
    }

    /// The keys of each bin whose place in the result is not -1.
    std::vector<std::vector<Key>> gather(const std::vector<int>& places, int count) const {
        std::vector<std::vector<Key>> all(count);
        std::mutex mutex;
        eachStripe(stripes(), [&](const Range& rows, int /*stripe*/) {
            std::vector<std::vector<Key>> own(count);
            eachKey(rows, [&](int /*x*/, Key key) {
                if (const int place = places[key >> shift]; place >= 0)
                    own[place].push_back(key);
            });
            const std::lock_guard lock(mutex);
            for (int i = 0; i < count; ++i)
                all[i].insert(all[i].end(), own[i].begin(), own[i].end());
        });
        return all;
    }

    /// `ends` are the running totals of the histogram.
    std::vector<double> valuesOf(const std::vector<int>& ranks, const Histogram& ends) const {
        const auto binOf = [&](int rank) {
            return std::upper_bound(ends.begin(), ends.end(), rank) - ends.begin();
        };
        std::vector<double> values;
        if constexpr (shift == 0) {
            for (const int rank : ranks)
                values.push_back(Keys::value(Key(binOf(rank))));
        } else {
            std::vector<int> places(bins, -1);
            int count = 0;
            for (const int rank : ranks)
                if (int& place = places[binOf(rank)]; place < 0)
                    place = count++;
            std::vector<std::vector<Key>> gathered = gather(places, count);
            for (const int rank : ranks) {
                std::vector<Key>& keys = gathered[places[binOf(rank)]];
                const auto wanted = keys.end() - (ends[binOf(rank)] - rank);
                std::nth_element(keys.begin(), wanted, keys.end());
                values.push_back(Keys::value(*wanted));
            }
        }
        return values;
    }
};

/// As in count.cl.
double interpolate(double low, double high, double fraction) {
    const double gap = high - low;
    if (fraction == 0 || low == high)
        return low;
    if (!std::isfinite(gap))
        return low * (1 - fraction) + high * fraction;
    return fraction < 0.5 ? low + gap * fraction : high - gap * (1 - fraction);
}

}  // namespace

Histogram histogramOf(const Mat& src) {
    const Mat all;
    return src.depth() == CV_8U ? Channel<uchar>{src, all, 0}.histogram()
                                : Channel<ushort>{src, all, 0}.histogram();
}

void select(const Mat& src, const Mat& mask, const std::vector<double>& quantiles,
            OutputArray values) {
    if (!mask.empty() && countNonZero(mask) == 0)
        refuseEmptyMask();
    Mat_<double> result(int(quantiles.size()), src.channels(), NAN);
    for (int c = 0; c < src.channels(); ++c)
        image::withDepth(src.depth(), [&](auto zero) {
            const Channel<decltype(zero)> channel{src, mask, c};
            Histogram ends = channel.histogram();
            std::partial_sum(ends.begin(), ends.end(), ends.begin());
            const int last = ends.back() - 1;
            if (last < 0)
                return;
            std::vector<int> ranks;
            for (const double quantile : quantiles)
                for (const int rank : {int(last * quantile), int(last * quantile) + 1})
                    ranks.push_back(std::min(rank, last));
            const std::vector<double> around = channel.valuesOf(ranks, ends);
            // A subtraction could be fused with the product, and so disagree with the rank.
            for (int i = 0; i < result.rows; ++i)
                result(i, c) = interpolate(around[2 * i], around[2 * i + 1],
                                           std::fmod(last * quantiles[i], 1.0));
        });
    runtime::deliver(result, values);
}

}  // namespace cv::cvx::levels
