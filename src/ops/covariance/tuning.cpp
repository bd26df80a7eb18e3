#include "ops/covariance/tuning.hpp"

#include "ops/covariance/opencl/plan.hpp"
#include "tuning/knobs.hpp"

namespace cv::cvx::cov {

int TileShape::groupSize() const {
    int warps = 0;
    for (int row = 0; row < tile; row += warpRows)
        for (int column = 0; column < tile; column += warpColumns)
            warps += panels == 2 || column + warpColumns > row;
    return 32 * (warps * slices + loaderWarps);
}

bool Scope::covers(const Shape& shape, Step step, bool wholeSets) const {
    const int parts = step == Step::Bytes ? CV_ELEM_SIZE1(shape.depth) : 1;
    const int columns = shape.variablesX * parts;
    // All of these need more registers, so what is best for plain data may not be for them.
    const bool isUnaligned =
        step == Step::Bytes
            ? shape.alignment < 4 || (shape.byColumns ? shape.count % 4 * parts : columns) % 4 != 0
            : step == Step::Halves && shape.byColumns &&
                  shape.alignment <= CV_ELEM_SIZE1(shape.depth);
    if (isUnaligned || shape.masked || shape.weighted() || shape.cross || shape.rects)
        return false;
    return columns >= minColumns && columns <= maxColumns &&
           shape.byColumns == (use == Use::Columns) &&
           (use == Use::Sets ? wholeSets : shape.sets == 1);
}

namespace {

using F = Family;
using S = Step;

/// NVIDIA's data-centre GPUs, and CPUs, have doubles at half the rate of floats.
bool hasFastDoubles(const runtime::DeviceTraits& traits) {
    return traits.ptxArch ? traits.isDataCentreGpu() : traits.isCpu;
}

Tuning makeDefaults(bool fastDoubles) {
    const auto only = [](Scope scope, TileShape shape) {
        shape.scope = scope;
        return shape;
    };
    // clang-format off
    return {
        {
            // What `cvx tune` finds on an H100, in the columns of the rows below.
            only({Use::Rows, 33, 64},    {F::Tensor, S::Bytes,  1,  64, 32, 32, 2,  8,  2,  2, 0, 4}),
            only({Use::Rows, 65, 128},   {F::Tensor, S::Bytes,  1, 128, 64, 64, 1,  8,  4,  1, 4, 8}),
            only({Use::Sets, 33, 64},    {F::Tensor, S::Bytes,  1,  64, 32, 32, 1,  8,  2,  4, 0, 6}),
            only({Use::Columns, 129},    {F::Tensor, S::Halves, 2, 128, 32, 64, 1,  8,  3,  1, 4, 3}),
            only({Use::Rows, 33, 64},    {F::Tensor, S::Double, 1,  64, 32, 32, 1,  2,  8,  4, 0, 6}),
            only({Use::Rows, 65, 128},   {F::Tensor, S::Double, 1, 128, 32, 32, 1,  2, 16,  1, 4, 4}),
            only({Use::Sets, 65, 128},   {F::Tensor, S::Double, 1, 128, 32, 32, 1,  4,  4,  1, 0, 5}),
            only({Use::Rows, 129},       {F::Gpu,    S::Bytes,  2,  64, 64, 32, 1,  8,  1,  8, 0, 1}),
            only({Use::Rows, 129, 512},  {F::Gpu,    S::Float,  2,  64, 64, 32, 1,  4,  4,  4, 0, 1}),
            only({Use::Rows, 513},       {F::Gpu,    S::Float,  2, 128, 32, 64, 1,  2,  4,  1, 0, 2}),
            only({Use::Columns, 129},    {F::Gpu,    S::Float,  2,  64, 64, 32, 1,  4,  4,  4, 0, 1}),
            only({Use::Sets, 65, 128},   {F::Gpu,    S::Float,  1, 128, 64, 32, 1,  4,  2,  2, 0, 3}),
            only({Use::Rows, 33, 64},    {F::Gpu,    S::Double, 1,  64, 32, 32, 1,  2,  4,  4, 0, 3}),
            only({Use::Rows, 129, 512},  {F::Gpu,    S::Double, 2,  64, 64, 32, 1,  2,  8,  4, 0, 2}),
            only({Use::Sets, 65, 128},   {F::Gpu,    S::Double, 1, 128, 64, 32, 1,  4,  2,  1, 0, 3}),
            // family   step    panels tile  warp  slices run units groups loaders unroll
            {F::Tensor, S::Bytes,  1,  16, 16, 16, 8,  8,  1,  2, 0, 4, Serves::Ragged},
            {F::Tensor, S::Bytes,  1,  16, 16, 16, 8,  8,  1,  4, 0, 4},
            {F::Tensor, S::Bytes,  1,  32, 32, 32, 4,  8,  1,  3, 0, 4, Serves::Ragged},
            {F::Tensor, S::Bytes,  1,  32, 32, 32, 4,  8,  1,  4, 0, 4},
            {F::Tensor, S::Bytes,  1,  64, 32, 32, 2,  8,  1,  2, 0, 4, Serves::Ragged},
            {F::Tensor, S::Bytes,  1,  64, 32, 32, 2,  8,  1,  3, 0, 4},
            {F::Tensor, S::Bytes,  1, 128, 64, 32, 1,  8,  1,  2, 0, 3},
            {F::Tensor, S::Bytes,  2,  32, 32, 32, 4,  8,  1,  3, 0, 1, Serves::Any, 32},
            {F::Tensor, S::Bytes,  2, 128, 64, 64, 1,  8,  2,  1, 8, 4, Serves::RaggedColumns},
            {F::Tensor, S::Bytes,  2, 128, 64, 64, 1,  8,  4,  1, 4, 4, Serves::Ragged},
            {F::Tensor, S::Bytes,  2, 128, 64, 64, 1,  8,  6,  1, 4, 6},
            {F::Tensor, S::Halves, 1,  32, 32, 32, 4,  4,  1,  3, 0, 1},
            {F::Tensor, S::Halves, 1,  64, 32, 32, 1,  4,  2,  4, 0, 3},
            {F::Tensor, S::Halves, 1, 128, 64, 32, 1,  4,  4,  1, 2, 2},
            {F::Tensor, S::Halves, 1, 128, 32, 32, 1,  4,  2,  2, 0, 5},
            {F::Tensor, S::Halves, 2,  32, 32, 32, 4,  4,  2,  3, 0, 1, Serves::Any, 32},
            {F::Tensor, S::Halves, 2, 128, 64, 32, 1,  4,  6,  1, 4, 3, Serves::RaggedColumns},
            {F::Tensor, S::Halves, 2, 128, 64, 32, 1,  8,  3,  1, 4, 3, Serves::Columns},
            {F::Tensor, S::Halves, 2, 128, 64, 32, 1,  2, 12,  1, 4, 3},
            {F::Tensor, S::Double, 1,  16, 16, 16, 4,  4,  4,  4, 0, 4},
            {F::Tensor, S::Double, 1,  32, 32, 32, 4,  4,  4,  3, 0, 4},
            {F::Tensor, S::Double, 1,  32, 16, 16, 1,  4,  2,  8, 0, 6},
            {F::Tensor, S::Double, 1,  64, 32, 32, 1,  4,  6,  4, 0, 3},
            {F::Tensor, S::Double, 2,  32, 32, 32, 4,  4,  4,  3, 0, 2, Serves::Any, 32},
            {F::Tensor, S::Double, 2, 128, 64, 32, 1,  8,  4,  1, 4, 4, Serves::Columns},
            {F::Tensor, S::Double, 2, 128, 64, 32, 1,  2, 16,  1, 4, 4},
            {F::Gpu,    S::Bytes,  1,  64, 32, 32, 1,  8,  1,  6, 0, 1},
            {F::Gpu,    S::Bytes,  1, 128, 32, 32, 1,  8,  1,  2, 0, 1},
            {F::Gpu,    S::Bytes,  2,  64, 32, 32, 1,  8,  1,  4, 0, 1},
            {F::Gpu,    S::Float,  1,  16, 16, 16, 4,  4,  4,  4, 0, 1},
            {F::Gpu,    S::Float,  1,  32, 32, 32, 4,  4,  4,  3, 0, 1},
            {F::Gpu,    S::Float,  1,  32, 16, 16, 1,  4,  2,  8, 0, 1},
            {F::Gpu,    S::Float,  1,  64, 32, 32, 1,  4,  2,  4, 0, 1},
            {F::Gpu,    S::Float,  1, 128, 64, 32, 1,  4,  2,  1, 0, 1},
            {F::Gpu,    S::Float,  2,  32, 32, 32, 4,  4,  2,  4, 0, 1, Serves::Any, 32},
            {F::Gpu,    S::Float,  2, 128, 64, 32, 1,  4,  2,  1, 0, 1},
            {F::Gpu,    S::Double, 1,  16, 16, 16, 4,  4,  4,  4, 0, 1},
            {F::Gpu,    S::Double, 1,  32, 32, 32, 4,  4,  4,  2, 0, 1},
            {F::Gpu,    S::Double, 1,  32, 16, 16, 1,  4,  2,  8, 0, 1},
            {F::Gpu,    S::Double, 1,  64, 32, 32, 1,  4,  4,  3, 0, 1},
            {F::Gpu,    S::Double, 2,  32, 32, 32, 4,  4,  4,  2, 0, 1, Serves::Any, 32},
            {F::Gpu,    S::Double, 2,  64, 32, 32, 1,  4,  2,  3, 0, 2, Serves::Any, 512},
            {F::Gpu,    S::Double, 2, 128, 64, 32, 1,  2,  4,  1, 0, 2},
            // These fit any device: 32 work items and 8 KB of local memory.
            {F::Gpu,    S::Bytes,  2,  32, 32, 32, 1,  8,  1,  8, 0, 1},
            {F::Gpu,    S::Float,  2,  32, 32, 32, 1,  4,  4,  8, 0, 1},
            {F::Gpu,    S::Double, 2,  32, 32, 32, 1,  4,  4,  8, 0, 1},
        },
        {128, 0}, {64, 0}, 8, 4, 16, fastDoubles ? 16 : 0, fastDoubles ? fewProducts : 0};
    // clang-format on
}

/// Puts first the shapes whose sums fit in 128 registers. With larger ones, Intel's compiler keeps
/// all the sums in memory.
Tuning withFewRegisters(Tuning tuning) {
    std::vector<TileShape>& tiles = tuning.tiles;
    const auto isLarge = [](const TileShape& t) { return t.warpRows * t.warpColumns > 32 * 32; };
    tiles.erase(std::remove_if(tiles.begin(), tiles.end(), isLarge), tiles.end());
    // clang-format off
    tiles.insert(tiles.begin(), {
        // family step    panels tile  warp  slices run units groups loaders unroll
        {F::Gpu, S::Bytes,  1,  64, 32, 32, 1,  8,  1,  1, 0, 1},
        {F::Gpu, S::Bytes,  1, 128, 32, 32, 1,  8,  1,  1, 0, 1},
        {F::Gpu, S::Bytes,  2,  64, 32, 16, 1,  8,  1,  1, 0, 1},
        {F::Gpu, S::Float,  1,  16, 16, 16, 4,  4,  4,  1, 0, 1},
        {F::Gpu, S::Float,  1,  32, 32, 16, 2,  2,  2,  1, 0, 1},
        {F::Gpu, S::Float,  1,  32, 16, 16, 1,  4,  2,  1, 0, 1},
        {F::Gpu, S::Float,  1,  64, 32, 16, 1,  2,  2,  1, 0, 1},
        {F::Gpu, S::Float,  2,  32, 32, 16, 2,  2,  2,  1, 0, 1, Serves::Any, 32},
        {F::Gpu, S::Float,  2,  64, 32, 16, 1,  2,  2,  1, 0, 1},
        {F::Gpu, S::Double, 1,  16, 16, 16, 4,  2,  4,  1, 0, 1},
        {F::Gpu, S::Double, 1,  32, 16, 16, 1,  2,  4,  1, 0, 1},
        {F::Gpu, S::Double, 1,  64, 32, 16, 1,  2,  2,  1, 0, 1},
        {F::Gpu, S::Double, 2,  32, 16, 16, 1,  2,  2,  1, 0, 1},
    });
    // clang-format on
    return tuning;
}

}  // namespace

const Tuning& tuningFor(const runtime::DeviceTraits& traits) {
    static const Tuning &slow = *new Tuning(makeDefaults(false)),
                        &fast = *new Tuning(makeDefaults(true)),
                        &compact = *new Tuning(withFewRegisters(slow));
    const Tuning& defaults = hasFastDoubles(traits) ? fast : traits.fewRegisters ? compact : slow;
    const runtime::Choices* choices = choicesFor(traits);
    return choices ? choices->appliedTo(defaults, "covariance/") : defaults;
}

}  // namespace cv::cvx::cov
