// The kernels of one covariance, built together so that a first call waits for one compilation.
#include "covariance/numbers.cl"

#if WHOLE_SETS
#include "covariance/tile_whole.cl"
#else
#if NARROW
#include "covariance/narrow.cl"
#else
#include "covariance/tile_shared.cl"
#endif
#if CENTRE == CENTRE_CHECKED
#include "covariance/centre.cl"
#endif
#include "covariance/finish.cl"
#endif
