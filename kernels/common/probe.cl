// Tells the host what the type CVX_PROBED is. With CVX_AS_NUMBER, it builds only for a scalar.
kernel void cvx_probe(global int* facts) {
    facts[0] = sizeof(CVX_PROBED);
#ifdef CVX_AS_NUMBER
    facts[1] = (float)(CVX_PROBED)0.5f > 0;
    facts[2] = (float)(CVX_PROBED)-1 < 0;
#else
    facts[1] = facts[2] = 0;
#endif
}
