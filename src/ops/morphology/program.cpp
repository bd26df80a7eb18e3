#include "ops/morphology/program.hpp"

#include <map>

namespace cv::cvx::morphology {
namespace {

/// The largest of the powers of two whose sum is `lengths` that fits in `length`, or 0.
int fittingLength(int lengths, int length) {
    int best = 0;
    for (int power = 1; power <= length; power *= 2)
        best = lengths & power ? power : best;
    return best;
}

/// The sum of the powers of two, below `rows` unless that is 1, whose tables serve `chords` with
/// the least work.
int bestLengths(const std::vector<Rect>& chords, int rows) {
    constexpr double tableLookups = 2;
    std::map<int, int> counts;
    for (const Rect& chord : chords)
        ++counts[chord.height];
    std::pair best(DBL_MAX, 1);
    for (int lengths = 1; fittingLength(lengths, lengths) < std::max(rows, 2); ++lengths) {
        double cost = std::ilogb(lengths);
        for (int rest = lengths; rest > 0; rest /= 2)
            cost += rest % 2 * tableLookups;
        for (const auto& [height, count] : counts) {
            const int length = fittingLength(lengths, height);
            cost += length > 0 ? double(count) * divUp(height, length) : INFINITY;
        }
        best = std::min(best, {cost, lengths});
    }
    return best.second;
}

struct Stage {
    Point shift;
    std::vector<Point> lookups{};
};

std::vector<Stage> chordStages(const Mat& mask) {
    const std::vector<Rect> chords = chordsOf(mask);
    if (chords.empty())
        return {};
    const int lengths = bestLengths(chords, mask.rows);
    std::vector<Stage> stages;
    for (int length = 1; length <= lengths; length *= 2) {
        stages.push_back({{0, length / 2}});
        for (const Rect& chord : chords)
            if (fittingLength(lengths, chord.height) == length)
                forEachCover(chord, {1, length},
                             [&](Point corner) { stages.back().lookups.push_back(corner); });
    }
    return stages;
}

}  // namespace

std::vector<Rect> chordsOf(const Mat& mask) {
    std::vector<Rect> chords;
    for (int x = 0; x < mask.cols; ++x)
        for (int y = 0; y < mask.rows; ++y) {
            if (!mask.at<uchar>(y, x))
                continue;
            if (y == 0 || !mask.at<uchar>(y - 1, x))
                chords.emplace_back(x, y, 1, 0);
            ++chords.back().height;
        }
    return chords;
}

Program::Program(const Element& element, const TableShape& table) {
    const auto offsetOf = [&](Point at) { return at.y * table.pitch + at.x * table.channels; };
    for (int y = 0; y < element.size.height; y += table.block.height)
        for (int x = 0; x < element.size.width; x += table.block.width) {
            const Rect area = Rect({x, y}, table.block) & Rect({}, element.size);
            const std::vector<Stage> stages = chordStages(
                element.mask.empty() ? Mat(Mat::ones(area.size(), CV_8U)) : element.mask(area));
            if (stages.empty())
                continue;
            ++blocks;
            code.emplace_back(x, y);
            code.emplace_back(area.height, int(stages.size()));
            for (const auto& [shift, places] : stages) {
                const int count = int(places.size());
                lookups += count;
                code.emplace_back(offsetOf(shift), divUp(count, 2));
                for (int i = 0; i < count; i += 2)
                    code.emplace_back(offsetOf(places[i]),
                                      offsetOf(places[std::min(i + 1, count - 1)]));
            }
        }
    code.emplace_back();  // Kernels read ahead.
}

Size blockOf(Size element, Size limit) {
    return {divUp(element.width, divUp(element.width, limit.width)),
            divUp(element.height, divUp(element.height, limit.height))};
}

}  // namespace cv::cvx::morphology
