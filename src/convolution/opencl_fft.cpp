// Launches the FFT algorithm, and makes its tables.
#include "convolution/opencl_launch.hpp"

#include "runtime/arrays.hpp"
#include "runtime/scratch.hpp"
#include "runtime/selection.hpp"

namespace cv::cvx::convolution {
namespace {

using cv::ocl::KernelArg;
using ocl::Grid;
using runtime::builtinKernel;
using runtime::Defines;
using runtime::Scratch;

/// The twin of the struct in kernels/convolution/fft_rows.cl.
struct Batch {
    int firstStrip, strips, top, rows;
};

int lastRadix(int length) {
    return length > 256 ? length / 256 : length / 16;
}

/// The table of kernels/convolution/transform.cl.
UMat twiddlesOf(int length, int workDepth) {
    // Never destroyed: drivers may be unloaded before static destructors run.
    static auto& tables = *new runtime::LruCache<UMat>(64);
    return tables.get(deviceKey('t', {length, workDepth}), [&] {
        Mat factors(0, 1, CV_64FC2), table;
        for (const auto& [points, radix] : {std::pair(256, 16), {length, lastRadix(length)}})
            for (int input = 0; input < radix; ++input)
                for (int butterfly = 0; butterfly < points / radix; ++butterfly) {
                    const double angle = -2 * CV_PI * input * butterfly / points;
                    factors.push_back(Vec2d(std::cos(angle), std::sin(angle)));
                }
        factors.convertTo(table, workDepth);
        return runtime::deviceInput(table);
    });
}

/// The spectrum of a filter that was scaled to a gain near 1, and what undoes that and the gain of
/// the transforms.
struct Spectrum {
    UMat points;
    double scale;
    cv::ocl::Queue queue;  ///< Kept so that no other queue gets its address, which is in the key.
};

/// Where the first pass notes the special pixels of `lines` lines, for the last.
struct Marks {
    Marks(size_t lines, int length)
        : words(lines * 2 * sizeof(int)), nans(lines * (length / 16) * sizeof(int)) {}
    Scratch words, nans;
};

class Passes {
public:
    Passes(const FftTile& tile, int srcDepth, int workDepth, const runtime::DeviceTraits& device)
        : tile_(tile), src_(srcDepth), work_(workDepth), device_(device),
          rowTwiddles_(twiddlesOf(tile.length.width, workDepth)),
          columnTwiddles_(twiddlesOf(tile.length.height, workDepth)) {}

    /// `src` is the image, or weights of the work depth.
    void transformRows(const UMat& src, const Layout& layout, const Batch& batch,
                       const Scratch& spectra, const Marks& marks) const {
        rowKernel("transformRows", work_, false)
            .run(rowGrid(batch.strips, batch.rows + layout.kernelRows - 1), reads(src), layout,
                 batch, reads(rowTwiddles_), spectra.arg(), marks.words.arg(), marks.nans.arg(),
                 int(src.depth() != src_));
    }

    /// Without a `spectrum`, transforms one tile forward.
    void filterColumns(const Scratch& from, int fromRows, const KernelArg& to, int toRows,
                       int strips, const Spectrum* spectrum) const {
        const int length = tile_.length.height, lines = tile_.columnsInGroup;
        const int width = tile_.length.width / tile_.columnVector;
        const int tileRows = spectrum ? length - (fromRows - toRows) : length;
        builtinKernel("convolution/fft_columns.cl", "filterColumns",
                      defines(work_, work_, length, lines)
                          .set("WIDTH", width)
                          .set("VECTOR", tile_.columnVector))
            .run(Grid::ofGroups({size_t(strips) * divUp(toRows, tileRows) * (width / lines)},
                                {size_t(length / 16) * lines}),
                 from.arg(), to, reads(columnTwiddles_),
                 spectrum ? reads(spectrum->points) : from.arg(), int(spectrum != nullptr),
                 fromRows, toRows, tileRows);
    }

    void restoreRows(const Job<UMat>& job, const Target<UMat>& target, const Batch& batch,
                     const Scratch& spectra, const Marks& marks, double scale) const {
        const UMat& src = job.source.image;
        rowKernel("restoreRows", target.dst.depth(), true)
            .run(rowGrid(batch.strips, batch.rows), reads(src), writes(target.dst),
                 Layout(job.source, target.dst, job.kernelSize()), batch, reads(rowTwiddles_),
                 spectra.arg(), marks.words.arg(), marks.nans.arg(),
                 reads(*deviceWeights(*target.filter, work_)), WorkScalar(scale, work_).arg(),
                 WorkScalar(job.delta, work_).arg());
    }

    std::shared_ptr<const Spectrum> spectrumOf(const Filter& filter) const {
        const Size length = tile_.length;
        return filter.prepared(deviceKey('s', {length.width, length.height, work_}), [&] {
            const double gain = filter.roundedGain();
            Mat scaled;
            filter.weights().convertTo(scaled, work_, 1 / gain);
            const UMat weights = runtime::deviceInput(scaled);
            const int type = CV_MAKETYPE(work_, 2);
            const UMat points = runtime::DeviceOutput(noArray(), length, type).array();
            const Scratch rows(size_t(length.width) * weights.rows * CV_ELEM_SIZE(type));
            const Marks marks(weights.rows, length.width);
            transformRows(weights, Layout({weights, {}}, weights, {1, 1}), {0, 1, 0, weights.rows},
                          rows, marks);
            filterColumns(rows, weights.rows, writes(points), length.height, 1, nullptr);
            return Spectrum{points, gain / length.area(), runtime::activeQueue()};
        });
    }

private:
    Defines defines(int srcDepth, int dstDepth, int length, int lines) const {
        Defines all = pixelDefines(srcDepth, dstDepth, work_, device_);
        all.set("LENGTH", length).set("LAST_RADIX", lastRadix(length)).set("LINES", lines);
        return all;
    }

    ocl::Kernel rowKernel(const char* name, int dstDepth, bool inverse) const {
        return builtinKernel(
            "convolution/fft_rows.cl", name,
            defines(src_, dstDepth, tile_.length.width, tile_.rowsInGroup).set("INVERSE", inverse));
    }

    Grid rowGrid(int strips, int rows) const {
        return Grid::ofGroups({divUp(size_t(strips) * rows, unsigned(tile_.rowsInGroup))},
                              {size_t(tile_.length.width / 16) * tile_.rowsInGroup});
    }

    FftTile tile_;
    int src_, work_;
    runtime::DeviceTraits device_;
    UMat rowTwiddles_, columnTwiddles_;
};

}  // namespace

void correlateFft(const Job<UMat>& job, const FftTile& tile, const runtime::DeviceTraits& device) {
    const Problem problem = job.problem();
    const int overlap = problem.kernel.height - 1;
    const int strips = divUp(problem.output.width, tile.length.width - problem.kernel.width + 1) *
                       problem.channels;
    const Passes passes(tile, problem.srcDepth, job.workDepth, device);
    const Layout layout(job.source, job.targets.front().dst, problem.kernel);
    const Scratch transformed(tile.scratchBytes(problem)), filtered(tile.scratchBytes(problem));
    const Marks marks(size_t(tile.stripsInBatch) * (tile.rowsInBatch + overlap), tile.length.width);

    for (int top = 0; top < problem.output.height; top += 2 * tile.rowsInBatch)
        for (int strip = 0; strip < strips; strip += tile.stripsInBatch) {
            const Batch batch{strip, std::min(tile.stripsInBatch, strips - strip), top,
                              std::min(tile.rowsInBatch, divUp(problem.output.height - top, 2))};
            passes.transformRows(job.source.image, layout, batch, transformed, marks);
            for (const Target<UMat>& target : job.targets) {
                const auto spectrum = passes.spectrumOf(*target.filter);
                passes.filterColumns(transformed, batch.rows + overlap, filtered.arg(), batch.rows,
                                     batch.strips, spectrum.get());
                passes.restoreRows(job, target, batch, filtered, marks, spectrum->scale);
            }
        }
}

}  // namespace cv::cvx::convolution
