// A saved accumulator with any values changed reads as it was saved, or is refused and changes
// nothing. The file stays well formed, as its syntax is cv::FileStorage's business.
#include <fuzzer/FuzzedDataProvider.h>
#include <opencv2/cvx/accumulator.hpp>

namespace {

using cv::FileStorage;

void copyDamaged(const cv::FileNode& node, FileStorage& to, FuzzedDataProvider& input) {
    switch (input.ConsumeIntegral<uint8_t>()) {
    case 1:
        to << input.ConsumeIntegral<int>();
        return;
    case 2:
        to << input.ConsumeFloatingPoint<double>();
        return;
    case 3:
        to << input.PickValueInArray({"", "d", "2d", "f", "u", "999999999d", "text"});
        return;
    case 4:
        to << std::vector<int>(input.ConsumeIntegralInRange(0, 20));
        return;
    case 5:
        to << cv::Mat::ones(input.ConsumeIntegralInRange(1, 6), 2, CV_64F);
        return;
    default:
        break;
    }
    if (node.isMap() || node.isSeq()) {
        to << (node.isMap() ? "{" : "[");
        for (const cv::FileNode& child : node) {
            if (input.ConsumeIntegral<uint8_t>() == 1)
                continue;
            if (node.isMap())
                to << child.name();
            copyDamaged(child, to, input);
        }
        to << (node.isMap() ? "}" : "]");
    } else if (node.isString()) {
        to << node.string();
    } else if (node.isInt()) {
        to << int(node);
    } else {
        to << node.real();
    }
}

std::string saved(const cv::cvx::CovarianceAccumulator& accumulator) {
    FileStorage file(".yml", FileStorage::WRITE | FileStorage::MEMORY);
    file << "sums" << accumulator;
    return file.releaseAndGetString();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    static const std::string original = [] {
        cv::cvx::CovarianceAccumulator accumulator;
        accumulator.add(cv::Matx32d(1, 2, 4, 3, 9, 7));
        return saved(accumulator);
    }();
    constexpr int reading = FileStorage::READ | FileStorage::MEMORY;
    FuzzedDataProvider input(data, size);
    FileStorage damaged(".yml", FileStorage::WRITE | FileStorage::MEMORY);
    copyDamaged(FileStorage(original, reading)["sums"], damaged << "sums", input);
    const FileStorage file(damaged.releaseAndGetString(), reading);

    cv::cvx::CovarianceAccumulator accumulator;
    try {
        file["sums"] >> accumulator;
    } catch (const cv::Exception& error) {
        CV_Assert(error.code == cv::Error::StsParseError && accumulator.count() == 0);
        return 0;
    }
    CV_Assert(saved(accumulator) == original);
    return 0;
}
