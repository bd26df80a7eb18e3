// Chooses algorithms and tiles from shapes, types, device traits and a tuning alone.
#pragma once

#include "ops/convolution/accuracy.hpp"
#include "ops/convolution/tuning.hpp"

#include <opencv2/cvx/convolution.hpp>

#include <optional>
#include <variant>

namespace cv::cvx::convolution {

struct Problem {
    Size output, kernel;
    int channels = 1, srcDepth = CV_32F, dstDepth = CV_32F, workDepth = CV_32F;
    int bankSize = 1;
    bool isSeparable = false;
    /// Powers of two that divide the source's step, and the destination's step and offset, in
    /// elements.
    int srcAlignment = 1, dstAlignment = 1;
    Demands demands{};

    /// Whether the sums must be exact, whatever the pixels are.
    bool sumsIntegers() const { return srcDepth < CV_32F && demands.quanta > 0; }
    /// Whether the direct algorithm must emulate doubles, as the device has none.
    bool needsPlainSum() const { return demands.exceedsFloats && workDepth == CV_32F; }

    /// For comparisons, so that a plan can be kept.
    auto tied() const {
        return std::tie(output, kernel, channels, srcDepth, dstDepth, workDepth, bankSize,
                        isSeparable, srcAlignment, dstAlignment, demands.spread, demands.quanta,
                        demands.tolerance, demands.exceedsFloats, demands.gain,
                        demands.deltaFromTie);
    }

    /// The passes of the separable algorithm.
    Problem rowPass() const {
        const Size rows(output.width, output.height + kernel.height - 1);
        return {rows,  {kernel.width, 1}, channels, srcDepth, workDepth, workDepth, 1,
                false, srcAlignment,      4};
    }
    Problem columnPass() const {
        return {output, {1, kernel.height}, channels, workDepth, dstDepth, workDepth, 1, false,
                4,      dstAlignment};
    }
};

/// See kernels/convolution/tiled.cl.
struct LocalTile {
    bool transposed;
    int run, lanes, stacks, vector, chunk, blockChunks, blockLines;

    Size outputs() const;
    size_t localBytes(int workDepth) const;
};

/// See kernels/convolution/plain.cl.
struct PlainSum {};

using DirectTile = std::variant<RegisterTile, LocalTile, PlainSum>;

/// The transforms of a group, in the FFT's passes over rows and over columns.
struct FftGroups {
    int depth, rows, columns;
    int columnVector;  ///< The columns that count as one.
};

/// See kernels/convolution/fft_strips.cl, and bands.cl there for the rounds.
struct FftTile {
    Size length;
    FftGroups first, later;
    int laterRounds;
    bool checksTies;                 ///< In place of bands; see ties.cl.
    int stripsInBatch, rowsInBatch;  ///< The rows are those of one half, real or imaginary.

    /// The memory between the first two passes, which is no less than that between the last two.
    size_t scratchBytes(const Problem& problem) const;
};

/// Weighing the FFT for a kernel this small would only take a noticeable part of the call.
constexpr int maxTapsWithoutPlanning = 49;
constexpr int maxTensorKernel = 49;
/// The CPU path sums more taps than this in doubles, as floats could leave the error bound.
constexpr int maxHostFloatTaps = 4096;

inline const char* nameOf(ConvolveAlgorithm algorithm) {
    static const char* const names[] = {"auto", "direct", "separable", "tensor", "fft"};
    return names[algorithm];
}

/// The 16 x 16 blocks of pixels under one of outputs, in the tensor algorithm.
constexpr int tensorReach(int kernelCols) {
    return (kernelCols + 30) / 16;
}

/// The cheapest algorithm on a device, or the nearest to `forced` that is accurate. None if the
/// device cannot run that, or would take far longer than the CPU path.
std::optional<ConvolveAlgorithm> planOnDevice(const Problem& problem, ConvolveAlgorithm forced,
                                              const runtime::DeviceTraits& device,
                                              const Tuning& tuning);
/// Whether the separable algorithm runs kernels/convolution/separable.cl, and not two passes.
bool separatesInOnePass(const Problem& problem, const runtime::DeviceTraits& device);
/// Whether `algorithm` runs kernels/convolution/ring.cl.
bool slidesRing(const Problem& problem, ConvolveAlgorithm algorithm,
                const runtime::DeviceTraits& device);
DirectTile directTile(const Problem& problem, const runtime::DeviceTraits& device,
                      const Tuning& tuning);
std::optional<TensorTile> tensorTile(const Problem& problem, const runtime::DeviceTraits& device,
                                     const Tuning& tuning);
/// The best tile, if the device can run any, and its cost.
std::pair<std::optional<FftTile>, double>
planFft(const Problem& problem, const runtime::DeviceTraits& device, const Tuning& tuning);

/// The work depth on a device for a problem with missing pixels.
int depthAroundMissing(const Problem& problem, ConvolveAlgorithm forced,
                       const runtime::DeviceTraits& device, const Tuning& tuning);

/// The cheapest algorithm on a CPU with vectors of `vectorBytes`, or the nearest to `forced`.
/// Transforms count `fftSurcharge` times.
ConvolveAlgorithm planOnHost(const Problem& problem, ConvolveAlgorithm forced, int vectorBytes,
                             double fftSurcharge = 1);
/// The best length of its transforms, and their cost.
std::pair<Size, double> planHostFft(const Problem& problem);

}  // namespace cv::cvx::convolution
