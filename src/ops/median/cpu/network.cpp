// Interprets a selection network, with a tile of outputs in each lane of a few vectors.
#include "arrays/host_scratch.hpp"
#include "image/strip.hpp"
#include "ops/median/cpu/path.hpp"
#include "ops/median/cpu/program.hpp"

#define CVX_SIMD_SOURCE "ops/median/cpu/network.cpp"
#include "base/simd.hpp"

HWY_BEFORE_NAMESPACE();
namespace cv::cvx::median::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// Deals `count` groups of `ways` elements out to as many lines, `step` apart. Like zip, it may
/// go on to the end of a vector.
template <typename Key>
void unzip(const Key* from, int ways, size_t count, Key* to, size_t step) {
    const hn::ScalableTag<Key> d;
    auto a = hn::Zero(d), b = a, c = a, e = a;
    for (size_t i = 0; i < count; i += hn::Lanes(d)) {
        if (ways == 3) {
            hn::LoadInterleaved3(d, from + 3 * i, a, b, c);
        } else if (ways == 4) {
            hn::LoadInterleaved4(d, from + 4 * i, a, b, c, e);
            hn::StoreU(e, d, to + 3 * step + i);
        } else {
            for (int way = 0; way < ways; ++way)
                for (size_t j = i; j < i + hn::Lanes(d); ++j)
                    to[way * step + j] = from[j * ways + way];
            continue;
        }
        hn::StoreU(a, d, to + i);
        hn::StoreU(b, d, to + step + i);
        hn::StoreU(c, d, to + 2 * step + i);
    }
}

template <typename Key>
void zip(const Key* from, size_t step, int ways, size_t count, Key* to) {
    const hn::ScalableTag<Key> d;
    for (size_t i = 0; i < count; i += hn::Lanes(d)) {
        const auto line = [&](int way) HWY_ATTR { return hn::LoadU(d, from + way * step + i); };
        if (ways == 3)
            hn::StoreInterleaved3(line(0), line(1), line(2), d, to + 3 * i);
        else if (ways == 4)
            hn::StoreInterleaved4(line(0), line(1), line(2), line(3), d, to + 4 * i);
        else
            for (int way = 0; way < ways; ++way)
                for (size_t j = i; j < i + hn::Lanes(d); ++j)
                    to[j * ways + way] = from[way * step + j];
    }
}

/// Filters areas of up to `cols` outputs across. Each row of pixels is dealt out to channels, and
/// each channel to four phases, so that the same pixel of neighbouring tiles is in neighbouring
/// lanes.
template <typename Key>
class NetworkFilter {
public:
    static constexpr int lanes = Program::slotBytes / sizeof(Key);

    NetworkFilter(const Job<Mat>& job, const Program& program, int cols)
        : job_(job), program_(program), keys_(job.dst.depth()), channels_(job.dst.channels()),
          ringRows_(job.window.size().height + program.tileRows - 1),
          phase_(alignSize(divUp(cols, 4), lanes) + 64 / sizeof(Key)), row_(4 * phase_ * channels_),
          memory_(program.bytes + (ringRows_ + program.tileRows + 2) * row_ * sizeof(Key)),
          slots_(memory_.as<uchar>()), pixels_(slot(program.bytes)), planes_(pixels_ + row_),
          results_(planes_ + row_), ring_(results_ + program.tileRows * row_), rows_(ringRows_) {
        std::fill(pixels_, ring_ + ringRows_ * row_, 0);
    }

    void operator()(Rect area) {
        for (int y = 0, read = 0; y < area.height; y += program_.tileRows) {
            for (; read < y + ringRows_; ++read)
                readRow(area, read);
            for (int i = 0; i < ringRows_; ++i)
                rows_[i] = ring_ + (y + i) % ringRows_ * row_;
            for (int channel = 0; channel < channels_; ++channel)
                for (int tile = 0; 4 * tile < area.width; tile += lanes)
                    selectUpTo(divUp(area.width, 4) - tile, channel * 4 * phase_ + tile);
            for (int i = 0; i < std::min(program_.tileRows, area.height - y); ++i)
                writeRow(results_ + i * row_, area, y + i);
        }
    }

private:
    Key* slot(unsigned offset) const { return reinterpret_cast<Key*>(slots_ + offset); }

    void readRow(Rect area, int y) {
        const size_t cols = area.width + job_.window.size().width - 1;
        image::copyArea(job_.source, area.tl() + Point(0, y),
                        Mat(1, int(cols), job_.dst.type(), pixels_));
        if (job_.dst.depth() != CV_8U && job_.dst.depth() != CV_16U)
            std::transform(pixels_, pixels_ + cols * channels_, pixels_,
                           [keys = keys_](Key pixel) { return keys.keyOf(pixel); });
        if (channels_ > 1)
            unzip(pixels_, channels_, cols, planes_, 4 * phase_);
        for (int channel = 0; channel < channels_; ++channel)
            unzip((channels_ > 1 ? planes_ : pixels_) + channel * 4 * phase_, 4, divUp(cols, 4),
                  ring_ + y % ringRows_ * row_ + channel * 4 * phase_, phase_);
    }

    void writeRow(const Key* phases, Rect area, int y) {
        for (int channel = 0; channel < channels_; ++channel)
            zip(phases + channel * 4 * phase_, phase_, 4, divUp(area.width, 4),
                (channels_ > 1 ? planes_ : pixels_) + channel * 4 * phase_);
        if (channels_ > 1)
            zip(planes_, 4 * phase_, channels_, area.width, pixels_);
        Key* const to =
            reinterpret_cast<Key*>(const_cast<uchar*>(job_.dst.ptr(area.y + y, area.x)));
        const Keys<Key> keys = keys_;
        const Key* const from = pixels_;
        for (size_t i = 0, count = size_t(area.width) * channels_; i < count; ++i)
            to[i] = keys.pixelOf(from[i]);
    }

    /// Runs the network on at least `tiles`, or on as many as there are lanes.
    void selectUpTo(int tiles, size_t first) {
        constexpr int quarter = lanes / 4;
        tiles <= quarter       ? select<quarter>(first)
        : tiles <= 2 * quarter ? select<2 * quarter>(first)
        : tiles <= 3 * quarter ? select<3 * quarter>(first)
                               : select<lanes>(first);
    }

    /// Runs the network on the `tiles` from element `first` of each row on.
    template <size_t tiles>
    void select(size_t first) {
        const hn::ScalableTag<Key> d;
        uchar* const slots = slots_;
        const size_t phase = phase_;
        const auto at = [slots](unsigned offset) { return reinterpret_cast<Key*>(slots + offset); };
        for (const auto [x, y, to] : program_.inputs) {
            const Key* const from = rows_[y] + first + (x & 3) * phase + (x >> 2);
            for (size_t i = 0; i < tiles; i += hn::Lanes(d))
                hn::Store(hn::LoadU(d, from + i), d, at(to) + i);
        }
        // A load may have to wait for any earlier store, so several come first.
        constexpr size_t vector = hn::MaxLanes(hn::ScalableTag<Key>()), vectors = tiles / vector;
        constexpr size_t batch = vectors % 4 == 0 ? 4 : vectors;
        for (const auto [left, right, low, high] : program_.exchanges)
            for (size_t i = 0; i < tiles; i += batch * vector) {
                hn::Vec<decltype(d)> a[batch], b[batch];
                for (size_t j = 0; j < batch; ++j) {
                    a[j] = hn::Load(d, at(left) + i + j * vector);
                    b[j] = hn::Load(d, at(right) + i + j * vector);
                }
                for (size_t j = 0; j < batch; ++j) {
                    hn::Store(hn::Min(a[j], b[j]), d, at(low) + i + j * vector);
                    hn::Store(hn::Max(a[j], b[j]), d, at(high) + i + j * vector);
                }
            }
        for (size_t output = 0; output < program_.outputs.size(); ++output) {
            Key* const to = results_ + output / 4 * row_ + output % 4 * phase + first;
            const Key* const from = at(program_.outputs[output]);
            for (size_t i = 0; i < tiles; i += hn::Lanes(d))
                hn::Store(hn::Load(d, from + i), d, to + i);
        }
    }

    const Job<Mat>& job_;
    const Program& program_;
    Keys<Key> keys_;
    int channels_, ringRows_;
    size_t phase_, row_;  ///< In elements.
    runtime::HostScratch memory_;
    uchar* slots_;
    Key *pixels_, *planes_, *results_, *ring_;
    std::vector<const Key*> rows_;  ///< Those of the ring, from the top.
};

void runNetwork(const Job<Mat>& job, const Program& program) {
    withKeyType(job.dst.depth(), [&](auto key) {
        using Filter = NetworkFilter<decltype(key)>;
        const Size size = job.dst.size();
        const int widest = 4 * Filter::lanes * std::max(int(sizeof key) / job.dst.channels(), 1);
        const Size tile(std::min(size.width, widest), 128);
        const double operationsOfPixel = double(program.exchanges.size() * job.dst.elemSize()) / 16;
        runtime::forEachTile(size, tile, operationsOfPixel * size.width * size.height,
                             [&] { return Filter(job, program, tile.width); });
    });
}

}  // namespace cv::cvx::median::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cv::cvx::median {

HWY_EXPORT(runNetwork);

void runNetworkOnCpu(const Job<Mat>& job, const Network& network) {
    image::Strip strip(job.dst.size(), job.window.size(),
                       int(4 * Program::slotBytes / job.dst.elemSize1()));
    if (!strip.repaysStacking())
        return HWY_DYNAMIC_DISPATCH(runNetwork)(job, Program(network));
    Job<Mat> stacked = job;
    stacked.source = {strip.stack(job.source), {}};
    stacked.dst = strip.stackedOutputs(job.dst.type());
    HWY_DYNAMIC_DISPATCH(runNetwork)(stacked, Program(network));
    strip.unstack(stacked.dst, job.dst);
}

}  // namespace cv::cvx::median
#endif
