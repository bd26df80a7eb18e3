// Chooses among the kernels of kernels/morphology, and launches them.
#include "base/lru_cache.hpp"
#include "device/execution.hpp"
#include "device/selection.hpp"
#include "image/ring_launch.hpp"
#include "image/sliding.hpp"
#include "ops/morphology/program.hpp"

namespace cv::cvx::morphology {
namespace {

using namespace image;
using runtime::DeviceTraits;

/// The twin of the struct in keys.cl.
struct Rule {
    uint64 flip;
    int64 otherOffset, otherStep, combination;
};

struct DeviceProgram {
    Program program;
    UMat code;
};

/// Making and uploading a program takes longer than most kernels, so recent ones are kept.
std::shared_ptr<const DeviceProgram> programFor(const Element& element, const TableShape& table) {
    static auto& programs = *new runtime::LruCache<std::shared_ptr<const DeviceProgram>>(16);
    std::string key =
        format("%p %p %d %d %d %d %d %d ", static_cast<const void*>(&runtime::requireDevice()),
               runtime::activeQueue().ptr(), element.size.width, element.size.height,
               table.block.width, table.block.height, table.pitch, table.channels);
    for (int y = 0; y < element.mask.rows; ++y)
        key.append(element.mask.ptr<char>(y), element.mask.cols);
    return programs.get(key, [&] {
        Program program(element, table);
        const UMat code = runtime::deviceInput(program.code);
        return std::make_shared<DeviceProgram>(DeviceProgram{std::move(program), code});
    });
}

/// PACKED of keys.cl.
bool isPacked(const DeviceTraits& device) {
    return device.ptxArch >= 90;
}

runtime::Defines definesOf(const Pass<UMat>& pass, const DeviceTraits& device) {
    const int depth = pass.dst.depth();
    return pixelDefines(depth, depth, depth == CV_64F ? CV_64F : CV_32F, device)
        .set("PACKED", isPacked(device));
}

const UMat& otherOf(const Pass<UMat>& pass) {
    return pass.other.empty() ? pass.dst : pass.other;
}

Rule ruleOf(const Pass<UMat>& pass) {
    const UMat& other = otherOf(pass);
    return {pass.flip(), int64(other.offset / other.elemSize1()), int64(other.step1()),
            int64(pass.combination)};
}

/// Calls `run` with the PARAMETERS of keys.cl.
template <typename Run>
void withParameters(const Pass<UMat>& pass, const Run& run) {
    requireShortStep(pass.source.image);
    requireShortStep(otherOf(pass));
    run(reads(pass.source.image), writes(pass.dst), reads(otherOf(pass)),
        Layout(pass.source, pass.dst, pass.element.size), ruleOf(pass),
        bytesArg(borderValueOf(pass.source)));
}

/// Whether all rows are made of whole and aligned units of `unit` bytes, and the border of one
/// value.
bool isAligned(const Pass<UMat>& pass, size_t unit) {
    const Source<UMat>& source = pass.source;
    const size_t pixel = pass.dst.elemSize();
    size_t bytes = (source.origin.x + pass.element.anchor.x) * pixel;
    for (const UMat* array : {&source.image, &pass.dst, &otherOf(pass)})
        bytes |= array->offset | array->step | array->cols * pixel | runtime::bufferSkew(*array);
    return bytes % unit == 0 && source.border == BORDER_CONSTANT &&
           (pass.dst.channels() == 1 || source.value == Scalar::all(source.value[0]));
}

/// Four of the border's elements, which isAligned found equal, as far as they fit in a word.
unsigned borderWord(const Pass<UMat>& pass) {
    return *constantPixel(Scalar::all(pass.source.value[0]), CV_MAKETYPE(pass.dst.depth(), 4))
                .ptr<unsigned>();
}

const char* slide(const Pass<UMat>& pass, const DeviceTraits& device) {
    const SlidingWindow window(pass.dst, pass.element.size,
                               {std::max<size_t>(pass.dst.elemSize1(), 4), true}, device);
    withParameters(pass, [&](const auto&... parameters) {
        window.run("morphology/rectangle.cl", definesOf(pass, device), parameters...);
    });
    return "sliding";
}

UMat asWords(const UMat& bytes) {
    return runtime::viewOf(bytes, {bytes.cols / 4, bytes.rows}, CV_32S, bytes.step);
}

const char* slideWords(const Pass<UMat>& pass, const DeviceTraits& device) {
    const Source<UMat>& source = pass.source;
    const Size size = pass.element.size, window(size.width / 4, size.height);
    const int skip = source.origin.x & 3, taps = 4 + size.width % 4,
              overlap = (skip + taps + 2) / 4;
    const Source<UMat> words{asWords(source.image),
                             {(source.origin.x - skip) / 4, source.origin.y}};
    const UMat dst = asWords(pass.dst), other = asWords(otherOf(pass));
    requireShortStep(words.image);
    requireShortStep(other);
    Layout layout(words, dst, window);
    layout.dstCols += overlap;
    const Rule rule{pass.erodes ? UINT_MAX : 0, int64(other.offset / 4), int64(other.step1()),
                    int64(pass.combination)};
    runtime::Defines defines = pixelDefines(CV_32S, CV_32S, CV_32F, device);
    defines.set("PACKED", isPacked(device)).set("SKIP", skip).set("TAPS", taps);
    SlidingWindow(dst, window, {8, true, overlap}, device)
        .run("morphology/words.cl", defines, reads(words.image), writes(dst), reads(other), layout,
             rule, bytesArg(Mat(1, 4, CV_32S, Scalar(int(borderWord(pass))))));
    return "sliding";
}

constexpr int vectorBytes = 16;

/// Whether the pass meets the conditions of small.cl.
bool fitsRegisters(const Pass<UMat>& pass, const DeviceTraits& device) {
    const auto& [size, anchor, mask] = pass.element;
    const int depth = pass.dst.depth(), reach = std::max(anchor.x, size.width - 1 - anchor.x);
    return std::max(size.width, size.height) <= 7 && Rect({}, size).contains(anchor) &&
           reach * pass.dst.elemSize() <= vectorBytes && isAligned(pass, vectorBytes) &&
           (depth < CV_32F || (depth == CV_32F && device.denormals)) && device.maxGroupSize >= 32;
}

const char* mergeInRegisters(const Pass<UMat>& pass, const DeviceTraits& device) {
    const auto& [size, anchor, mask] = pass.element;
    int64 bits = 0;
    for (int y = 0; y < size.height; ++y)
        for (int x = 0; x < size.width; ++x)
            bits |= int64(mask.empty() || mask.at<uchar>(y, x)) << (8 * y + x);
    const int depth = pass.dst.depth();
    const int rows = (depth == CV_8U && isPacked(device)) || depth >= CV_16U ? 4 : 2;
    runtime::Defines defines = definesOf(pass, device);
    defines.set("ELEMENT", bits).set("ELEMENT_COLS", size.width).set("ELEMENT_ROWS", size.height);
    defines.set("ANCHOR_X", anchor.x).set("CHANNELS", pass.dst.channels()).set("ROWS", rows);
    defines.set("ERODES", pass.erodes).set("COMBINATION", int(pass.combination));
    // The largest elements would take a few more, and leave room for a quarter fewer groups.
    if (device.ptxArch >= 70)
        defines.add("-cl-nv-maxrregcount=128");
    const Size items(int(pass.dst.cols * pass.dst.elemSize() / vectorBytes),
                     divUp(pass.dst.rows, rows));
    runtime::runInParts(runtime::builtinKernel("morphology/small.cl", "mergeInRegisters", defines),
                        {items, Size(32, int(device.groupSizeFor(64) / 32))},
                        elementsOf(pass.dst) * elementOperations, device, reads(pass.source.image),
                        writes(pass.dst), reads(otherOf(pass)), Layout(pass.source, pass.dst, size),
                        ruleOf(pass), borderWord(pass));
    return "registers";
}

const char* lookUpInGroups(const Pass<UMat>& pass, const DeviceTraits& device) {
    const Size element = pass.element.size;
    const int channels = pass.dst.channels(), bytes = int(pass.dst.elemSize1());
    const int lanes = bytes == 1 && isPacked(device) ? 4 : bytes <= 2 ? 2 : 1;
    const size_t wordBytes = std::max(bytes, 4);
    const int group = int(device.groupSizeFor(128));
    int stages = std::clamp(std::ilogb(2 * element.height - 1), 1, 6);
    int run = stages > 3 ? 32 : 16;
    while ((run + (1 << stages) - 1) * (group * wordBytes + sizeof(int)) + 64 >
           device.localMemory) {
        if (stages == 1)
            runtime::decline("the device has too little local memory for a structuring element");
        if (run > 8 && run >= 1 << stages)
            run /= 2;
        else
            --stages;
    }
    const Size block = blockOf(element, {group / 2 / channels + 1, 1 << stages});
    int tileCols = group - (block.width - 1) * channels;
    tileCols -= tileCols > rowAlignment ? tileCols % rowAlignment : 0;

    runtime::Defines defines = definesOf(pass, device);
    defines.set("GROUP", group).set("RUN", run).set("STAGES", stages).set("LANES", lanes);
    defines.set("STACKS", 2 * tileCols <= group ? 2 : 1);
    const auto grid = ocl::Grid::ofGroups(
        {size_t(divUp(widthOf(pass.dst), lanes * tileCols)), size_t(divUp(pass.dst.rows, run))},
        {size_t(group), 1});
    const auto made = programFor(pass.element, {block, group, channels});
    const Program& program = made->program;
    constexpr double lookupOperations = 16;
    const double operations = elementsOf(pass.dst) * (4 * elementOperations * program.blocks +
                                                      lookupOperations * program.lookups);
    withParameters(pass, [&](const auto&... parameters) {
        runtime::runInParts(runtime::builtinKernel("morphology/chords.cl", "lookUpChords", defines),
                            grid, operations, device, parameters..., reads(made->code),
                            program.blocks, tileCols);
    });
    return "chords";
}

const char* slideRing(const Pass<UMat>& pass, const DeviceTraits& device) {
    const DeviceRing ring(ringOf(pass.element), pass.dst, pass.dst.elemSize1(), device);
    withParameters(pass, [&](const auto&... parameters) {
        ring.run("morphology/ring.cl", definesOf(pass, device), parameters...);
    });
    return "ring";
}

}  // namespace

const char* runOnDevice(const Pass<UMat>& pass, const DeviceTraits& device) {
    if (device.isCpu)
        return slideRing(pass, device);
    if (fitsRegisters(pass, device))
        return mergeInRegisters(pass, device);
    const Size size = pass.element.size;
    if (!pass.element.mask.empty() || (size.width <= 4 && size.height <= 32))
        return lookUpInGroups(pass, device);
    const bool takesWords = pass.dst.type() == CV_8UC1 && size.width >= 4 && isAligned(pass, 4);
    return takesWords ? slideWords(pass, device) : slide(pass, device);
}

}  // namespace cv::cvx::morphology
