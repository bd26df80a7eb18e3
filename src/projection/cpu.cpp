#include "covariance/cpu_panel.hpp"
#include "projection/affine_map.hpp"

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

}  // namespace

Mat AffineMap::onCpu(const cov::Request& request, bool lengthOnly) const {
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

    const cov::Inputs<Mat> in{request.x.getMat(), {}, {}, {}, {}};
    const cov::Layout layout = cov::layoutOf(request, in);
    const cov::SampleSet set(request, in, layout, 0);
    Mat result(resultSize(request, lengthOnly), request.resultDepth);
    const cov::View view = cov::matrixView(lengthOnly ? result.reshape(1, set.count()) : result,
                                           request.byColumns && !lengthOnly);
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
    const double work = double(set.count()) * variables * padded;
    parallel_for_({0, set.count()}, mapSamples, std::clamp(work / 1e6, 1.0, 4.0 * getNumThreads()));
    return result;
}

}  // namespace cv::cvx::detail
