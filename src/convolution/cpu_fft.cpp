// Overlap-save correlation on the CPU. Tiles of one channel go through the FFT in pairs.
#include "convolution/cpu_transform.hpp"

namespace cv::cvx::convolution {
namespace {

/// The NaN, infinite and no-data pixels of a tile. They enter the FFT as zeros, and their products
/// are added to the outputs that cover them afterwards.
class SpecialPixels {
public:
    void clear() { nans_.clear(), others_.clear(); }
    bool empty() const { return nans_.empty() && others_.empty(); }

    /// Moves those of row `y` here. Rows come in order.
    template <typename Work>
    void take(Work* row, int count, int y) {
        for (int x = 0; x < count; ++x)
            if (!(std::abs(row[x]) < noData)) {
                (std::isnan(row[x]) ? nans_ : others_).push_back({x, y, row[x]});
                row[x] = 0;
            }
    }

    /// Scales row `y` of the results and adds the products to it. Rows come in order, from 0.
    template <typename Work>
    void addTo(Work* row, int count, int y, double scale, const Mat& weights) {
        if (y == 0) {
            lastNanRow_.assign(count, -1);
            nextNan_ = firstOther_ = 0;
        }
        // A NaN only needs its window marked, which neighbours in a row do together.
        for (; nextNan_ < nans_.size() && nans_[nextNan_].y < y + weights.rows; ++nextNan_) {
            const Pixel& nan = nans_[nextNan_];
            const int first = std::max(0, nan.x - weights.cols + 1);
            for (int x = std::min(nan.x, count - 1); x >= first && lastNanRow_[x] < nan.y; --x)
                lastNanRow_[x] = nan.y;
        }
        terms_.assign(count, 0);
        while (firstOther_ < others_.size() && others_[firstOther_].y < y)
            ++firstOther_;
        for (size_t i = firstOther_; i < others_.size() && others_[i].y < y + weights.rows; ++i) {
            const Pixel pixel = others_[i];
            const auto* const taps = weights.ptr<double>(pixel.y - y);
            for (int x = std::max(0, pixel.x - weights.cols + 1); x <= std::min(pixel.x, count - 1);
                 ++x)
                terms_[x] += taps[pixel.x - x] * pixel.value;
        }
        for (int x = 0; x < count; ++x)
            row[x] = lastNanRow_[x] >= y ? Work(NAN) : Work(row[x] * scale + terms_[x]);
    }

private:
    struct Pixel {
        int x, y;
        double value;
    };
    std::vector<Pixel> nans_, others_;
    size_t nextNan_ = 0, firstOther_ = 0;
    std::vector<int> lastNanRow_;
    std::vector<double> terms_;
};

/// The spectrum of a filter that was scaled to a gain near 1, and what undoes that and the gain of
/// the transforms.
template <typename Work>
struct Spectrum {
    Spectrum(const Filter& filter, Size length) : points(length.height, 2 * length.width) {
        const double gain = filter.roundedGain();
        scale = gain / length.width / length.height;
        ComplexTile<Work> tile(length);
        tile.real.setTo(0);
        tile.imaginary.setTo(0);
        filter.weights().convertTo(tile.real(Rect({}, filter.size())), points.type(), 1 / gain);
        transform(tile, {filter.size().width, points[0]});
    }

    Mat_<Work> points;
    double scale;
};

/// One channel of the outputs that a tile gives.
struct Part {
    Rect outputs;
    int channel = 0;
};

template <typename Work>
void readPart(const Job<Mat>& job, const Part& part, Mat_<Work>& plane, SpecialPixels& specials) {
    const Size size =
        part.outputs.empty() ? Size() : part.outputs.size() + job.kernelSize() - Size(1, 1);
    const int cols = plane.cols - maxLanes;
    specials.clear();
    const RowReader<Work> reader(job.source, part.outputs.x, size.width, part.channel);
    for (int y = 0; y < plane.rows; ++y) {
        const int count = y < size.height ? size.width : 0;
        if (count > 0)
            reader.read(part.outputs.y + y, plane[y]);
        std::fill(plane[y] + count, plane[y] + cols, Work(0));
        if (job.source.image.depth() >= CV_32F &&
            hasSpecial(plane[y], int(alignSize(count, maxLanes))))
            specials.take(plane[y], count, y);
    }
}

template <typename Work>
void writePart(Mat_<Work>& plane, double scale, double delta, SpecialPixels& specials,
               const Part& part, const Target<Mat>& target) {
    const RowWriter<Work> writer(target.dst, part.outputs, part.channel,
                                 specials.empty() ? scale : 1, delta);
    for (int y = 0; y < part.outputs.height; ++y) {
        if (!specials.empty())
            specials.addTo(plane[y], part.outputs.width, y, scale, target.filter->weights());
        writer.write(plane[y], y);
    }
}

template <typename Work>
void correlateInPairs(const Job<Mat>& job, Size length) {
    const Size size = job.outputSize(), outputs = length - job.kernelSize() + Size(1, 1);
    const int channels = job.source.image.channels(), across = divUp(size.width, outputs.width);
    const int parts = across * divUp(size.height, outputs.height) * channels;
    const auto partAt = [&](int index) {
        const int tile = index / channels;
        const Point corner(tile % across * outputs.width, tile / across * outputs.height);
        return Part{Rect(corner, outputs) & Rect({}, size), index % channels};
    };
    const std::string key =
        formKey('S', {length.width, length.height, job.workDepth, vectorBytes()});
    std::vector<std::shared_ptr<const Spectrum<Work>>> spectra;
    for (const Target<Mat>& target : job.targets)
        spectra.push_back(
            target.filter->prepared(key, [&] { return Spectrum<Work>(*target.filter, length); }));

    runtime::inParallel(
        divUp(parts, 2), 20.0 * parts * length.width * length.height, [&](const Range& pairs) {
            ComplexTile<Work> tile(length, spectra.size() > 1);
            SpecialPixels inReal, inImaginary;
            for (int pair = pairs.start; pair < pairs.end; ++pair) {
                const Part first = partAt(2 * pair), second = partAt(2 * pair + 1);
                const int cols = std::max(first.outputs.width, second.outputs.width);
                readPart(job, first, tile.real, inReal);
                readPart(job, second, tile.imaginary, inImaginary);
                for (size_t i = 0; i < spectra.size(); ++i) {
                    transform(tile,
                              {cols + job.kernelSize().width - 1, i == 0 ? tile.kept : nullptr,
                               i == 0 ? nullptr : tile.kept, spectra[i]->points[0], cols});
                    writePart(tile.real, spectra[i]->scale, job.delta, inReal, first,
                              job.targets[i]);
                    writePart(tile.imaginary, spectra[i]->scale, job.delta, inImaginary, second,
                              job.targets[i]);
                }
            }
        });
}

}  // namespace

void correlateFft(const Job<Mat>& job, Size length) {
    (job.workDepth == CV_64F ? correlateInPairs<double> : correlateInPairs<float>)(job, length);
}

}  // namespace cv::cvx::convolution
