// What `cvx tune` may change in convolution, and the calls on which it tries that.
#include "ops/convolution/tuning.hpp"
#include "tuning/knobs.hpp"

#include <opencv2/cvx/convolution.hpp>

namespace cv::cvx::runtime {
namespace {

using namespace convolution;
using Effect = std::function<void(Tuning&)>;

/// Square kernels of each side, on each type.
struct Squares {
    std::vector<int> types, sides;
    ConvolveAlgorithm algorithm = CONVOLVE_AUTO;
    const char* caseName = "convolution/apply";
};

cases::Spec specOf(int type, int side, int algorithm, const DeviceTraits& traits, bool toCheck) {
    // About 10 million pixels on a large GPU.
    const double pixels = std::min(std::clamp(2e5 * traits.computeUnits, 5e5, 1e7),
                                   double(traits.maxAllocation) / 4 / CV_ELEM_SIZE(type));
    const int width = int(alignSize(size_t(std::sqrt(1.5 * pixels)), 64));
    cases::Spec spec{{width, int(pixels / width)}, type, {side, side}, -1, algorithm};
    spec.borderFlags = BORDER_ISOLATED;
    if (toCheck) {
        // Odd, and tall enough that the planner does not shrink a candidate's tile.
        spec.size = {301, 165 + 32 * traits.computeUnits};
        spec.margin = 1;
        if (CV_MAT_DEPTH(type) >= CV_32F)
            spec.content = [](Mat& image) { image({100, 41, 1, 1}) = NAN; };
    }
    return spec;
}

Knob::Trials trialsOf(const std::vector<Squares>& rows) {
    return [=](const DeviceTraits& traits, bool toCheck) {
        std::vector<cases::Instance> trials;
        for (const Squares& row : rows)
            for (const int type : row.types)
                for (const int side : row.sides)
                    trials.push_back(
                        {row.caseName, specOf(type, side, row.algorithm, traits, toCheck), 0});
        return trials;
    };
}

/// For elements like those of `type`, with one channel or with several as it has.
Knob registerKnob(const char* name, int type, Range taps, const std::vector<int>& sides) {
    const int bytes = CV_ELEM_SIZE1(type), wide = bytes == 1 ? 8 : bytes == 8 ? 2 : 4;
    const bool isColour = CV_MAT_CN(type) > 1;
    const auto preferring = [&](const RegisterTile& tile) -> Effect {
        const RegisterShape shape{bytes, isColour ? 4 : 1, taps.end,
                                  tile,  1 + isColour,     taps.start};
        return [=](Tuning& t) { t.registerShapes.insert(t.registerShapes.begin(), shape); };
    };
    const std::pair<Size, Size> shapes[] = {{{wide, 2}, {32, 4}},    {{wide, 4}, {32, 4}},
                                            {{wide, 8}, {32, 2}},    {{wide, 4}, {64, 4}},
                                            {{wide, 4}, {16, 4}},    {{2 * wide, 2}, {16, 8}},
                                            {{wide / 2, 4}, {64, 2}}};
    Candidates list;
    for (const auto& [outputs, group] : shapes)
        // The planner gives doubles four rows in any case.
        if (bytes < 8 || outputs.height == 4)
            list.emplace_back(format("outputs %dx%d, group %dx%d", outputs.width, outputs.height,
                                     group.width, group.height),
                              preferring({outputs, group, std::min(outputs.width, 16 / bytes)}));
    list.emplace_back("local memory", preferring({}));
    return {format("convolution/registers/%s/taps-%d-%d", name, taps.start, taps.end),
            [=](const DeviceTraits& traits) { return !traits.isCpu && (bytes < 8 || traits.fp64); },
            trialsOf({Squares{{type}, sides, CONVOLVE_DIRECT}}), list};
}

Candidates localShapes(const std::vector<LocalShape>& shapes) {
    Candidates list;
    for (const LocalShape& s : shapes)
        list.emplace_back(
            format("run %d, lanes %d, stacks %d, vector %d", s.run, s.lanes, s.stacks, s.vector),
            Effect([=](Tuning& tuning) { tuning.localShape = s; }));
    return list;
}

Candidates tensorTiles(const std::vector<TensorTile>& tiles) {
    Candidates list;
    for (const TensorTile& tile : tiles)
        list.emplace_back(
            format("warps %dx%d, blocks %d", tile.warps.width, tile.warps.height, tile.blocks),
            Effect([=](Tuning& t) { t.tensorTiles.insert(t.tensorTiles.begin(), tile); }));
    return list;
}

/// Weighing one algorithm's costs differently moves all of its cross-over points.
Candidates scaled(const std::vector<double Costs::*>& costs) {
    Candidates list;
    for (const int percent : {70, 140, 50, 200, 25, 400})
        list.emplace_back(format("%d%% of the default", percent), Effect([=](Tuning& tuning) {
                              for (const auto cost : costs)
                                  tuning.costs.*cost *= percent / 100.0;
                          }));
    return list;
}

}  // namespace

void convolutionKnobs(Knobs& knobs) {
    constexpr const char* inTwoPasses = "convolution/sepFilter2D";
    const auto hasTensorCores = std::mem_fn(&DeviceTraits::hasTensorCores);
    const Squares direct{{CV_32FC1, CV_8UC3}, {13}, CONVOLVE_DIRECT};
    const Squares separable{{CV_32FC1}, {35}, CONVOLVE_AUTO, inTwoPasses};
    // clang-format off
    const Knob table[] = {
        registerKnob("8-bit",        CV_8UC1,  {1, 25},   {3, 5}),
        registerKnob("8-bit",        CV_8UC1,  {26, 81},  {7, 9}),
        registerKnob("8-bit-colour", CV_8UC3,  {1, 25},   {3, 5}),
        registerKnob("8-bit-colour", CV_8UC3,  {26, 81},  {7, 9}),
        registerKnob("16-bit",       CV_16UC1, {1, 81},   {3, 7}),
        registerKnob("32-bit",       CV_32FC1, {1, 25},   {3, 5}),
        registerKnob("32-bit",       CV_32FC1, {26, 121}, {7, 11}),
        registerKnob("64-bit",       CV_64FC1, {1, 81},   {3, 7}),
        {"convolution/gpu-local-tile", isGpu, trialsOf({direct, separable}),
         localShapes({{8, 64, 4, 1}, {16, 32, 4, 1}, {16, 32, 8, 1}, {16, 64, 2, 1},
                      {8, 32, 8, 1}, {8, 16, 4, 1}, {32, 32, 2, 1}})},
        {"convolution/cpu-local-tile", isCpu,
         trialsOf({direct, separable, {{CV_8UC1}, {5}, CONVOLVE_DIRECT}}),
         localShapes({{8, 16, 4, 16}, {8, 8, 4, 16}, {16, 8, 4, 16}, {4, 8, 16, 16},
                      {8, 16, 8, 8}, {4, 16, 16, 8}, {4, 32, 8, 4}})},
        {"convolution/tensor-tile", hasTensorCores,
         trialsOf({Squares{{CV_8UC1, CV_32FC1}, {13, 19}, CONVOLVE_TENSOR}}),
         tensorTiles({{{1, 8}, 4}, {{1, 2}, 4}, {{2, 2}, 4}, {{2, 4}, 2},
                      {{1, 4}, 2}, {{2, 2}, 2}, {{1, 4}, 8}})},
        {"convolution/fft-group", isAny,
         trialsOf({Squares{{CV_32FC1, CV_8UC3}, {25, 91}, CONVOLVE_FFT}}),
         numbers(&Tuning::fftGroup, "%d items", {32, 64, 128, 256})},
        {"convolution/tensor-cost", hasTensorCores,
         trialsOf({Squares{{CV_8UC1, CV_32FC1}, {9, 13, 17, 23}}}),
         scaled({&Costs::matrixTap, &Costs::productElement})},
        {"convolution/fft-cost", isAny,
         trialsOf({{{CV_32FC1}, {13, 17, 23, 29, 37, 47}},
                   {{CV_8UC3}, {13, 17, 23, 29}},
                   {{CV_32FC1}, {45, 91}, CONVOLVE_AUTO, inTwoPasses}}),
         scaled({&Costs::fftFloatFactor})},
        {"convolution/fft-64-bit-cost", hasDoubles,
         trialsOf({Squares{{CV_64FC1}, {11, 13, 17, 23, 29, 37}}}),
         scaled({&Costs::fftDoubleFactor})}};
    // clang-format on
    knobs.insert(knobs.end(), std::begin(table), std::end(table));
}

}  // namespace cv::cvx::runtime
