#include "lib/value.h"

kernel void answer(global int* out) {
    *out = VALUE;
}
