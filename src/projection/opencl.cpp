#include "covariance/plan.hpp"
#include "projection/affine_map.hpp"
#include "runtime/arrays.hpp"
#include "runtime/dispatch.hpp"
#include "runtime/selection.hpp"

namespace cv::cvx::detail {
namespace {

/// With fewer variables than this, tensor cores would mostly multiply padding.
constexpr int minTensorVariables = 12;

struct Plan {
    bool onTensorCores;
    int step;   ///< The variables that a warp takes at once.
    int chunk;  ///< The outputs that a warp computes at once.
    size_t groupSize;
};

Plan makePlan(int laneDepth, int variables, int outputs, const runtime::DeviceTraits& traits) {
    if (laneDepth == CV_64F && !traits.fp64)
        runtime::decline(
            "the device has no fp64, which is needed for a CV_64F result and for CV_32S "
            "and CV_64F samples");
    const bool isDouble = laneDepth == CV_64F;
    const bool onTensorCores =
        !traits.isCpu && variables >= minTensorVariables &&
        cov::hasTensorCores(isDouble ? cov::Step::Double : cov::Step::Halves, traits);
    const int widest = (onTensorCores ? 64 : 32) / (isDouble ? 2 : 1);
    int chunk = 8;
    while (chunk < std::min(widest, outputs))
        chunk *= 2;
    return {onTensorCores, onTensorCores ? 16 : 4, chunk,
            std::min<size_t>(cov::helperGroupSize(traits), 128)};
}

}  // namespace

/// The centre, the bias, then the matrix as [step][output][variable], all padded with
/// zeros.
UMat AffineMap::coefficientsOnDevice(int laneDepth, int stepVariables, int chunk) const {
    const std::lock_guard lock(mutex_);
    UMat& uploaded = uploads_[{&runtime::requireDevice(), laneDepth, stepVariables, chunk}];
    if (!uploaded.empty())
        return uploaded;
    const int variables = int(alignSize(matrix_.cols, stepVariables)),
              outputs = int(alignSize(matrix_.rows, std::max(chunk, stepVariables)));
    const int steps = variables / stepVariables, header = steps + outputs / stepVariables;
    Mat packed = Mat::zeros(header + steps * outputs, stepVariables, laneDepth);
    const Mat flatHeader = packed.rowRange(0, header).reshape(1, 1);
    const auto [centre, bias] = offsetsFor(laneDepth);
    centre.copyTo(flatHeader.colRange(0, matrix_.cols));
    bias.convertTo(flatHeader.colRange(variables, variables + matrix_.rows), laneDepth);
    for (int step = 0; step < steps; ++step) {
        const int first = step * stepVariables,
                  width = std::min(stepVariables, matrix_.cols - first);
        matrix_.colRange(first, first + width)
            .convertTo(packed(Rect(0, header + step * outputs, width, matrix_.rows)), laneDepth);
    }
    return uploaded = runtime::deviceInput(packed);
}

std::string AffineMap::onDevice(const cov::Request& request, OutputArray result, bool lengthOnly,
                                const runtime::DeviceTraits& traits) const {
    using cv::ocl::KernelArg;
    const int laneDepth = laneDepthOf(request);
    const Plan plan = makePlan(laneDepth, matrix_.cols, matrix_.rows, traits);
    const cov::Inputs<UMat> in{runtime::deviceInput(request.x), {}, {}, {}, {}};
    const cov::Layout layout = cov::layoutOf(request, in);
    const cov::Shape& shape = layout.shape;
    const UMat coefficients = coefficientsOnDevice(laneDepth, plan.step, plan.chunk);
    const runtime::DeviceOutput output(result, resultSize(request, lengthOnly), request.resultDepth,
                                       {in.x, runtime::ownUMat(request.x)});
    const UMat& target = output.array();
    const bool isImage = lengthOnly && request.isImage();

    const int quad = std::min(16, 4 * CV_ELEM_SIZE1(shape.depth));
    const bool isAligned =
        !shape.byColumns && shape.variablesX % 4 == 0 && shape.alignment % quad == 0;
    runtime::Defines defines;
    defines.set("T", runtime::depthName(shape.depth)).set("LANE", runtime::depthName(laneDepth));
    defines.set("RESULT", runtime::depthName(request.resultDepth))
        .set("LANE_BITS", 8 * CV_ELEM_SIZE(laneDepth));
    defines.set("PTX", plan.onTensorCores)
        .set("T_BYTES", CV_ELEM_SIZE1(shape.depth))
        .set("STEP", plan.step)

        .set("CHUNK", plan.chunk)
        .set("GROUP", plan.groupSize);
    defines.set("ALIGNED", isAligned)
        .set("LENGTH_ONLY", lengthOnly)
        .set("TRIANGULAR", isTriangular_);
    defines.set("WRAPPED", shape.wrapped || (isImage && !target.isContinuous()));
    const size_t groups = divUp(size_t(shape.count), unsigned(plan.groupSize));
    runtime::builtinKernel("projection/affine.cl", "mapSamples", defines)
        .run(ocl::Grid::ofGroups({groups}, {plan.groupSize}), KernelArg::PtrReadOnly(in.x),
             layout.x, KernelArg::PtrReadOnly(coefficients), KernelArg::PtrWriteOnly(target),
             isImage ? cov::imageView(target) : cov::matrixView(target, request.byColumns),
             uint32_t(shape.count), uint32_t(request.isImage() ? shape.perRow : 0), matrix_.cols,
             matrix_.rows);
    output.commit();
    return std::string(plan.onTensorCores ? "tensor blocks, " : "blocks, ") +
           runtime::depthName(laneDepth);
}

}  // namespace cv::cvx::detail
