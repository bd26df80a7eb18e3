// Evaluates the expression for every element. Each work item takes one chunk of a row.
#include "elementwise/operands.cl"

kernel void elementwise(long width, int rows CVX_INPUT_PARAMETERS CVX_RESULT(CVX_ARRAY_PARAMETER)) {
    const long x = (long)get_global_id(0) * CVX_PIXELS;
    if (x >= width)
        return;
    for (long y = get_global_id(1); y < rows; y += get_global_size(1)) {
        CVX_EACH_INPUT(CVX_LOCATE)
        CVX_RESULT(CVX_LOCATE)
        if (x + CVX_PIXELS > width) {
            for (int p = 0; p < width - x; ++p)
                for (int c = 0; c < CVX_CN; ++c)
                    if (CVX_SELECTED(CVX_MASK_IN_MEMORY))
                        result_at[p * CVX_CN + c] = CVX_EVALUATE(CVX_FROM_MEMORY);
            continue;
        }
        CVX_EACH_INPUT(CVX_DECLARE)
        CVX_RESULT(CVX_DECLARE)
        CVX_EACH_INPUT(CVX_LOAD)
#if CVX_HAS_MASK
        CVX_RESULT(CVX_LOAD)
#endif
        CVX_UNROLL for (int i = 0; i < CVX_PIXELS * CVX_CN; ++i) {
            const int p = i / CVX_CN, c = i % CVX_CN;
            if (CVX_SELECTED(CVX_MASK_IN_CHUNK))
                result_chunk.elements[i] = CVX_EVALUATE(CVX_FROM_CHUNK);
        }
        CVX_RESULT(CVX_STORE)
    }
}
