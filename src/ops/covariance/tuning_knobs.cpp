// What `cvx tune` may change in covariance, and the calls on which it tries that.
#include "ops/covariance/opencl/plan.hpp"
#include "ops/covariance/tuning.hpp"
#include "tuning/knobs.hpp"

namespace cv::cvx::runtime {
namespace {

using cases::Spec;
using cov::Tuning, cov::TileShape, cov::Use;
using Effect = std::function<void(Tuning&)>;
using F = cov::Family;
using S = cov::Step;

/// Every row must be valid, as tests/tuning checks, on any device of its family that it fits.
// clang-format off
const TileShape catalogue[] = {
    // family   step    panels tile  warp  slices run units groups loaders unroll
    {F::Tensor, S::Bytes,  1,  32, 32, 32, 4,  8,  2,  4, 0, 4},
    {F::Tensor, S::Bytes,  1,  32, 32, 32, 4,  8,  1,  6, 0, 2},
    {F::Tensor, S::Bytes,  1,  32, 32, 32, 1,  8,  1, 12, 0, 2},
    {F::Tensor, S::Bytes,  1,  64, 32, 32, 2,  8,  1,  3, 0, 4},
    {F::Tensor, S::Bytes,  1,  64, 32, 32, 2,  8,  2,  2, 0, 4},
    {F::Tensor, S::Bytes,  1,  64, 32, 32, 1,  8,  1,  6, 0, 3},
    {F::Tensor, S::Bytes,  1,  64, 32, 32, 1,  8,  2,  4, 0, 6},
    {F::Tensor, S::Bytes,  1, 128, 64, 32, 1,  8,  1,  2, 0, 3},
    {F::Tensor, S::Bytes,  1, 128, 64, 32, 1,  8,  2,  2, 0, 6},
    {F::Tensor, S::Bytes,  1, 128, 32, 32, 1,  8,  1,  2, 0, 5},
    {F::Tensor, S::Bytes,  1, 128, 64, 64, 1,  8,  4,  1, 4, 8},
    {F::Tensor, S::Bytes,  2, 128, 64, 64, 1,  8,  4,  1, 4, 4},
    {F::Tensor, S::Bytes,  2, 128, 64, 32, 1,  8,  6,  1, 4, 6},
    {F::Tensor, S::Bytes,  2, 128, 64, 64, 1,  8,  3,  1, 8, 6},
    {F::Tensor, S::Bytes,  2, 128, 64, 64, 1,  8,  2,  2, 0, 2},
    {F::Tensor, S::Bytes,  2, 128, 64, 32, 1,  8,  1,  2, 0, 2},
    {F::Tensor, S::Halves, 1,  32, 32, 32, 4,  4,  2,  2, 0, 2},
    {F::Tensor, S::Halves, 1,  32, 32, 32, 2,  4,  2,  6, 0, 2},
    {F::Tensor, S::Halves, 1,  32, 32, 32, 1,  4,  2, 12, 0, 2},
    {F::Tensor, S::Halves, 1,  32, 16, 16, 1,  4,  1,  8, 0, 3},
    {F::Tensor, S::Halves, 1,  64, 32, 32, 1,  4,  2,  5, 0, 3},
    {F::Tensor, S::Halves, 1,  64, 32, 32, 1,  2,  4,  5, 0, 3},
    {F::Tensor, S::Halves, 1,  64, 32, 32, 2,  4,  2,  2, 0, 3},
    {F::Tensor, S::Halves, 1,  64, 32, 16, 1,  4,  1,  4, 0, 3},
    {F::Tensor, S::Halves, 1, 128, 64, 32, 1,  4,  2,  2, 0, 3},
    {F::Tensor, S::Halves, 1, 128, 64, 32, 1,  2,  4,  2, 0, 3},
    {F::Tensor, S::Halves, 1, 128, 32, 32, 1,  4,  2,  2, 0, 1},
    {F::Tensor, S::Halves, 1, 128, 32, 32, 1,  2,  4,  2, 0, 5},
    {F::Tensor, S::Halves, 1, 128, 64, 32, 1,  4,  3,  1, 4, 3},
    {F::Tensor, S::Halves, 1, 128, 32, 32, 1,  4,  6,  1, 4, 6},
    {F::Tensor, S::Halves, 2, 128, 64, 32, 1,  8,  3,  1, 4, 3},
    {F::Tensor, S::Halves, 2, 128, 64, 32, 1,  4,  6,  1, 4, 3},
    {F::Tensor, S::Halves, 2, 128, 32, 64, 1,  2, 12,  1, 4, 3},
    {F::Tensor, S::Halves, 2, 128, 64, 32, 1,  2, 12,  1, 4, 1},
    {F::Tensor, S::Halves, 2, 128, 64, 32, 1,  4,  4,  1, 4, 2},
    {F::Tensor, S::Halves, 2, 128, 32, 64, 1,  8,  3,  1, 4, 3},
    {F::Tensor, S::Halves, 2, 128, 64, 32, 1,  4,  3,  1, 0, 3},
    {F::Tensor, S::Halves, 2,  64, 32, 32, 1,  4,  2,  3, 0, 2},
    {F::Tensor, S::Double, 1,  16, 16, 16, 4,  4,  2,  8, 0, 4},
    {F::Tensor, S::Double, 1,  16, 16, 16, 4,  2,  8,  4, 0, 4},
    {F::Tensor, S::Double, 1,  16, 16, 16, 8,  2,  4,  4, 0, 4},
    {F::Tensor, S::Double, 1,  32, 32, 32, 4,  2,  8,  3, 0, 4},
    {F::Tensor, S::Double, 1,  32, 32, 32, 4,  4,  2,  4, 0, 2},
    {F::Tensor, S::Double, 1,  32, 16, 16, 2,  4,  4,  3, 0, 4},
    {F::Tensor, S::Double, 1,  64, 32, 32, 1,  4,  6,  4, 0, 3},
    {F::Tensor, S::Double, 1,  64, 32, 32, 1,  4,  4,  4, 0, 6},
    {F::Tensor, S::Double, 1,  64, 32, 32, 1,  2,  8,  4, 0, 6},
    {F::Tensor, S::Double, 1,  64, 32, 32, 2,  4,  4,  2, 0, 6},
    {F::Tensor, S::Double, 1, 128, 64, 32, 1,  4,  4,  1, 0, 6},
    {F::Tensor, S::Double, 1, 128, 32, 32, 1,  4,  4,  1, 0, 5},
    {F::Tensor, S::Double, 1, 128, 32, 32, 1,  2, 16,  1, 4, 4},
    {F::Tensor, S::Double, 2, 128, 64, 32, 1,  4,  8,  1, 4, 4},
    {F::Tensor, S::Double, 2, 128, 32, 64, 1,  2, 16,  1, 4, 4},
    {F::Tensor, S::Double, 2, 128, 64, 32, 1,  2, 24,  1, 4, 6},
    {F::Tensor, S::Double, 2, 128, 64, 32, 1,  8,  6,  1, 4, 6},
    {F::Tensor, S::Double, 2, 128, 64, 32, 1,  4,  4,  1, 0, 4},
    {F::Tensor, S::Double, 2,  64, 32, 32, 1,  4,  4,  3, 0, 4},
    {F::Tensor, S::Double, 2,  64, 32, 32, 1,  2,  8,  4, 0, 4},
    {F::Gpu,    S::Float,  1,  16, 16, 16, 4,  4,  2,  8, 0, 1},
    {F::Gpu,    S::Float,  1,  16, 16, 16, 8,  4,  2,  4, 0, 2},
    {F::Gpu,    S::Float,  1,  16, 16, 16, 2,  4,  2, 16, 0, 2},
    {F::Gpu,    S::Float,  1,  32, 32, 32, 4,  4,  2,  4, 0, 2},
    {F::Gpu,    S::Float,  1,  32, 32, 32, 2,  4,  2,  8, 0, 1},
    {F::Gpu,    S::Float,  1,  32, 16, 16, 2,  4,  2,  4, 0, 2},
    {F::Gpu,    S::Float,  1,  64, 32, 32, 1,  4,  4,  4, 0, 2},
    {F::Gpu,    S::Float,  1,  64, 32, 32, 2,  4,  2,  2, 0, 3},
    {F::Gpu,    S::Float,  1,  64, 32, 16, 1,  4,  1,  4, 0, 3},
    {F::Gpu,    S::Float,  1,  64, 16, 16, 1,  4,  1,  3, 0, 1},
    {F::Gpu,    S::Float,  1, 128, 64, 32, 1,  4,  2,  1, 0, 1},
    {F::Gpu,    S::Float,  1, 128, 64, 32, 1,  4,  4,  1, 0, 2},
    {F::Gpu,    S::Float,  1, 128, 64, 32, 1,  4,  2,  2, 0, 3},
    {F::Gpu,    S::Float,  1, 128, 32, 32, 1,  4,  2,  2, 0, 1},
    {F::Gpu,    S::Float,  2, 128, 64, 32, 1,  4,  2,  1, 0, 2},
    {F::Gpu,    S::Float,  2, 128, 32, 64, 1,  2,  4,  1, 0, 2},
    {F::Gpu,    S::Float,  2, 128, 32, 32, 1,  2,  2,  1, 0, 2},
    {F::Gpu,    S::Float,  2,  64, 32, 32, 1,  4,  2,  4, 0, 2},
    {F::Gpu,    S::Float,  2,  64, 32, 32, 1,  4,  3,  3, 0, 3},
    {F::Gpu,    S::Float,  2,  64, 64, 32, 1,  4,  4,  4, 0, 1},
    {F::Gpu,    S::Float,  2,  64, 32, 16, 1,  4,  1,  4, 0, 1},
    {F::Gpu,    S::Float,  2,  32, 16, 16, 1,  4,  1,  8, 0, 1},
    {F::Gpu,    S::Double, 1,  16, 16, 16, 4,  4,  2,  8, 0, 1},
    {F::Gpu,    S::Double, 1,  16, 16, 16, 4,  2,  8,  4, 0, 4},
    {F::Gpu,    S::Double, 1,  32, 32, 32, 4,  2,  4,  3, 0, 2},
    {F::Gpu,    S::Double, 1,  32, 16, 16, 2,  4,  2,  4, 0, 2},
    {F::Gpu,    S::Double, 1,  64, 32, 32, 1,  4,  4,  3, 0, 1},
    {F::Gpu,    S::Double, 1,  64, 32, 32, 1,  2,  4,  4, 0, 3},
    {F::Gpu,    S::Double, 1,  64, 32, 32, 2,  4,  2,  2, 0, 3},
    {F::Gpu,    S::Double, 1,  64, 32, 16, 1,  4,  2,  3, 0, 2},
    {F::Gpu,    S::Double, 1, 128, 64, 32, 1,  4,  2,  1, 0, 3},
    {F::Gpu,    S::Double, 1, 128, 32, 32, 1,  4,  2,  1, 0, 1},
    {F::Gpu,    S::Double, 2, 128, 64, 32, 1,  4,  2,  1, 0, 1},
    {F::Gpu,    S::Double, 2, 128, 32, 64, 1,  2,  4,  1, 0, 2},
    {F::Gpu,    S::Double, 2, 128, 32, 32, 1,  2,  2,  1, 0, 2},
    {F::Gpu,    S::Double, 2,  64, 32, 32, 1,  4,  2,  3, 0, 2},
    {F::Gpu,    S::Double, 2,  64, 32, 32, 1,  2,  8,  3, 0, 4},
    {F::Gpu,    S::Double, 2,  64, 64, 32, 1,  2,  8,  4, 0, 2},
    {F::Gpu,    S::Double, 2,  64, 32, 16, 1,  4,  1,  3, 0, 1},
    {F::Gpu,    S::Double, 2,  32, 16, 16, 1,  4,  2,  8, 0, 1},
};
// clang-format on

/// Calls that share a shape, and the widths at which they are timed. How much of a tile is wasted
/// changes with the width, so a wide range is timed near both ends.
const struct Region {
    const char* name;
    cov::Scope scope;
    int widths[2];
} regions[] = {{"129-512", {Use::Rows, 129, 512}, {496, 176}},
               {"513+", {Use::Rows, 513}, {2304, 704}},
               {"65-128", {Use::Rows, 65, 128}, {112}},
               {"33-64", {Use::Rows, 33, 64}, {56}},
               {"17-32", {Use::Rows, 17, 32}, {28}},
               {"1-16", {Use::Rows, 1, 16}, {16}},
               {"columns-129+", {Use::Columns, 129}, {1136, 368}},
               {"sets-65-128", {Use::Sets, 65, 128}, {96}},
               {"sets-33-64", {Use::Sets, 33, 64}, {48}}};

/// With no samples, a trial gets enough to fill the device.
struct Call {
    int variables, depth, resultDepth, samples = 0;
};

/// Few distinct values make rounding errors add up; the rest defeats a poor centre or scale.
void makeHard(Mat& samples, bool inColumns) {
    const double top = samples.depth() == CV_16U ? 65536 : 256;
    const double offset = samples.depth() < CV_32F ? top : 1e4 * top;  // Integers saturate.
    Mat_<double> values = samples.clone();
    values.forEach([&](double& x, const int* at) {
        const double place = double(at[inColumns]) / samples.size[inColumns];
        const double kinds[] = {x, x < top / 2 ? 0.1 * top : 0.7 * top, x + offset,
                                place == 0 ? top : x / 100, top * place};
        x = kinds[at[!inColumns] % 5];
    });
    values.convertTo(samples, samples.depth());
}

/// For a call of about a millisecond on a large GPU, and of several on a CPU.
int samplesToFill(const Call& call, const DeviceTraits& traits) {
    const double valuesPerUnit = std::min(4e5, (traits.isCpu ? 4e7 : 4e8) / call.variables);
    const double values = std::min(valuesPerUnit * traits.computeUnits,
                                   double(traits.maxAllocation) / 8 / CV_ELEM_SIZE(call.depth));
    // Multiples of 16 keep columns aligned, as most users' are.
    return std::max(int(values / call.variables) / 16 * 16, 1024);
}

Spec specOf(const Call& call, Use use, const DeviceTraits& traits, bool toCheck) {
    constexpr int setSamples = 149;
    Spec spec{{call.variables, call.samples}, call.depth, {}, call.resultDepth};
    auto& [variables, samples] = spec.size;
    if (toCheck) {
        // Tuned shapes for tensor cores take only integers that are aligned to words.
        spec.margin = call.depth < CV_32F && traits.ptxArch ? 4 / CV_ELEM_SIZE(call.depth) : 1;
        spec.content = [=](Mat& noise) { makeHard(noise, use == Use::Columns); };
        variables -= variables >= 16 ? spec.margin : 0;
        // Fewer products than by default are summed as doubles, whatever the shapes for floats.
        const double products = call.resultDepth == CV_32F && !samples ? cov::fewProducts : 0;
        samples = int(products / std::max(variables * variables, 256)) + 1021;
        samples = (samples | 1) * spec.margin;
    } else if (!samples) {
        samples = samplesToFill(call, traits);
    }
    if (use == Use::Sets) {
        const int sets = std::max(samples / setSamples + 1, traits.computeUnits);
        spec.variant = toCheck ? sets : std::min(sets, 14 * traits.computeUnits + 7);
        samples = spec.variant * setSamples;
    }
    if (use == Use::Columns)
        std::swap(variables, samples);
    return spec;
}

Knob::Trials trialsOf(const std::vector<Call>& calls, Use use = Use::Rows) {
    return [=](const DeviceTraits& traits, bool toCheck) {
        std::vector<cases::Instance> trials;
        trials.reserve(calls.size());
        for (const Call& call : calls)
            trials.push_back({use == Use::Columns ? "covariance/columns" : "covariance/covariance",
                              specOf(call, use, traits, toCheck), 0});
        return trials;
    };
}

/// The two commonest kinds of data that come to a step, at each width.
std::vector<Call> callsOf(S step, const int (&widths)[2]) {
    std::vector<Call> calls;
    const int resultDepth = step == S::Double || step == S::Bytes ? CV_64F : CV_32F;
    for (const int width : widths) {
        if (width)
            calls.push_back({width, step == S::Bytes ? CV_8U : CV_32F, resultDepth});
        if (width && step == S::Bytes)
            calls.push_back({width / 2, CV_16U, resultDepth});
        else if (width && step != S::Halves)
            calls.push_back({width, step == S::Double ? CV_64F : CV_8U, resultDepth});
    }
    return calls;
}

Candidates tileShapes(F family, S step, const cov::Scope& scope) {
    Candidates list;
    for (TileShape t : catalogue) {
        const bool servesSets = t.slices == 1 && !t.loaderWarps;
        const bool competes =
            t.panels == 2 ? scope.maxColumns > 128
                          : t.tile == scope.maxColumns && (scope.use != Use::Sets || servesSets);
        t.scope = scope;
        if (t.family == family && t.step == step && competes)
            list.emplace_back(
                format("panels %d, tile %d, warp %dx%d, slices %d, run %d, units %d, groups %d, "
                       "loaders %d, unroll %d",
                       t.panels, t.tile, t.warpRows, t.warpColumns, t.slices, t.run, t.units,
                       t.groupsPerUnit, t.loaderWarps, t.unroll),
                Effect([=](Tuning& tuning) { tuning.tiles.insert(tuning.tiles.begin(), t); }));
    }
    return list;
}

/// A knob for each region, if the planner takes its shapes for `step` from `family`.
void addShapeKnobs(Knobs& knobs, const char* name, F family, S step) {
    const auto suits = [=](const DeviceTraits& traits) {
        if (family == F::Tensor)
            return hasTensorCores(step, traits);
        return !traits.isCpu && (step == S::Double ? traits.fp64 && !hasTensorCores(step, traits)
                                                   : !hasTensorCores(S::Halves, traits));
    };
    for (const Region& region : regions)
        if (const Candidates shapes = tileShapes(family, step, region.scope); !shapes.empty())
            knobs.push_back({format("covariance/%s/%s", name, region.name), suits,
                             trialsOf(callsOf(step, region.widths), region.scope.use), shapes});
}

Candidates vectorShapes(cov::VectorShape Tuning::*member, int otherTile) {
    Candidates list;
    for (const int tile : {otherTile, 64})
        for (const int vectors : {2, 3, 4})
            list.emplace_back(format("tile %d, vectors %d", tile, vectors),
                              Effect([=](Tuning& tuning) {
                                  tuning.*member = {tile, vectors};
                              }));
    return list;
}

}  // namespace

void covarianceKnobs(Knobs& knobs) {
    addShapeKnobs(knobs, "tensor-halves", F::Tensor, S::Halves);
    addShapeKnobs(knobs, "tensor-bytes", F::Tensor, S::Bytes);
    addShapeKnobs(knobs, "tensor-double", F::Tensor, S::Double);
    addShapeKnobs(knobs, "gpu-float", F::Gpu, S::Float);
    addShapeKnobs(knobs, "gpu-double", F::Gpu, S::Double);
    std::vector<Call> widths, counts;
    for (const int samples : {1000, 8000, 30000, 90000, 300000})
        counts.push_back({56, CV_32F, CV_32F, samples});
    for (const int depth : {CV_32F, CV_16U}) {
        for (const int variables : {3, 16, 28, 56})
            widths.push_back({variables, depth, CV_32F});
        for (const int samples : {2000, 6000, 20000})
            counts.push_back({208, depth, CV_32F, samples});
    }
    const Knob table[] = {
        {"covariance/cpu-float", isCpu, trialsOf(callsOf(S::Float, {304})),
         vectorShapes(&Tuning::floatVectors, 128)},
        // Larger tiles of doubles would take half a megabyte of a thread's stack.
        {"covariance/cpu-double", [](const auto& traits) { return traits.isCpu && traits.fp64; },
         trialsOf(callsOf(S::Double, {304})), vectorShapes(&Tuning::doubleVectors, 32)},
        {"covariance/narrow/groups", isAny,
         trialsOf({{3, CV_8U, CV_32F}, {3, CV_32F, CV_32F}, {4, CV_32F, CV_64F}}),
         numbers(&Tuning::narrowGroupsPerUnit, "%d for each unit", {1, 2, 8, 16})},
        {"covariance/narrow/variables", isAny,
         trialsOf({{8, CV_32F, CV_32F},
                   {8, CV_32F, CV_64F},
                   {7, CV_8U, CV_32F},
                   {5, CV_32F, CV_64F},
                   {5, CV_8U, CV_32F}}),
         numbers(&Tuning::narrowVariables, "up to %d", {4, 6})},
        {"covariance/doubles/variables", hasDoubles, trialsOf(widths),
         numbers(&Tuning::doubleVariables, "up to %d", {0, 8, 16, 32, 64})},
        {"covariance/doubles/products", hasDoubles, trialsOf(counts),
         numbers(&Tuning::doubleProducts, "up to %d million", {0, 4, 30, 100, 300, 1000}, 1e6)}};
    knobs.insert(knobs.end(), std::begin(table), std::end(table));
}

}  // namespace cv::cvx::runtime
