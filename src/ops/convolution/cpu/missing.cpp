// Correlation around missing pixels on the CPU, in blocks whose temporaries stay in the cache.
#include "ops/convolution/missing.hpp"
#include "base/tiles.hpp"
#include "ops/convolution/cpu/path.hpp"
#include "ops/convolution/cpu/simd.hpp"

#include <optional>

namespace cv::cvx::convolution {
namespace {

/// The elements of a block, and of one of its rows, unless the kernel needs more.
constexpr int blockElements = 1 << 14, blockWidth = 1 << 10;

/// Floats serve no smaller weights, as their products with faint pixels would underflow.
constexpr double leastFloatWeight = 1e-10;

struct Method {
    ConvolveAlgorithm algorithm;
    int workDepth;
    Size fftLength = {}, block = {};
};

/// Whether floats give each quotient, however small its coverage, unless pixels are faint.
bool sufficeFloats(const Job<Mat>& job, ConvolveAlgorithm algorithm) {
    return hasSafeWeights(job, leastFloatWeight) &&
           std::all_of(job.targets.begin(), job.targets.end(), [&](const Target<Mat>& target) {
               return Trust(*target.filter, algorithm, CV_32F, CV_32F).leastCoverage == 0;
           });
}

Method methodOf(const Job<Mat>& job, ConvolveAlgorithm forced) {
    Problem problem = job.problem();
    // Sums may stay in floats where transforms will need doubles.
    const bool sumsInFloats = job.workDepth == CV_32F && sufficeFloats(job, CONVOLVE_DIRECT);
    ConvolveAlgorithm algorithm = planOnHost(problem, forced, vectorBytes(), sumsInFloats ? 2 : 1);
    if (job.workDepth == CV_32F && !sufficeFloats(job, algorithm)) {
        // Double precision costs less here than summing poorly covered outputs anew.
        problem = job.problem(CV_64F);
        algorithm = planOnHost(problem, forced, vectorBytes());
    }
    Method method{algorithm, problem.workDepth};
    const Size size = problem.output, kernel = problem.kernel;
    if (algorithm == CONVOLVE_FFT) {
        method.fftLength = planHostFft(problem).first;
        method.block = method.fftLength - kernel + Size(1, 1);
        // A transform takes two tiles.
        if (problem.channels % 2 == 1)
            (method.block.width < size.width ? method.block.width : method.block.height) *= 2;
    } else {
        const auto evenly = [](int length, int64 most) {
            return divUp(length, unsigned(divUp(length, unsigned(std::min<int64>(most, length)))));
        };
        const int cols = evenly(
            size.width, std::max<int64>(blockWidth / problem.channels, 4 * int64(kernel.width)));
        method.block = {
            cols, evenly(size.height, std::max<int64>(blockElements / (cols * problem.channels),
                                                      4 * int64(kernel.height)))};
    }
    method.block = (Rect({}, method.block) & Rect({}, size)).size();
    return method;
}

/// Gives the mask of `count` pixels, from column `left` on, of any row of a source. Places are
/// relative to the source's origin.
class MaskReader {
public:
    MaskReader(const Source<Mat>& source, const Mask<Mat>& mask, int left, int count)
        : source_(source), mask_(mask), left_(source.origin.x + left - mask.corner.x),
          first_(std::clamp(-left_, 0, count)),
          last_(std::clamp(mask.image.cols - left_, first_, count)),
          pixels_(alignSize(count, maxLanes)), elements_(pixels_.size() * source.image.channels()) {
        for (const Range side : {Range(0, first_), Range(last_, count)})
            for (int x = side.start; x < side.end; ++x) {
                const int column = borderInterpolate(source.origin.x + left + x, source.image.cols,
                                                     source.border) -
                                   mask.corner.x;
                if (column >= 0 && column < mask.image.cols)
                    repeats_.emplace_back(x, column);
            }
        std::fill_n(pixels_.data(), pixels_.size(), 1);
    }

    /// A padded row with a byte for each element, or null if the row is beyond the mask.
    const uchar* read(int y) {
        const int row =
            borderInterpolate(source_.origin.y + y, source_.image.rows, source_.border) -
            mask_.corner.y;
        if (row < 0 || row >= mask_.image.rows)
            return nullptr;
        const uchar* const from = mask_.image.ptr(row);
        if (last_ > first_)
            std::copy_n(from + (left_ + first_), last_ - first_, &pixels_[first_]);
        for (const auto& [x, column] : repeats_)
            pixels_[x] = from[column];
        if (source_.image.channels() == 1)
            return pixels_.data();
        spread_(pixels_.data(), pixels_.size(), source_.image.channels(), elements_.data());
        return elements_.data();
    }

private:
    const Source<Mat>& source_;
    const Mask<Mat>& mask_;
    int left_;          ///< In the mask.
    int first_, last_;  ///< The pixels that lie on the mask.
    /// The pixels beside the mask that a border leads back into it, and their columns there.
    std::vector<std::pair<int, int>> repeats_;
    AutoBuffer<uchar> pixels_, elements_;
    decltype(RowSteps<float>::spread) spread_ = rowSteps<float>().spread;
};

/// The pixels of one channel that are present, so that a sum takes no time for the others.
template <typename Work>
class PresentPixels {
public:
    PresentPixels(const Mat& values, const Mat& presence, int channel)
        : totals_(values.rows + 1, values.cols + 1) {
        std::fill_n(totals_[0], totals_.cols, 0);
        for (int y = 0; y < values.rows; ++y) {
            const unsigned *above = totalsOf(y), *const end = above + values.cols;
            auto* totals = reinterpret_cast<unsigned*>(totals_[y + 1]);
            for (int x = 0; above != end; ++x) {
                *totals++ = *above++ + unsigned(pixels_.size());
                if (presence.ptr<Work>(y, x)[channel] != 0)
                    pixels_.push_back({x, values.ptr<Work>(y, x)[channel]});
            }
            *totals = *above + unsigned(pixels_.size());
        }
    }

    /// The weighted mean of the window whose first tap is at `corner`; NaN if it has no weight.
    Work mean(const Mat& weights, Point corner) const {
        const int left = corner.x, right = left + weights.cols;
        const unsigned *top = totalsOf(corner.y), *bottom = totalsOf(corner.y + weights.rows);
        if (bottom[right] - top[right] == bottom[left] - top[left])
            return NAN;
        double sum = 0, coverage = 0;
        for (int y = 0; y < weights.rows; ++y, top = bottom) {
            bottom = totalsOf(corner.y + y + 1);
            const auto* const taps = weights.ptr<double>(y);
            double rowSum = 0, rowCoverage = 0;
            for (unsigned i = bottom[left] - top[left]; i != bottom[right] - top[right]; ++i) {
                rowSum += taps[pixels_[i].x - left] * pixels_[i].value;
                rowCoverage += taps[pixels_[i].x - left];
            }
            sum += rowSum;
            coverage += rowCoverage;
        }
        return coverage == 0 ? Work(NAN) : Work(sum / coverage);
    }

private:
    const unsigned* totalsOf(int y) const { return reinterpret_cast<const unsigned*>(totals_[y]); }

    struct Pixel {
        int x;
        Work value;
    };
    std::vector<Pixel> pixels_;
    /// Over the rows above, the sum of the indices of their first pixels from this column on. It
    /// may wrap around, as only differences count.
    Mat_<int> totals_;
};

/// Computes blocks on one thread.
template <typename Work>
class BlockFilter {
public:
    BlockFilter(const Job<Mat>& job, const Mask<Mat>& mask, const Method& method)
        : job_(job), mask_(mask), method_(method), reach_(job.kernelSize() - Size(1, 1)),
          channels_(job.source.image.channels()),
          step_(alignSize(size_t(method.block.width + reach_.width) * channels_, maxLanes)),
          plane_(step_ * (method.block.height + reach_.height)),
          memory_(4 * plane_ * sizeof(Work)) {}

    void compute(Rect block) {
        const Mat values = plane(0, block.size() + reach_), presence = plane(1, values.size());
        Mat sums = plane(2, block.size()), coverages = plane(3, block.size());
        const Findings findings = split(block.tl(), values, presence);
        const bool hasMissing = findings.missing;
        std::vector<std::optional<PresentPixels<Work>>> present;
        for (const Target<Mat>& target : job_.targets) {
            const Filter& filter = *target.filter;
            correlate(values, filter, hasMissing ? sums : target.dst(block),
                      hasMissing ? 0 : job_.delta);
            if (!hasMissing)
                continue;
            correlate(presence, filter, coverages, 0);
            const Trust trust(filter, method_.algorithm, method_.workDepth, job_.workDepth);
            // Otherwise only the outputs without any weight are left out.
            const bool maySumAnew = trust.leastCoverage > 0 ||
                                    findings.least * filter.leastWeight() < 2 * trust.leastSum;
            const RowWriter<Work> writer(target.dst, block, allChannels, filter.sum(), job_.delta);
            const int width = block.width * channels_;
            for (int y = 0; y < block.height; ++y) {
                auto* const row = sums.ptr<Work>(y);
                const auto* const coverage = coverages.ptr<Work>(y);
                const bool hasPoor =
                    steps_.renormalise(row, coverage, width, trust, findings) && maySumAnew;
                for (int i = 0; hasPoor && i < width; ++i) {
                    if (!std::isnan(row[i]))
                        continue;
                    present.resize(channels_);
                    auto& pixels = present[i % channels_];
                    if (!pixels)
                        pixels.emplace(values, presence, i % channels_);
                    row[i] = pixels->mean(filter.weights(), {i / channels_, y});
                }
                writer.write(row, y);
            }
        }
    }

private:
    Mat plane(int index, Size size) const {
        return {size, CV_MAKETYPE(method_.workDepth, channels_),
                memory_.as<Work>() + index * plane_, step_ * sizeof(Work)};
    }

    /// Makes NaN those pixels of `row`, which starts at `start`, that are beyond the image.
    void markBorder(Point start, Mat row) const {
        const Mat& image = job_.source.image;
        const Rect inside =
            Rect(-(job_.source.origin + start), image.size()) & Rect({}, row.size());
        std::fill_n(row.ptr<Work>(), inside.x * channels_, Work(NAN));
        std::fill_n(row.ptr<Work>() + inside.br().x * channels_,
                    (row.cols - inside.br().x) * channels_, Work(NAN));
    }

    Findings split(Point corner, Mat values, Mat presence) {
        std::optional<MaskReader> mask;
        if (!mask_.image.empty())
            mask.emplace(job_.source, mask_, corner.x, values.cols);
        const RowReader<Work> reader(job_.source, corner.x, values.cols, allChannels);
        Findings findings;
        for (int y = 0; y < values.rows; ++y) {
            reader.read(corner.y + y, values.ptr<Work>(y));
            if (mask_.skipsBorder)
                markBorder(corner + Point(0, y), values.row(y));
            steps_.splitMissing(values.ptr<Work>(y), mask ? mask->read(corner.y + y) : nullptr,
                                size_t(values.cols) * channels_, presence.ptr<Work>(y), findings);
        }
        return findings;
    }

    void correlate(const Mat& image, const Filter& filter, const Mat& dst, double delta) const {
        const Job<Mat> job{{image, {}}, {{&filter, dst}}, method_.workDepth, delta};
        if (method_.algorithm == CONVOLVE_FFT)
            correlateFft(job, method_.fftLength);
        else
            correlateDirect(job, method_.algorithm == CONVOLVE_SEPARABLE);
    }

    const Job<Mat>& job_;
    const Mask<Mat>& mask_;
    const Method& method_;
    const RowSteps<Work>& steps_ = rowSteps<Work>();
    Size reach_;
    int channels_;
    size_t step_, plane_;
    runtime::HostScratch memory_;  ///< The values, the presence, the sums and the coverages.
};

template <typename Work>
void correlateInBlocks(const Job<Mat>& job, const Mask<Mat>& mask, const Method& method) {
    const Size size = job.outputSize(), block = method.block, kernel = job.kernelSize();
    const double operations = (30 + std::min(double(kernel.width) * kernel.height, 200.0)) *
                              size.width * size.height * job.source.image.channels();
    runtime::inParallel(runtime::tileCount(size, block), operations, [&](const Range& blocks) {
        BlockFilter<Work> filter(job, mask, method);
        for (int i = blocks.start; i < blocks.end; ++i)
            filter.compute(runtime::tileAt(size, block, i));
    });
}

}  // namespace

ConvolveAlgorithm HostBackend::correlateAroundMissing(const Job<Mat>& job, const Mask<Mat>& mask,
                                                      ConvolveAlgorithm forced) {
    const Method method = methodOf(job, forced);
    (method.workDepth == CV_64F ? correlateInBlocks<double> : correlateInBlocks<float>)(job, mask,
                                                                                        method);
    return method.algorithm;
}

}  // namespace cv::cvx::convolution
