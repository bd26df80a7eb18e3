#include "covariance/cpu_panel.hpp"
#include "projection/affine_map.hpp"
#include "runtime/arrays.hpp"

#include <opencv2/core/hal/hal.hpp>

namespace cv::cvx::detail {
namespace {

constexpr int blockSamples = 64;

/// Writes a block's rows of `products`, or their lengths, as the samples from `first` on.
template <typename Result>
void store(const Mat_<double>& products, int count, int outputs, bool lengthOnly,
           const cov::View& view, uchar* first) {
    for (int s = 0; s < count; ++s) {
        const double* row = products[s];
        uchar* target = first + s * view.sampleStep;
        if (lengthOnly) {
            // Four sums let the additions overlap. The padding is zero.
            double squares[4] = {};
            for (int k = 0; k < outputs; k += 4)
                for (int i = 0; i < 4; ++i)
                    squares[i] += row[k + i] * row[k + i];
            *reinterpret_cast<Result*>(target) =
                Result(std::sqrt(squares[0] + squares[1] + squares[2] + squares[3]));
        } else {
            for (int k = 0; k < outputs; ++k)
                *reinterpret_cast<Result*>(target + k * view.variableStep) = Result(row[k]);
        }
    }
}

/// Samples of so few variables would leave most of each vector empty, so they are taken apart into
/// one plane for each variable.
constexpr int maxPlanes = 8, planeSamples = 256;

template <typename T>
void readPlane(const uchar* first, int64_t step, int count, double centre, double* plane) {
    for (int s = 0; s < count; ++s)
        plane[s] = *reinterpret_cast<const T*>(first + s * step) - centre;
}

template <typename T>
void writePlane(const double* plane, int count, int64_t step, uchar* first) {
    for (int s = 0; s < count; ++s)
        *reinterpret_cast<T*>(first + s * step) = T(plane[s]);
}

}  // namespace

void AffineMap::mapPlanes(const cov::SampleSet& set, Range samples, bool lengthOnly,
                          const cov::View& to, Mat& result) const {
    static constexpr decltype(&readPlane<uchar>) readers[] = {
        readPlane<uchar>, readPlane<schar>, readPlane<ushort>, readPlane<short>,
        readPlane<int>,   readPlane<float>, readPlane<double>};
    const auto write = result.depth() == CV_64F ? writePlane<double> : writePlane<float>;
    const cov::View& from = set.view(false);
    double planes[maxPlanes][planeSamples], output[planeSamples], squares[planeSamples];
    for (int first = samples.start, count = 0; first < samples.end; first += count) {
        count = std::min({planeSamples, samples.end - first, set.restOfRow(first)});
        for (int v = 0; v < matrix_.cols; ++v)
            readers[set.shape().depth](set.sample(false, first) + v * from.variableStep,
                                       from.sampleStep, count, centre_(v), planes[v]);
        uchar* target = result.data + first * to.sampleStep;
        std::fill_n(squares, count, 0);
        for (int k = 0; k < matrix_.rows; ++k) {
            std::fill_n(output, count, bias_(k));
            for (int v = 0; v < (isTriangular_ ? k + 1 : matrix_.cols); ++v) {
                const double coefficient = matrix_(k, v);
                for (int s = 0; s < count; ++s)
                    output[s] += coefficient * planes[v][s];
            }
            if (!lengthOnly)
                write(output, count, to.sampleStep, target + k * to.variableStep);
            for (int s = 0; lengthOnly && s < count; ++s)
                squares[s] += output[s] * output[s];
        }
        if (lengthOnly) {
            hal::sqrt64f(squares, output, count);
            write(output, count, to.sampleStep, target);
        }
    }
}

const char* AffineMap::cpuAlgorithm(const cov::Request& request) const {
    return usesPlanes()                     ? "planes, double"
           : laneDepthOf(request) == CV_64F ? "blocks, double"
                                            : "blocks, float";
}

bool AffineMap::usesPlanes() const {
    return std::max(matrix_.rows, matrix_.cols) <= maxPlanes;
}

Mat AffineMap::onCpu(const cov::Request& request, bool lengthOnly) const {
    const cov::Inputs<Mat> in{runtime::hostInput(request.x), {}, {}, {}, {}};
    const cov::Layout layout = cov::layoutOf(request, in);
    const cov::SampleSet set(request, in, layout, 0);
    Mat result(resultSize(request, lengthOnly), request.resultDepth);
    const cov::View view = cov::matrixView(lengthOnly ? result.reshape(1, set.count()) : result,
                                           request.byColumns && !lengthOnly);
    const double stripes =
        std::min(double(set.count()) * double(matrix_.total() + 64) / 1e6, 4.0 * getNumThreads());
    const auto inStripes = [&](const auto& map) {
        stripes >= 2 ? parallel_for_({0, set.count()}, map, stripes) : map(Range(0, set.count()));
    };
    if (usesPlanes()) {
        inStripes([&](const Range& samples) { mapPlanes(set, samples, lengthOnly, view, result); });
        return result;
    }

    const int laneDepth = laneDepthOf(request), variables = matrix_.cols, outputs = matrix_.rows;
    const cov::Lane lane = laneDepth == CV_64F ? cov::Lane::Double : cov::Lane::Float;
    const std::pair<Mat, Mat> offsets = offsetsFor(laneDepth);
    const int pitch = cov::panelPitch(outputs),
              padded = int(alignSize(outputs, cov::simd(lane).lanes));
    Mat transposed = Mat::zeros(variables, pitch, laneDepth);
    Mat(matrix_.t()).convertTo(transposed.colRange(0, outputs), laneDepth);
    const cov::Panel coefficients{transposed.data, size_t(pitch), variables, outputs};
    Mat_<double> biases(blockSamples, std::max(padded, int(alignSize(outputs, 4))), 0.0);
    repeat(offsets.second, blockSamples, 1, biases.colRange(0, outputs));

    const auto mapSamples = [&](const Range& samples) {
        cov::BlockReader reader(set, samples, blockSamples);
        cov::PanelBuffer buffer(lane, offsets.first, blockSamples);
        Mat_<double> products(biases.size());
        for (int first = samples.start; reader.next(); first += reader.size()) {
            std::copy_n(biases[0], biases.total(), products[0]);
            const cov::Panel centred = buffer.fill(
                layout.shape.depth, reader.rows({false, 0, variables}), reader.size(), nullptr);
            cov::simd(lane).addMapped(centred, coefficients, isTriangular_, products[0],
                                      products.step1());
            (result.depth() == CV_64F ? store<double>
                                      : store<float>)(products, reader.size(), outputs, lengthOnly,
                                                      view, result.data + first * view.sampleStep);
        }
    };
    inStripes(mapSamples);
    return result;
}

}  // namespace cv::cvx::detail
