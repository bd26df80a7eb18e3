// The sums of windows on the CPU: first down the image's own columns, and then across those sums,
// to which the border is added only now.
#include "arrays/host_scratch.hpp"
#include "image/keys.hpp"
#include "image/rows.hpp"
#include "ops/smoothing/job.hpp"

#include <opencv2/imgproc.hpp>

#include <hwy/cache_control.h>

#ifndef CVX_SMOOTHING_COLUMNS
#define CVX_SMOOTHING_COLUMNS

namespace cv::cvx::smoothing {

/// The columns under a tile's windows, as the elements of a line.
class Columns {
public:
    Columns(const Sums<Mat>& job, Rect area)
        : source_(job.source), top_(source_.origin.y + area.y),
          channels_(source_.image.channels()) {
        const int cols = source_.image.cols, left = source_.origin.x + area.x;
        const int count = area.width + job.window.width - 1;
        const Range inside(std::clamp(left, 0, cols), std::clamp(left + count, 0, cols));
        parts = {{size_t(inside.start) * channels_, size_t(inside.start - left) * channels_,
                  size_t(inside.size()) * channels_}};
        size = length = size_t(count) * channels_;
        if (source_.border == BORDER_CONSTANT)
            return;
        // Columns that only the border repeats follow the others.
        Range extra(INT_MAX, 0);
        const auto isInside = [&](int x) { return x >= inside.start && x < inside.end; };
        repeats_.reserve(count - inside.size());
        for (const Range side : {Range(left, inside.start), Range(inside.end, left + count)})
            for (int x = side.start; x < side.end; ++x) {
                const int from = borderInterpolate(x, cols, source_.border);
                repeats_.emplace_back((x - left) * channels_, from);
                if (!isInside(from))
                    extra = {std::min(extra.start, from), std::max(extra.end, from + 1)};
            }
        for (auto& [to, from] : repeats_)
            from = (isInside(from) ? from - left : count + from - extra.start) * channels_;
        if (extra.end > 0) {
            parts.push_back(
                {size_t(extra.start) * channels_, length, size_t(extra.size()) * channels_});
            size += parts.back().count;
        }
    }

    /// The image's row `y` from the top of the tile's first window, or null for zeros.
    template <typename Pixel>
    const Pixel* row(int y) const {
        y += top_;
        if (unsigned(y) >= unsigned(source_.image.rows))
            y = borderInterpolate(y, source_.image.rows, source_.border);
        return y < 0 ? nullptr : source_.image.ptr<Pixel>(y);
    }

    /// Fills in the border of a line whose parts are set. A constant one stays 0.
    template <typename Sum>
    void extend(Sum* line) const {
        const auto copy = [&](auto channels) {
            for (const auto& [to, from] : repeats_)
                std::memcpy(line + to, line + from, channels * sizeof(Sum));
        };
        channels_ == 1   ? copy(std::integral_constant<int, 1>())
        : channels_ == 2 ? copy(std::integral_constant<int, 2>())
        : channels_ == 3 ? copy(std::integral_constant<int, 3>())
        : channels_ == 4 ? copy(std::integral_constant<int, 4>())
                         : copy(channels_);
    }

    /// Elements of the image, and their place in a line.
    struct Part {
        size_t from, to, count;
    };
    std::vector<Part> parts;
    size_t length, size;  ///< Of the line under the windows, and with all its parts.

private:
    const image::Source<Mat>& source_;
    int top_, channels_;
    std::vector<std::pair<int, int>> repeats_;
};

}  // namespace cv::cvx::smoothing

#endif

#define CVX_SIMD_SOURCE "ops/smoothing/cpu_sums.cpp"
#include "base/simd.hpp"
#include "image/ring_simd.hpp"

HWY_BEFORE_NAMESPACE();
namespace cv::cvx::smoothing::HWY_NAMESPACE {

using namespace cvx::vectors::HWY_NAMESPACE;
using namespace image;
using image::HWY_NAMESPACE::mergeInRing, image::HWY_NAMESPACE::mergeRows,
    image::HWY_NAMESPACE::RingTag;

/// Parts of rows are more than the processor foresees, so loops fetch those this far ahead.
constexpr int rowsAhead = 2;

/// Sums along a row, each channel by itself, a vector at a time.
class PrefixSums {
public:
    /// There must be no more `channels` than lanes.
    explicit PrefixSums(int channels) {
        const int lanes = int(hn::Lanes(d_));
        for (int shift = channels; shift < lanes; shift *= 2, ++steps_)
            for (int i = shift; i < lanes; ++i)
                sources_[steps_][i] = i - shift, masks_[steps_][i] = -1;
        for (int i = 0; i < lanes; ++i)
            carried_[i] = lanes - channels + i % channels;
    }

    /// The sums of `values`, given those of the vector before them.
    HWY_INLINE hn::Vec<Tag<int>> next(hn::Vec<Tag<int>> values, hn::Vec<Tag<int>> before) const {
        for (int step = 0; step < steps_; ++step)
            values = hn::Add(values, hn::And(hn::TableLookupLanes(
                                                 values, hn::SetTableIndices(d_, sources_[step])),
                                             hn::LoadU(d_, masks_[step])));
        return hn::Add(values, hn::TableLookupLanes(before, hn::SetTableIndices(d_, carried_)));
    }

private:
    Tag<int> d_;
    int steps_ = 0;
    alignas(64) int sources_[4][maxLanes] = {}, masks_[4][maxLanes] = {}, carried_[maxLanes] = {};
};

// NOLINTBEGIN(bugprone-signed-char-misuse): CV_8S holds numbers.
/// Adds row `entering` to the sums of the columns, and takes row `leaving` off unless it is -1.
template <typename Pixel>
void moveDown(const Columns& columns, int entering, int leaving, const void* zeros, int* sums) {
    const Tag<int> d;
    for (const auto [from, to, count] : columns.parts) {
        const auto partOf = [&, first = from](int y) {
            const Pixel* const row = y < 0 ? nullptr : columns.row<Pixel>(y);
            return row ? row + first : static_cast<const Pixel*>(zeros);
        };
        const Pixel *const in = partOf(entering), *const out = partOf(leaving),
                           *const ahead = partOf(entering + rowsAhead);
        int* const own = sums + to;
        size_t i = 0;
        for (; i + hn::Lanes(d) <= count; i += hn::Lanes(d)) {
            hwy::Prefetch(ahead + i);
            hn::StoreU(hn::Add(hn::LoadU(d, own + i), hn::Sub(load(d, in + i), load(d, out + i))),
                       d, own + i);
        }
        for (; i < count; ++i)
            own[i] += in[i] - out[i];
    }
}

/// The lines of addRow. Any may be another, and the last two may be null.
template <typename Work>
struct Addition {
    const Work* before;
    Work* sums;  ///< `before` plus the row.
    const Work* rest = nullptr;
    Work* totals = nullptr;  ///< `sums` plus `rest`.
};

/// Adds row `y` times `weight`. The next row to be read is `y` + `onward`.
template <typename Work, typename Pixel>
void addRow(const Columns& columns, int y, int onward, Work weight, Addition<Work> lines) {
    const Tag<Work> d;
    const auto [before, sums, rest, totals] = lines;
    const Pixel *const row = columns.row<Pixel>(y), *const later =
                                                        columns.row<Pixel>(y + rowsAhead * onward);
    for (const auto [from, to, count] : columns.parts) {
        size_t i = 0;
        for (; row && i + hn::Lanes(d) <= count; i += hn::Lanes(d)) {
            hwy::Prefetch((later ? later : row) + from + i);
            const auto sum = hn::MulAdd(load(d, row + from + i), hn::Set(d, weight),
                                        hn::LoadU(d, before + to + i));
            hn::StoreU(sum, d, sums + to + i);
            if (totals)
                hn::StoreU(hn::Add(sum, hn::LoadU(d, rest + to + i)), d, totals + to + i);
        }
        for (; i < count; ++i) {
            sums[to + i] = (row ? Work(row[from + i]) * weight : 0) + before[to + i];
            if (totals)
                totals[to + i] = sums[to + i] + rest[to + i];
        }
    }
}
// NOLINTEND(bugprone-signed-char-misuse)

/// Sums of small integers are exact, so a running one may subtract the pixels that leave.
void sumIntegers(const Sums<Mat>& job, Rect area) {
    const Tag<int> d;
    const Tag<float> floats;
    const Columns columns(job, area);
    const size_t channels = job.dst.channels(), width = area.width * channels;
    const size_t length = columns.length, reach = job.window.width * channels;
    const size_t pitch = alignSize(columns.size, maxLanes) + 2 * size_t(maxLanes);
    const runtime::HostScratch memory(4 * pitch * sizeof(int));
    std::memset(memory.as<uchar>(), 0, 4 * pitch * sizeof(int));
    float *const zeros = memory.as<float>(), *const sums = zeros + pitch;
    // Prefixes wrap around, which their differences undo. Zeros come before the first.
    int *const down = memory.as<int>() + 2 * pitch, *const prefixes = down + pitch + maxLanes;
    const RowWriter<float> writer(job.dst, area, allChannels, job.scale(), 0);
    const PrefixSums along(job.dst.channels());
    const std::array moves{moveDown<uchar>, moveDown<schar>, moveDown<ushort>, moveDown<short>};
    for (int y = 1 - job.window.height; y < area.height; ++y) {
        moves[job.source.image.depth()](columns, y + job.window.height - 1, std::max(y - 1, -1),
                                        zeros, down);
        if (y < 0)
            continue;
        columns.extend(down);
        auto prefix = hn::Zero(d);
        for (size_t i = 0; i < length; i += hn::Lanes(d))
            hn::Store(prefix = along.next(hn::Load(d, down + i), prefix), d, prefixes + i);
        const int* const before = prefixes - channels;
        for (size_t i = 0; i < width; i += hn::Lanes(d))
            hn::Store(hn::ConvertTo(floats, hn::Sub(hn::LoadU(d, before + i + reach),
                                                    hn::LoadU(d, before + i))),
                      floats, sums + i);
        writer.write(sums, y);
    }
}

struct Plus {
    template <typename Vector>
    HWY_INLINE Vector operator()(Vector a, Vector b) const {
        return hn::Add(a, b);
    }
};

/// Sums down the columns without subtracting, by runs of rows as in kernels/image/sliding.cl. The
/// windows of a run share a middle. Each adds a suffix of the rows above that and a prefix of
/// those below it, and the whole prefix is then a block of later middles.
template <typename Work>
class ColumnSums {
public:
    /// `memory` is zeros, with `pitch` elements for each of linesFor the window.
    ColumnSums(const Sums<Mat>& job, const Columns& columns, Work* memory, size_t pitch)
        : columns_(columns), weight_(Work(job.weight())), height_(job.window.height),
          run_(std::min(height_, longestRun)), blocks_(height_ / run_ - 1), memory_(memory),
          pitch_(pitch) {
        withDepth(job.source.image.depth(), [&](auto zero) {
            if constexpr (sizeof(Work) == 8 || sizeof zero < 4 ||
                          std::is_same_v<decltype(zero), float>)
                addRow_ = addRow<Work, decltype(zero)>;
        });
        for (int block = 0; block < blocks_; ++block)
            for (int y = 0; y < run_; ++y)
                add(height_ - 1 - (blocks_ - block) * run_ + y, 1,
                    {blockAt(block), blockAt(block)});
    }

    static int linesFor(Size window) {
        const int run = std::min(window.height, longestRun);
        return run + 1 + window.height / run;
    }

    /// For each `y` from 0 on, in turn.
    void sum(int y, Work* to) const {
        const int place = y % run_;
        if (place == 0)
            startRun(y);
        Work* const prefix = blockAt(y / run_ + blocks_);
        add(y + height_ - 1, 1, {place == 0 ? zeros() : prefix, prefix, suffixAt(place), to});
        columns_.extend(to);
    }

private:
    static constexpr int longestRun = 16;

    const Work* zeros() const { return memory_; }
    /// Each includes the middle, and the last is that alone.
    Work* suffixAt(int place) const { return memory_ + (1 + place) * pitch_; }
    Work* blockAt(int block) const { return suffixAt(run_ + block % (blocks_ + 1)); }

    void add(int y, int onward, Addition<Work> lines) const {
        addRow_(columns_, y, onward, weight_, lines);
    }

    void startRun(int top) const {
        Work* const middle = suffixAt(run_ - 1);
        // Partial totals keep the chains of float sums short.
        constexpr int mostBlocks = 32;
        for (int done = 0; done < blocks_; done += mostBlocks) {
            void* rows[mostBlocks + 1];
            size_t count = 0;
            for (int i = done; i < std::min(done + mostBlocks, blocks_); ++i)
                rows[count++] = blockAt(top / run_ + i);
            if (done > 0)
                rows[count++] = middle;
            mergeInRing<Work>({0, top, middle, rows, count}, columns_.size, Plus());
        }
        const Work* below = blocks_ > 0 ? middle : zeros();
        for (int y = height_ - blocks_ * run_ - 2; y >= 0; --y) {
            Work* const suffix = suffixAt(std::min(y, run_ - 1));
            add(top + y, -1, {std::exchange(below, suffix), suffix});
        }
    }

    const Columns& columns_;
    decltype(&addRow<Work, Work>) addRow_ = nullptr;
    Work weight_;
    int height_, run_, blocks_;
    Work* memory_;
    size_t pitch_;
};

template <typename Work>
void sumAs(const Sums<Mat>& job, const Ring& across, Rect area) {
    const Columns columns(job, area);
    const size_t channels = job.dst.channels();
    // An odd multiple spreads a column over the cache.
    const size_t step = alignSize(columns.size * sizeof(Work), RingTiles::padding) + 64;
    const size_t bytes = step * (across.slots + ColumnSums<Work>::linesFor(job.window));
    const runtime::HostScratch memory(bytes);
    std::memset(memory.as<uchar>(), 0, bytes);
    const size_t pitch = step / sizeof(Work);
    const ColumnSums<Work> down(job, columns, memory.as<Work>() + across.slots * pitch, pitch);
    const RowWriter<Work> writer(job.dst, area, allChannels, job.scale(), 0);
    const auto make = [&](const RingRow& row) HWY_ATTR {
        if (row.line == 0)
            return down.sum(row.y, static_cast<Work*>(row.to));
        if (size_t(row.line) + 1 < across.lines.size())
            return mergeInRing<Work>(row, columns.length, Plus());
        // Memory fetches the row of results while it is summed.
        const uchar* const results = job.dst.ptr(area.y + row.y, area.x);
        mergeRows<Work>(
            row, alignSize(area.width * channels, RingTiles::padding / sizeof(Work)), Plus(),
            [=, to = static_cast<Work*>(row.to), size = job.dst.elemSize1()](size_t i, auto sum)
                HWY_ATTR {
                    hwy::Prefetch(results + i * size);
                    hn::Store(sum, RingTag<Work>(), to + i);
                });
        writer.write(static_cast<Work*>(row.to), row.y);
    };
    slide(across, area.height, memory.as<uchar>(), step, channels * sizeof(Work), std::cref(make));
}

void sumReals(const Sums<Mat>& job, bool isWide, const Ring& across, Rect area) {
    (isWide ? sumAs<double> : sumAs<float>)(job, across, area);
}

}  // namespace cv::cvx::smoothing::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE

namespace cv::cvx::smoothing {

HWY_EXPORT(sumIntegers);
HWY_EXPORT(sumReals);

void runOnCpu(const Sums<Mat>& job) {
    const Mat& pixels = job.source.image;
    const bool isWide =
        job.exceedsFloatIntegers() || workDepthOf(pixels.depth(), job.dst.depth()) == CV_64F;
    if (!isWide && pixels.depth() < CV_32S &&
        pixels.channels() <= image::conversions<float>().lanes &&
        std::ldexp(job.window.area(), 8 * int(pixels.elemSize1())) <= INT_MAX)
        return forEachHostTile(job.dst, job.window, 1, [&](Rect area) {
            HWY_DYNAMIC_DISPATCH(sumIntegers)(job, area);
        });
    const image::Ring across = ringOfSums(job.window, false);
    forEachHostTile(job.dst, job.window, 1, [&](Rect area) {
        HWY_DYNAMIC_DISPATCH(sumReals)(job, isWide, across, area);
    });
}

}  // namespace cv::cvx::smoothing

#endif
