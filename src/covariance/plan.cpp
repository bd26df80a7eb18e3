#include "covariance/plan.hpp"

#include "covariance/planning.hpp"
#include "runtime/dispatch.hpp"

namespace cv::cvx::cov {
namespace {

using runtime::Defines;
using runtime::DeviceTraits;

// Centring on any one sample costs at most a factor of n, which doubles can spare for a float
// result.
constexpr int maxCountForFirstSample = 1 << 23;

constexpr int guessSamples = 256;  ///< Mirrored in centre.cl.

constexpr size_t scratchBudget = size_t(256) << 20;
constexpr size_t centreBytes = 16;

/// Tests also have a CPU run the portable twins of NVIDIA's kernels.
bool isPlainCpu(const DeviceTraits& traits) {
    return traits.isCpu && traits.ptxArch == 0;
}

Arithmetic chooseArithmetic(const Shape& shape, const DeviceTraits& traits, const Tuning& tuning) {
    const int widest = std::max(shape.variablesX, shape.variablesY);
    const bool narrow = shape.columns() <= tuning.narrowVariables;
    if (shape.depth <= CV_16S && !shape.weighted()) {
        if (!narrow && hasTensorCores(Step::Bytes, traits))
            return {narrow, Step::Bytes, Centring::None};
        if (narrow || shape.depth <= CV_8S)
            return {narrow, Step::Float, Centring::None};
    }
    // About zero, nothing is subtracted that could cancel.
    if (shape.resultDepth == CV_64F || shape.weighted())
        return {narrow, Step::Double, shape.aboutZero ? Centring::First : Centring::Checked};
    const double products = double(shape.sets) * shape.count * widest * widest;
    if (traits.fp64 && shape.count <= maxCountForFirstSample &&
        (widest <= tuning.doubleVariables || products <= tuning.doubleProducts))
        return {narrow, Step::Double, shape.masked ? Centring::Checked : Centring::First};
    const bool halves = widest > tuning.floatVariables && hasTensorCores(Step::Halves, traits);
    return {narrow, halves ? Step::Halves : Step::Float, Centring::Checked};
}

/// Small patches where entries are few and their partial results many, so that the device is full.
void planFinish(Plan& plan, const Shape& shape, const Partials& found, const DeviceTraits& traits) {
    const auto [partials, tileVariables] = found;
    const auto patchesOf = [&](int patch) {
        const int64_t rows = ceilDiv(shape.variablesX, patch);
        return shape.cross ? rows * ceilDiv(shape.variablesY, patch) : triangle(rows);
    };
    if (isPlainCpu(traits)) {
        constexpr int patch = 32;
        plan.patches = patchesOf(patch);
        plan.finishGroupSize = 1;
        plan.defines.set("PATCH", patch).set("SERIAL_FINISH", 1);
        return;
    }
    plan.finishGroupSize = plan.helperGroupSize;
    const int group = int(plan.helperGroupSize);
    // A patch must lie within one tile.
    int patch = std::min(group >= 256  ? 16
                         : group >= 64 ? 8
                                       : 4,
                         plan.schedule.tiles > 1 ? tileVariables : 16);
    while (patch > 1 && (patch / 2 >= std::max(shape.variablesX, shape.variablesY) ||
                         (!traits.isCpu && partials * patch * patch > 8 * group &&
                          patchesOf(patch) * shape.sets < 2 * traits.computeUnits)))
        patch /= 2;
    // Where entries are many, larger patches share the work on each column.
    if (patch == 16 && partials <= 2 && tileVariables % 32 == 0 &&
        patchesOf(32) * shape.sets >= 2 * traits.computeUnits)
        patch = 32;
    plan.patches = patchesOf(patch);
    const int mostPartials = std::max(partials, plan.schedule.tailSplits);
    plan.defines.set("PATCH", patch)
        .set("BATCH",
             std::min(patch == 32 ? 4 : 8, mostPartials * patch * patch > 2 * group ? 8 : 2));
}

int passesFor(const Shape& shape, const Arithmetic& arithmetic) {
    // The mean of a quarter of the samples or more magnifies errors at most four times, which the
    // short sums of so few doubles can spare.
    if (arithmetic.step == Step::Double && !shape.weighted() &&
        shape.count <= (shape.masked ? 1 : 4) * guessSamples)
        return 1;
    // A guess may meet no sample that has weight. The second pass then only finds the scale.
    return shape.masked || shape.weighted() ? 3 : 2;
}

void addNumberDefines(Defines& defines, const Shape& shape, Centring centring, bool doubleLanes,
                      bool doubleReals, const DeviceTraits& traits) {
    const bool doublePivots = doubleLanes || shape.depth == CV_32S || shape.depth == CV_64F;
    if ((doublePivots || doubleReals) && !traits.fp64)
        runtime::decline("the device has no fp64, which is needed for a CV_64F result, for CV_32S "
                         "and CV_64F samples, and for weights");
    defines.set("T", runtime::depthName(shape.depth)).set("CENTRE", centring);
    defines.set("LANE_BITS", doubleLanes ? 64 : 32).set("PIVOT", doublePivots ? "double" : "float");
    defines.set("REAL", doubleReals ? "double" : "float")
        .set("HELPER_GROUP", helperGroupSize(traits));
    defines.set("T_MIN", centring != Centring::None ? 0
                         : shape.depth == CV_8S     ? -128
                         : shape.depth == CV_16S    ? -32768
                                                    : 0);
    defines.set("CROSS", shape.cross).set("WRAPPED", shape.wrapped).set("RECTS", shape.rects);
    defines.set("MASKED", shape.masked)
        .set("BY_COLUMNS", shape.byColumns)
        .set("ABOUT_ZERO", shape.aboutZero);
    if (shape.frequencyDepth >= 0)
        defines.set("FREQUENCY_T", runtime::depthName(shape.frequencyDepth));
    if (shape.reliabilityDepth >= 0)
        defines.set("RELIABILITY_T", runtime::depthName(shape.reliabilityDepth));
}

}  // namespace

Schedule makeSchedule(int tileRows, int tiles, int sets, int width, int64_t maxSplits) {
    const auto limited = [&](int64_t splits) {
        return int(std::clamp<int64_t>(splits, 1, maxSplits));
    };
    const int even = limited(width / (int64_t(tiles) * sets));
    const Schedule uniform{tileRows, tiles, tiles, even, even};
    const int64_t waves = ceilDiv(int64_t(tiles) * even, width);
    constexpr double goodUse = 0.9;
    if (sets > 1 || even == maxSplits || double(tiles) * even >= goodUse * double(waves * width))
        return uniform;
    const int headSplits = limited(ceilDiv(width, tiles));
    const int headTiles = int(int64_t(tiles) * headSplits / width * width / headSplits);
    if (headTiles == 0 || headTiles == tiles)
        return uniform;
    return {tileRows, tiles, headTiles, headSplits, limited(width / (tiles - headTiles))};
}

bool hasTensorCores(Step step, const DeviceTraits& traits) {
    return step == Step::Double ? traits.ptxArch == 90 || traits.ptxArch == 100
                                : step != Step::Float && traits.ptxArch >= 80;
}

size_t helperGroupSize(const DeviceTraits& traits) {
    if (traits.maxGroupSize < 32 || traits.localMemory < 8192)
        runtime::decline("the device's work groups or local memory are too small");
    return floorPowerOfTwo(std::min<size_t>(traits.maxGroupSize, isPlainCpu(traits) ? 8
                                                                 : traits.isCpu     ? 32
                                                                                    : 256));
}

Defines weightDefines(const Shape& shape, const DeviceTraits& traits) {
    Shape weightsOnly;
    weightsOnly.wrapped = shape.wrapped;
    weightsOnly.masked = shape.masked;
    weightsOnly.frequencyDepth = shape.frequencyDepth;
    weightsOnly.reliabilityDepth = shape.reliabilityDepth;
    Defines defines;
    addNumberDefines(defines, weightsOnly, Centring::None, shape.weighted(), false, traits);
    return defines;
}

DeviationPlan planDeviations(const Shape& shape, const DeviceTraits& traits) {
    const bool doubles =
        shape.resultDepth == CV_64F || shape.depth == CV_32S || shape.depth == CV_64F;
    Defines defines;
    addNumberDefines(defines, shape, Centring::First, doubles, doubles, traits);
    defines.set("RESULT", runtime::depthName(shape.resultDepth));
    if (traits.isCpu) {
        const int strip = shape.byColumns ? 64 : 512;
        return {"covariance/deviations_serial.cl", defines.set("STRIP", strip), 1, strip, 1};
    }
    const size_t group = helperGroupSize(traits);
    const int64_t toFillDevice = ceilDiv(int64_t(1024) * traits.computeUnits, shape.variablesX);
    const size_t wanted = std::min<int64_t>(
        shape.count / 4, shape.byColumns ? 32 : std::max<int64_t>(toFillDevice, shape.count / 64));
    const int parts = floorPowerOfTwo(std::min(wanted, group / 8));
    return {"covariance/deviations.cl", defines, group, int(group) / parts, parts};
}

Plan makePlan(const Shape& givenShape, const DeviceTraits& traits, const Tuning& tuning) {
    const Arithmetic arithmetic = chooseArithmetic(givenShape, traits, tuning);
    Shape shape = givenShape;
    // Tiles start a run of values at every sample.
    if (!arithmetic.narrow && shape.dense && !shape.byColumns)
        shape.alignment = std::gcd(shape.alignment, shape.variablesX * CV_ELEM_SIZE1(shape.depth));

    Plan plan;
    plan.helperGroupSize = helperGroupSize(traits);
    const bool doubleLanes = arithmetic.step == Step::Double;
    plan.realIsDouble = doubleLanes || shape.resultDepth == CV_64F;
    addNumberDefines(plan.defines, shape, arithmetic.centring, doubleLanes, plan.realIsDouble,
                     traits);
    const Partials partials =
        (arithmetic.narrow    ? planNarrow
         : isPlainCpu(traits) ? planVectors
                              : planTiles)(plan, shape, arithmetic, traits, tuning);
    if (!plan.wholeSets)
        planFinish(plan, shape, partials, traits);
    plan.defines.set("GROUP", plan.groupSize).set("RESULT", runtime::depthName(shape.resultDepth));

    const size_t columns = shape.columns();
    if (arithmetic.centring == Centring::Checked) {
        plan.passes = passesFor(shape, arithmetic);
        plan.centreGroups = ceilDiv(int64_t(columns), 8);
    }
    plan.centreBytes = columns * centreBytes;
    plan.productBytes *= plan.schedule.slots();
    plan.tallyBytes *= plan.schedule.slots();
    const size_t budget = std::min(scratchBudget, traits.maxAllocation / 2);
    plan.setsPerBatch = int(std::clamp<size_t>(
        budget / (plan.productBytes + plan.tallyBytes + plan.centreBytes), 1, shape.sets));
    return plan;
}

}  // namespace cv::cvx::cov
