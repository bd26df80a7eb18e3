#include "covariance/plan.hpp"

#include "runtime/dispatch.hpp"

#include <climits>
#include <functional>

namespace cv::cvx::cov {
namespace {

using runtime::Defines;
using runtime::DeviceTraits;

/// See numbers.cl.
enum class Centring { None, First, Checked };

// The lengths of the chains of additions that the accuracy contract allows.
constexpr int floatFoldSamples = 48, halvesFoldSamples = 96;
constexpr int halvesWholeSetSamples = 768;
constexpr int doubleFlushSamples = 2048;
constexpr int exactFloatFoldSamples = 256;  // 256 x 255^2 < 2^24
constexpr int exactFlushSamples = 65536;    // 65536 x 255^2 < 2^32
// Centring on any one sample costs at most a factor of n, which doubles can spare for a float
// result.
constexpr int maxCountForFirstSample = 1 << 23;

/// A set longer than this many tiles repays the partial results of a kernel that loads ahead.
constexpr int wholeSetTiles = 16;

constexpr int guessSamples = 256;  ///< Mirrored in centre.cl.

constexpr size_t scratchBudget = size_t(256) << 20;
constexpr size_t totalBytes = 8, centreBytes = 16, bytesPerWholeColumn = 64;

struct Arithmetic {
    bool narrow;
    Step step;
    Centring centring;

    size_t tallyBytes() const {
        return centring != Centring::Checked ? totalBytes : step == Step::Double ? 24 : 16;
    }
};

int floorPowerOfTwo(size_t value) {
    int power = 1;
    while (size_t(power) * 2 <= std::min<size_t>(value, 1 << 30))
        power *= 2;
    return power;
}

int64_t ceilDiv(int64_t a, int64_t b) {
    return (a + b - 1) / b;
}

int64_t triangle(int64_t side) {
    return side * (side + 1) / 2;
}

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

/// `width` groups run at once, and no tile is worth more than `maxSplits` of them.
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

/// What the finishing kernel needs to know of the main one.
struct Partials {
    int perEntry, tileVariables;
};

/// How many samples a work item of the narrow kernel reads at once.
int packLength(const Shape& shape) {
    const int element = CV_ELEM_SIZE1(shape.depth), sampleBytes = shape.variablesX * element;
    const int unit = std::gcd(16, shape.byColumns ? element : sampleBytes);
    int pack = 16 / unit;
    while (pack * sampleBytes < 32)
        pack *= 2;
    // By rows, a pack may start before the samples, at the last one that would be aligned.
    const bool isAligned = shape.alignment % (shape.byColumns ? 16 : unit) == 0;
    const int rowLength = shape.rects ? int(std::sqrt(shape.count)) : shape.perRow;
    return isAligned && !shape.cross && (shape.wrapped ? rowLength >= 4 * pack : shape.dense) ? pack
                                                                                              : 1;
}

/// How many work items take a set from its samples to its results. 0 if groups should share it.
int wholeSetTeam(const Shape& shape, const DeviceTraits& traits) {
    const bool fillsDevice = shape.sets >= 2 * traits.computeUnits;
    if (shape.cross || shape.count > (fillsDevice ? 16384 : 2048))
        return 0;
    // Few sizes, because each is a program of its own.
    return traits.isCpu ? 1 : !fillsDevice || shape.count > 4096 ? 256 : shape.count > 256 ? 32 : 4;
}

Partials planNarrow(Plan& plan, const Shape& shape, const Arithmetic& arithmetic,
                    const DeviceTraits& traits, const Tuning& tuning) {
    const int columns = shape.columns(), element = CV_ELEM_SIZE1(shape.depth);
    const int tile = std::max(shape.variablesX, shape.variablesY), panels = shape.cross ? 2 : 1;
    const int team = wholeSetTeam(shape, traits);
    const int pack = team && shape.count <= 4096 ? 1 : packLength(shape);
    const size_t bytesPerItem = (columns + triangle(columns)) * totalBytes + columns * 8;
    // A CPU's work items run one after the other, so each should read a stretch of its own.
    const size_t wanted = traits.isCpu ? 1
                          : team       ? std::max(team, 128)
                                       : std::clamp(shape.count / pack / 4, 32, 256);
    plan.groupSize = floorPowerOfTwo(
        std::min({wanted, traits.maxGroupSize, traits.localMemory / bytesPerItem - 1}));
    plan.wholeSets = team > 0;
    plan.setsPerGroup = team ? std::max(1, int(plan.groupSize) / team) : 1;
    const int width = traits.computeUnits * tuning.narrowGroupsPerUnit *
                      (traits.isCpu ? 1 : 256 / int(plan.groupSize));
    plan.schedule =
        makeSchedule(1, 1, shape.sets, width,
                     ceilDiv(shape.count, std::max<int64_t>(plan.groupSize * pack, 1024)));
    plan.productBytes = size_t(tile) * tile * totalBytes;
    plan.tallyBytes = size_t(panels) * tile * arithmetic.tallyBytes();

    const bool exact = arithmetic.centring == Centring::None;
    plan.algorithm = std::string("narrow, ") + (exact                             ? "integer"
                                                : arithmetic.step == Step::Double ? "double"
                                                                                  : "float");
    plan.defines.set("PTX", traits.ptxArch >= 61 && !traits.isCpu)
        .set("DOT_BYTES", exact && element == 1 && pack > 1 && traits.ptxArch >= 61);
    plan.defines.set("NARROW", 1).set("TILE", tile).set("PANELS", panels).set("SLICES", 1);
    plan.defines.set("COLUMNS", columns)
        .set("FIRST_Y", shape.variablesX)
        .set("WHOLE_SETS", plan.wholeSets);
    plan.defines.set("TEAM", plan.groupSize / plan.setsPerGroup)
        .set("SKEWED", pack > 1 && (shape.wrapped || shape.alignment < 16));
    plan.defines.set("PARTS", 1)
        .set("PACK", pack)
        .set("EXACT_SUM", element == 1 ? "uint" : "ulong");
    plan.defines.set("FOLD_SAMPLES", exact                             ? exactFlushSamples
                                     : arithmetic.step == Step::Double ? doubleFlushSamples
                                                                       : floatFoldSamples);
    return {plan.schedule.headSplits, tile};
}

/// The widest load, in elements, that is aligned and never straddles the end of the data.
int pieceLength(const Shape& shape, const TileShape& tile, int parts) {
    const int aligned = std::max(1, shape.alignment / CV_ELEM_SIZE1(shape.depth));
    if (shape.byColumns)
        return std::gcd(std::gcd(aligned, 1 << int(tile.step)),
                        tile.step == Step::Bytes ? shape.count : 0);
    return std::gcd(std::gcd(aligned, tile.run / parts),
                    std::gcd(shape.variablesX, shape.variablesY));
}

/// The first tile shape that `suits` and fits the device, or null.
const TileShape* chooseTile(Step step, const DeviceTraits& traits, const Tuning& tuning,
                            const std::function<bool(const TileShape&)>& suits) {
    const Family family = hasTensorCores(step, traits) ? Family::Tensor : Family::Gpu;
    for (const TileShape& tile : tuning.tiles) {
        const size_t stageBytes = size_t(tile.stageRows()) * (tile.panels * tile.tile + 2) * 8;
        const size_t localBytes = std::max<size_t>(2 * stageBytes, tile.loaders() * tile.run * 24) +
                                  tile.tile * bytesPerWholeColumn;
        // Every GPU with tensor cores has 96 KB of local memory, though it reports 48.
        if (tile.family == family && tile.step == step && suits(tile) &&
            size_t(tile.groupSize()) <= traits.maxGroupSize &&
            (family == Family::Tensor || localBytes < traits.localMemory))
            return &tile;
    }
    return nullptr;
}

/// What tile_step.cl needs.
void addStepDefines(Defines& defines, const TileShape& tile, const DeviceTraits& traits) {
    // A CPU that is told to plan for tensor cores, in a test, runs their portable twins.
    const bool ptx = tile.family == Family::Tensor && !traits.isCpu;
    defines.set("PTX", ptx).set("SHUFFLED", tile.family == Family::Tensor);
    if (ptx) {
        // Each quarter of a multiprocessor has 512 registers for each work item of its warps.
        const int64_t warps = ceilDiv(tile.groupSize() / 32 * tile.groupsPerUnit, 4);
        defines.add("-cl-nv-maxrregcount=" +
                    std::to_string(std::min<int64_t>(512 / warps / 8 * 8, 255)));
    }
    defines.set("STEP", tile.step).set("TILE", tile.tile);
    defines.set("WARP_ROWS", tile.warpRows).set("WARP_COLUMNS", tile.warpColumns);
    defines.set("RUN", tile.run).set("STEP_UNROLL", traits.isCpu ? 1 : 4);
}

struct Chains {
    int foldStages, flushStages;
};

Chains chainsOf(const TileShape& tile, const Arithmetic& arithmetic) {
    const Step step = tile.step;
    const bool exact = arithmetic.centring == Centring::None;
    const int sliceSamples = tile.stageSamples() / tile.slices;
    const int foldSamples = exact                  ? exactFloatFoldSamples
                            : step == Step::Halves ? halvesFoldSamples
                                                   : floatFoldSamples;
    const int foldStages = std::max(1, foldSamples / sliceSamples);
    const int flushStages =
        exact ? exactFlushSamples / sliceSamples
        : step == Step::Double
            ? (arithmetic.centring == Centring::Checked ? 3 : 1) * doubleFlushSamples / sliceSamples
            : INT_MAX / tile.stageSamples();
    return {foldStages, flushStages};
}

Partials planTiles(Plan& plan, const Shape& shape, const Arithmetic& arithmetic,
                   const DeviceTraits& traits, const Tuning& tuning) {
    const Step step = arithmetic.step;
    const int parts = step == Step::Bytes ? CV_ELEM_SIZE1(shape.depth) : 1;
    const auto fitsOnePanel = [&](const TileShape& t) {
        return t.panels == 1 && !shape.cross && shape.variablesX * parts <= t.tile;
    };
    const auto suitsLayout = [&](const TileShape& t) {
        const int piece = pieceLength(shape, t, parts);
        const bool isRagged = step == Step::Bytes ? piece * parts < 4 || shape.masked : piece == 1;
        return (isRagged || (t.serves != Serves::Ragged && t.serves != Serves::RaggedColumns)) &&
               (shape.byColumns ||
                (t.serves != Serves::Columns && t.serves != Serves::RaggedColumns));
    };
    const auto isMeant = [&](const TileShape& t, bool wholeSets) {
        return !t.scope || t.scope->covers(shape, step, wholeSets);
    };
    const TileShape* tile = nullptr;
    if (shape.sets > 1 && 2 * shape.sets >= traits.computeUnits && parts == 1)
        tile = chooseTile(step, traits, tuning, [&](const TileShape& t) {
            return isMeant(t, true) && fitsOnePanel(t) && t.slices == 1 && !t.loaderWarps &&
                   shape.count <= wholeSetTiles * t.tile &&
                   shape.count <= (step == Step::Halves
                                       ? halvesWholeSetSamples
                                       : chainsOf(t, arithmetic).flushStages * t.stageSamples());
        });
    plan.wholeSets = tile;
    if (!tile)
        tile = chooseTile(step, traits, tuning, [&](const TileShape& t) {
            return isMeant(t, false) && suitsLayout(t) &&
                   (t.panels == 2
                        ? std::min(shape.variablesX, shape.variablesY) * parts <= t.maxColumns
                        : fitsOnePanel(t));
        });
    if (!tile)
        runtime::decline("the device's work groups or local memory are too small");

    const int tileRows = int(ceilDiv(shape.variablesX * parts, tile->tile));
    const int tiles = int(shape.cross ? tileRows * ceilDiv(shape.variablesY * parts, tile->tile)
                                      : triangle(tileRows));
    const int64_t stages = ceilDiv(shape.count, tile->stageSamples());
    // A group's partial result costs about as much traffic as this many stages.
    const int stagesPerSplit = std::max(1, tile->tile / tile->stageSamples());
    plan.schedule =
        makeSchedule(tileRows, tiles, shape.sets, traits.computeUnits * tile->groupsPerUnit,
                     ceilDiv(stages, stagesPerSplit));
    plan.groupSize = tile->groupSize();

    const bool exact = arithmetic.centring == Centring::None;
    const auto [foldStages, flushStages] = chainsOf(*tile, arithmetic);
    const bool shortPartials =
        exact && !plan.wholeSets && ceilDiv(stages, plan.schedule.headSplits) <= flushStages;
    plan.productBytes =
        size_t(tile->slices) * tile->tile * tile->tile * (shortPartials ? 4 : totalBytes);
    plan.tallyBytes = size_t(tile->panels) * tile->tile * arithmetic.tallyBytes();

    static const char* const stepNames[] = {"double", "float", "split half", "byte"};
    plan.algorithm = std::string(hasTensorCores(step, traits) ? "tensor tiles, " : "tiles, ") +
                     (exact && step == Step::Float ? "integer" : stepNames[int(step)]);
    addStepDefines(plan.defines, *tile, traits);
    plan.defines.set("PANELS", tile->panels).set("SLICES", tile->slices).set("UNITS", tile->units);
    plan.defines.set("LOADER_WARPS", tile->loaderWarps).set("STAGE_UNROLL", tile->unroll);
    plan.defines.set("PARTS", parts).set("PIECE", pieceLength(shape, *tile, parts));
    plan.defines.set("FLOAT_BITS", shape.depth >= CV_32F ? 8 * CV_ELEM_SIZE1(shape.depth) : 0);
    plan.defines.set("FOLD_STAGES", foldStages).set("FLUSH_STAGES", flushStages);
    plan.defines.set("SHORT_PARTIALS", shortPartials).set("WHOLE_SETS", plan.wholeSets);

    return {plan.schedule.headSplits * tile->slices, tile->tile / parts};
}

Partials planVectors(Plan& plan, const Shape& shape, const Arithmetic& arithmetic,
                     const DeviceTraits& traits, const Tuning& tuning) {
    const bool doubles = arithmetic.step == Step::Double,
               exact = arithmetic.centring == Centring::None;
    const VectorShape& vectors = doubles ? tuning.doubleVectors : tuning.floatVectors;
    // Many small sets should not each take the scratch memory of a large tile.
    const int tile = std::max(shape.variablesX, shape.variablesY) <= 32 ? 32 : vectors.tile;
    const int stage = doubles || exact ? 128 : floatFoldSamples;
    const int tileRows = int(ceilDiv(shape.variablesX, tile));
    const int tiles =
        int(shape.cross ? tileRows * ceilDiv(shape.variablesY, tile) : triangle(tileRows));
    // Tiles differ in their work, so each unit gets a few.
    const int splits = int(
        std::min(ceilDiv((tiles > 1 ? 4 : 1) * traits.computeUnits, int64_t(tiles) * shape.sets),
                 ceilDiv(shape.count, 256)));
    plan.schedule = {tileRows, tiles, tiles, splits, splits};
    plan.groupSize = 1;
    plan.productBytes = size_t(tile) * tile * totalBytes;
    plan.tallyBytes = size_t(2) * tile * arithmetic.tallyBytes();
    plan.algorithm = std::string("tiles, ") + (exact ? "integer" : doubles ? "double" : "float");

    // A block's four rows must lie within whole vectors.
    const int floatLanes = floorPowerOfTwo(std::clamp(traits.floatLanes, 4, 16));
    plan.defines.set("VECTOR", std::max(4, doubles ? floatLanes / 2 : floatLanes))
        .set("BLOCK_ROWS", 4);
    plan.defines.set("BLOCK_VECTORS", vectors.blockVectors ? vectors.blockVectors
                                      : floatLanes == 16   ? 4
                                      : floatLanes == 8    ? 3
                                                           : 2);
    plan.defines.set("TILE", tile)
        .set("PANELS", 2)
        .set("SLICES", 1)
        .set("PARTS", 1)
        .set("STAGE_SAMPLES", stage);
    return {splits, tile};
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

Defines deviationDefines(int depth, int resultDepth, const DeviceTraits& traits) {
    Shape shape;
    shape.depth = depth;
    const bool doubles = resultDepth == CV_64F || depth == CV_32S || depth == CV_64F;
    Defines defines;
    addNumberDefines(defines, shape, Centring::First, doubles, doubles, traits);
    return defines.set("RESULT", runtime::depthName(resultDepth));
}

int deviationParts(int count, int variables, bool byColumns, const DeviceTraits& traits) {
    if (traits.isCpu)
        return 1;
    const int64_t toFillDevice = ceilDiv(int64_t(1024) * traits.computeUnits, variables);
    const size_t wanted =
        std::min<int64_t>(count / 4, byColumns ? 32 : std::max<int64_t>(toFillDevice, count / 64));
    return floorPowerOfTwo(std::min(wanted, helperGroupSize(traits) / 8));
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
