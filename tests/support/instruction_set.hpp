#pragma once

#include "base/simd_targets.hpp"

#include <hwy/targets.h>

#include <vector>

namespace support {

/// While it lives, the CPU path uses one of this machine's instruction sets, which take turns.
struct InstructionSet {
    static const std::vector<int64_t>& all() {
        static const std::vector<int64_t> targets = hwy::SupportedAndGeneratedTargets();
        return targets;
    }

    explicit InstructionSet(size_t turn) : target(all()[turn % all().size()]) {
        hwy::SetSupportedTargetsForTest(target);
    }
    ~InstructionSet() { hwy::SetSupportedTargetsForTest(0); }

    int64_t target;
};

}  // namespace support
