// The direct and separable algorithms on the CPU. A task slides a ring of converted rows down a
// tile.
#include "convolution/cpu_simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "convolution/cpu_direct.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace cv::cvx::convolution::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// Short chains of additions keep the rounding error small.
constexpr int tapsInChain = 24;

/// Computes `count` elements of two neighbouring rows of results from the kernel's height + 1
/// `rows`, so that most loads serve both. All rows are padded by four vectors.
template <typename Work>
void sumTwoRows(const Work* const* rows, const Mat& weights, int channels, int count,
                Work* HWY_RESTRICT upper, Work* HWY_RESTRICT lower) {
    const hn::CappedTag<Work, maxLanes> d;
    const int lanes = int(hn::Lanes(d)), cols = weights.cols, height = weights.rows;
    const auto* const taps = weights.ptr<Work>();
    for (int x = 0; x < count; x += 4 * lanes) {
        auto u0 = hn::Zero(d), u1 = u0, u2 = u0, u3 = u0, l0 = u0, l1 = u0, l2 = u0, l3 = u0;
        int chain = 0;
        bool isFirstChain = true;
        for (int top = 0; top < height; top += tapsInChain) {
            const int bottom = std::min(height, top + tapsInChain);
            for (int column = 0; column < cols; ++column) {
                const size_t at = x + size_t(column) * channels;
                const Work* from = rows[top] + at;
                auto weight = hn::Set(d, taps[size_t(top) * cols + column]);
                u0 = hn::MulAdd(hn::LoadU(d, from), weight, u0);
                u1 = hn::MulAdd(hn::LoadU(d, from + lanes), weight, u1);
                u2 = hn::MulAdd(hn::LoadU(d, from + 2 * lanes), weight, u2);
                u3 = hn::MulAdd(hn::LoadU(d, from + 3 * lanes), weight, u3);
                for (int y = top + 1;; ++y) {
                    from = rows[y] + at;
                    const auto v0 = hn::LoadU(d, from), v1 = hn::LoadU(d, from + lanes);
                    const auto v2 = hn::LoadU(d, from + 2 * lanes),
                               v3 = hn::LoadU(d, from + 3 * lanes);
                    l0 = hn::MulAdd(v0, weight, l0), l1 = hn::MulAdd(v1, weight, l1);
                    l2 = hn::MulAdd(v2, weight, l2), l3 = hn::MulAdd(v3, weight, l3);
                    if (y == bottom)
                        break;
                    weight = hn::Set(d, taps[size_t(y) * cols + column]);
                    u0 = hn::MulAdd(v0, weight, u0), u1 = hn::MulAdd(v1, weight, u1);
                    u2 = hn::MulAdd(v2, weight, u2), u3 = hn::MulAdd(v3, weight, u3);
                }
                chain += bottom - top;
                if (chain < tapsInChain && (column + 1 < cols || bottom < height))
                    continue;
                const auto flush = [&](auto& sum, Work* to) HWY_ATTR {
                    hn::StoreU(isFirstChain ? sum : hn::Add(sum, hn::LoadU(d, to)), d, to);
                    sum = hn::Zero(d);
                };
                flush(u0, upper + x), flush(u1, upper + x + lanes);
                flush(u2, upper + x + 2 * lanes), flush(u3, upper + x + 3 * lanes);
                flush(l0, lower + x), flush(l1, lower + x + lanes);
                flush(l2, lower + x + 2 * lanes), flush(l3, lower + x + 3 * lanes);
                chain = 0;
                isFirstChain = false;
            }
        }
    }
}

void sumFloatRows(const float* const* rows, const Mat& weights, int channels, int count,
                  float* upper, float* lower) {
    sumTwoRows(rows, weights, channels, count, upper, lower);
}

void sumDoubleRows(const double* const* rows, const Mat& weights, int channels, int count,
                   double* upper, double* lower) {
    sumTwoRows(rows, weights, channels, count, upper, lower);
}

}  // namespace cv::cvx::convolution::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cv::cvx::convolution {

HWY_EXPORT(sumFloatRows);
HWY_EXPORT(sumDoubleRows);

namespace {

/// Float sums of more taps than this could leave the error bound.
constexpr size_t maxFloatTaps = 1024;
/// A ring of this size stays in the second-level cache.
constexpr size_t ringBytes = size_t(256) << 10;

template <typename Work>
Mat weightsAs(const Filter& filter) {
    constexpr int depth = traits::Depth<Work>::value;
    return *filter.prepared(formKey('W', {depth}), [&] {
        Mat weights;
        filter.weights().convertTo(weights, depth);
        return weights;
    });
}

/// Computes tiles of up to `maxCols` pixels across, on one thread.
template <typename Work>
class TileFilter {
public:
    TileFilter(const Job<Mat>& job, int maxCols, bool separably)
        : job_(job), kernel_(job.kernelSize()), channels_(job.source.image.channels()),
          ring_(int(alignSize(kernel_.height + 1, 2))), rows_(ring_.size()) {
        const auto paddedRows = [&](size_t count, int cols) -> Mat {
            return Mat_<Work>::zeros(
                int(count), int(alignSize(size_t(cols) * channels_, maxLanes)) + 5 * maxLanes);
        };
        const int colsRead = maxCols + kernel_.width - 1;
        pair_ = paddedRows(2, colsRead);
        slots_ = paddedRows(ring_.size(), separably ? maxCols : colsRead);
        for (size_t i = 0; i < ring_.size(); ++i)
            ring_[i] = slots_[int(i)];
    }

    void direct(Rect tile) {
        std::vector<Mat> weights;
        for (const Target<Mat>& target : job_.targets)
            weights.push_back(weightsAs<Work>(*target.filter));
        slide(
            tile, [&](int y, Work* first, Work* second) { readTwo(tile, y, first, second); },
            [&](int y) {
                for (size_t i = 0; i < weights.size(); ++i)
                    finishTwo(tile, y, weights[i], job_.targets[i].dst);
            });
    }

    void separable(Rect tile) {
        for (const Target<Mat>& target : job_.targets) {
            const Mat row = weightsAs<Work>(target.filter->row());
            const Mat column = weightsAs<Work>(target.filter->column());
            const Work* const read[] = {pair_[0], pair_[1]};
            slide(
                tile,
                [&](int y, Work* first, Work* second) {
                    readTwo(tile, y, pair_[0], pair_[1]);
                    sum(read, row, tile.width, first, second);
                },
                [&](int y) { finishTwo(tile, y, column, target.dst); });
        }
    }

private:
    /// Has `fill` make the ring's rows two at a time, and `finish` use them for two rows of
    /// results.
    template <typename Fill, typename Finish>
    void slide(Rect tile, Fill fill, Finish finish) {
        const size_t slots = ring_.size();
        for (int y = 0, filled = 0; y < tile.height; y += 2) {
            for (; filled <= y + kernel_.height; filled += 2)
                fill(filled, ring_[filled % slots], ring_[filled % slots + 1]);
            std::rotate_copy(ring_.begin(), ring_.begin() + y % slots, ring_.end(), rows_.begin());
            finish(y);
        }
    }

    void readTwo(Rect tile, int y, Work* first, Work* second) const {
        const int count = tile.width + kernel_.width - 1;
        readRow(job_.source, {tile.x, tile.y + y}, count, allChannels, first);
        readRow(job_.source, {tile.x, tile.y + y + 1}, count, allChannels, second);
    }

    void finishTwo(Rect tile, int y, const Mat& weights, const Mat& dst) {
        sum(rows_.data(), weights, tile.width, pair_[0], pair_[1]);
        for (int i = 0; i < std::min(2, tile.height - y); ++i)
            writeRow(pair_[i], 1, job_.delta, dst, {tile.x, tile.y + y + i}, tile.width,
                     allChannels);
    }

    void sum(const Work* const* rows, const Mat& weights, int cols, Work* upper,
             Work* lower) const {
        const int count = cols * channels_;
        if constexpr (std::is_same_v<Work, float>)
            HWY_DYNAMIC_DISPATCH(sumFloatRows)(rows, weights, channels_, count, upper, lower);
        else
            HWY_DYNAMIC_DISPATCH(sumDoubleRows)(rows, weights, channels_, count, upper, lower);
    }

    const Job<Mat>& job_;
    Size kernel_;
    int channels_;
    Mat_<Work> pair_;   ///< Two rows on their way in or out.
    Mat_<Work> slots_;  ///< The memory of the ring.
    std::vector<Work*> ring_, rows_;
};

template <typename Work>
void correlateInTiles(const Job<Mat>& job, bool separably, double taps) {
    const Size size = job.outputSize(), kernel = job.kernelSize();
    const int channels = job.source.image.channels();
    const int widest =
        int(std::max<size_t>(ringBytes / sizeof(Work) / (kernel.height + 3), 256)) / channels;
    const int across = divUp(size.width, std::max(widest, 1));
    // Each tile reads the kernel's height anew, so tiles are as tall as the threads allow.
    const int down = std::min(divUp((kernel.height < 16 ? 4 : 1) * getNumThreads(), across),
                              divUp(size.height, 8));
    const Size tile(divUp(size.width, across), int(alignSize(divUp(size.height, down), 2)));
    const double operations =
        (taps + 30) * size.width * size.height * channels * job.targets.size();
    inParallel(across * down, operations / 4, [&](const Range& tasks) {
        TileFilter<Work> filter(job, tile.width, separably);
        for (int task = tasks.start; task < tasks.end; ++task) {
            const Point corner(task % across * tile.width, task / across * tile.height);
            const Rect area = Rect(corner, tile) & Rect({}, size);
            separably ? filter.separable(area) : filter.direct(area);
        }
    });
}

}  // namespace

void correlateDirect(const Job<Mat>& job, bool separably) {
    const Size kernel = job.kernelSize();
    const size_t taps =
        separably ? kernel.width + kernel.height : size_t(kernel.width) * kernel.height;
    if (job.workDepth == CV_64F || taps > maxFloatTaps)
        correlateInTiles<double>(job, separably, double(taps));
    else
        correlateInTiles<float>(job, separably, double(taps));
}

}  // namespace cv::cvx::convolution
#endif
