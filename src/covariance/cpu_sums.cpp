#include "covariance/cpu_sums.hpp"

#include "covariance/cpu_panel.hpp"
#include "runtime/arrays.hpp"

#include <cstring>

namespace cv::cvx::cov {
namespace {

constexpr int maxStripWidth = 256;
/// Sums of more blocks than this are kept apart, so that rounding does not grow with their number.
constexpr int blocksPerFlush = 256;
/// Less work than this, in multiplications, is not worth waking a thread for.
constexpr double productsPerThread = 1e6;

struct Task {
    Strip rows, columns;
    Range samples;
    bool talliesRows, talliesColumns;

    bool isDiagonal() const { return rows.second == columns.second && rows.first == columns.first; }
    /// A result has the products, then the sums and squares of the rows, then those of the columns.
    int tallyRow() const { return int(alignSize(rows.width, 4)); }
    Size resultSize() const {
        return {int(alignSize(std::max(rows.width, columns.width), panelPadding)), tallyRow() + 4};
    }
};

int positionOf(const Strip& strip, const Shape& shape) {
    return (strip.second ? shape.variablesX : 0) + strip.first;
}

Mat pivotsOf(const Strip& strip, const std::vector<double>& pivots, const Shape& shape) {
    const int first = positionOf(strip, shape);
    return Mat(pivots).reshape(1, 1).colRange(first, first + strip.width);
}

/// Calls `addBlock(sums)` for each of the reader's blocks.
template <typename AddBlock>
Mat_<double> sumBlocks(BlockReader& reader, Size size, const AddBlock& addBlock) {
    Mat_<double> recent(size, 0.0), earlier;
    for (int block = 1; reader.next(); ++block) {
        addBlock(recent);
        if (block % blocksPerFlush == 0) {
            earlier = earlier.empty() ? recent.clone() : Mat_<double>(earlier + recent);
            recent = 0.0;
        }
    }
    if (!earlier.empty())
        recent += earlier;
    return recent;
}

Mat_<double> sumTile(const SampleSet& set, const Task& task, const std::vector<double>& pivots,
                     Lane lane) {
    const Shape& shape = set.shape();
    const int panelRows = std::min(maxPanelRows, task.samples.size());
    BlockReader reader(set, task.samples, lane == Lane::Pairs ? 2 * panelRows : panelRows);
    PanelBuffer rows(lane, pivotsOf(task.rows, pivots, shape), panelRows);
    std::optional<PanelBuffer> columns;
    if (!task.isDiagonal())
        columns.emplace(lane, pivotsOf(task.columns, pivots, shape), panelRows);
    const Simd& kernels = simd(lane);
    const int tally = task.tallyRow();
    return sumBlocks(reader, task.resultSize(), [&](Mat_<double>& sums) {
        const auto fill = [&](PanelBuffer& buffer, const Strip& strip) {
            return buffer.fill(shape.depth, reader.rows(strip), reader.size(), reader.roots());
        };
        const Panel a = fill(rows, task.rows), b = columns ? fill(*columns, task.columns) : a;
        if (task.talliesRows)
            kernels.addTallies(a, reader.roots(), sums[tally], sums[tally + 1]);
        if (task.talliesColumns)
            kernels.addTallies(b, reader.roots(), sums[tally + 2], sums[tally + 3]);
        kernels.addProducts(a, b, sums[0], sums.step1());
    });
}

/// Leaves the samples interleaved, and multiplies the stream by itself shifted by each lag.
Mat_<double> sumNarrow(const SampleSet& set, const Task& task, const std::vector<double>& pivots,
                       Lane lane) {
    const Simd& kernels = simd(lane);
    const int variables = task.rows.width, width = variables * kernels.lanes;
    const int depth = set.shape().depth;
    const int panelRows = std::min(maxPanelRows / 2, divUp(task.samples.size(), kernels.lanes));
    BlockReader reader(set, task.samples, panelRows * kernels.lanes, true);
    const Mat pivotRow = pivotsOf(task.rows, pivots, set.shape());
    PanelBuffer buffer(lane, pivotRow, panelRows, kernels.lanes);
    // Samples that equal the pivots add nothing, so they fill up a block's last row.
    Mat filler, lastRow;
    repeat(pivotRow, 1, kernels.lanes).convertTo(filler, depth);

    const Mat_<double> lagged = sumBlocks(reader, {width, maxLags + 1}, [&](Mat_<double>& sums) {
        const BlockReader::Rows values = reader.rows(task.rows);
        const int fullRows = reader.size() / kernels.lanes, rest = reader.size() % kernels.lanes;
        const size_t step = values.step * kernels.lanes;
        kernels.addLagged(buffer.fill(depth, {values.data, step}, fullRows, nullptr), sums[0]);
        if (rest) {
            filler.copyTo(lastRow);
            std::memcpy(lastRow.data, values.data + fullRows * step, rest * values.step);
            kernels.addLagged(buffer.fill(depth, {lastRow.data, step}, 1, nullptr), sums[0]);
        }
    });

    Mat_<double> result(task.resultSize(), 0.0);
    for (int k = 0; k < width; ++k) {
        const int i = k % variables;
        result(task.tallyRow(), i) += lagged(0, k);
        result(task.tallyRow() + 1, i) += lagged(1, k);
        for (int j = i; j < variables; ++j)
            result(i, j) += lagged(1 + j - i, k);
    }
    return result;
}

std::vector<Strip> stripsOf(bool second, int variables) {
    const int width =
        int(alignSize(divUp(variables, divUp(variables, maxStripWidth)), panelPadding));
    std::vector<Strip> strips;
    for (int first = 0; first < variables; first += width)
        strips.push_back({second, first, std::min(width, variables - first)});
    return strips;
}

/// A task for each tile, over all samples.
std::vector<Task> tilesOf(const SampleSet& set) {
    const Shape& shape = set.shape();
    std::vector<Task> tiles;
    for (const Strip& columns : stripsOf(shape.cross, shape.variablesY))
        for (const Strip& rows : stripsOf(false, shape.variablesX))
            if (shape.cross)
                tiles.push_back(
                    {rows, columns, {0, set.count()}, columns.first == 0, rows.first == 0});
            else if (rows.first <= columns.first)
                tiles.push_back(
                    {rows, columns, {0, set.count()}, rows.first == columns.first, false});
    return tiles;
}

void storeTile(const Mat_<double>& result, const Task& tile, const Shape& shape, Sums& into) {
    for (int i = 0; i < tile.rows.width; ++i)
        std::copy_n(result[i], tile.columns.width,
                    into.products[tile.rows.first + i] + tile.columns.first);
    const auto storeTallies = [&](const Strip& strip, int row) {
        std::copy_n(result[row], strip.width, &into.sums[positionOf(strip, shape)]);
        std::copy_n(result[row + 1], strip.width, &into.squares[positionOf(strip, shape)]);
    };
    if (tile.talliesRows)
        storeTallies(tile.rows, tile.tallyRow());
    if (tile.talliesColumns)
        storeTallies(tile.columns, tile.tallyRow() + 2);
}

}  // namespace

bool isNarrow(const Shape& shape) {
    return !shape.cross && !shape.weighted() && shape.variablesX <= maxLags;
}

std::vector<double> guessPivots(const SampleSet& set) {
    const Shape& shape = set.shape();
    std::vector<double> pivots(shape.variablesX + (shape.cross ? shape.variablesY : 0));
    BlockReader reader(set, {0, set.count()}, maxPanelRows);
    reader.scatter();
    for (int operand = 0; operand <= int(shape.cross) && reader.size() > 0; ++operand)
        for (const Strip& strip :
             stripsOf(operand, operand ? shape.variablesY : shape.variablesX)) {
            // Summing differences from one sample makes the pivot of a constant variable exact.
            const BlockReader::Rows values = reader.rows(strip);
            Mat first = pivotsOf(strip, pivots, shape);
            runtime::convertOnHost(
                Mat(1, strip.width, shape.depth, const_cast<uchar*>(values.data)), first, CV_64F);
            PanelBuffer buffer(Lane::Double, first, reader.size());
            double sums[maxStripWidth] = {}, squares[maxStripWidth] = {};
            simd(Lane::Double)
                .addTallies(buffer.fill(shape.depth, values, reader.size(), nullptr), nullptr, sums,
                            squares);
            for (int k = 0; k < strip.width; ++k)
                pivots[positionOf(strip, shape) + k] += sums[k] / reader.size();
        }
    return pivots;
}

Sums sumAbout(const SampleSet& set, const std::vector<double>& pivots, Lane lane, int threads) {
    const Shape& shape = set.shape();
    const std::vector<Task> tiles = tilesOf(set);
    const double work = double(set.count()) * shape.variablesX * std::max(shape.variablesY, 16);
    threads = int(std::clamp<double>(work / productsPerThread, 1, threads));
    // Equal splits of one tile balance perfectly. Unequal tiles need a few tasks for each thread.
    const int wanted =
        tiles.size() == 1 || threads == 1 ? threads : divUp(8 * threads, unsigned(tiles.size()));
    const int splits = std::clamp(set.count() / maxPanelRows, 1, wanted);

    Sums all{std::vector<double>(pivots.size()), std::vector<double>(pivots.size()),
             Mat_<double>(shape.variablesX, shape.variablesY)};
    std::vector<Mat_<double>> results(splits > 1 ? tiles.size() * splits : 0);
    const auto runTasks = [&](const Range& mine) {
        for (int index = mine.start; index < mine.end; ++index) {
            Task task = tiles[index / splits];
            task.samples = {int(int64_t(set.count()) * (index % splits) / splits),
                            int(int64_t(set.count()) * (index % splits + 1) / splits)};
            const Mat_<double> result =
                (isNarrow(shape) ? sumNarrow : sumTile)(set, task, pivots, lane);
            if (splits > 1)
                results[index] = result;
            else
                storeTile(result, task, shape, all);
        }
    };
    const Range tasks(0, int(tiles.size()) * splits);
    threads > 1 ? parallel_for_(tasks, runTasks) : runTasks(tasks);

    for (size_t first = 0; first < results.size(); first += splits) {
        for (int split = 1; split < splits; ++split)
            results[first] += results[first + split];
        storeTile(results[first], tiles[first / splits], shape, all);
    }
    return all;
}

}  // namespace cv::cvx::cov
