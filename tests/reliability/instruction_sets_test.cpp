// A machine runs only its best instruction set, and the others narrow counts and indices their own
// way. So each of them meets every operation here, on sides that 16 bits cannot count.
#include "cases/case.hpp"
#include "support/instruction_set.hpp"
#include "support/support.hpp"

namespace {

namespace cases = cvx::cases;

void expectOnEachInstructionSet(const cases::Case& c, const cases::Spec& spec) {
    const cases::Job job = c.job(spec);
    const cases::Reference reference(job.reference());
    for (size_t turn = 0; turn < support::InstructionSet::all().size(); ++turn) {
        const support::InstructionSet instructions(turn);
        cases::Arguments arguments(job, false);
        job.call(arguments);
        EXPECT_LE(reference.errorOf(arguments.results()), job.bound)
            << c.name << ", " << job.description << ", " << hwy::TargetName(instructions.target);
    }
}

TEST(InstructionSets, MeetEachBoundOnLongSides) {
    constexpr int longSide = 66001, shortSide = 5;
    int seed = 0;
    for (const cases::Case& c : cases::all()) {
        // Samples in a matrix are long only in their own direction.
        std::vector<cv::Size> sizes;
        if (c.input != cases::Input::Rows && c.input != cases::Input::RowsOrPixels)
            sizes.emplace_back(longSide, shortSide);
        if (c.input != cases::Input::Columns)
            sizes.emplace_back(shortSide, longSide);
        for (const cv::Size& size : sizes) {
            cases::Spec spec = c.draw(seed++, 256, 256, shortSide);
            spec.size = size;
            if (!(c.traits & cases::DeviceOnly))
                expectOnEachInstructionSet(c, spec);
        }
    }
}

}  // namespace
