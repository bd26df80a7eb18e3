// The public functions: each checks its arguments and becomes a few passes.
#include "opencv2/cvx/morphology.hpp"

#include "arrays/checks.hpp"
#include "arrays/dispatch.hpp"
#include "arrays/host_scratch.hpp"
#include "image/launch.hpp"
#include "ops/morphology/pass.hpp"

#include <list>
#include <optional>

namespace cv::cvx {
namespace morphology {
namespace {

using runtime::refuse;

/// The element of the pixels that are set in the CV_8UC1 `mask`, if there are any.
std::optional<Element> elementOf(const Mat& mask, Point anchor) {
    const int count = countNonZero(mask);
    if (count == 0)
        return {};
    // cv::boundingRect of OpenCV 4.6 is wrong for some narrow masks.
    Rect box({}, mask.size());
    const auto isClear = [&](Rect part) {
        for (int y = part.y; y < part.br().y; ++y)
            if (const uchar* row = mask.ptr(y, part.x);
                std::any_of(row, row + part.width, [](uchar pixel) { return pixel != 0; }))
                return false;
        return true;
    };
    while (isClear({box.x, box.y, box.width, 1}))
        ++box.y, --box.height;
    while (isClear({box.x, box.br().y - 1, box.width, 1}))
        --box.height;
    while (isClear({box.x, box.y, 1, box.height}))
        ++box.x, --box.width;
    while (isClear({box.br().x - 1, box.y, 1, box.height}))
        --box.width;
    return Element{box.size(), anchor - box.tl(), count == box.area() ? Mat() : mask(box)};
}

/// Erosions or dilations in a row.
struct Step {
    Element element;
    bool erodes;
    int count;
    Scalar borderValue;
};

/// Steps of which each filters the result of the one before it.
using Chain = std::vector<Step>;

/// One checked call: the result of `main`, combined with that of `other`, or with the source if
/// that has no steps.
struct Recipe {
    Chain main;
    Combination combination = Combination::Alone;
    Chain other{};
};

/// The value that leaves outside pixels out, unless the caller has chosen one.
Scalar borderValueFor(bool erodes, const Scalar& given, int depth) {
    if (given != morphologyDefaultBorderValue())
        return given;
    return Scalar::all((depth == CV_32F ? FLT_MAX : DBL_MAX) * (erodes ? 1 : -1));
}

/// The step for `iterations` of an element that fills its `kernel`, which are one larger rectangle.
/// It reaches no further than it takes to see every pixel of an image of `size`.
Element repeatedRectangle(Size kernel, Point anchor, int iterations, Size size, int border) {
    const int rounds = border == BORDER_REFLECT || border == BORDER_REFLECT_101 ? 2 : 1;
    const auto reach = [&](int once, int side) {
        return int(std::min({int64(once) * iterations, int64(rounds) * side, int64(1) << 29}));
    };
    const Point before(reach(anchor.x, size.width), reach(anchor.y, size.height));
    const Point after(reach(kernel.width - 1 - anchor.x, size.width),
                      reach(kernel.height - 1 - anchor.y, size.height));
    return {Size(before + after) + Size(1, 1), before};
}

Size parentSize(InputArray src) {
    Size whole = src.size();
    Point corner;
    if (src.isUMat())
        src.getUMat().locateROI(whole, corner);
    else if (src.isMat())
        src.getMat().locateROI(whole, corner);
    return whole;
}

Recipe recipeFor(InputArray src, int op, InputArray kernelArray, Point anchor, int iterations,
                 int borderType, const Scalar& borderValue) {
    image::checkImage(src);
    image::checkBorder(borderType);
    if (op < MORPH_ERODE || op > MORPH_HITMISS)
        refuse(format("op is %d; give one of cv::MorphTypes, such as MORPH_OPEN", op));
    if (op == MORPH_HITMISS && src.type() != CV_8UC1)
        refuse("MORPH_HITMISS needs src to be CV_8UC1; convert or threshold it");
    if (iterations < 0)
        refuse(format("iterations is %d; give 0 or more", iterations));
    if (!kernelArray.empty()) {
        runtime::requireMatrix(kernelArray, "kernel");
        if (kernelArray.channels() != 1 || kernelArray.total() > 1 << 28)
            refuse("kernel must have one channel and at most 2^28 pixels; make it with "
                   "getStructuringElement");
    }
    const Mat kernel =
        kernelArray.empty() ? Mat::ones(3, 3, CV_8U) : runtime::hostInput(kernelArray);
    anchor = image::checkedAnchor(anchor, kernel.size());
    if (kernelArray.empty() && op <= MORPH_DILATE)
        anchor = {1, 1};

    const Element identity{{1, 1}, {}};
    const auto stepOf = [&](const Mat& mask, bool erodes,
                            const Scalar& value) -> std::optional<Step> {
        std::optional<Element> element = elementOf(mask, anchor);
        if (iterations == 0 || mask.total() == 1)
            return element || op != MORPH_HITMISS ? std::optional(Step{identity, erodes, 1, value})
                                                  : std::nullopt;
        if (!element)
            return {};
        const bool isFull = element->mask.empty() && element->size == mask.size();
        if (isFull)
            element = repeatedRectangle(mask.size(), anchor, iterations, parentSize(src),
                                        borderType & ~BORDER_ISOLATED);
        image::checkImage(src, element->size);
        return Step{*element, erodes, isFull ? 1 : iterations, value};
    };
    const Scalar high = borderValueFor(true, borderValue, src.depth());
    if (op == MORPH_HITMISS) {
        // A miss is an erosion of the complement, which is the complement of a dilation.
        const Scalar inverse = Scalar::all(255 - *image::constantPixel(high, CV_8U).data);
        const auto hit = stepOf(kernel == 1, true, high),
                   miss = stepOf(kernel == -1, false, inverse);
        if (!hit && !miss && countNonZero(kernel) > 0)
            refuse("kernel has neither 1 nor -1; give 1 for set pixels, -1 for clear ones, and 0 "
                   "for the others");
        if (!miss)
            return {{hit ? *hit : Step{identity, true, 1, high}}};
        return hit ? Recipe{{*miss}, Combination::ClearsOther, {*hit}}
                   : Recipe{{*miss}, Combination::Inverted};
    }

    const auto erosion = stepOf(kernel.depth() == CV_8U ? kernel : Mat(kernel != 0), true, high);
    if (!erosion)
        refuse("kernel has no pixel set; make it with getStructuringElement, or give an empty one "
               "for 3 x 3");
    const Step dilation{erosion->element, false, erosion->count,
                        borderValueFor(false, borderValue, src.depth())};
    if (erosion->element.size == Size(1, 1) && erosion->element.anchor == Point())
        return {{*erosion}, op >= MORPH_GRADIENT ? Combination::MinusOther : Combination::Alone};
    switch (op) {
    case MORPH_ERODE:
        return {{*erosion}};
    case MORPH_DILATE:
        return {{dilation}};
    case MORPH_OPEN:
        return {{*erosion, dilation}};
    case MORPH_CLOSE:
        return {{dilation, *erosion}};
    case MORPH_GRADIENT:
        return {{dilation}, Combination::MinusOther, {*erosion}};
    case MORPH_TOPHAT:
        return {{*erosion, dilation}, Combination::FromOther};
    default:
        return {{dilation, *erosion}, Combination::MinusOther};
    }
}

template <typename Array>
Pass<Array> passOf(const Step& step, const image::Source<Array>& input, const Array& result,
                   Combination combination = Combination::Alone, const Array& other = {}) {
    return {{input.image, input.origin - step.element.anchor, input.border, step.borderValue},
            step.element,
            step.erodes,
            result,
            combination,
            other};
}

/// Carries out a recipe with `runPass`, in at most two images from `makeTemporary`.
template <typename Array, typename Output, typename MakeTemporary, typename RunPass>
const char* follow(const Recipe& recipe, InputArray src, OutputArray dst, int borderType,
                   const MakeTemporary& makeTemporary, const RunPass& runPass) {
    std::optional<image::Source<Array>> source = image::sourceOf<Array>(src, borderType);
    const Rect area(source->origin, src.size());
    const Output output(dst, area.size(), src.type(), {source->image});
    Array temporaries[2];
    const char* algorithm = nullptr;
    const auto runChain = [&](const Chain& chain, Combination combination, const Array& other) {
        image::Source<Array> input = *source;
        if constexpr (std::is_same_v<Array, Mat>)
            if (chain.size() == 2 && chain[0].count == 1) {
                algorithm = runInBands(
                    passOf(chain[0], input, Mat()),
                    passOf(chain[1], {{}, {}, input.border}, output.array(), combination, other));
                if (algorithm)
                    return;
            }
        int turn = 0;
        for (const Step& step : chain)
            for (int i = 0; i < step.count; ++i, turn ^= 1) {
                const bool isLast = &step == &chain.back() && i == step.count - 1;
                if (!isLast && temporaries[turn].empty())
                    temporaries[turn] = makeTemporary(area.size(), src.type());
                const Array& result = isLast ? output.array() : temporaries[turn];
                algorithm = runPass(
                    passOf(step, input, result, isLast ? combination : Combination::Alone, other));
                input = {result, {}, input.border};
            }
    };
    runChain(recipe.other, Combination::Alone, {});
    runChain(recipe.main, recipe.combination,
             recipe.other.empty() ? source->image(area) : output.array());
    source.reset();
    output.commit();
    return algorithm;
}

}  // namespace
}  // namespace morphology

void morphologyEx(InputArray src, OutputArray dst, int op, InputArray kernel, Point anchor,
                  int iterations, int borderType, const Scalar& borderValue) {
    using namespace morphology;
    const Recipe recipe = recipeFor(src, op, kernel, anchor, iterations, borderType, borderValue);
    runtime::requireFits(dst, "dst", src.size(), src.type());
    runtime::dispatch(
        src.isUMat(), {dst},
        [&](const runtime::DeviceTraits& device) {
            std::list<runtime::Scratch> memory;
            return follow<UMat, runtime::DeviceOutput>(
                recipe, src, dst, borderType,
                [&](Size size, int type) { return image::alignedImage(memory, size, type); },
                [&](const Pass<UMat>& pass) { return runOnDevice(pass, device); });
        },
        [&] {
            std::list<runtime::HostScratch> memory;
            return follow<Mat, runtime::HostOutput>(
                recipe, src, dst, borderType,
                [&](Size size, int type) {
                    const size_t bytes = size_t(size.width) * size.height * CV_ELEM_SIZE(type);
                    return Mat(size, type, memory.emplace_back(bytes).as<uchar>());
                },
                runOnCpu);
        });
}

void erode(InputArray src, OutputArray dst, InputArray kernel, Point anchor, int iterations,
           int borderType, const Scalar& borderValue) {
    cvx::morphologyEx(src, dst, MORPH_ERODE, kernel, anchor, iterations, borderType, borderValue);
}

void dilate(InputArray src, OutputArray dst, InputArray kernel, Point anchor, int iterations,
            int borderType, const Scalar& borderValue) {
    cvx::morphologyEx(src, dst, MORPH_DILATE, kernel, anchor, iterations, borderType, borderValue);
}

}  // namespace cv::cvx
