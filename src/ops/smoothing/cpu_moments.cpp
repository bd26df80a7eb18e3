// Finds the moments of windows by merging whole rows of them: down by the runs of
// kernels/image/sliding.cl, and across by doubling.
#include "arrays/host_scratch.hpp"
#include "image/rows.hpp"
#include "ops/smoothing/job.hpp"

#include <deque>

#ifndef CVX_SMOOTHING_LINES
#define CVX_SMOOTHING_LINES
namespace cv::cvx::smoothing {

/// The summaries of a row of windows with `count` pixels each. Its planes are the pivot of each
/// image, and unless `count` is 1, the offset of each and the covariance.
template <typename Work>
struct Line {
    Work* data;
    double count;
};

template <typename Work>
struct Form {
    int images;
    size_t pitch;  ///< From one plane to the next.
    Work* zeros;
};

/// Merges `size` summaries of `a` and `b` into `to`, which may be either, or lie before them.
template <typename Work>
using Merge = void (*)(const Form<Work>& form, Work* to, Line<Work> a, Line<Work> b, size_t size);

}  // namespace cv::cvx::smoothing
#endif

#define CVX_SIMD_SOURCE "ops/smoothing/cpu_moments.cpp"
#include "base/simd.hpp"

HWY_BEFORE_NAMESPACE();
namespace cv::cvx::smoothing::HWY_NAMESPACE {

using namespace cvx::vectors::HWY_NAMESPACE;

/// The update of kernels/smoothing/moments.cl.
template <typename Work, int images>
void mergeMoments(const Form<Work>& form, Work* to, Line<Work> a, Line<Work> b, size_t size) {
    const Tag<Work> d;
    const size_t pitch = form.pitch;
    const Work *fromA[2 * images + 1], *fromB[2 * images + 1];
    for (int plane = 0; plane <= 2 * images; ++plane) {
        fromA[plane] = plane >= images && a.count == 1 ? form.zeros : a.data + plane * pitch;
        fromB[plane] = plane >= images && b.count == 1 ? form.zeros : b.data + plane * pitch;
    }
    const auto shareA = hn::Set(d, Work(a.count / (a.count + b.count)));
    const auto shareB = hn::Set(d, Work(b.count / (a.count + b.count)));
    for (size_t i = 0; i < size; i += hn::Lanes(d)) {
        hn::Vec<Tag<Work>> gaps[images];
        for (int k = 0; k < images; ++k) {
            const auto pivot = hn::LoadU(d, fromA[k] + i),
                       offset = hn::LoadU(d, fromA[images + k] + i);
            gaps[k] = hn::Add(hn::Sub(hn::LoadU(d, fromB[k] + i), pivot),
                              hn::Sub(hn::LoadU(d, fromB[images + k] + i), offset));
            hn::Store(pivot, d, to + k * pitch + i);
            hn::Store(hn::MulAdd(shareB, gaps[k], offset), d, to + (images + k) * pitch + i);
        }
        const auto spread = hn::MulAdd(hn::Mul(shareB, gaps[0]), gaps[images - 1],
                                       hn::LoadU(d, fromA[2 * images] + i));
        hn::Store(hn::MulAdd(shareA, spread, hn::Mul(shareB, hn::LoadU(d, fromB[2 * images] + i))),
                  d, to + 2 * images * pitch + i);
    }
}

template <typename Work>
void merge(const Form<Work>& form, Work* to, Line<Work> a, Line<Work> b, size_t size) {
    (form.images == 1 ? mergeMoments<Work, 1> : mergeMoments<Work, 2>)(form, to, a, b, size);
}

std::pair<Merge<float>, Merge<double>> merges() {
    return {merge<float>, merge<double>};
}

}  // namespace cv::cvx::smoothing::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cv::cvx::smoothing {
namespace {

using namespace image;

HWY_EXPORT(merges);

constexpr int longestRun = 16;

/// Slides a window over one tile of outputs.
template <typename Work>
class Slider {
public:
    Slider(const std::vector<Source<Mat>>& sources, Size window, Rect area)
        : window_(window), area_(area), channels_(sources[0].image.channels()),
          run_(std::min(window.height, longestRun)), blocks_((window.height - run_) / longestRun),
          size_(size_t(area.width + window.width - 1) * channels_),
          form_{int(sources.size()), alignSize(size_, maxLanes) + maxLanes, nullptr},
          lineSize_(form_.pitch * (2 * sources.size() + 1)),
          memory_((Suffixes + run_ + blocks_) * lineSize_ * sizeof(Work)) {
        // Vectors overhang the rows, and must not meet denormals there.
        std::fill_n(line(0), (Suffixes + run_ + blocks_) * lineSize_, Work(0));
        form_.zeros = line(Zeros);
        for (const Source<Mat>& source : sources)
            readers_.emplace_back(source, area.x, area.width + window.width - 1, allChannels);
    }

    /// Calls `write(summaries, form, y)` for each row of the tile.
    template <typename Write>
    void slide(const Write& write) {
        for (int block = 1; block < blocks_; ++block)
            summariseBlock(block);
        for (int top = 0; top < area_.height; top += run_) {
            Line<Work> middle = read(top + run_ - 1, Middle);
            Line<Work> suffixes[longestRun];
            for (int i = run_ - 2; i >= 0; --i) {
                suffixes[i] = read(top + i, Suffixes + i);
                if (i < run_ - 2)
                    add(suffixes[i], suffixes[i + 1]);
            }
            if (blocks_ > 0)
                addBlocks(middle, top / run_);
            for (int y = (blocks_ + 1) * run_; y < window_.height; ++y)
                add(middle, read(top + y, Pixels));
            for (int i = 0; i < std::min(run_, area_.height - top); ++i) {
                if (i > 0)
                    add(middle, read(top + window_.height - 1 + i, Pixels));
                write(across(i < run_ - 1 ? merged(Column, suffixes[i], middle, size_) : middle),
                      form_, top + i);
            }
        }
    }

private:
    /// The uses of lines. The summaries of blocks follow the suffixes.
    enum { Zeros, Pixels, Middle, Column, Window, Suffixes };

    Work* line(int index) const { return memory_.as<Work>() + index * lineSize_; }

    Line<Work> read(int y, int into) const {
        for (size_t i = 0; i < readers_.size(); ++i)
            readers_[i].read(area_.y + y, line(into) + i * form_.pitch);
        return {line(into), 1};
    }

    Line<Work> merged(int into, Line<Work> a, Line<Work> b, size_t size) const {
        merge_(form_, line(into), a, b, size);
        return {line(into), a.count + b.count};
    }

    void add(Line<Work>& total, Line<Work> part) const {
        merge_(form_, total.data, total, part, size_);
        total.count += part.count;
    }

    int lineOfBlock(int block) const { return Suffixes + run_ + block % blocks_; }

    void summariseBlock(int block) const {
        Line<Work> total = read(block * run_, lineOfBlock(block));
        for (int y = 1; y < run_; ++y)
            add(total, read(block * run_ + y, Pixels));
    }

    /// Adds the whole blocks below `block`. Partial totals keep the chains of float sums short.
    void addBlocks(Line<Work>& middle, int block) const {
        summariseBlock(block + blocks_);
        const auto summaryOf = [&](int i) {
            return Line<Work>{line(lineOfBlock(i)), double(run_)};
        };
        for (int first = 0; first < blocks_; first += 2 * longestRun) {
            Line<Work> part = summaryOf(first);
            for (int i = first + 1; i < std::min(first + 2 * longestRun, blocks_); ++i)
                part = merged(Pixels, part, summaryOf(i), size_);
            add(middle, part);
        }
    }

    /// The window's width is a sum of powers of two, and `power` is doubled through them all.
    Line<Work> across(Line<Work> power) const {
        const size_t width = size_t(area_.width) * channels_;
        Line<Work> total{};
        for (int length = 1, done = 0, into = Column;; length *= 2) {
            if (window_.width & length) {
                const Line<Work> part{power.data + done * channels_, power.count};
                total = done == 0 ? part : merged(Window, total, part, width);
                done += length;
            }
            if (done == window_.width)
                return total;
            // The first part of the total is not copied, so the next power must spare it.
            into = total.data == line(into) ? Pixels : into;
            power = merged(into, power, {power.data + length * channels_, power.count},
                           size_ - (2 * length - 1) * channels_);
        }
    }

    // From Highway 1.3 on, its macro works only inside a function.
    static Merge<Work> bestMerge() { return std::get<Merge<Work>>(HWY_DYNAMIC_DISPATCH(merges)()); }

    const Merge<Work> merge_ = bestMerge();
    Size window_;
    Rect area_;
    size_t channels_;
    int run_, blocks_;
    size_t size_;
    Form<Work> form_;
    size_t lineSize_;
    runtime::HostScratch memory_;
    std::deque<RowReader<Work>> readers_;
};

template <typename Work>
void momentsAs(const Moments<Mat>& job) {
    const int images = int(job.sources.size());
    forEachHostTile(job.dst, job.window, 2 * images + 1, [&](const Rect& area) {
        const size_t width = size_t(area.width) * job.dst.channels();
        const runtime::HostScratch means(alignSize(width, maxLanes) * sizeof(Work));
        const auto write = [&](Line<Work> moments, const Form<Work>& form, int y) {
            const auto plane = [&](int i) {
                return i >= images && moments.count == 1 ? form.zeros
                                                         : moments.data + i * form.pitch;
            };
            RowWriter<Work>(job.dst, area, allChannels, 1, 0).write(plane(2 * images), y);
            for (int i = 0; i < images; ++i)
                if (!job.means[i].empty()) {
                    std::transform(plane(i), plane(i) + alignSize(width, maxLanes),
                                   plane(images + i), means.as<Work>(), std::plus());
                    RowWriter<Work>(job.means[i], area, allChannels, 1, 0)
                        .write(means.as<Work>(), y);
                }
        };
        Slider<Work>(job.sources, job.window, area).slide(write);
    });
}

}  // namespace

void runOnCpu(const Moments<Mat>& job) {
    job.workDepth() == CV_64F ? momentsAs<double>(job) : momentsAs<float>(job);
}

}  // namespace cv::cvx::smoothing
#endif
